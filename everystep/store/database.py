"""Running named statements, and riding out the times when that fails."""

import asyncio
import os
from collections.abc import Awaitable, Callable, Hashable, Mapping, Sequence
from contextlib import ExitStack, nullcontext, suppress
from functools import partial
from typing import Any, NoReturn, TypeVar
from weakref import WeakValueDictionary

from everystep.errors import DatabaseError, DatabaseUnavailable
from everystep.store import sql
from everystep.store.backoff import Backoff
from everystep.store.connector import Connection, Connector, terminate
from everystep.store.failures import (
    DRIVER_ERRORS,
    committing_everywhere,
    is_bad_data,
    is_contention,
    is_passing,
    is_resharded,
    one_line,
    spoils_connection,
)
from everystep.store.health import Health
from everystep.store.keys import Key
from everystep.store.object_store import ObjectStore
from everystep.store.password import Password
from everystep.store.payloads import Payloads
from everystep.store.shards import Resharded, Shards

T = TypeVar("T")

_LONGEST_TIMEOUT = 12  # times the usual one, for a statement that keeps timing out
_CALLS_PER_RUN = 2
# A caller whose statement waits this long for a lock frees its connection for others, and tries
# again later.
_CALLERS_LOCK_TIMEOUT = "250ms"
_ONE_SERVER = nullcontext()


class Database:
    """Every statement that goes through here is safe to repeat.

    Callers (`fetch`), the engine itself (`attempt`, `retry`) and transactional steps each have
    their own pool, so that none can starve another.
    """

    def __init__(
        self,
        url: str,
        schema: str,
        outage_timeout: float,
        pool_size: int,
        *,
        password: Password | None = None,
        pooler: bool | None = None,
        environment: Mapping[str, str] = os.environ,
        keys: Sequence[Key] = (),
        objects: ObjectStore | None = None,
    ) -> None:
        self.schema = schema
        self.sql = sql.statements(schema)
        self.outage_timeout = outage_timeout
        self.timeout = outage_timeout / 3
        self.pooled = False
        self.health = Health()
        self.payloads = Payloads(keys, self, schema)
        self.shards = Shards(self)
        self.objects = objects  # where blobs are kept
        self.step_pool: Any = None
        self._connector = Connector(url, self.timeout, password, pooler, environment)
        self._pool_size = pool_size
        self._own_size = max(1, pool_size * 2 // 5)
        self._callers_size = max(1, pool_size - self._own_size)
        self._own_pool: Any = None
        self._callers_pool: Any = None
        self._queues: WeakValueDictionary[Hashable, asyncio.Semaphore] = WeakValueDictionary()

    async def open(self) -> None:
        if self.objects:
            self.objects.open()
        connector = self._connector
        await connector.open()
        self.pooled = connector.pooled
        self._own_pool = await connector.pool(self._own_size)
        self._callers_pool = await connector.pool(
            self._callers_size, lock_timeout=_CALLERS_LOCK_TIMEOUT
        )
        self.step_pool = await connector.step_pool(self._pool_size, 2 * self.outage_timeout)

    async def close(self) -> None:
        for pool in filter(None, (self._own_pool, self._callers_pool, self.step_pool)):
            try:
                async with asyncio.timeout(1):
                    await pool.close()
            except DRIVER_ERRORS:
                pool.terminate()

    @property
    def healthy(self) -> bool:
        """False during an outage, and for as long as any statement keeps failing."""
        return self.health.is_good and len(self.shards.down) < len(self.shards.all)

    @property
    def needs_mending(self) -> bool:
        """Whether it is unhealthy for a cause that waiting will not cure."""
        return self.health.needs_mending and not self.healthy

    @property
    def away_since(self) -> float | None:
        return self.health.away_since

    @property
    def last_error(self) -> str:
        return self.health.last_error

    def require_defaults_for_nodes(self) -> None:
        """Check the role's defaults, which apply to the sessions that Citus opens on the nodes."""
        self._connector.require_safe_defaults("is a cluster")

    async def connect(self, **settings: str) -> Connection:
        """A new connection, outside the pools. Behind a pooler it does not get the settings."""
        return await self._connector.connect(**settings)

    async def attempt(self, name: str, *args: Any, timeout: float | None = None) -> list[Any]:
        """Run one of the engine's own statements once."""
        return await self._run(self._own_pool, name, args, timeout or self.timeout)

    async def retry(self, name: str, *args: Any) -> list[Any]:
        """Run one of the engine's own statements until it works."""
        try:
            run = partial(self._run, self._own_pool, name, args)
            return await self.persist(run, unless=is_resharded)
        except DRIVER_ERRORS:
            await self._learn_shards()

    async def fetch(self, name: str, *args: Any) -> list[Any]:
        """For callers: retry through a short outage, and then say what is wrong."""
        # No one statement, and no one run, may take up all of the callers' connections.
        most = max(1, self._callers_size * 2 // 3)
        subject = next((arg for arg in args if isinstance(arg, str)), None)
        same_run = self._queue((name, subject), _CALLS_PER_RUN if subject else most)
        same_statement = self._queue(name, most)
        backoff, cause = Backoff(), None
        try:
            async with asyncio.timeout(self.outage_timeout):
                while True:
                    try:
                        async with same_run, same_statement:
                            return await self._run(self._callers_pool, name, args, self.timeout)
                    except DRIVER_ERRORS as error:
                        cause = one_line(error)
                        if is_resharded(error):
                            await self._learn_shards()
                        if not is_passing(error):
                            raise DatabaseError(f"{self._connector.where}: {cause}") from error
                    await backoff.wait()
        except TimeoutError:
            raise self._timed_out(cause or self.last_error) from None

    async def fetchval(self, name: str, *args: Any) -> Any:
        rows = await self.fetch(name, *args)
        return rows[0][0] if rows else None

    async def fetch_by_shard(
        self, name: str, columns: Sequence[Sequence[Any]], *args: Any
    ) -> list[tuple[list[int], list[Any]]]:
        """Split parallel arrays by shard, and `fetch` once for each shard that is up.

        The first array holds run ids. Each result is the indexes that were sent, and the rows.
        """
        ids = columns[0]
        while True:
            with suppress(Resharded):
                answers = []
                for places in self.shards.lots(range(len(ids)), ids.__getitem__):
                    part = [[column[at] for at in places] for column in columns]
                    fetch = partial(self.fetch, name, *part, *args)
                    if (rows := await self.shards.if_up(ids[places[0]], fetch)) is not None:
                        answers.append((places, rows))
                return answers

    async def _learn_shards(self) -> NoReturn:
        """The schema has been distributed. Read its shards, and have the caller start over."""
        self.shards.adopt((await self.retry("shards"))[0][0])
        raise Resharded

    def _queue(self, key: Hashable, width: int) -> asyncio.Semaphore:
        return self._queues.get(key) or self._queues.setdefault(key, asyncio.Semaphore(width))

    async def _run(self, pool: Any, name: str, args: tuple[Any, ...], timeout: float) -> list[Any]:
        connection = None
        try:
            connection = await pool.acquire()
            with committing_everywhere(connection) if self.shards.is_distributed else _ONE_SERVER:
                rows: list[Any] = await connection.fetch(self.sql[name], *args, timeout=timeout)
        except BaseException as error:
            if connection is not None and spoils_connection(error):
                terminate(connection)
            self.note_failure(error, name)
            raise
        finally:
            if connection is not None:
                await pool.release(connection)
        self.health.worked(name)
        return rows

    async def persist(
        self,
        action: Callable[[float], Awaitable[T]],
        unless: Callable[[BaseException], bool] = lambda error: False,
    ) -> T:
        """Retry with back-off, and count as unhealthy meanwhile. `action` is given its timeout."""
        backoff, timeout, is_stuck = Backoff(), self.timeout, False
        with ExitStack() as stack:
            while True:
                try:
                    result = await action(timeout)
                    break
                except DRIVER_ERRORS as error:
                    self.shards.doubt(error)
                    if unless(error):
                        raise
                    if not is_contention(error):
                        self.health.failed(error, None)
                        if not is_stuck:
                            is_stuck = True
                            stack.enter_context(self.health.retrying())
                    if isinstance(error, TimeoutError):
                        # It may be a huge value. The cap lets a silence end in a new connection.
                        timeout = min(timeout * 1.5, _LONGEST_TIMEOUT * self.timeout)
                await backoff.wait()
        self.health.worked(None)
        return result

    def note_failure(
        self, error: BaseException, statement: str | None = None, linger: float = 0
    ) -> None:
        """Count an error against `healthy`, unless it is only contention or one call's bad data."""
        self.shards.doubt(error)
        if isinstance(error, Exception) and not (is_contention(error) or is_bad_data(error)):
            self.health.failed(error, statement, linger)

    def _timed_out(self, cause: str) -> DatabaseUnavailable:
        return DatabaseUnavailable(
            f"{self._connector.where} did not answer within {self.outage_timeout:g} s: {cause}"
        )
