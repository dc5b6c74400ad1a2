"""Connections, and riding out the times when there are none."""

import asyncio
import random
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any, TypeVar
from urllib.parse import parse_qs, urlsplit

import asyncpg

from everystep.errors import DatabaseError, DatabaseUnavailable
from everystep.logs import log
from everystep.store import sql
from everystep.store.url import connect_options, redacted

T = TypeVar("T")
Connection = Any

DRIVER_ERRORS = (
    OSError,
    ValueError,  # an argument that cannot be encoded
    asyncpg.PostgresError,
    asyncpg.InterfaceError,
    asyncpg.InternalClientError,
)
# Connection, rollback, resources, operator intervention, system; read-only, lock not available.
_PASSING = ("08", "40", "53", "57", "58", "25006", "25P03", "55P03")
_CONTENTION = ("40", "55P03")
_MOST_PATIENCE = 12  # times the usual timeout, for a statement that keeps timing out
_jitter = random.Random()  # our own, so that a program's seeded sequence is left alone
_DIRECT_SETTINGS = {
    "default_transaction_isolation": "read committed",
    # A prepared statement's plan outlives the table's being small.
    "enable_seqscan": "off",
    "jit": "off",
    "max_parallel_workers_per_gather": "0",
}


def _state(error: BaseException) -> str:
    return getattr(error, "sqlstate", None) or ""


def is_passing(error: BaseException) -> bool:
    """Might the same statement work later, or on another connection?"""
    if isinstance(error, asyncpg.PostgresError):
        return _state(error).startswith(_PASSING)
    return isinstance(error, DRIVER_ERRORS) and not isinstance(error, ValueError)


def is_contention(error: BaseException) -> bool:
    return _state(error).startswith(_CONTENTION)


def is_bad_data(error: BaseException) -> bool:
    return _state(error).startswith(("22", "23", "54")) or isinstance(error, ValueError)


def one_line(error: BaseException) -> str:
    return (str(error).strip().splitlines() or [type(error).__name__])[0]


async def _keep_no_state(connection: Connection) -> None:
    """The pool's usual reset would cost a round trip."""


class Database:
    """Every statement that goes through here is safe to repeat."""

    def __init__(self, url: str, schema: str, outage_timeout: float, pool_size: int) -> None:
        self.schema = schema
        self.sql = sql.statements(schema)
        self.outage_timeout = outage_timeout
        self.timeout = outage_timeout / 3
        self.pooled = False
        self.away_since: float | None = None
        self.last_error = "no answer"
        self._where = redacted(url)
        self._pool_size = pool_size
        self._given = {"timeout": self.timeout, **connect_options(url)}
        self._options = self._given
        self._pool: Any = None
        # For `transaction=True` steps, which must not be able to starve the engine.
        self.step_pool: Any = None
        self._next_warning = 0.0

    async def open(self) -> None:
        try:
            connection = await asyncpg.connect(**{**self._given, "statement_cache_size": 0})
            try:
                facts = await connection.fetchrow(self.sql["probe"], timeout=self.timeout)
                # A pooler makes up the process id that it reports to its clients.
                self.pooled = facts["pid"] != connection.get_server_pid()
            finally:
                await close(connection)
        except DRIVER_ERRORS as error:
            kind = DatabaseUnavailable if is_passing(error) else DatabaseError
            raise kind(f"cannot connect to {self._where}: {one_line(error)}") from None
        self._configure(facts)
        self._pool = await self._new_pool(self._options, reset=_keep_no_state)
        self.step_pool = await self._new_pool(self._given, command_timeout=2 * self.outage_timeout)

    def _configure(self, facts: Any) -> None:
        if facts["version"] < 150000:
            raise DatabaseError(f"{self._where} is older than Postgres 15")
        if facts["encoding"] not in ("UTF8", "SQL_ASCII"):
            raise DatabaseError(
                f"{self._where} must use the UTF8 encoding, not {facts['encoding']}"
            )
        durable = {"synchronous_commit": "on"} if facts["synchronous_commit"] == "off" else {}
        if self.pooled:
            if durable or facts["isolation"] != "read committed":
                raise DatabaseError(
                    f"{self._where} is behind a pooler, so its role must default to read committed "
                    "and to synchronous_commit = on. Set them with ALTER ROLE"
                )
            # Older poolers would run another client's prepared statement of the same name.
            self._options = self._given = {**self._given, "statement_cache_size": 0}
            return
        # asyncpg lets `server_settings` override the URL, where the user's own name should win.
        named = "application_name" in parse_qs(urlsplit(self._given["dsn"]).query)
        own = {} if named else {"application_name": "everystep"}
        own |= self._given.get("server_settings", {}) | durable
        self._given = {**self._given, "server_settings": own}
        self._options = {**self._given, "server_settings": own | _DIRECT_SETTINGS}

    async def _new_pool(self, options: dict[str, Any], **more: Any) -> Any:
        return await asyncpg.create_pool(min_size=0, max_size=self._pool_size, **options, **more)

    async def close(self) -> None:
        for pool in filter(None, (self._pool, self.step_pool)):
            try:
                async with asyncio.timeout(1):
                    await pool.close()
            except DRIVER_ERRORS:
                pool.terminate()

    async def connect(self, **settings: str) -> Connection:
        """A connection of one's own. Behind a pooler it does not get the settings."""
        options = self._options
        if not self.pooled:
            options = {**options, "server_settings": options["server_settings"] | settings}
        return await asyncpg.connect(**options)

    async def attempt(self, name: str, *args: Any, timeout: float | None = None) -> list[Any]:
        """Run a named statement once."""
        connection = await self._pool.acquire()
        try:
            rows: list[Any] = await connection.fetch(
                self.sql[name], *args, timeout=timeout or self.timeout
            )
            return rows
        except BaseException as error:
            if spoils_connection(error):
                terminate(connection)
            raise
        finally:
            await self._pool.release(connection)

    async def fetch(self, name: str, *args: Any) -> list[Any]:
        """For callers: retry through a short outage, and then say what is wrong."""
        try:
            async with asyncio.timeout(self.outage_timeout):
                return await self.persist(
                    lambda _: self.attempt(name, *args), unless=lambda error: not is_passing(error)
                )
        except TimeoutError:
            raise self.unavailable() from None
        except DRIVER_ERRORS as error:
            raise DatabaseError(f"{self._where}: {one_line(error)}") from error

    async def fetchval(self, name: str, *args: Any) -> Any:
        rows = await self.fetch(name, *args)
        return rows[0][0] if rows else None

    async def insist(self, name: str, *args: Any) -> list[Any]:
        """For workers: retry until it works."""
        return await self.persist(lambda timeout: self.attempt(name, *args, timeout=timeout))

    async def persist(
        self,
        action: Callable[[float], Awaitable[T]],
        unless: Callable[[BaseException], bool] = lambda error: False,
    ) -> T:
        """Retry with back-off. `action` is given its timeout."""
        pause, timeout = 0.01, self.timeout
        while True:
            try:
                result = await action(timeout)
            except DRIVER_ERRORS as error:
                if unless(error):
                    raise
                if not is_contention(error):
                    self.note_failure(error)
                if isinstance(error, TimeoutError):
                    # It may be a huge value. The cap lets a long silence end in a fresh connection.
                    timeout = min(timeout * 1.5, _MOST_PATIENCE * self.timeout)
                await asyncio.sleep(pause * _jitter.uniform(0.5, 1))
                pause = min(pause * 2, 0.5)
            else:
                if self.away_since is not None:
                    self._note_recovery()
                return result

    def note_failure(self, error: BaseException) -> None:
        now = time.monotonic()
        self.last_error = one_line(error)
        self.away_since = self.away_since or now
        if now >= self._next_warning:
            self._next_warning = now + 60
            log.warning("database.unavailable", error=self.last_error)

    def _note_recovery(self) -> None:
        assert self.away_since is not None
        away, self.away_since = time.monotonic() - self.away_since, None
        if away > 1:
            log.info("database.recovered", seconds=round(away, 1))

    def unavailable(self) -> DatabaseUnavailable:
        return DatabaseUnavailable(
            f"{self._where} did not answer within {self.outage_timeout:g} s: {self.last_error}"
        )


def spoils_connection(error: BaseException) -> bool:
    """After a timeout or a cancel, asyncpg would wait without limit for the server to confirm it.

    A read-only server may have been replaced, so that too calls for a new connection.
    """
    return not isinstance(error, asyncpg.PostgresError) or (
        is_passing(error) and not is_contention(error)
    )


def terminate(connection: Connection) -> None:
    with suppress(asyncpg.InterfaceError):  # it had died, and gone back to its pool
        connection.terminate()


async def close(connection: Connection) -> None:
    try:
        await connection.close(timeout=1)
    except DRIVER_ERRORS:
        terminate(connection)
