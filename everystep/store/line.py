"""A connection outside the pools, which belong to the engine's event loop."""

from typing import Any

from everystep.store.connector import Connection, terminate
from everystep.store.database import Database
from everystep.store.failures import spoils_connection


class Line:
    """One connection kept for one task, and replaced when it breaks."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._connection: Connection = None

    async def fetchval(self, name: str, *args: Any, timeout: float) -> Any:
        database = self._database
        try:
            if self._connection is None:
                self._connection = await database.connect()
            value = await self._connection.fetchval(database.sql[name], *args, timeout=timeout)
        except BaseException as error:
            if spoils_connection(error):
                self.drop()
            database.note_failure(error, name, linger=timeout)
            raise
        database.health.worked(name)
        return value

    def drop(self) -> None:
        connection, self._connection = self._connection, None
        if connection is not None:
            terminate(connection)
