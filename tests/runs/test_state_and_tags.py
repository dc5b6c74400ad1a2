import asyncio
import threading
from contextlib import suppress
from dataclasses import dataclass

import pytest
from support.sql import fetch
from support.workers import until

from everystep import (
    Cancelled,
    RunBlocked,
    RunCancelled,
    RunNotFound,
    UnstorableValue,
    child,
    context,
    continue_as,
    parallel,
    receive,
    saga,
    spawn,
    step,
    workflow,
)
from everystep.testing import step_context


@dataclass
class Point:
    x: int


@workflow
async def idle(fails=False):
    if fails:
        raise ValueError("no")


async def ids(engine, **filters):
    return [run.id for run in await engine.list(**filters)]


async def test_runs_are_found_by_all_of_their_tags_newest_first(sandbox):
    for number in range(6):
        tags = {"parity": str(number % 2), "third": str(number % 3), "odd'\"\\": "%"}
        await sandbox.start(idle(number == 4), id=f"r{number}", tags=tags)
    await sandbox.run(idle(), id="untagged")
    await sandbox.settle()
    even = {"parity": "0"}
    assert await ids(sandbox, tags=even) == ["r4", "r2", "r0"]
    assert await ids(sandbox, tags=even | {"third": "2"}) == ["r2"]
    assert await ids(sandbox, tags=even, status="failed") == ["r4"]
    assert await ids(sandbox, tags=even, id_prefix="r0") == ["r0"]
    assert await ids(sandbox, tags={"parity": "2"}) == []
    assert await sandbox.count(tags={"odd'\"\\": "%"}) == 6
    assert await sandbox.count(tags={}) == 7
    [first] = await sandbox.list(tags=even, limit=1)
    assert first.tags == {"parity": "0", "third": "1", "odd'\"\\": "%"}
    assert await ids(sandbox, tags=even, after=first) == ["r2", "r0"]


async def test_a_common_tag_goes_with_any_other_filter(sandbox):
    tags = [{"env": "prod", "half": str(n % 2), "late": str(n > 4190)} for n in range(4200)]
    await asyncio.gather(
        *(sandbox.start(idle(), id=f"r{n:04}", delay=99, tags=tags[n]) for n in range(4200))
    )
    await sandbox.handle("r0007").cancel()
    prod = {"env": "prod"}
    assert await ids(sandbox, tags=prod, status="cancelled") == ["r0007"]
    assert await ids(sandbox, tags=prod, ended_within=60) == ["r0007"]
    assert await sandbox.count(tags=prod, id_prefix="r001") == 10
    assert await sandbox.count(tags=prod | {"half": "1"}) == 2100
    assert await sandbox.count(tags=prod, status="queued") == 4199
    assert await sandbox.count(tags=prod, limit=2500) == 2500


async def test_children_inherit_the_tags_of_the_moment_and_a_replay_sets_none_back(sandbox):
    @step
    async def promote():
        context.current().tag(tier="gold")

    @workflow
    async def parent():
        context.current().tag(tier="new", customer="c1")
        await promote()
        await receive("go")
        await child("only", idle(), id="child")
        await spawn(idle(), id="spawned")

    handle = await sandbox.start(parent(), id="parent", tags={"shop": "north", "tier": "none"})
    await sandbox.settle()
    await handle.send("go")
    await handle.result()
    expected = {"shop": "north", "tier": "gold", "customer": "c1"}
    assert (await handle.info()).tags == expected
    assert await ids(sandbox, tags=expected) == ["spawned", "child", "parent"]
    assert await ids(sandbox, tags={"tier": "new"}) == []


async def test_bad_tags_start_nothing(sandbox):
    for tags, error, message in [
        ({f"t{n}": "x" for n in range(33)}, ValueError, "at most 32 tags, and this makes 33"),
        ({"customer": 7}, TypeError, "tag 'customer' must be a str, not int"),
        ({"customer": "x" * 256}, ValueError, "256 bytes long"),
        ({"a\0": "x"}, ValueError, "NUL"),
        (["customer"], TypeError, "tags are a dict"),
    ]:
        with pytest.raises(error, match=message):
            await sandbox.start(idle(), tags=tags)
        with pytest.raises(error, match=message):
            await sandbox.list(tags=tags)
    assert await sandbox.list() == []


async def test_a_33rd_tag_blocks_the_run_and_loses_nothing(sandbox):
    @workflow("tagger")
    async def greedy():
        context.current().tag(last="x")
        context.current().tag(extra="x")

    @workflow("tagger")
    async def modest():
        context.current().tag(last="x")
        context.current().set("extra", "x")

    handle = await sandbox.start(greedy(), tags={f"t{n}": "x" for n in range(31)})
    with pytest.raises(RunBlocked, match=r"test_state_and_tags.py:\d+: a run has at most 32 tags"):
        await handle.result()
    assert len((await handle.info()).tags) == 32
    await sandbox.restart([modest])
    await sandbox.settle()
    assert (await handle.info()).state == {"extra": "x"}


async def test_a_change_that_blocked_its_run_is_made_after_the_fix_whatever_ran_beside_it(sandbox):
    def version(order):
        @workflow("packer")
        async def packer():
            slow = asyncio.create_task(step("slow", has_blocked.wait))
            await step("quick", int)
            context.current().set("status", "packing")
            has_blocked.set()
            context.current().tag(order=order)
            await slow

        return packer

    has_blocked = threading.Event()
    await sandbox.restart([broken := version(7)])
    handle = await sandbox.start(broken())
    with pytest.raises(RunBlocked, match="must be a str"):
        await handle.result()
    assert "~task.1.slow" in await handle.outcomes()
    await sandbox.restart([version("7")])
    await handle.resume()
    await handle.result()
    assert (await handle.info()).tags == {"order": "7"}


@pytest.mark.parametrize("mistake", ["a bad tag", "a bug in a saga", "a bug"])
async def test_what_is_set_beside_a_mistake_hides_no_change_that_is_made_after_the_fix(
    sandbox, note, mistake
):
    has_begun, has_stopped = asyncio.Event(), threading.Event()

    @step
    async def weigh():
        has_begun.set()
        with suppress(asyncio.CancelledError):
            await until(has_stopped.is_set)
        context.current().set("weight", 2)

    async def label():
        await weigh()
        context.current().set("label", "printed")

    def version(order):
        @workflow("packer")
        async def packer():
            async with saga() as legs:
                if mistake == "a bug in a saga":
                    await legs.run("charge", note("charge"), undo=note("refund"))
                beside = asyncio.create_task(label())
                await step("pick", has_begun.wait)
                has_stopped.set()
                context.current().tag(order=order if mistake == "a bad tag" else order.upper())
                context.current().set("status", "packed")
                await beside

        return packer

    await sandbox.restart([broken := version(7)])
    handle = await sandbox.start(broken())
    with pytest.raises(AttributeError if mistake == "a bug" else RunBlocked):
        await handle.result()
    assert await handle.get("weight") == 2
    await sandbox.restart([version("7")])
    await handle.resume()
    await handle.result()
    info = await handle.info()
    assert info.tags == {"order": "7"}
    assert info.state == {"weight": 2, "label": "printed", "status": "packed"}


async def test_what_a_thread_sets_during_the_turn_that_blocks_hides_no_change(sandbox):
    has_begun, is_in_turn, has_set = (threading.Event() for _ in range(3))

    @step
    def weigh():
        has_begun.set()
        is_in_turn.wait()
        context.current().set("weight", 2)
        has_set.set()

    def version(order):
        @workflow("packer")
        async def packer():
            beside = asyncio.create_task(weigh())
            await step("pick", until, has_begun.is_set)
            is_in_turn.set()
            has_set.wait()
            context.current().tag(order=order)
            await beside

        return packer

    await sandbox.restart([broken := version(7)])
    handle = await sandbox.start(broken())
    with pytest.raises(RunBlocked, match="must be a str"):
        await handle.result()
    await sandbox.restart([version("7")])
    await handle.resume()
    await handle.result()
    info = await handle.info()
    assert (info.tags, info.state) == ({"order": "7"}, {"weight": 2})


async def test_state_is_read_while_parked_and_after_the_end(sandbox):
    @workflow
    async def walk():
        here, point = context.current(), Point(1)
        here.set("at", point)
        here.set("nothing", None)
        point.x = 2
        await receive("go")
        here.set("at", point)

    handle = await sandbox.start(walk())
    await sandbox.settle()
    assert await handle.get("at") == Point(1)
    assert await handle.get("nothing", "default") is None
    assert await handle.get("unset", "default") == "default"
    await handle.send("go")
    await handle.result()
    assert (await handle.info()).state == {"at": Point(2), "nothing": None}
    assert (await handle.info(max_value=4)).state["at"].size > 4
    with pytest.raises(RunNotFound):
        await sandbox.handle("nobody").get("at")


async def test_a_replay_does_not_set_back_what_a_step_has_set(sandbox, gate):
    @step
    def in_a_thread():
        assert threading.current_thread() is not threading.main_thread()
        context.current().set("status", "by the step")

    @workflow
    async def flow():
        context.current().set("status", "by the body")
        await in_a_thread()
        await receive("go")
        await step("hold", gate.pass_through)

    handle = await sandbox.start(flow())
    await sandbox.settle()
    await handle.send("go")
    await gate.entered.wait()
    assert await handle.get("status") == "by the step"


async def test_no_crash_loses_a_set_or_brings_an_old_one_back(sandbox, note):
    async def branch(name):
        for number in range(3):
            await note(number)
            context.current().set(name, number)
            context.current().tag(**{name: str(number)})

    @workflow
    async def flow():
        await parallel(branch("a"), branch("b"))
        context.current().set("a", "end")

    await sandbox.crash_everywhere(flow)
    runs = await sandbox.list(tags={"a": "2", "b": "2"})
    states = [(await sandbox.handle(run.id).info()).state for run in runs]
    assert states == [{"a": "end", "b": 2}] * 3


async def test_what_is_set_on_a_cancel_is_kept_but_not_what_parking_unwinds(sandbox):
    @workflow
    async def flow():
        here = context.current()
        here.set("status", "waiting")
        waiting = asyncio.create_task(asyncio.sleep(99))
        try:
            await asyncio.Event().wait()
        except Cancelled:
            here.set("status", "cancelled")
            raise
        finally:
            here.set("left", waiting is not None)

    handle = await sandbox.start(flow())
    await sandbox.settle()
    assert (await handle.info()).state == {"status": "waiting"}
    await handle.cancel()
    with pytest.raises(RunCancelled):
        await handle.result()
    assert (await handle.info()).state == {"status": "cancelled", "left": True}


async def test_state_and_tags_outlast_continue_as_and_go_with_a_purge(sandbox, database_url, note):
    @workflow
    async def rounds(left):
        context.current().set("left", left)
        if left:
            await note(left)
            context.current().set("left", "between")
            context.current().set(f"round {left}", True)
            await continue_as(rounds(left - 1))

    handle = await sandbox.start(rounds(2), tags={"kind": "rounds"})
    await handle.result()
    info = await handle.info()
    assert info.state == {"left": 0, "round 1": True, "round 2": True}
    assert info.tags == {"kind": "rounds"}
    assert await sandbox.purge(0) == 1
    for table in "state", "tags":
        assert await fetch(database_url, f"select from {sandbox.schema}.{table}") == []


async def test_a_bad_value_raises_in_a_step_and_blocks_a_body(sandbox):
    @step
    async def bad():
        context.current().set("lock", threading.Lock())

    @workflow
    async def flow():
        with pytest.raises(UnstorableValue):
            await bad()
        context.current().set("lock", object())

    with pytest.raises(RunBlocked, match=r"test_state_and_tags.py:\d+: .*object"):
        await sandbox.run(flow())


async def test_a_step_that_is_tested_alone_may_set_and_tag():
    with step_context() as here:
        context.current().set("at", Point(1))
        context.current().tag(customer="c1")
    assert (here.state, here.tags) == ({"at": Point(1)}, {"customer": "c1"})
