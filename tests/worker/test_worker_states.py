"""A run's state machine, and the page that describes it."""

import asyncio
import re
from pathlib import Path

import pytest
from support.proxy import Proxy
from support.workers import until

from everystep import Engine, RunCancelled, receive, step, workflow
from everystep.worker import attempts, machine, passes
from everystep.worker.observer import Observer

PAGE = Path(__file__).parents[2] / "docs/architecture.md"


def test_the_diagram_has_exactly_the_transitions_that_the_machine_allows():
    [diagram] = re.findall(r"```mermaid\nstateDiagram-v2\n(.*?)```", PAGE.read_text(), re.DOTALL)
    drawn = re.findall(r"^ *(\w+) --> (\w+)", diagram, re.MULTILINE)
    allowed = [(old.name, new.name) for old, news in machine.TRANSITIONS.items() for new in news]
    assert sorted(drawn) == sorted(allowed)


@pytest.fixture
def states(monkeypatch):
    """Each state that any run enters, in order."""
    entered, enter = [], machine.RunMachine._enter

    def noting(self, state):
        if state is not self.state:
            entered.append(state.name)
        enter(self, state)

    monkeypatch.setattr(machine.RunMachine, "_enter", noting)
    return entered


@step
async def tidy() -> None:
    pass


@workflow
async def listener() -> None:
    try:
        await receive("never")
    finally:
        await tidy()


async def test_a_cancel_keeps_a_lingering_run_from_parking(serve, states, monkeypatch):
    monkeypatch.setattr(passes, "LINGER", 60)
    handle = await (await serve(listener)).start(listener())
    await until(lambda: states[-1] == "WAITING")
    states.clear()
    await handle.cancel()
    with pytest.raises(RunCancelled):
        await handle.result(timeout=20)
    assert states == ["WORKING", "CANCELLING", "WORKING", "LEAVING", "GONE"]


async def test_a_cancel_that_overtakes_the_exit_has_the_run_queued_and_not_parked(
    database_url, schema, serve, states
):
    client = await serve()
    cancelled = asyncio.Event()
    async with Proxy(database_url) as proxy, Engine(proxy.url, schema=schema, workflows=[listener]):
        parking = proxy.hold(b'"parked"', until=cancelled)
        handle = await client.start(listener())
        await parking.wait()
        assert states[-1] == "LEAVING"
        states.clear()
        await handle.cancel()
        cancelled.set()
        with pytest.raises(RunCancelled):
            await handle.result(timeout=20)
        assert "1" in await handle.outcomes()
    assert states == ["GONE", "WORKING", "CANCELLING", "WORKING", "LEAVING", "GONE"]


async def test_a_step_whose_task_is_cancelled_before_it_runs_is_run_after_all(serve, monkeypatch):
    start, ran, claims = attempts.Attempts.start, [], []

    def start_and_cancel(self, request):
        before = asyncio.all_tasks()
        start(self, request)
        monkeypatch.undo()
        for task in asyncio.all_tasks() - before:
            task.cancel()

    class Claims(Observer):
        def claimed(self, run):
            claims.append(run.id)

    @workflow
    async def flow():
        await step("note", ran.append, "once")

    engine = await serve(flow, observers=[Claims()])
    monkeypatch.setattr(attempts.Attempts, "start", start_and_cancel)
    await engine.run(flow(), timeout=20)
    assert (ran, len(claims)) == (["once"], 2)


async def test_a_lease_thread_that_fails_stops_its_engine_aloud(
    database_url, schema, monkeypatch, logged
):
    async def renew(*args):
        raise ZeroDivisionError

    with pytest.raises(ZeroDivisionError):
        async with Engine(database_url, schema=schema, workflows=[listener], lease=0.3) as engine:
            monkeypatch.setattr("everystep.store.leases.LeaseLine.renew", renew)
            await asyncio.wait_for(engine.wait_closed(), 20)
    assert logged("engine.crashed")
