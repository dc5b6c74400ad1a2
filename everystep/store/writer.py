"""The journal's own connection, which runs one statement over and over."""

import asyncio
import math
from typing import Any

from everystep.store.database import Connection, Database, is_contention, is_passing, terminate


class Writer:
    """Its timeout is one lazy timer, since a timer for each commit is a twentieth of its cost."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._loop = asyncio.get_running_loop()
        self._connection: Connection = None
        self._fetchval: Any = None
        self._deadline = math.inf
        self._timer: asyncio.TimerHandle | None = None
        self._timed_out = False

    async def commit(self, args: tuple[Any, ...], timeout: float) -> Any:
        try:
            if self._connection is None:
                await self._connect(timeout)
            self._deadline = self._loop.time() + timeout
            if self._timer is None:
                self._timer = self._loop.call_at(self._deadline, self._check)
            return await self._fetchval(*args)
        except BaseException as error:
            timed_out = self._timed_out
            if timed_out or not isinstance(error, Exception) or self._is_spoilt(error):
                self.drop()
            if timed_out and isinstance(error, Exception):
                raise TimeoutError("no answer") from None
            raise
        finally:
            self._deadline = math.inf

    def _is_spoilt(self, error: Exception) -> bool:
        return self._fetchval is None or (is_passing(error) and not is_contention(error))

    async def _connect(self, timeout: float) -> None:
        database = self._database
        self._connection = connection = await database.connect()
        statement = database.sql["commit"]
        if database.pooled:
            self._fetchval = lambda *args: connection.fetchval(statement, *args)
        else:
            self._fetchval = (await connection.prepare(statement, timeout=timeout)).fetchval

    def _check(self) -> None:
        self._timer = None
        if self._loop.time() < self._deadline < math.inf:
            self._timer = self._loop.call_at(self._deadline, self._check)
        elif self._deadline < math.inf:
            # After a blocked loop the reply may be there already. It gets its turn first.
            self._timer = self._loop.call_later(0.01, self._give_up, self._deadline)

    def _give_up(self, deadline: float) -> None:
        if self._deadline == deadline:
            self._timed_out = True
            terminate(self._connection)
        else:
            self._check()

    def drop(self) -> None:
        if self._timer:
            self._timer.cancel()
        if self._connection is not None:
            terminate(self._connection)
        self._connection = self._fetchval = self._timer = None
        self._timed_out = False
