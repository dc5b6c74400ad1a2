"""Making connections, with the settings that the guarantees rest on."""

import os
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from functools import partial
from typing import Any

import asyncpg

from everystep.errors import DatabaseError, DatabaseUnavailable
from everystep.store.failures import (
    DRIVER_ERRORS,
    CannotConnect,
    LoginRefused,
    is_passing,
    one_line,
    sqlstate,
)
from everystep.store.password import Password, PasswordSource, revealed
from everystep.store.url import connect_options, missing_files, says_pooler
from everystep.store.url_parts import redacted

Connection = Any

_PROBE = """
select pg_backend_pid() as pid, current_setting('server_version_num')::integer as version,
       current_setting('default_transaction_isolation') as isolation,
       current_setting('synchronous_commit') as synchronous_commit,
       current_setting('server_encoding') as encoding
"""
_WAITS_FOR_STANDBY = ("on", "remote_apply")
_OWN_SETTINGS = {
    # The engine times its own statements. Under a role's limit, a big one would never get through.
    "statement_timeout": "0",
    "lock_timeout": "0",
    "idle_session_timeout": "0",
    "idle_in_transaction_session_timeout": "0",
    "client_min_messages": "warning",  # see `committing_everywhere`
    # A prepared statement's plan outlives the table's being small.
    "enable_seqscan": "off",
    "jit": "off",
    "max_parallel_workers_per_gather": "0",
}


class _BehindPooler(asyncpg.Connection):
    """A connection through a pooler, which retries a statement that hit `statement_timeout`.

    The session is shared, so the role's limit can be lifted only inside a transaction. That costs
    two more round trips, so it is done only after the limit has been hit.
    """

    __slots__ = ()

    async def fetch(self, *args: Any, **options: Any) -> Any:
        return await self._unlimited(super().fetch, args, options)

    async def fetchval(self, *args: Any, **options: Any) -> Any:
        return await self._unlimited(super().fetchval, args, options)

    async def _unlimited(self, run: Callable[..., Awaitable[Any]], args: Any, options: Any) -> Any:
        try:
            return await run(*args, **options)
        except asyncpg.QueryCanceledError:
            if self.is_in_transaction():
                raise
        execute = partial(self.execute, timeout=options.get("timeout"))
        try:
            await execute("begin; set local statement_timeout = 0")
            result = await run(*args, **options)
        except asyncpg.PostgresError:  # after any other error, the connection is dropped
            with suppress(asyncpg.InterfaceError):
                await execute("rollback")
            raise
        await execute("commit")
        return result


class Connector:
    """Makes connections. Settings are made with SET, since proxies refuse or drop login options.

    No error that leaves here has a frame in its traceback whose variables show the password.
    """

    def __init__(
        self,
        url: str,
        timeout: float,
        password: Password | None,
        pooler: bool | None,
        environment: Mapping[str, str] = os.environ,
    ) -> None:
        self.where = redacted(url)
        self.pooled = False
        self._url = url
        self._timeout = timeout
        self._password = PasswordSource(password) if callable(password) else revealed(password)
        self._pooler = pooler
        self._environment = environment
        self._options: dict[str, Any] = {}
        self._promised: dict[str, str] = {}
        self._own = dict(_OWN_SETTINGS)
        self._has_logged_in = False
        self._defaults = "", ""  # the role's isolation and synchronous_commit

    async def open(self) -> None:
        """Find out what is at the other end, and refuse what would break a guarantee."""
        try:
            self._read_url()
        except DatabaseError as error:
            raise DatabaseError(str(error)) from None
        try:
            connection = await self._connect({}, statement_cache_size=0)
            try:
                facts = await connection.fetchrow(_PROBE, timeout=self._timeout)
            finally:
                await close(connection)
        except DRIVER_ERRORS as error:
            kind = DatabaseUnavailable if is_passing(error) else DatabaseError
            cause = self._password.error if isinstance(self._password, PasswordSource) else None
            raise kind(f"cannot connect to {self.where}: {one_line(error)}") from cause
        self._has_logged_in = True
        # A pooler makes up the process id that it reports to its clients.
        detected = facts["pid"] != connection.get_server_pid()
        self.pooled = detected if self._pooler is None else self._pooler
        self._check(facts)
        self._adapt(facts)

    def _read_url(self) -> None:
        options = connect_options(self._url, self._environment, application="everystep")
        self._options = {"timeout": self._timeout, **options}
        if self._password is not None:
            self._options["password"] = self._password
        if self._pooler is None:
            self._pooler = says_pooler(self._url)

    def _check(self, facts: Any) -> None:
        if facts["version"] < 150000:
            raise DatabaseError(f"{self.where} is older than Postgres 15")
        if facts["encoding"] not in ("UTF8", "SQL_ASCII"):
            raise DatabaseError(f"{self.where} must use the UTF8 encoding, not {facts['encoding']}")
        self._defaults = facts["isolation"], facts["synchronous_commit"]
        if self.pooled:
            way_out = ". If each client keeps its own server connection, pass pooler=False"
            self.require_safe_defaults("is behind a pooler", way_out)

    def require_safe_defaults(self, situation: str, way_out: str = "") -> None:
        """Refuse unsafe defaults of the role, where our own session settings would not apply."""
        isolation, commit = self._defaults
        if isolation != "read committed" or commit not in _WAITS_FOR_STANDBY:
            raise DatabaseError(
                f"{self.where} {situation}, so its role must default to read committed and to "
                f"synchronous_commit = on, not to {isolation} and {commit}. Set them with ALTER "
                f"ROLE{way_out}"
            )

    def _adapt(self, facts: Any) -> None:
        if self.pooled:
            # Older poolers would run another client's prepared statement of the same name.
            self._options["statement_cache_size"] = 0
            return
        commit = facts["synchronous_commit"]
        self._promised = {
            # An older snapshot would hide that a run has been cancelled or taken over.
            "default_transaction_isolation": "read committed",
            "synchronous_commit": commit if commit in _WAITS_FOR_STANDBY else "on",
        }
        if facts["version"] >= 170000:
            self._own["transaction_timeout"] = "0"

    async def connect(self, **settings: str) -> Connection:
        """For the engine's own statements. Behind a pooler it does not get the settings."""
        if self.pooled:
            return await self._connect({}, connection_class=_BehindPooler)
        return await self._connect(self._own | self._promised | settings)

    async def pool(self, size: int, **settings: str) -> Any:
        """A pool of connections like those of `connect`."""

        async def keep_state(connection: Connection) -> None:
            """The usual reset would undo the settings, and cost a round trip."""

        return await _pool(size, partial(self.connect, **settings), keep_state)

    async def step_pool(self, size: int, command_timeout: float) -> Any:
        """A pool for transactional steps, which keep the role's plans and time limits."""

        async def reset(connection: Connection) -> None:
            await connection.execute(connection.get_reset_query() + _set(self._promised))

        connect = partial(self._connect, self._promised, command_timeout=command_timeout)
        return await _pool(size, connect, reset)

    async def _connect(self, settings: dict[str, str], **options: Any) -> Connection:
        try:
            connection = await asyncpg.connect(**self._options | options)
        except Exception as error:
            raise self._explained(error) from None
        try:
            if settings:
                await connection.execute(_set(settings), timeout=self._timeout)
        except BaseException:
            terminate(connection)
            raise
        return connection

    def _explained(self, error: Exception) -> CannotConnect:
        if isinstance(error, FileNotFoundError) and (missing := missing_files(self._options)):
            kind = CannotConnect if self._has_logged_in else LoginRefused
            return kind(f"there is no such file: {missing}")
        # The next call may well give the password that the server has just changed to.
        rotating = self._has_logged_in and callable(self._password)
        if is_passing(error) or (rotating and sqlstate(error).startswith("28")):
            return CannotConnect(one_line(error))
        return LoginRefused(one_line(error))


def _set(settings: dict[str, str]) -> str:
    return "".join(f"set {name} = '{value}';" for name, value in settings.items())


async def _pool(size: int, connect: Callable[[], Awaitable[Connection]], reset: Any) -> Any:
    hooks: Any = {"connect": lambda *_, **__: connect(), "reset": reset}
    return await asyncpg.create_pool(min_size=0, max_size=size, **hooks)


def terminate(connection: Connection) -> None:
    with suppress(asyncpg.InterfaceError):  # it had died, and gone back to its pool
        connection.terminate()


async def close(connection: Connection) -> None:
    try:
        await connection.close(timeout=1)
    except DRIVER_ERRORS:
        terminate(connection)
