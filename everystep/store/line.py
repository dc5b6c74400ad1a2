"""A connection outside the pools, which belong to the engine's event loop."""

from typing import Any

from everystep.store.database import Connection, Database, spoils_connection, terminate


class Line:
    """One connection kept for one task, and replaced when it breaks."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._connection: Connection = None

    async def fetchval(self, name: str, *args: Any, timeout: float) -> Any:
        if self._connection is None:
            self._connection = await self._database.connect()
        try:
            return await self._connection.fetchval(self._database.sql[name], *args, timeout=timeout)
        except BaseException as error:
            if spoils_connection(error):
                self.drop()
            raise

    def drop(self) -> None:
        connection, self._connection = self._connection, None
        if connection is not None:
            terminate(connection)
