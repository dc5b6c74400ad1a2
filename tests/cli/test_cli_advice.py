import asyncio
from dataclasses import dataclass

import pytest
from support.sql import execute

from everystep import child, context, once, receive, saga, sleep, step, workflow


@dataclass
class Approval:
    amount: int
    note: str | None = None


@step(timeout=0.01)
async def wire() -> Approval:
    context.current().resources.append(context.current().idempotency_key)
    await asyncio.Event().wait()


@workflow
async def advised_approval():
    return await receive("approval", Approval)


@workflow
async def advised_doubt():
    await once("wire", wire)


@workflow
async def advised_ancestor(depth):
    await child("next", advised_ancestor(depth - 1) if depth else advised_doubt(), id=f"c{depth}")


@workflow
async def advised_saga(error):
    async with saga() as legs:
        await legs.run("seat", step("book", abs, 1), undo=step("free", abs, 1))
        await step("divide", divmod, 1, 0) if error else {}["typo"]


@workflow(timeout=60)
async def advised_slow():
    await sleep("nap", 3600)


@workflow
async def advised_tasks():
    for name in "first", "second":
        await asyncio.gather(*(asyncio.create_task(step("work", abs, n)) for n in range(2)))
        await step(name, abs, 1)
    await asyncio.sleep(3600)


@pytest.fixture
def env(sandbox):
    return {"EVERYSTEP_URL": sandbox.url, "EVERYSTEP_SCHEMA": sandbox.schema}


@pytest.fixture
def shown(sandbox, cli):
    sandbox.resources = []

    async def show(call):
        await sandbox.start(call, id="r")
        await sandbox.advance(120)
        return (await cli("show", "r")).stdout

    return show


async def test_send_refuses_a_misfit_and_names_the_fields(sandbox, shown, cli):
    expected = "Approval {amount: integer, note?: string | null}"
    assert expected in await shown(advised_approval())
    for value in ['{"amount": "250"}'], ["{}"], []:
        refused = await cli("send", "r", "approval", *value)
        assert (refused.exit_code, expected in refused.stderr) == (2, True)
    await cli("send", "r", "approval", '{"amount": 250}')
    assert await sandbox.handle("r").result() == Approval(250)


async def test_a_misfit_can_be_sent_on_purpose(shown, cli):
    await shown(advised_approval())
    assert (await cli("send", "r", "approval", "1", "--unchecked")).exit_code == 0


async def test_a_step_in_doubt_has_its_idempotency_key_and_its_type(sandbox, shown):
    text = await shown(advised_doubt())
    assert f"wire: {sandbox.resources[0]}" in text and "wire: Approval {" in text


async def test_an_ancestor_names_the_blocked_run_below_it(shown):
    assert "blocked:\n  everystep show c0\n" in await shown(advised_ancestor(2))


async def test_a_bug_can_be_resumed_or_undone(shown):
    advice = (await shown(advised_saga(False))).partition("Next:")[2]
    assert all(words in advice for words in ("Deploy a fix", "resume r", "cancel r"))


async def test_a_run_with_an_unreadable_value_is_told_to_restore_it(sandbox, shown, cli):
    await shown(advised_approval())
    await execute(sandbox.url, f"update {sandbox.schema}.runs set input = '~0badc0de'")
    await sandbox.handle("r").send("approval", Approval(1))
    await sandbox.settle()
    advice = (await cli("show", "r")).stdout.partition("Next:")[2]
    assert "Restore the value" in advice and "resume r" in advice


async def test_a_failed_run_names_its_key_and_why_it_cannot_be_resumed(shown):
    text = await shown(advised_saga(True))
    assert "At          divide\n" in text
    assert "an undo or a cleanup step has run" in text and "everystep resume" not in text


async def test_a_run_that_timed_out_says_so(shown):
    text = await shown(advised_slow())
    assert "timeout passed" in text and "At          nap\n" in text


async def test_tasks_are_gathered_where_they_began(shown):
    rows = (await shown(advised_tasks())).partition("DETAIL\n")[2].split("\n\n")[0].splitlines()
    keys = [row.split()[0] for row in rows]
    for pair in slice(1, 3), slice(5, 7):  # either of two tasks may be recorded first
        keys[pair] = sorted(keys[pair])
    assert keys == [
        *("~task", "~task.1.work", "~task.2.work", "first"),
        *("~task", "~task.3.work", "~task.4.work", "second", "~sleep"),
    ]


async def test_a_reason_and_a_status_of_a_newer_release_are_shown(sandbox, shown, cli):
    await shown(advised_doubt())
    runs = f"{sandbox.schema}.runs"
    await execute(sandbox.url, f"update {runs} set reason = 'quota'")
    assert "does not know the reason 'quota'" in (await cli("show", "r")).stdout
    await execute(sandbox.url, f"update {runs} set status = 'paused', reason = null, block = null")
    assert "paused" in (await cli("show", "r")).stdout and "paused" in (await cli("list")).stdout


async def test_joined_writing_is_shown_as_written_but_not_hidden_in_ascii(sandbox, cli):
    family, persian = "\U0001f468\u200d\U0001f469\u200d\U0001f467", "\u0645\u06cc\u200c\u0631\u0648"
    for id in family, persian, "ad\u200dmin":
        await sandbox.start_by_name("any", id=id)
    assert (await cli("list", "-q")).stdout.split() == ["ad\\u200dmin", persian, family]
