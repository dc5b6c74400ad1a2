"""A cancel never takes the place of cleanup, and a bug starts no undo."""

import asyncio
import contextlib
from dataclasses import dataclass

import anyio
import pytest
from support.runs import DAY, settled
from support.workers import until

from everystep import (
    Cancelled,
    RunBlocked,
    RunCancelled,
    child,
    continue_as,
    parallel,
    race,
    receive,
    saga,
    sleep,
    step,
    workflow,
)


async def in_finally(work, clean):
    try:
        await work()
    finally:
        await clean()


async def in_nested_finally(work, clean):
    try:
        await work()
    finally:
        with contextlib.suppress(ValueError):
            await sleep("grace", 0.01)
            await parallel(clean(), sleep("more", 0), limit=1)


async def in_a_task_of_a_finally(work, clean):
    try:
        return await work()
    finally:
        await asyncio.gather(clean())


async def in_handler(work, clean):
    try:
        await work()
        raise ValueError
    except ValueError:
        await clean()


async def in_generators_exit(work, clean):
    @contextlib.asynccontextmanager
    async def machine():
        yield
        await clean()

    async with machine():
        await work()


async def in_exit_stack(work, clean):
    async with contextlib.AsyncExitStack() as stack:
        stack.push_async_callback(clean)
        await work()


async def in_generators_finally(work, clean):
    async def items():
        try:
            yield 1
        finally:
            await clean()

    async for _ in items():
        await work()


@pytest.mark.parametrize("crash", [False, True])
@pytest.mark.parametrize(
    "shape",
    [
        *(in_finally, in_nested_finally, in_a_task_of_a_finally, in_handler),
        *(in_generators_exit, in_exit_stack, in_generators_finally),
    ],
)
async def test_a_cancel_waits_for_cleanup(sandbox, note, done, gate, shape, crash):
    @workflow
    async def flow():
        await shape(lambda: step("train", gate.pass_through), lambda: note("cleanup"))
        await note("next")

    handle = await sandbox.start(flow())
    await gate.entered.wait()
    await handle.cancel()
    gate.opened.set()
    if crash:
        await sandbox.restart()
    await sandbox.advance(1)
    with pytest.raises(RunCancelled):
        await handle.result()
    assert "next" not in done
    # Where the crash cut the work off, the cancel is raised there, and only a `finally` follows.
    assert "cleanup" in done or (crash and "train" not in await handle.outcomes())


async def racing():
    await race("drain", receive("drained"), sleep("grace", DAY))


async def failing_fast():
    async def fails():
        await receive("drained")
        raise ValueError

    with contextlib.suppress(ValueError):
        await parallel(fails(), sleep("grace", DAY), fail_fast=True)


@pytest.mark.parametrize("fork", [racing, failing_fast])
@pytest.mark.parametrize("shape", [in_finally, in_exit_stack])
async def test_a_forks_own_losers_let_no_cancel_into_cleanup(sandbox, note, done, shape, fork):
    async def clean():
        await fork()
        await note("release")

    @workflow
    async def flow():
        await shape(lambda: note("work"), clean)
        await note("next")

    handle = await sandbox.start(flow())
    await sandbox.settle()
    await handle.cancel()
    await sandbox.settle()
    await handle.send("drained")
    with pytest.raises(RunCancelled):
        await handle.result()
    assert done == ["work", "release"]


async def test_a_workflows_timeout_waits_for_cleanup(sandbox, note, done):
    @workflow(timeout=0.05)
    async def flow():
        await in_finally(lambda: step("train", asyncio.sleep, 0.2), lambda: note("cleanup"))

    await sandbox.run(flow())
    assert done == ["cleanup"]


async def test_a_cancel_still_ends_a_wait_in_a_handler_and_the_work_in_a_with(sandbox, note, done):
    @workflow
    async def flow():
        try:
            raise TimeoutError
        except TimeoutError:
            async with contextlib.AsyncExitStack():
                await receive("escalated")

    handle = await sandbox.start(flow())
    await sandbox.settle()
    await handle.cancel()
    with pytest.raises(RunCancelled):
        await handle.result()


async def test_continue_as_runs_the_finally_steps_around_it(sandbox, note, done):
    @workflow
    async def flow(left):
        async with asyncio.TaskGroup():
            try:
                if left:
                    await continue_as(flow(left - 1))
            finally:
                await note(left)

    await sandbox.run(flow(2))
    assert done == [2, 1, 0]


async def test_a_body_that_swallows_continue_as_blocks(sandbox):
    @workflow
    async def flow():
        with contextlib.suppress(BaseException):
            await continue_as(flow())

    with pytest.raises(RunBlocked, match="caught what continue_as raises"):
        await sandbox.run(flow())


@dataclass
class Misspelt:
    trakcing: str


async def read(event):
    return event["tracking"]


async def read_with_typo(event):
    return event.tracking


@workflow
async def read_in_child(event, key):
    return event[key]


def order(note, kind):
    """Each kind but "right" has a bug, in another place."""

    async def tracking():
        event = await receive("shipped", Misspelt if kind == "payload" else dict)
        match kind:
            case "payload":
                return event.trakcing
            case "attribute":
                return event.tracking
            case "key":
                return event["trakcing"]
            case "name":
                return evnt  # noqa: F821
            case "group":
                async with asyncio.TaskGroup() as tasks:
                    tasks.create_task(read_with_typo(event))
        return await step("read", read_with_typo if kind == "step" else read, event)

    async def flow():
        async with saga() as legs:
            await legs.run("charge", note("charge"), undo=note("refund"))
            return await tracking()

    # Other code for each kind, as after a deploy.
    flow.__code__ = flow.__code__.replace(co_consts=(*flow.__code__.co_consts, kind))
    return workflow(name="order")(flow)


BUGS = "attribute", "key", "name", "group", "step", "payload"


async def blocked_by(sandbox, note, kind):
    handle = await sandbox.start(order(note, kind)())
    await handle.send("shipped", {"tracking": "1Z"})
    with pytest.raises(RunBlocked, match="looks like a bug"):
        await handle.result()
    return handle


@pytest.mark.parametrize("kind", BUGS)
async def test_a_bug_undoes_nothing_and_a_fix_goes_on(sandbox, note, done, kind):
    handle = await blocked_by(sandbox, note, kind)
    await sandbox.restart([order(note, "right")])
    await sandbox.settle()
    assert await handle.result(timeout=0) == "1Z"
    assert done == ["charge"]


@pytest.mark.parametrize("kind", BUGS)
async def test_cancelling_a_run_that_a_bug_has_blocked_undoes_it(sandbox, note, done, kind):
    handle = await blocked_by(sandbox, note, kind)
    await handle.cancel()
    await sandbox.settle()
    assert ((await handle.info()).status, done) == ("cancelled", ["charge", "refund"])


async def test_resume_waits_for_another_event_after_one_that_did_not_fit(sandbox, note, done):
    handle = await blocked_by(sandbox, note, "payload")
    await handle.resume()
    await handle.send("shipped", {"trakcing": "2Z"})
    assert await handle.result() == "2Z"


async def test_a_bug_in_a_childs_body_undoes_nothing_in_its_parent(sandbox, note, done):
    @workflow
    async def flow():
        async with saga() as legs:
            await legs.run("charge", note("charge"), undo=note("refund"))
            await child("read", read_in_child({}, "missing"))

    with pytest.raises(RunBlocked, match="looks like a bug"):
        await sandbox.run(flow())
    assert done == ["charge"]


@pytest.mark.parametrize("fork", ["parallel", "tasks"])
async def test_a_bug_undoes_nothing_in_a_sibling_that_it_cancels(sandbox, note, done, fork):
    async def books(booked):
        async with saga() as legs:
            await legs.run("book", note("book"), undo=note("unbook"))
            booked.set()
            await receive("never")

    async def breaks(booked):
        await booked.wait()
        return None + 1

    @workflow
    async def flow():
        booked = asyncio.Event()
        if fork == "parallel":
            await parallel(books(booked), breaks(booked), fail_fast=True)
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(books(booked))
            tasks.create_task(breaks(booked))

    with pytest.raises(RunBlocked, match="looks like a bug"):
        await sandbox.run(flow())
    assert done == ["book"]


async def test_a_steps_key_error_is_an_ordinary_failure(sandbox, note, done):
    @workflow
    async def flow():
        async with saga() as legs:
            await legs.run("charge", note("charge"), undo=note("refund"))
            await step("look-up", read, {})

    with pytest.raises(KeyError):
        await sandbox.run(flow())
    assert done == ["charge", "refund"]


async def test_a_saga_waits_for_the_legs_that_gather_leaves_running(sandbox, note, fail, done):
    @step
    async def slow():
        await asyncio.sleep(0.05)
        done.append("slow")

    @workflow
    async def flow():
        async with saga() as legs:

            async def two():
                await legs.run("slow", slow(), undo=note("undo slow"))
                await legs.run("next", note("next"), undo=note("undo next"))

            await asyncio.gather(two(), fail())

    with pytest.raises(ValueError, match="no"):
        await sandbox.run(flow())
    assert done == ["slow", "undo slow"]


@pytest.mark.parametrize(("message", "undone"), [("maybe", ["undo"]), ("no", [])])
async def test_in_doubt_takes_a_predicate(sandbox, note, fail, done, message, undone):
    @workflow
    async def flow():
        async with saga() as legs:
            await legs.run(
                "leg", fail(message), undo=note("undo"), in_doubt=lambda e: "maybe" in str(e)
            )

    with pytest.raises(ValueError, match=message):
        await sandbox.run(flow())
    assert done == undone


def start_in(tasks, function):
    if isinstance(tasks, asyncio.TaskGroup):
        tasks.create_task(function())
    else:
        tasks.start_soon(function)


async def await_payment(cancelled):
    try:
        await receive("paid")
    except Cancelled:
        cancelled.append(True)
        raise


@pytest.mark.parametrize("group", [asyncio.TaskGroup, anyio.create_task_group])
@pytest.mark.parametrize("depth", [0, 1])
async def test_a_task_that_is_cancelled_beside_cleanup_neither_cuts_it_short_nor_is_overlooked(
    sandbox, gate, note, done, group, depth
):
    cancelled = []

    async def ship():
        await await_payment(cancelled)
        await note("shipped")

    async def order():
        async with group() as tasks:
            start_in(tasks, ship)
            try:
                await note("ordered")
            finally:
                await asyncio.gather(step("hold", gate.pass_through))
                await note("tidied")

    @workflow
    async def flow():
        await (asyncio.create_task(order()) if depth else order())

    handle = await sandbox.start(flow())
    await gate.entered.wait()
    await handle.cancel()
    await until(lambda: cancelled)
    gate.opened.set()
    with pytest.raises(RunCancelled):
        await handle.result(timeout=20)
    assert done == ["ordered", "tidied"]


async def test_a_run_whose_task_was_cancelled_during_its_last_step_is_not_done(sandbox, gate):
    cancelled = []

    @workflow
    async def flow():
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(await_payment(cancelled))
            await step("hold", gate.pass_through)

    handle = await sandbox.start(flow())
    await gate.entered.wait()
    await handle.cancel()
    await until(lambda: cancelled)
    gate.opened.set()
    with pytest.raises(RunCancelled):
        await handle.result(timeout=20)


@pytest.mark.parametrize("group", [asyncio.TaskGroup, anyio.create_task_group])
@pytest.mark.parametrize("wait", ["receive", "sleep", "plain"])
@pytest.mark.parametrize("cancel_comes", ["before the cleanup", "during the cleanup"])
async def test_a_task_group_in_cleanup_interrupts_its_creator_when_a_task_fails(
    sandbox, note, fail, done, group, wait, cancel_comes
):
    async def recall():
        await receive("refused")
        await fail()

    @workflow
    async def flow():
        try:
            if cancel_comes == "before the cleanup":
                await receive("paid")
        finally:
            try:
                async with group() as tasks:
                    start_in(tasks, recall)
                    if wait == "plain":
                        await asyncio.Event().wait()
                    await (receive("returned") if wait == "receive" else sleep("grace", DAY))
            except* ValueError:
                await note("gave up")
            await receive("closed")
            await note("tidied")
        await note("went on")

    handle = await settled(sandbox, flow())
    await handle.cancel()
    for event in "refused", "closed":
        await sandbox.settle()
        await handle.send(event)
    await sandbox.settle()
    assert ((await handle.info()).status, done) == ("cancelled", ["gave up", "tidied"])


async def test_a_task_in_cleanup_may_cancel_the_scope_that_it_was_started_in(sandbox, note, done):
    @workflow
    async def flow():
        async def give_up():
            await receive("refused")
            tasks.cancel_scope.cancel()

        try:
            await receive("paid")
        except Cancelled:
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(give_up)
                await receive("returned")
            await note("tidied")
            raise

    handle = await settled(sandbox, flow())
    await handle.cancel()
    await sandbox.settle()
    await handle.send("refused")
    await sandbox.settle()
    assert ((await handle.info()).status, done) == ("cancelled", ["tidied"])


async def test_a_failure_that_cleanup_handles_does_not_let_an_outer_scope_cut_it_short(
    sandbox, note, fail, done
):
    async def ship():
        try:
            await receive("paid")
        finally:
            await asyncio.gather(fail(), return_exceptions=True)
            await receive("closed")
            await note("tidied")

    async def break_down():
        try:
            await receive("packed")
        finally:
            raise ValueError("no")

    @workflow
    async def flow():
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(ship)
            tasks.start_soon(break_down)

    handle = await settled(sandbox, flow())
    await handle.cancel()
    await sandbox.settle()
    await handle.send("closed")
    await sandbox.settle()
    assert done == ["tidied"]
