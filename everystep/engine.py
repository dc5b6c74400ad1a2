"""`Engine`: the one object that an application holds."""

import asyncio
import builtins
import os
from collections.abc import AsyncIterator, Iterable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager
from typing import Any, Self, TypeVar

import msgspec

from everystep import reports, views
from everystep.errors import DatabaseError, EverystepError
from everystep.handle import Handle
from everystep.lifetime import Lifetime
from everystep.model import ids
from everystep.model.policies import Duration, check_count, positive_seconds, seconds
from everystep.model.records import NewRun
from everystep.replay import calls, workflows
from everystep.replay.branch import Branch
from everystep.replay.workflows import Run
from everystep.store import hints, outside, sql
from everystep.store.database import Database
from everystep.store.embedded import embedded_postgres
from everystep.store.migrate import migrate
from everystep.views import Overview, RunSummary, ScheduleInfo, Status, WorkerInfo
from everystep.worker import cron as crontab
from everystep.worker import starts, transaction, upkeep
from everystep.worker.catalog import Catalog
from everystep.worker.node import Node
from everystep.worker.observer import Observer
from everystep.worker.settings import Settings

R = TypeVar("R")


class Engine:
    """Starts runs, and serves workflows while it is open: `async with Engine(url) as engine`.

    Args:
        url: A Postgres URL, `"embedded:"` or `"embedded:PATH"`. By default `EVERYSTEP_URL`.
        workflows: Those to serve. By default all in the process; `[]` makes a pure client.
        resources: Anything, for `context.current().resources`.
        session: An `async_sessionmaker`, to give transactional steps an `AsyncSession`.
        schema: The Postgres schema that holds everything.
        concurrency: How many runs may be working here at once. Waiting runs do not count.
        retention: Delete runs this long after they end. By default they are kept.
        lease: How long a silent worker keeps its runs.
        drain_timeout: How long started steps get to finish when the engine closes.
        outage_timeout: How long a caller waits for the database before `DatabaseUnavailable`.
        pool_size: The most connections for reads, and as many again for transactional steps.
        migrate: Whether to create or upgrade the schema, or only check it.
        observers: Hooks such as `everystep.telemetry.OpenTelemetry()`.
    """

    def __init__(
        self,
        url: str | None = None,
        *,
        workflows: Iterable[Any] | None = None,
        resources: Any = None,
        session: Any = None,
        schema: str = "everystep",
        concurrency: int = 1000,
        retention: Duration | None = None,
        lease: Duration = 6,
        drain_timeout: Duration = 30,
        outage_timeout: Duration = 30,
        pool_size: int = 10,
        migrate: bool = True,
        observers: Sequence[Observer] = (),
    ) -> None:
        self._given_url = (url or os.environ.get("EVERYSTEP_URL") or "").strip()
        if not self._given_url:
            raise DatabaseError(
                'no database: pass a URL such as "postgresql://..." or "embedded:", or set '
                "EVERYSTEP_URL"
            )
        check_count(concurrency, "concurrency")
        check_count(pool_size, "pool_size")
        transaction.check_session(session)
        self.url = self._given_url
        """The database's URL. For an embedded one, it is known once the engine is open."""
        self.schema = sql.check_schema(schema)
        self._catalog = Catalog(workflows)
        self._settings = Settings(
            resources,
            session,
            concurrency,
            positive_seconds(retention, "retention"),
            positive_seconds(lease, "lease") or 6,
            seconds(drain_timeout, "drain_timeout"),
            tuple(observers),
        )
        self._outage_timeout = positive_seconds(outage_timeout, "outage_timeout") or 30
        self._pool_size = pool_size
        self._migrate = migrate
        self._lifetime: Lifetime[Node] | None = None
        self._node: Node | None = None

    async def __aenter__(self) -> Self:
        if self._lifetime:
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
            try:
                await self._lifetime.leave()
            finally:
                self._lifetime = None

    @asynccontextmanager
    async def _opened(self) -> AsyncIterator[Node]:
        async with AsyncExitStack() as stack:
            if self._given_url.startswith("embedded:"):
                server = embedded_postgres(self._given_url)
                self.url = await asyncio.to_thread(server.__enter__)
                stack.push_async_callback(asyncio.to_thread, server.__exit__, None, None, None)
            database = Database(self.url, self.schema, self._outage_timeout, self._pool_size)
            stack.push_async_callback(database.close)
            await database.open()
            await migrate(database, apply=self._migrate)
            stack.callback(setattr, self, "_node", None)
            self._node = await stack.enter_async_context(self._running(database))
            yield self._node

    def _running(self, database: Database) -> AbstractAsyncContextManager[Node]:
        return Node(database, self._catalog, self._settings).running()

    def _open_node(self) -> Node:
        node = self._node
        if node and node.loop is asyncio.get_running_loop() and node.pid == os.getpid():
            return node
        if type(branch := calls.current.get()) is Branch:
            branch.run.halt("a workflow's body may not use the engine. Use child, spawn or a step")
        if node is None:
            raise EverystepError("the engine is not open. Use it inside `async with engine:`")
        raise EverystepError(
            "the engine was opened in another process or on another event loop. Open one engine "
            "in each"
        )

    @property
    def healthy(self) -> bool:
        """Whether it is open, not draining, and in touch with the database. Does no I/O."""
        return self._node is not None and self._node.is_healthy()

    async def wait_closed(self) -> None:
        """Wait for as long as the engine is open. Raises if a fault has stopped it."""
        if self._lifetime:
            await asyncio.shield(self._lifetime.task)

    def _new_run(self, call: Run[Any], id: str | None, what: str) -> NewRun:
        flow = workflows.workflow_call(call, what)
        self._catalog.meet(flow.spec)
        return flow.new_run(id)

    def _complete(self, run: NewRun, delay: Duration | None, priority: int) -> NewRun:
        if type(priority) is not int or abs(priority) >= 2**31:
            raise ValueError(f"priority must be a whole number of 32 bits, not {priority!r}")
        run.priority = priority
        if delay is not None:
            run.delay = seconds(delay, "delay") or None
        for observer in self._settings.observers:
            run.trace = observer.carrier(None) or run.trace
        return run

    async def _insert(self, run: NewRun, tx: Any) -> Handle[Any]:
        node = self._open_node()
        if tx is None:
            starts.Start(node, run, committed := node.loop.create_future())
            try:
                await committed
                conflict = False
            except starts.OtherInput:
                conflict = True
        else:
            args = msgspec.json.encode([run]).decode(), self.schema, hints.WORK
            verdicts = await outside.fetchval(node.database, tx, "start_in_transaction", *args)
            conflict = "conflict" in msgspec.json.decode(verdicts or "{}").values()
        if conflict:
            await starts.raise_unless_same(node.database, run)
        return Handle(self._open_node, run.id)

    async def start(
        self,
        call: Run[R],
        *,
        id: str | None = None,
        delay: Duration | None = None,
        priority: int = 0,
        tx: Any = None,
    ) -> Handle[R]:
        """Start a run, and give its handle once that is committed.

        The same `id` and input attaches to the existing run; another input raises `RunConflict`.
        With `tx`, an asyncpg connection or an `AsyncSession`, the run exists only if that commits.
        """
        run = self._new_run(call, id, "engine.start")
        return await self._insert(self._complete(run, delay, priority), tx)

    async def start_by_name(
        self,
        workflow: str,
        args: Sequence[Any] = (),
        kwargs: Mapping[str, Any] | None = None,
        *,
        id: str | None = None,
        delay: Duration | None = None,
        priority: int = 0,
    ) -> Handle[Any]:
        """`start`, for a caller without the workflow's code. Plain data converts by annotations."""
        name = ids.check_id(workflow, "a workflow's name")
        run = workflows.new_run(name, args, kwargs or {}, id)
        run.by_name = True
        return await self._insert(self._complete(run, delay, priority), None)

    async def run(
        self,
        call: Run[R],
        *,
        id: str | None = None,
        priority: int = 0,
        timeout: Duration | None = None,
    ) -> R:
        """Start a run and await its result. A timeout or cancel here never touches the run."""
        run = self._complete(self._new_run(call, id, "engine.run"), None, priority)
        patience = None if timeout is None else seconds(timeout, "timeout")
        node = self._open_node()
        handle: Handle[R] = Handle(self._open_node, run.id)
        result = node.loop.create_future()
        committed = result if patience is None else node.loop.create_future()
        starts.Start(node, run, committed, result)
        try:
            if committed is not result:  # the timeout counts from here
                await committed
            return await handle._await(node, result, patience)
        except starts.OtherInput:
            pass
        except BaseException:
            node.waiters.remove(run.id, result)
            raise
        await starts.raise_unless_same(node.database, run)
        return await handle.result(patience)

    def handle(self, id: str) -> Handle[Any]:
        """The handle of a run. An unknown id raises `RunNotFound` when it is used."""
        return Handle(self._open_node, ids.check_id(id, "a run's id"))

    async def list(
        self,
        *,
        status: Status | Iterable[Status] | None = None,
        workflow: Any = None,
        id_prefix: str = "",
        newer_than: Duration | None = None,
        older_than: Duration | None = None,
        after: RunSummary | None = None,
        limit: int = 100,
    ) -> builtins.list[RunSummary]:
        """Runs, newest first. For the next page, pass the last one as `after`."""
        statuses = [status] if isinstance(status, str) else status and [*status]
        for each in statuses or ():
            if each not in views.STATUSES:
                raise ValueError(f"{each!r} is not a status. Use {', '.join(views.STATUSES)}")
        if workflow is not None:
            name = workflow if isinstance(workflow, str) else workflows.spec_of(workflow).name
            workflow = ids.check_id(name, "a workflow's name")
        check_count(limit, "limit")
        rows = await self._open_node().database.fetch(
            "list",
            statuses,
            workflow,
            id_prefix and ids.check_id(id_prefix, "an id's prefix"),
            None if newer_than is None else seconds(newer_than, "newer_than"),
            None if older_than is None else seconds(older_than, "older_than"),
            after and after.created_at,
            after.id if after else "",
            limit,
        )
        return [reports.summary_of(row) for row in rows]

    async def overview(self, window: Duration = 3600) -> Overview:
        """Counts by status, how runs ended over the last `window`, and what no worker serves."""
        return await reports.overview(self._open_node().database, seconds(window, "window"))

    async def workers(self) -> builtins.list[WorkerInfo]:
        """The live workers of all processes, oldest first."""
        return [WorkerInfo(*row) for row in await self._open_node().database.fetch("live_workers")]

    async def schedules(self) -> builtins.list[ScheduleInfo]:
        """All schedules, by name."""
        rows = await self._open_node().database.fetch("all_schedules")
        return [ScheduleInfo(*row) for row in rows]

    async def schedule(self, name: str, call: Run[Any], *, cron: str, tz: str = "UTC") -> None:
        """Start one run of `call` at each tick, across all workers. Repeating this is harmless."""
        if len(ids.check_id(name, "a schedule's name").encode()) > crontab.MAX_NAME_BYTES:
            raise ValueError(f"a schedule's name is at most {crontab.MAX_NAME_BYTES} bytes long")
        template = msgspec.json.encode(self._new_run(call, name, "engine.schedule")).decode()
        database = self._open_node().database
        first = crontab.tick_after(cron, tz, await database.fetchval("now"))
        await database.fetch("schedule", name, cron, tz, template, first)

    async def unschedule(self, name: str) -> bool:
        """Remove a schedule, and say whether there was one. Its started runs go on."""
        name = ids.check_id(name, "a schedule's name")
        return bool(await self._open_node().database.fetch("unschedule", name))

    async def purge(self, older_than: Duration) -> int:
        """Delete runs that ended longer ago than this, and give their number."""
        return await upkeep.purge(self._open_node().database, seconds(older_than, "older_than"))
