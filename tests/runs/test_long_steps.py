"""Heartbeats, checkpoints and pauses that an error asks for."""

import asyncio
import threading
from dataclasses import dataclass
from datetime import timedelta

import pytest
from support.sql import execute, fetchval
from support.workers import until

from everystep import (
    Cancelled,
    DefinitionError,
    EverystepError,
    Limit,
    Retry,
    RunBlocked,
    UnstorableValue,
    codec,
    context,
    continue_as,
    once,
    parallel,
    step,
    workflow,
)
from everystep.testing import step_context


@dataclass
class Cursor:
    page: int


def stored(sandbox):
    """The checkpoints in the database."""
    query = f"select array(select checkpoint from {sandbox.schema}.attempts order by 1)"
    return fetchval(sandbox.url, query)


async def saves(sandbox, *texts):
    async def is_saved():
        return await stored(sandbox) == list(texts)

    await until(is_saved)


@step
async def stall(argument=0):
    """Saves a checkpoint and hangs, unless it has been given one."""
    if (checkpoint := context.current().checkpoint) is None:
        context.current().heartbeat(7)
        await asyncio.Event().wait()
    return checkpoint


@step
async def tell(argument=0):
    return context.current().checkpoint


@pytest.mark.parametrize("limit", [None, Limit(1)])
async def test_a_silent_attempt_times_out_and_the_next_has_its_checkpoint(sandbox, limit):
    @step(heartbeat=0.05, retry=Retry(2, delay=0), limit=limit)
    async def export():
        return await stall()

    @workflow
    async def flow():
        return await export()

    handle = await sandbox.start(flow())
    assert await handle.result() == 7
    [entry] = (await handle.timeline()).entries
    assert entry.attempts[0].error["type"].endswith("TimeoutError")
    assert "gave no heartbeat for 0.05 s" in entry.attempts[0].error["message"]
    assert await stored(sandbox) == []


async def test_heartbeats_keep_an_attempt_alive_but_not_past_its_timeout(sandbox):
    @step(heartbeat=0.2, timeout=0.5)
    async def busy():
        while True:
            context.current().heartbeat()
            await asyncio.sleep(0)

    @workflow
    async def flow():
        await busy()

    with pytest.raises(TimeoutError, match=r"took over 0\.5 s"):
        await sandbox.run(flow())


async def test_a_thread_that_has_timed_out_is_stopped_and_its_checkpoint_dropped(sandbox, done):
    recorded = threading.Event()

    @step(heartbeat=0.2, retry=Retry(2, delay=0))
    def export():
        here = context.current()
        if here.attempt == 2:
            return here.checkpoint
        here.heartbeat("in time")
        recorded.wait(60)
        try:
            here.heartbeat("too late")
        except Cancelled:
            done.append("stopped")
            raise

    @workflow
    async def flow():
        return await export()

    async def has_failed():
        return any(entry.error for entry in (await handle.timeline()).entries)

    handle = await sandbox.start(flow())
    await until(has_failed)
    recorded.set()
    assert (await handle.result(), done) == ("in time", ["stopped"])


async def test_a_checkpoint_is_a_copy_that_outlasts_parking_and_attempts_that_save_none(sandbox):
    seen = []

    @step(retry=Retry(4, delay=3600))
    async def export():
        here = context.current()
        seen.append(here.checkpoint)
        if here.attempt in (1, 3):
            here.heartbeat(cursor := Cursor(here.attempt))
            cursor.page = -1
        here.heartbeat()
        raise ConnectionError

    @workflow
    async def flow():
        await export()

    handle = await sandbox.start(flow())
    await sandbox.advance(timedelta(days=1))
    assert seen == [None, Cursor(1), Cursor(1), Cursor(3)]
    assert ((await handle.info()).status, await stored(sandbox)) == ("failed", [])
    await handle.resume()
    await sandbox.settle()
    assert seen[4:] == [None]


async def test_each_step_finds_its_own_checkpoint_after_a_crash(sandbox):
    @step
    async def export(number):
        if context.current().checkpoint is None:
            context.current().heartbeat(number)
            await asyncio.Event().wait()
        return context.current().checkpoint, context.current().attempt

    @workflow
    async def flow():
        return await parallel(export(0), export(1)), await tell()

    handle = await sandbox.start(flow())
    await saves(sandbox, "0", "1")
    await sandbox.restart()
    assert await handle.result() == (((0, 1), (1, 1)), None)


async def test_a_checkpoint_is_deleted_in_the_commit_of_its_steps_outcome(sandbox, gate):
    @step
    async def export():
        context.current().heartbeat(1)
        await gate.pass_through()

    @step
    async def look():
        return await stored(sandbox)

    @workflow
    async def flow():
        await export()
        return await look()

    handle = await sandbox.start(flow())
    await saves(sandbox, "1")
    gate.opened.set()
    assert await handle.result() == []


async def test_a_worker_that_has_lost_the_run_cannot_save_a_checkpoint(sandbox, gate, done):
    @step
    async def export():
        context.current().heartbeat("ours")
        await gate.pass_through()
        context.current().heartbeat("stale")
        try:
            await asyncio.Event().wait()
        finally:
            done.append("dropped")

    @workflow
    async def flow():
        await export()

    await sandbox.start(flow())
    await saves(sandbox, '"ours"')
    await execute(
        sandbox.url, f"update {sandbox.schema}.runs set fencing_token = fencing_token + 1"
    )
    gate.opened.set()
    await until(lambda: done)
    assert await stored(sandbox) == ['"ours"']


@pytest.mark.parametrize(
    ("before", "after", "renamed", "inherits"),
    [
        (lambda: stall(), lambda: tell(), None, False),
        (lambda: step("a", stall, 1), lambda: step("a", tell, 2), None, False),
        (lambda: step("a", stall, 1), lambda: step("a", tell, 1), None, True),
        (lambda: step("a", stall, 1), lambda: step("b", tell, 1), {"a": "b"}, True),
    ],
)
async def test_after_a_deploy_only_the_same_call_gets_the_checkpoint(
    sandbox, before, after, renamed, inherits
):
    @workflow(name="flow")
    async def old():
        return await before()

    @workflow(name="flow", renamed=renamed)
    async def new():
        return await after()

    handle = await sandbox.start(old())
    await saves(sandbox, "7")
    await sandbox.restart([new])
    assert await handle.result() == (7 if inherits else None)
    assert await stored(sandbox) == []


async def test_a_checkpoint_that_cannot_be_read_blocks_the_run_and_is_kept(sandbox):
    @workflow
    async def flow():
        return await stall()

    async def set_checkpoint(text):
        await execute(sandbox.url, f"update {sandbox.schema}.attempts set checkpoint = $1", text)

    handle = await sandbox.start(flow())
    await saves(sandbox, "7")
    await set_checkpoint(codec.encode(Cursor(1)).replace("Cursor", "Removed"))
    await sandbox.restart()
    with pytest.raises(RunBlocked, match="the checkpoint of '1' cannot be read"):
        await handle.result()
    await set_checkpoint("8")
    await handle.resume()
    assert await handle.result() == 8


@pytest.mark.parametrize("ending", ["force", "end", "continue_as"])
async def test_no_checkpoint_outlasts_its_history(sandbox, ending):
    @workflow(name="flow")
    async def old(again=True):
        await stall()

    @workflow(name="flow")
    async def new(again=True):
        if again and ending == "continue_as":
            await continue_as(new(False))

    handle = await sandbox.start(old())
    await saves(sandbox, "7")
    await (handle.cancel(force=True) if ending == "force" else sandbox.restart([new]))
    await sandbox.settle()
    assert await stored(sandbox) == []


async def test_a_silent_once_step_is_in_doubt_and_a_retry_has_its_checkpoint(sandbox):
    @step(heartbeat=0.05)
    async def wire():
        return await stall()

    @workflow
    async def flow():
        return await once("wire", wire)

    handle = await sandbox.start(flow())
    with pytest.raises(RunBlocked, match="may or may not"):
        await handle.result()
    await handle.resolve("wire", retry=True)
    assert await handle.result() == 7


async def test_a_transactional_step_may_beat_but_not_save_a_checkpoint(sandbox):
    @step(transaction=True, heartbeat=60)
    async def load(checkpoint):
        context.current().heartbeat(checkpoint)

    @workflow
    async def flow(checkpoint):
        await load(checkpoint)

    await sandbox.run(flow(None))
    with pytest.raises(EverystepError, match="is transactional, so a checkpoint would outlive"):
        await sandbox.run(flow(1))


async def test_a_heartbeat_in_a_body_blocks_the_run(sandbox):
    @workflow
    async def flow():
        context.current().heartbeat()

    with pytest.raises(RunBlocked, match=r"heartbeat\(\) is for a step"):
        await sandbox.run(flow())


async def test_step_context_gives_a_checkpoint_and_collects_heartbeats():
    @step
    async def export():
        here = context.current()
        here.heartbeat()
        here.heartbeat(Cursor(here.checkpoint.page + 1))
        here.heartbeat(object())

    with step_context(checkpoint=Cursor(1)) as here, pytest.raises(UnstorableValue):
        await export()
    assert here.heartbeats == [None, Cursor(2)]


async def ask_later(error, attempt): ...


@pytest.mark.parametrize(
    ("define", "error", "message"),
    [
        (lambda: step(heartbeat=0)(print), ValueError, "heartbeat must be more than zero"),
        (lambda: step(heartbeat=True)(print), TypeError, "heartbeat takes seconds"),
        (lambda: step(interruptible=5)(print), DefinitionError, "True or False"),
        (lambda: Retry(2, delay=lambda error: 1), TypeError, "the error and the attempt"),
        (lambda: Retry(2, delay=ask_later), DefinitionError, "never awaited"),
    ],
)
def test_bad_options_are_refused_at_definition(define, error, message):
    with pytest.raises(error, match=message):
        define()


async def test_a_delay_function_sets_each_pause_from_the_live_error(sandbox):
    answers = {1: 600, 2: None, 3: timedelta(days=9), 4: "soon"}

    @step(retry=Retry(5, delay=lambda error, attempt: error.ask(attempt), max_delay=7200))
    async def call():
        error = ConnectionError()
        error.ask = lambda attempt: answers[attempt]  # no stored error could do this
        raise error

    @workflow
    async def flow():
        await call()

    handle = await sandbox.start(flow())
    await sandbox.advance(timedelta(days=1))
    [entry] = (await handle.timeline()).entries
    pauses = [(wait.until - wait.started_at).total_seconds() for wait in entry.waits]
    assert pauses == pytest.approx([600, 2, 7200, 7], abs=2)
    assert "delay= raised TypeError" in entry.attempts[3].error["traceback"]


async def test_an_asked_pause_survives_a_crash_at_any_commit(sandbox):
    @step(retry=Retry(2, delay=lambda error, attempt: 3600))
    async def call():
        if context.current().attempt == 1:
            context.current().heartbeat(await sandbox.now())
            raise ConnectionError
        return await sandbox.now() - context.current().checkpoint >= timedelta(hours=1)

    @workflow
    async def flow():
        return await call()

    assert (await sandbox.crash_everywhere(flow)).result is True
