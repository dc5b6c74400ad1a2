"""What a caller can do with an engine: start runs, find them, and tidy up."""

import builtins
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from datetime import datetime
from functools import partial
from typing import Any, TypeVar, Unpack

from everystep import codec
from everystep.client import reports, starts
from everystep.client import schedules as scheduling
from everystep.client.filters import Filters, run_filter
from everystep.client.handle import Handle, await_result
from everystep.client.link import Link
from everystep.model import cron as crontab
from everystep.model import ids
from everystep.model.commands import NewRun
from everystep.model.policies import Duration, check_count, seconds
from everystep.model.tags import checked_tags
from everystep.model.uniques import Unique, unique_from
from everystep.replay import workflows
from everystep.replay.definitions import WorkflowSpec
from everystep.replay.limits import key_text
from everystep.replay.workflows import Run
from everystep.store.schedules import ScheduleRule
from everystep.store.store import Store
from everystep.views import (
    LimitInfo,
    Overlap,
    Overview,
    QueueInfo,
    RunSummary,
    ScheduleInfo,
    WorkerInfo,
)

R = TypeVar("R")


class AsyncClient(ABC):
    _allowed: codec.Allowed

    @abstractmethod
    def _open_link(self) -> Link:
        """The open engine's link. Raises if it is closed, or belongs to another loop or process."""

    @abstractmethod
    def _meet(self, spec: WorkflowSpec) -> None:
        """A run of this workflow is being started."""

    @abstractmethod
    def _trace(self) -> str | None:
        """The caller's trace context, to store with a run."""

    async def _new_run(self, call: Run[Any], id: str | None, what: str) -> NewRun:
        flow = workflows.workflow_call(call, what)
        self._meet(flow.spec)
        if not self._allowed.large:
            return flow.new_run(id, None, self._allowed)
        return await starts.encoded(
            partial(flow.new_run, id), (flow.args, flow.kwargs), self._allowed
        )

    async def _new_run_by_name(
        self, workflow: str, args: Sequence[Any], kwargs: Mapping[str, Any] | None, id: str | None
    ) -> NewRun:
        name, input = ids.check_id(workflow, "a workflow's name"), (list(args), dict(kwargs or {}))
        run = await starts.encoded(
            partial(workflows.new_run, name, *input, id), input, self._allowed
        )
        run.by_name = True
        return run

    def _complete(
        self, run: NewRun, delay: Duration | None, priority: int, tags: Mapping[str, str] | None
    ) -> NewRun:
        if type(priority) is not int or abs(priority) >= 2**31:
            raise ValueError(f"priority must be a whole number of 32 bits, not {priority!r}")
        run.priority, run.tags = priority, checked_tags(tags)
        if delay is not None:
            run.delay = seconds(delay, "delay") or None
        run.trace = self._trace()
        self._open_link().store.database.shards.place(run)
        return run

    async def _insert(self, run: NewRun, tx: Any, unique: Unique | None) -> Handle[Any]:
        link, id = self._open_link(), run.id
        if type(run.input) is codec.LargeValue:
            async with link.store.blobs.writing(tx=tx) as writing:
                return await self._insert(await writing.run(run), tx, unique)
        if unique is not None:
            found = await link.store.uniques.start(run, unique, tx)
            conflict, id = found is None, found or id
            # A debounced start that joins a waiting run only delays it, so workers need no hint.
            if tx is None and (id == run.id or not unique.debounce):
                link.work_added()
        elif tx is None:
            starts.Start(link, run, committed := link.loop.create_future())
            try:
                await committed
                conflict = False
            except starts.OtherInput:
                conflict = True
        else:
            conflict = not await link.store.steering.start_in(tx, run)
        if conflict:
            await starts.raise_unless_same(link.store, run, tx)
        return Handle(self._open_link, id)

    async def start(
        self,
        call: Run[R],
        *,
        id: str | None = None,
        delay: Duration | None = None,
        priority: int = 0,
        tags: Mapping[str, str] | None = None,
        unique: str | None = None,
        debounce: Duration | None = None,
        max_wait: Duration | None = None,
        tx: Any = None,
    ) -> Handle[R]:
        """Start a run, and give its handle once that is committed.

        The same `id` and input attaches to the existing run; another input raises `RunConflict`.
        With `tx`, a connection or session in a transaction, the run exists only if that commits.

        While an unfinished run of this workflow has the `unique` value, a start attaches to it.
        With `debounce`, the run begins once there has been no such start for that long, or after
        `max_wait`, and with the newest input. If it has begun, one more is queued behind it.
        """
        run = await self._new_run(call, id, "engine.start")
        key = unique_from(unique, debounce, max_wait, id=id, delay=delay)
        return await self._insert(self._complete(run, delay, priority, tags), tx, key)

    async def start_by_name(
        self,
        workflow: str,
        args: Sequence[Any] = (),
        kwargs: Mapping[str, Any] | None = None,
        *,
        id: str | None = None,
        delay: Duration | None = None,
        priority: int = 0,
        tags: Mapping[str, str] | None = None,
        unique: str | None = None,
        debounce: Duration | None = None,
        max_wait: Duration | None = None,
    ) -> Handle[Any]:
        """`start`, for a caller without the workflow's code. Plain data converts by annotations."""
        run = await self._new_run_by_name(workflow, args, kwargs, id)
        key = unique_from(unique, debounce, max_wait, id=id, delay=delay)
        return await self._insert(self._complete(run, delay, priority, tags), None, key)

    async def deliver(
        self,
        call: Run[R],
        event: str,
        value: Any = None,
        *,
        unique: str,
        id: str | None = None,
        tags: Mapping[str, str] | None = None,
        tx: Any = None,
    ) -> Handle[R]:
        """Send an event to the unfinished run that has the `unique` value, or start `call` for it.

        If that run ends without reading it, a new one gets it. A repeated `id` is dropped.
        """
        run = self._complete(await self._new_run(call, None, "engine.deliver"), None, 0, tags)
        return await self._deliver(run, event, value, unique, id, tx)

    async def deliver_by_name(
        self,
        workflow: str,
        event: str,
        value: Any = None,
        *,
        unique: str,
        args: Sequence[Any] = (),
        kwargs: Mapping[str, Any] | None = None,
        id: str | None = None,
        tags: Mapping[str, str] | None = None,
    ) -> Handle[Any]:
        """`deliver`, for a caller without the workflow's code."""
        run = self._complete(
            await self._new_run_by_name(workflow, args, kwargs, None), None, 0, tags
        )
        return await self._deliver(run, event, value, unique, id, None)

    async def _deliver(
        self, run: NewRun, event: str, value: Any, unique: str, id: str | None, tx: Any
    ) -> Handle[Any]:
        link = self._open_link()
        ids.check_id(event, "an event's name")
        ids.check_id(unique, "unique=")
        id = ids.new_id() if id is None else ids.check_id(id, "an event's id")
        async with link.store.blobs.writing(tx=tx) as writing:
            text, run = await writing.value(value), await writing.run(run)
            holder = await link.store.uniques.deliver(run, unique, event, text, id, tx)
        if tx is None:
            link.work_added()
        return Handle(self._open_link, holder)

    async def run(
        self,
        call: Run[R],
        *,
        id: str | None = None,
        priority: int = 0,
        tags: Mapping[str, str] | None = None,
        timeout: Duration | None = None,
    ) -> R:
        """Start a run and await its result. A timeout or cancel here never touches the run."""
        run = self._complete(await self._new_run(call, id, "engine.run"), None, priority, tags)
        wait_for = None if timeout is None else seconds(timeout, "timeout")
        link = self._open_link()
        if type(run.input) is codec.LargeValue:
            handle: Handle[R] = await self._insert(run, None, None)
            del run  # the worker fetches a copy of its own
            return await handle.result(wait_for)
        result = link.loop.create_future()
        committed = result if wait_for is None else link.loop.create_future()
        starts.Start(link, run, committed, result)
        try:
            if committed is not result:  # the timeout counts from here
                await committed
            return await await_result(link, run.id, result, wait_for)  # type: ignore[no-any-return]
        except starts.OtherInput:
            pass
        except BaseException:
            link.waiters.remove(run.id, result)
            raise
        await starts.raise_unless_same(link.store, run)
        handle = self.handle(run.id)
        return await handle.result(wait_for)

    def handle(self, id: str) -> Handle[Any]:
        """The handle of a run. An unknown id raises `RunNotFound` when it is used."""
        return Handle(self._open_link, ids.check_id(id, "a run's id"))

    async def list(
        self, *, after: RunSummary | None = None, limit: int = 100, **filters: Unpack[Filters]
    ) -> builtins.list[RunSummary]:
        """The runs that match, newest first. For the next page, pass the last one as `after`."""
        check_count(limit, "limit")
        store, cursor = self.store, (after.created_at, after.id) if after else None
        runs = await store.listing.runs(await run_filter(store, filters), cursor, limit)
        return [reports.summary_of(run) for run in runs]

    async def count(self, *, limit: int | None = None, **filters: Unpack[Filters]) -> int:
        """How many runs match the filters of `list`. Counting stops at `limit`."""
        if limit is not None:
            check_count(limit, "limit")
        store = self.store
        return await store.listing.count(await run_filter(store, filters), limit)

    async def overview(self, window: Duration = 3600) -> Overview:
        """Counts by status, how runs ended over the last `window`, and what no worker serves."""
        return await reports.overview(self.store.reports, seconds(window, "window"))

    async def workers(self) -> builtins.list[WorkerInfo]:
        """The live workers of all processes, oldest first."""
        return await self.store.reports.workers()

    async def queues(self) -> builtins.list[QueueInfo]:
        """The queues that live workers know of or that runs wait in, by name."""
        return await self._open_link().store.reports.queues()

    async def limits(self) -> builtins.list[LimitInfo]:
        """The named limits, and then any other that is in use or awaited."""
        return await self._open_link().store.limits.all()

    async def set_limit(self, name: str, n: int | None, *, key: object = None) -> None:
        """Override a named limit's `n` across all workers, for all keys or for one of `by`'s.

        0 pauses it, and None goes back to what the code says. Work that has its permit goes on.
        """
        ids.check_id(name, "a limit's name")
        if n is not None and (type(n) is not int or not 0 <= n < 2**31):
            raise ValueError(f"a limit is a whole number from 0 up, or None to reset it, not {n!r}")
        link = self._open_link()
        await link.store.limits.override(name, "" if key is None else key_text(key), n)
        link.work_added()

    async def schedules(self) -> builtins.list[ScheduleInfo]:
        """All schedules, by name."""
        return await self.store.schedules.all()

    async def schedule(
        self,
        name: str,
        call: Run[Any],
        *,
        cron: str,
        tz: str = "UTC",
        overlap: Overlap = "allow",
        catch_up: Duration | None = None,
    ) -> None:
        """Start one run of `call` at each tick, across all workers. Repeating this is harmless.

        `overlap` is for a tick that finds an earlier run unfinished. `catch_up` is how far back
        missed ticks are made up. Without it, only the latest is.
        """
        run = await self._new_run(call, scheduling.check_name(name), "engine.schedule")
        window = None if catch_up is None else seconds(catch_up, "catch_up")
        rule = ScheduleRule(cron, crontab.zone_name(tz), overlap, window)
        async with self.store.blobs.writing() as writing:
            await scheduling.declare(self.store, name, rule, await writing.run(run))

    async def pause_schedule(self, name: str) -> None:
        """Start no ticks until `resume_schedule`, even if the schedule is declared again."""
        await self._open_link().store.schedules.pause(scheduling.check_name(name))

    async def resume_schedule(self, name: str) -> None:
        """Go on from the next tick. For those of the pause, use `backfill`."""
        await scheduling.resume(self._open_link().store.schedules, scheduling.check_name(name))

    async def trigger(self, name: str, *, id: str | None = None) -> Handle[Any]:
        """Start one extra run of a schedule now, even if it is paused. A repeated `id` attaches."""
        link, id = self._open_link(), None if id is None else ids.check_id(id, "a run's id")
        id = await scheduling.trigger(link.store.schedules, scheduling.check_name(name), id)
        link.work_added()
        return self.handle(id)

    async def backfill(
        self, name: str, start: datetime, end: datetime
    ) -> builtins.list[Handle[Any]]:
        """Start each past tick from `start` to `end`, both included, that has never run."""
        link, name = self._open_link(), scheduling.check_name(name)
        started = await scheduling.backfill(link.store.schedules, name, start, end)
        link.work_added()
        return [self.handle(id) for id in started]

    async def unschedule(self, name: str) -> bool:
        """Remove a schedule, and say whether there was one. Its started runs go on."""
        name = ids.check_id(name, "a schedule's name")
        return await self.store.schedules.remove(name)

    async def purge(self, older_than: Duration) -> int:
        """Delete runs that ended longer ago than this, and give their number."""
        return await self.store.retention.purge(seconds(older_than, "older_than"))

    @property
    def store(self) -> Store:
        """For everystep's own tools. It may change in any release."""
        return self._open_link().store
