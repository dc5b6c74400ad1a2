"""The journal's own connection, which makes one commit after another."""

import asyncio
import math
from typing import Any

import asyncpg

from everystep.store.connector import Connection, terminate
from everystep.store.database import Database
from everystep.store.failures import committing_everywhere, is_contention, is_passing
from everystep.store.wire import Commit

# What the `commit` function sets for itself, and a plain statement cannot.
_SETTINGS = {
    "plan_cache_mode": "force_generic_plan",
    "enable_bitmapscan": "off",
    "lock_timeout": "100ms",
}


class Writer:
    """Commits on a connection of its own.

    One timer, set again only when it fires, enforces every timeout. A new timer for each commit
    would add a twentieth to its cost.
    """

    def __init__(self, database: Database) -> None:
        self._database = database
        self._loop = asyncio.get_running_loop()
        self._connection: Connection = None
        self._fetchval: Any = None
        self._shortcuts: dict[str, Any] = {}  # prepared statements, by name
        self._is_calm = False  # the last commit had an empty reply, so the next may well too
        self._is_for_cluster = False
        self._deadline = math.inf
        self._timer: asyncio.TimerHandle | None = None
        self._timed_out = False

    async def commit(self, commit: Commit, timeout: float) -> Any:
        shards = self._database.shards
        try:
            if self._is_for_cluster != shards.is_distributed:
                self.drop()
                self._is_for_cluster = shards.is_distributed
            if self._connection is None:
                await self._connect(timeout)
            self._deadline = self._loop.time() + timeout
            if self._timer is None:
                self._timer = self._loop.call_at(self._deadline, self._check)
            if self._is_for_cluster:
                return await self._commit_on_cluster(commit)
            if self._is_calm and commit.shortcut and await self._try_shortcut(*commit.shortcut):
                return None
            reply = await self._fetchval(*commit.arguments)
            self._is_calm = reply is None and not self._database.pooled
            return reply
        except BaseException as error:
            timed_out = self._timed_out
            if timed_out or not isinstance(error, Exception) or self._is_spoilt(error):
                self.drop()
            if timed_out and isinstance(error, Exception):
                raise TimeoutError("no answer") from None
            raise
        finally:
            self._deadline = math.inf

    async def _commit_on_cluster(self, commit: Commit) -> Any:
        if commit.suits_a_node:
            database = self._database
            statement, shard = database.sql["commit_on_node"], database.shards.of(commit.first_id)
            reply = await self._connection.fetchval(statement, shard, *commit.arguments)
            if reply != "coordinator":
                return reply
        with committing_everywhere(self._connection):
            return await self._fetchval(*commit.arguments)

    async def _try_shortcut(self, name: str, args: tuple[Any, ...]) -> bool:
        """Commit by one plain statement. False, with nothing written, if it takes `commit`."""
        try:
            if (statement := self._shortcuts.get(name)) is None:
                statement = await self._connection.prepare(self._database.sql[name])
                self._shortcuts[name] = statement
            await statement.fetch(*args)
        except (asyncpg.UniqueViolationError, asyncpg.FeatureNotSupportedError):
            return False  # the latter if the schema has just been distributed
        return not statement.get_statusmsg().endswith(" 0")

    def _is_spoilt(self, error: Exception) -> bool:
        return self._fetchval is None or (is_passing(error) and not is_contention(error))

    async def _connect(self, timeout: float) -> None:
        database = self._database
        # Citus finds a call's node from its arguments, which a generic plan does not have.
        settings = {"plan_cache_mode": "force_custom_plan"} if self._is_for_cluster else _SETTINGS
        self._connection = connection = await database.connect(**settings)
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
        self._shortcuts = {}
        self._timed_out = self._is_calm = False
