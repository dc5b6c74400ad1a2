import asyncio

import httpx
import pytest

from everystep import (
    Retry,
    RunBlocked,
    RunCancelled,
    UnstorableValue,
    child,
    context,
    parallel,
    receive,
    saga,
    step,
    workflow,
)


async def test_a_failure_undoes_finished_legs_newest_first(sandbox, note, fail, done):
    @workflow
    async def kid(what):
        return await note(what)

    @workflow
    async def flow():
        async with saga() as legs:
            await legs.run("call", note("a"), undo=note("undo a"))
            await legs.run("result", note("b"), undo=lambda result: note(f"undo {result}"))
            await legs.run("none", note("c"))
            await legs.run("child", kid("d"), undo=lambda what="undo d": kid(what))
            await legs.run("step", note("e"), undo=note)
            await legs.run("failed", fail(), undo=note("undo failed"))

    handle = await sandbox.start(flow())
    with pytest.raises(ValueError, match="no"):
        await handle.result()
    assert done == [*"abcde", "e", "undo d", "undo b", "undo a"]
    undos = [key for key in await handle.outcomes() if key.endswith(".undo")]
    assert undos == ["step.undo", "child.undo", "result.undo", "call.undo"]


async def test_a_completed_inner_saga_stays_and_a_failed_one_unwinds_first(
    sandbox, note, fail, done
):
    @workflow
    async def flow():
        async with saga() as outer:
            await outer.run("outer", note("outer"), undo=note("undo outer"))
            async with saga() as kept:
                await kept.run("kept", note("kept"), undo=note("undo kept"))
            async with saga() as inner:
                await inner.run("inner", note("inner"), undo=note("undo inner"))
                await fail()

    with pytest.raises(ValueError, match="no"):
        await sandbox.run(flow())
    assert done == ["outer", "kept", "inner", "undo inner", "undo outer"]


async def test_parallel_legs_are_undone_in_the_reverse_of_their_finishing(
    sandbox, note, fail, done, gate
):
    async def quick(legs):
        await legs.run("quick", note("quick"), undo=note("undo quick"))
        gate.opened.set()

    @workflow
    async def flow():
        async with saga() as legs:
            slow = legs.run("slow", step("hold", gate.pass_through), undo=note("undo slow"))
            await parallel(slow, quick(legs), fail())

    with pytest.raises(ValueError, match="no"):
        await sandbox.run(flow())
    assert done == ["quick", "undo slow", "undo quick"]


def raising(error):
    async def function():
        raise error

    return function


async def times_out_then_is_declined():
    raise TimeoutError if context.current().attempt == 1 else KeyError


@pytest.mark.parametrize(
    ("leg", "raised", "undone"),
    [
        (step(raising(KeyError())), KeyError, False),
        (step(raising(ConnectionError())), ConnectionError, True),
        (step(raising(httpx.ReadTimeout("slow"))), httpx.ReadTimeout, True),
        (step(timeout=0.01)(lambda: asyncio.sleep(60)), TimeoutError, True),
        (step(lambda: object()), UnstorableValue, True),
        (step(retry=Retry(2, delay=0))(times_out_then_is_declined), KeyError, True),
    ],
)
@pytest.mark.parametrize("through_a_child", [False, True])
async def test_a_leg_that_raised_is_undone_only_if_in_doubt(
    sandbox, note, done, leg, raised, undone, through_a_child
):
    @workflow
    async def kid():
        await leg()

    @workflow
    async def flow():
        async with saga() as legs:
            call = kid() if through_a_child else leg()
            await legs.run("leg", call, undo=note("undo"), in_doubt=ConnectionError)

    with pytest.raises(raised):
        await sandbox.run(flow())
    assert done == ["undo"] * undone


async def test_a_leg_cut_off_by_a_crash_is_undone_even_if_it_then_fails(sandbox, note, done, gate):
    @step
    async def leg():
        if gate.entered.is_set():
            raise KeyError("already exists")
        await gate.pass_through()

    @workflow
    async def flow():
        async with saga() as legs:
            await legs.run("leg", leg(), undo=note("undo"))

    handle = await sandbox.start(flow())
    await gate.entered.wait()
    await sandbox.restart()
    with pytest.raises(KeyError):
        await handle.result()
    assert done == ["undo"]


@pytest.mark.parametrize(
    ("answer", "undos"),
    [
        ({"result": "found"}, ["found", "first"]),
        ({"error": KeyError()}, ["first"]),
        ({"retry": True}, ["second try", "first"]),
    ],
)
async def test_a_leg_in_doubt_whose_undo_needs_its_result_blocks(
    sandbox, note, done, answer, undos
):
    @step
    async def leg():
        if context.current().attempt == 1:
            raise TimeoutError
        return "second try"

    @workflow
    async def flow():
        async with saga() as legs:
            await legs.run("first", step("nothing", int), undo=note("first"))
            await parallel(legs.run("leg", leg(), undo=note), everystep_id="fork")

    handle = await sandbox.start(flow())
    with pytest.raises(RunBlocked, match="needs its result"):
        await handle.result()
    await handle.resolve("fork.0.leg", **answer)
    with pytest.raises(TimeoutError):
        await handle.result()
    assert done == undos


@pytest.mark.parametrize("as_child", [False, True])
async def test_an_undo_retries_then_blocks_and_resume_goes_on(sandbox, note, fail, done, as_child):
    attempts = []

    @step
    async def stubborn():
        attempts.append(1)
        if len(attempts) < 10:
            raise ConnectionError("down")

    @workflow
    async def kid():
        await stubborn()

    @workflow
    async def flow():
        async with saga() as legs:
            await legs.run("a", note("a"), undo=note("undo a"))
            await legs.run("b", note("b"), undo=kid if as_child else stubborn)
            await fail()

    handle = await sandbox.start(flow())
    await sandbox.advance(3600)
    with pytest.raises(RunBlocked, match=r"'b\.undo' failed with ConnectionError: down"):
        await handle.result()
    assert (len(attempts), done) == (8, ["a", "b"])
    await handle.resume()
    await sandbox.advance(3600)
    with pytest.raises(ValueError, match="no"):
        await handle.result()
    assert (len(attempts), done) == (10, ["a", "b", "undo a"])


async def test_an_undo_done_by_hand_can_be_resolved(sandbox, note, fail):
    @workflow
    async def flow():
        async with saga() as legs:
            await legs.run("leg", note("leg"), undo=fail("undo"))
            await receive("never", timeout=1)

    handle = await sandbox.start(flow())
    await sandbox.advance(3600)
    await handle.resolve("leg.undo", result=None)
    with pytest.raises(TimeoutError):
        await handle.result()


async def test_a_bad_undo_blocks_before_its_leg_runs(sandbox, note, done):
    async def not_a_step(): ...

    @workflow
    async def flow():
        async with saga() as legs:
            await legs.run("leg", note("leg"), undo=not_a_step)

    with pytest.raises(RunBlocked, match="must be a @step or a @workflow"):
        await sandbox.run(flow())
    assert done == []


async def test_a_child_that_timed_out_is_a_leg_in_doubt(sandbox, note, done):
    @workflow(timeout=60)
    async def slow():
        await receive("never")

    @workflow
    async def middle():
        await child("slow", slow())

    @workflow
    async def flow():
        async with saga() as legs:
            await legs.run("leg", middle(), undo=note("undo"))

    handle = await sandbox.start(flow())
    await sandbox.advance(61)
    with pytest.raises(RunCancelled, match="timed out"):
        await handle.result()
    assert done == ["undo"]
