"""`Engine`: the one object that an application holds."""

import asyncio
import os
from collections.abc import AsyncIterator, Iterable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial
from typing import Any, Self

from everystep import codec
from everystep.client.client import AsyncClient
from everystep.client.link import Link
from everystep.errors import DatabaseError, EverystepError
from everystep.lifetime import Lifetime
from everystep.model.policies import DEFAULT_QUEUE, Duration, check_count, positive_seconds, seconds
from everystep.replay.branch import Branch, current
from everystep.replay.definitions import WorkflowSpec
from everystep.store import sql
from everystep.store.database import Database
from everystep.store.embedded import EMBEDDED_ENVIRONMENT, embedded_postgres
from everystep.store.keyring import Keyring
from everystep.store.keys import keys_from
from everystep.store.migrate import migrate
from everystep.store.object_store import object_store_from
from everystep.store.password import Password, check_password
from everystep.store.store import Store
from everystep.store.url_parts import url_text
from everystep.worker import transaction
from everystep.worker.catalog import Catalog, check_queues
from everystep.worker.observer import Observer, Observers
from everystep.worker.settings import Settings
from everystep.worker.worker import Worker


class Engine(AsyncClient):
    """Starts runs, and serves workflows while it is open: `async with Engine(url) as engine`.

    Args:
        url: A Postgres URL, `"embedded:"` or `"embedded:PATH"`. By default `EVERYSTEP_URL`.
            It may be a URL object, such as pydantic's or SQLAlchemy's.
        workflows: Those to serve. By default all in the process; `[]` makes a pure client.
        queues: It serves only the workflows whose `queue` is among these.
        resources: Anything, for `context.current().resources`.
        session: An `async_sessionmaker`, to give transactional steps an `AsyncSession`.
        schema: The Postgres schema that holds everything.
        concurrency: How many runs may be working here at once. Waiting runs do not count.
        history_bytes: Take on no more runs while the histories held here are this large.
        retention: Delete runs this long after they end. By default they are kept.
        lease: How long a silent worker keeps its runs.
        drain_timeout: How long started steps get to finish when the engine closes.
        outage_timeout: How long a caller waits for the database before `DatabaseUnavailable`.
        pool_size: The most connections for callers and polls. Transactional steps get as many.
        password: In place of the URL's. A function, plain or async, is called for each connection.
        pooler: Whether a transaction pooler is in between. By default it is detected.
        encryption_keys: Newest first. By default `EVERYSTEP_ENCRYPTION_KEYS`, comma-separated.
        blobs: Where values over 256 KiB go, such as `"s3://bucket/prefix"`. By default
            `EVERYSTEP_BLOBS`.
        migrate: Whether to create or upgrade the schema, or only check it.
        observers: Hooks such as `everystep.telemetry.OpenTelemetry()`.
    """

    def __init__(
        self,
        url: object = None,
        *,
        workflows: Iterable[Any] | None = None,
        queues: Iterable[str] = (DEFAULT_QUEUE,),
        resources: Any = None,
        session: Any = None,
        schema: str = "everystep",
        concurrency: int = 1000,
        history_bytes: int = 128 * 2**20,
        retention: Duration | None = None,
        lease: Duration = 6,
        drain_timeout: Duration = 30,
        outage_timeout: Duration = 30,
        pool_size: int = 10,
        password: Password | None = None,
        pooler: bool | None = None,
        encryption_keys: Sequence[str] | None = None,
        blobs: object = None,
        migrate: bool = True,
        observers: Sequence[Observer] = (),
    ) -> None:
        self._given_url = url_text(url or os.environ.get("EVERYSTEP_URL") or "")
        if not self._given_url:
            raise DatabaseError(
                'no database: pass a URL such as "postgresql://..." or "embedded:", or set '
                "EVERYSTEP_URL"
            )
        check_count(concurrency, "concurrency")
        check_count(pool_size, "pool_size")
        check_password(password)
        if not (pooler is None or isinstance(pooler, bool)):
            raise TypeError(f"pooler= takes True, False or None, not {pooler!r}")
        check_count(history_bytes, "history_bytes")
        self.url = self._given_url
        """The database's URL. For an embedded one, it is known once the engine is open."""
        self.schema = sql.check_schema(schema)
        self._catalog = Catalog(workflows, check_queues(queues))
        self._settings = Settings(
            resources=resources,
            session=transaction.session_maker(session),
            concurrency=concurrency,
            history_bytes=history_bytes,
            retention=positive_seconds(retention, "retention"),
            lease=positive_seconds(lease, "lease") or 6,
            drain_timeout=seconds(drain_timeout, "drain_timeout"),
            observers=Observers(observers) if observers else None,
        )
        objects, keys = object_store_from(blobs), keys_from(encryption_keys)
        self._allowed = codec.Allowed(large=objects is not None, secrets=bool(keys))
        self._new_database = partial(
            Database,
            outage_timeout=positive_seconds(outage_timeout, "outage_timeout") or 30,
            pool_size=pool_size,
            password=password,
            pooler=pooler,
            keys=keys,
            objects=objects,
            environment=EMBEDDED_ENVIRONMENT if self.url.startswith("embedded:") else os.environ,
        )
        self._migrate = migrate
        self._lifetime: Lifetime[Link] | None = None
        self._link: Link | None = None
        self._worker: Worker | None = None

    async def __aenter__(self) -> Self:
        if self._lifetime and not self._lifetime.task.get_loop().is_closed():
            self._refuse_another_loop()
            raise EverystepError("this engine is open already")
        self._catalog.open()
        self._lifetime = Lifetime(self._opened())
        try:
            await self._lifetime.enter()
        except BaseException:
            self._lifetime = None
            raise
        return self

    async def __aexit__(self, *error: object) -> None:
        if self._lifetime:
            self._refuse_another_loop()
            try:
                await self._lifetime.leave()
            finally:
                self._lifetime = None

    @asynccontextmanager
    async def _opened(self) -> AsyncIterator[Link]:
        async with AsyncExitStack() as stack:
            if self._given_url.startswith("embedded:"):
                server = embedded_postgres(self._given_url)
                self.url = await asyncio.to_thread(server.__enter__)
                stack.push_async_callback(asyncio.to_thread, server.__exit__, None, None, None)
            database = self._new_database(self.url, self.schema)
            stack.push_async_callback(database.close)
            await database.open()
            await migrate(database, apply=self._migrate)
            await self._check_keys(database.payloads.keyring)
            stack.callback(setattr, self, "_link", None)
            self._link = await stack.enter_async_context(self._running(Store(database)))
            yield self._link

    async def _check_keys(self, keyring: Keyring) -> None:
        if not self._catalog.is_client:
            await keyring.begin_serving()
        elif self._migrate:
            await keyring.add_newest()
        else:  # a client that only reads must change nothing, so its first write adds the key
            await keyring.refresh()

    @asynccontextmanager
    async def _running(self, store: Store) -> AsyncIterator[Link]:
        link = Link(store)
        async with link.running() as tasks:
            if self._catalog.is_client:
                yield link
                return
            self._worker = Worker(self._settings, self._catalog, link, tasks)
            try:
                async with self._worker.running():
                    yield link
            finally:
                self._worker = None

    def _open_link(self) -> Link:
        link = self._link
        if link and link.loop is asyncio.get_running_loop() and link.pid == os.getpid():
            return link
        if type(branch := current.get()) is Branch:
            branch.replay.halt(
                "a workflow's body may not use the engine. Use child, spawn or a step"
            )
        if link and link.pid != os.getpid():
            raise EverystepError("the engine was opened in another process. Open one in each")
        self._refuse_another_loop()
        if self._lifetime and self._lifetime.task.done():
            raise EverystepError("the engine has stopped. `await engine.wait_closed()` says why")
        raise EverystepError("the engine is not open. Use it inside `async with engine:`")

    def _refuse_another_loop(self) -> None:
        loop = self._lifetime and self._lifetime.task.get_loop()
        if loop and loop is not asyncio.get_running_loop():
            ended = ", which has ended since" if loop.is_closed() else ""
            raise EverystepError(
                f"the engine was opened on another event loop{ended}. Open it on the loop that "
                "uses it: each `asyncio.run` has its own, and so may each test and thread"
            )

    @property
    def healthy(self) -> bool:
        """Whether it is open, not draining, and its statements work. Does no I/O."""
        if self._link is None or not self._link.store.database.healthy:
            return False
        if (objects := self._link.store.database.objects) and not objects.healthy:
            return False
        return self._worker is None or self._worker.is_healthy()

    @property
    def resources(self) -> Any:
        """What steps get as `context.current().resources`."""
        return self._settings.resources

    async def wait_closed(self) -> None:
        """Wait for as long as the engine is open. Raises if a fault has stopped it.

        It also raises if the engine has stopped serving, for want of an encryption key.
        """
        if not self._lifetime:
            return
        self._refuse_another_loop()
        task, worker = self._lifetime.task, self._worker
        if worker:
            await asyncio.wait([task, worker.shut_out], return_when=asyncio.FIRST_COMPLETED)
            if worker.shut_out.done():
                raise DatabaseError(worker.shut_out.result())
        await asyncio.shield(task)

    def _meet(self, spec: WorkflowSpec) -> None:
        self._catalog.meet(spec)

    def _trace(self) -> str | None:
        observers = self._settings.observers
        return observers.carrier(None) if observers else None
