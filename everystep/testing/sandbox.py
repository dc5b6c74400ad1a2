"""`Sandbox`: the real engine, on a throwaway schema, with a clock that tests can move."""

import asyncio
import atexit
import functools
import os
import re
import shutil
import tempfile
import time
from collections.abc import AsyncIterator, Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack, asynccontextmanager
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any, Literal, Self

from everystep import codec
from everystep.client.handle import Handle
from everystep.client.link import Link
from everystep.engine import Engine
from everystep.model import ids
from everystep.model.commands import NewRun
from everystep.model.policies import Duration, seconds
from everystep.model.records import DONE
from everystep.replay.workflows import Run
from everystep.store.embedded import embedded_postgres
from everystep.store.sandbox import SandboxSchema
from everystep.store.store import Store
from everystep.testing.asks import AskScript
from everystep.testing.crashes import Crasher, CrashReport
from everystep.testing.stubs import SandboxCatalog, Stubs
from everystep.worker.worker import Worker

_MAX_JUMPS = 100_000
_ID = re.compile(r"[0-9a-f]{32}")


@functools.cache
def _shared_server() -> str:
    stack = ExitStack()
    atexit.register(stack.close)
    return stack.enter_context(embedded_postgres("embedded:"))


@functools.cache
def _shared_folder() -> Path:
    folder = tempfile.mkdtemp(prefix="everystep-blobs-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return Path(folder)


class Sandbox(Engine):
    """An `Engine` for tests. Every wait really parks, so every test exercises replay.

    It uses `url`, or `EVERYSTEP_TEST_URL`, or an embedded Postgres shared by the process, and never
    `EVERYSTEP_URL`. `stubs` maps a step or workflow to a function or a value that stands in for it.
    Other options are `Engine`'s, but it serves every queue unless it is given `queues`.
    In place of `EVERYSTEP_BLOBS` it uses a temporary folder.
    """

    def __init__(
        self,
        stubs: Mapping[Any, Any] | None = None,
        resources: Any = None,
        *,
        url: str | None = None,
        workflows: Iterable[Any] | None = None,
        **options: Any,
    ) -> None:
        self._stubs, self._crasher = Stubs(), Crasher()
        url = url or os.environ.get("EVERYSTEP_TEST_URL")
        self._served = SandboxCatalog(workflows, self._stubs)
        observers = [self._stubs, self._crasher, self._served, *options.pop("observers", ())]
        options = {"drain_timeout": 0, **options, "observers": observers}
        if options.get("blobs") is None and os.environ.get("EVERYSTEP_BLOBS"):
            options["blobs"] = _shared_folder()
        super().__init__(url or "embedded:", resources=resources, schema=_new_schema(), **options)
        self._shares_server = not url
        self._served.queues = self._catalog.queues if "queues" in options else None
        self._catalog = self._served
        self._settings.lingers = False
        for target, stand_in in (stubs or {}).items():
            self.stub(target, stand_in)

    def stub(self, target: Any, stand_in: Any) -> None:
        """Run a function, return a value or raise an error in place of a step or a workflow."""
        self._stubs.add(target, stand_in)
        self._served.refresh()

    @property
    def resources(self) -> Any:
        """What steps get as `context.current().resources`. It may be replaced."""
        return self._settings.resources

    @resources.setter
    def resources(self, resources: Any) -> None:
        self._settings.resources = resources

    async def __aenter__(self) -> Self:
        if self._shares_server:
            self.url = self._given_url = await asyncio.to_thread(_shared_server)
        return await super().__aenter__()

    @asynccontextmanager
    async def _running(self, store: Store) -> AsyncIterator[Link]:
        self._tables = SandboxSchema(store.database)
        try:
            await self._tables.install_clock()
            async with super()._running(store) as link:
                yield link
        finally:
            await self._tables.drop()

    async def _new_run_by_name(
        self, workflow: str, args: Sequence[Any], kwargs: Mapping[str, Any] | None, id: str | None
    ) -> NewRun:
        self._served.meet_name(workflow)
        return await super()._new_run_by_name(workflow, args, kwargs, id)

    @property
    def _open_worker(self) -> Worker:
        self._open_link()
        assert self._worker is not None
        return self._worker

    async def settle(self, timeout: Duration = 30) -> None:
        """Wait until nothing can move without an event, an operator or the passing of time."""
        link, worker = self._open_link(), self._open_worker
        deadline = time.monotonic() + seconds(timeout, "timeout")
        await worker.poller.poll(review=True)
        while time.monotonic() < deadline:
            if not (worker.runs.passes or link.starts):
                if not await self._tables.can_move(self._catalog.offer().workflows):
                    return
                await worker.poller.poll(review=False)
            await asyncio.sleep(0.001)
        steps = [key for run in worker.runs.passes.values() for key in run.running_steps]
        raise TimeoutError(f"the sandbox did not settle. Steps that are still running: {steps}")

    async def now(self) -> datetime:
        """The time on the sandbox's clock."""
        return await self._open_link().store.now()

    async def advance(self, duration: Duration) -> None:
        """Move the clock on. Timers and schedules on the way fire in order, each at its time."""
        await self.settle()
        target = await self.now() + timedelta(seconds=seconds(duration, "advance"))
        # Runs take real time between their timers, which pushes the later ones back a little.
        began = time.monotonic()
        while (moment := await self._next_time(schedules=True)) is not None:
            if moment > target + timedelta(seconds=time.monotonic() - began):
                break
            await self._jump(moment)
        await self._jump(target)
        await self._open_worker.upkeep.clear_out()

    async def _next_time(self, *, schedules: bool) -> datetime | None:
        return await self._tables.next_time(self._catalog.offer().workflows, schedules=schedules)

    async def _jump(self, moment: datetime) -> None:
        await self._tables.jump(moment)
        await self._open_worker.upkeep.tick_schedules()
        await self.settle()

    async def restart(self, workflows: Iterable[Any] = ()) -> None:
        """Drop every run from memory as a crash would, and deploy `workflows` in place of any of
        the same names. Runs go on from their rows.
        """
        self._served.deploy(workflows)
        for run in list(self._open_worker.runs.passes.values()):
            if run.machine.is_live:
                run.requeue()
        await self._open_worker.poller.poll(review=True)

    async def crash_everywhere(
        self,
        make: Callable[[], Run[Any]],
        *,
        events: Mapping[str, Any] | Iterable[tuple[str, Any]] = (),
        asks: Mapping[str, Any] | Iterable[tuple[str, Any]] = (),
    ) -> CrashReport:
        """Run `make()` unbroken, then crashing before each commit, then crashing after each.

        Raises `AssertionError` unless all three end alike, or if the code blocks one. Each run is
        sent `events` at its start, and the clock jumps over its timers. Each of `asks` is made in
        turn, once the run is at rest and answers it, and must get the same answer each time.
        """
        events = list(events.items() if isinstance(events, Mapping) else events)
        asks = list(asks.items() if isinstance(asks, Mapping) else asks)
        report = CrashReport()
        unbroken = AskScript(asks, self.settle)
        report.result, report.error = await self._run_once(make, events, unbroken, None, report)
        report.answers = unbroken.answers
        expected = _ending(report.result, report.error)
        moments: tuple[Literal["before", "after"], ...] = "before", "after"
        for when in moments:
            script = AskScript(asks, self.settle)
            result, error = await self._run_once(make, events, script, when, report)
            if [*map(_answer, script.answers)] != [*map(_answer, report.answers)]:
                raise AssertionError(
                    f"unbroken, the run answered {report.answers!r}. With a crash {when} each "
                    f"commit, it answered {script.answers!r}"
                )
            if _ending(result, error) != expected:
                raise AssertionError(
                    f"unbroken, the run ended with {report.error or report.result!r}. With a crash "
                    f"{when} each commit, it ended with {error or result!r}"
                )
        return report

    async def _run_once(
        self,
        make: Callable[[], Run[Any]],
        events: list[tuple[str, Any]],
        script: AskScript,
        when: Literal["before", "after"] | None,
        report: CrashReport,
    ) -> tuple[Any, Exception | None]:
        """Run `make()` to its end, crashing `when` each commit, and give its result or error."""
        id = ids.new_id()
        self._crasher.target(id, when, report)
        try:
            handle = await self.start(make(), id=id, delay=3600 if events else None)
            for name, value in events:
                await handle.send(name, value)
            await self._drive(handle, script, report)
        finally:
            self._crasher.target("", None, report)
            await script.close()
        try:
            return await handle.result(), None
        except Exception as error:
            return None, error

    async def _drive(self, handle: Handle[Any], script: AskScript, report: CrashReport) -> None:
        """Resolve doubts, make asks and jump over timers until the run ends or blocks."""
        store, crasher = self._open_link().store, self._crasher
        await self.settle()
        for _ in range(_MAX_JUMPS):
            is_held_up = crasher.problem or crasher.in_doubt
            if not is_held_up and await script.ask_next(handle, store.talk):
                continue
            # In this order, since a short timer may fire by itself between any two of these looks.
            moment = await self._next_time(schedules=False)
            if is_over := await store.reports.settled([handle.id]):
                await self.settle()
            if crasher.problem:
                raise AssertionError(f"the run does not replay: {crasher.problem}")
            if crasher.in_doubt:
                await self._resolve_doubts(report)
                await self.settle()
            elif is_over:
                return
            elif moment:
                await self._jump(moment)
            else:
                break
        waiting_on = (await handle.info()).waiting_on
        raise AssertionError(f"the run does not end: it waits on {waiting_on}. Pass events=")

    async def _resolve_doubts(self, report: CrashReport) -> None:
        """Play the operator, who finds out what really happened."""
        run, keys = self._crasher.in_doubt.popitem()[1]
        handle = self.handle(run.id)
        for key in keys:
            report.blocked.add(self._crasher.name(run, key))
            if (record := self._crasher.dropped.get((run.id, key))) is None:
                await handle.resolve(key, retry=True)
            elif record.kind == DONE:
                await handle.resolve(key, result=codec.decode(record.value))
            else:
                await handle.resolve(key, error=codec.decode_error(record.value))


def _new_schema() -> str:
    return f"sandbox_{os.urandom(8).hex()}"


def _answer(answer: Any) -> tuple[Any, ...]:
    return _ending(answer, answer if isinstance(answer, Exception) else None)


def _ending(result: Any, error: Exception | None) -> tuple[Any, ...]:
    """An ending in comparable form, without the generated ids that differ from run to run."""
    if error is not None:
        return type(error), _ID.sub("", str(error))
    return (codec.fingerprint(_ID.sub("", codec.encode(result, codec.Allowed(secrets=True)))),)
