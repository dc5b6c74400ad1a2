"""What an operator is shown is true, and an action applies to just that."""

import asyncio
from dataclasses import dataclass

import pytest
from support.sql import execute

from everystep import RunConflict, child, context, once, parallel, receive, saga, step, workflow


@dataclass
class Verdict:
    amount: int


@step(timeout=0.01)
async def hang() -> Verdict:
    context.current().resources.append(context.current().idempotency_key)
    await asyncio.Event().wait()


@step
async def refuse():
    raise ConnectionError("down")


@workflow
async def shown_doubts():
    await parallel(once("left", hang), once("right", hang), everystep_id="both")


@workflow
async def shown_doubt():
    await once("pay", hang)


@workflow
async def shown_waits():
    await receive("plain")
    await receive("typed", Verdict)


@workflow
async def shown_undone():
    async with saga() as legs:
        await legs.run("seat", step("book", abs, 1), undo=step("free", abs, 1))
        await refuse()


@workflow
async def shown_parent():
    await child("trip", shown_undone())


@pytest.fixture
def settled(sandbox):
    sandbox.resources = []

    async def start(call):
        handle = await sandbox.start(call)
        await sandbox.settle()
        return handle, (await handle.info()).revision

    return start


async def test_a_retry_that_is_sent_again_runs_the_step_only_once_more(sandbox, settled):
    handle, shown = await settled(shown_doubt())
    for _ in range(3):
        await handle.resolve("pay", retry=True, if_revision=shown)
        await sandbox.settle()
    assert len(sandbox.resources) == 2
    with pytest.raises(RunConflict, match="has changed since"):
        await handle.resolve("pay", result={"amount": 1}, if_revision=shown)


async def test_keys_that_were_shown_together_are_each_resolved_once(sandbox, settled):
    handle, shown = await settled(shown_doubts())
    for key in "both.0.left", "both.1.right":
        await handle.resolve(key, retry=True, if_revision=shown)
    await sandbox.settle()
    with pytest.raises(RunConflict):
        await handle.resolve("both.0.left", retry=True, if_revision=shown)
    assert len(sandbox.resources) == 4


async def test_a_cancel_outlasts_progress_but_not_another_action(sandbox, settled):
    handle, shown = await settled(shown_waits())
    await handle.send("plain")
    await sandbox.settle()
    for _ in range(2):
        await handle.cancel(if_revision=shown)
        await sandbox.settle()
    assert (await handle.info()).reason == "cancel"

    handle, shown = await settled(shown_doubt())
    await handle.resolve("pay", retry=True)
    with pytest.raises(RunConflict, match="has changed since"):
        await handle.cancel(force=True, if_revision=shown)


async def test_a_run_is_not_called_resumable_if_its_child_would_refuse(settled):
    handle, _ = await settled(shown_parent())
    info = await handle.info()
    assert (info.status, info.resumable) == ("failed", False)
    assert "the child that it failed of" in info.why_not_resumable
    with pytest.raises(RunConflict):
        await handle.resume()


async def test_only_a_typed_wait_stores_a_shape(sandbox, settled):
    handle, _ = await settled(shown_waits())
    await handle.send("plain")
    await sandbox.settle()
    plain, typed = (entry.waits[0].expects for entry in (await handle.timeline()).entries)
    assert (plain, '"required":["amount"]' in typed) == (None, True)


async def test_an_entry_has_the_idempotency_key_that_its_step_saw_also_after_a_rename(
    sandbox, settled
):
    @workflow(name="shown_doubt", renamed={"pay": "charge"})
    async def renamed():
        await once("charge", hang)

    handle, _ = await settled(shown_doubt())
    await sandbox.restart([renamed])
    await handle.resolve("pay", retry=True)
    await sandbox.settle()
    entries = (await handle.timeline()).entries
    assert [entry.key for entry in entries] == ["pay", "charge"]
    assert [entry.idempotency_key for entry in entries] == sandbox.resources


async def test_the_overview_counts_what_no_worker_is_seeing_to(sandbox):
    for number in range(3):
        await sandbox.start_by_name("defined_nowhere", id=str(number))
    await execute(
        sandbox.url,
        f"""update {sandbox.schema}.runs set ready = false,
            status = case id when '0' then 'parked' else 'running' end,
            owner = case id when '1' then origin end where id < '2'""",
    )
    [stalled] = (await sandbox.overview()).stalled
    assert (stalled.workflow, stalled.served) == ("defined_nowhere", False)
    assert (stalled.stranded, stalled.queued, stalled.parked) == (1, 1, 1)
