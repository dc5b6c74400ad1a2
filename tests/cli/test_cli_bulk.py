"""`cancel`, `resume`, `rewind` and `delete`, on all the runs that a filter matches."""

import asyncio
import json
import re

import pytest

from everystep import Limit, child, context, once, parallel, receive, saga, step, workflow
from everystep.tools.bulk.actions import Report
from everystep.tools.bulk.verbs import Cancel, Delete, Resume, Rewind


@pytest.fixture(autouse=True)
def env(sandbox):
    sandbox.resources = {"effects": []}
    return {"EVERYSTEP_URL": sandbox.url, "EVERYSTEP_SCHEMA": sandbox.schema}


@step
async def effect(what):
    here = context.current()
    here.resources["effects"].append((here.run_id, what))


@workflow
async def bulk_waits():
    async with saga() as legs:
        await legs.run("book", effect("book"), undo=effect("refund"))
        await receive("go")


@workflow
async def bulk_ends():
    await effect("ran", everystep_id="run")


@workflow
async def bulk_family(depth):
    await parallel(*(child("kin", bulk_family(depth - 1) if depth else bulk_waits()) for _ in "ab"))


@workflow(limit=Limit(2))
async def bulk_limited():
    await effect("began", everystep_id="begin")
    await receive("go")


@workflow
async def bulk_fails():
    await effect("tried", everystep_id="try")
    await step("divide", lambda: 1 / context.current().resources.get("divisor", 0))


@step
async def invoice(amount):
    await effect("invoice")
    return amount * context.current().resources.get("cents", 1)


@step
async def notify():
    context.current().resources["effects"].append(("notify", context.current().idempotency_key))


@workflow
async def bulk_order(amount=3):
    await once("charge", effect, "charge")
    if amount:
        amount = await step("invoice", invoice, amount)
        await step("notify", notify)
    return amount


def times(sandbox, what):
    return sum(each == what for _, each in sandbox.resources["effects"])


async def statuses(engine, **filters):
    await engine.settle()
    return {run.id: run.status for run in await engine.list(**filters)}


async def start(engine, call, ids, **options):
    handles = [await engine.start(call(), id=id, **options) for id in ids]
    await engine.settle()
    return handles


async def test_cancel_shows_the_count_asks_and_unwinds_just_the_matches(sandbox, cli):
    await start(sandbox, bulk_waits, "ab", tags={"batch": "1"})
    await start(sandbox, bulk_waits, "c", tags={"batch": "1"}, delay=3600)
    await start(sandbox, bulk_ends, "d", tags={"batch": "1"})
    await start(sandbox, bulk_waits, "e")
    for answer, advice in ("n\n", False), ("", True):
        declined = await cli("cancel", "--tag", "batch=1", input=answer)
        assert "3 runs to cancel: 2 parked, 1 queued." in declined.stderr
        assert (declined.exit_code, "--yes" in declined.stderr) == (1, advice)
    assert "Would try to cancel 3" in (await cli("cancel", "--tag", "batch=1", "--dry-run")).stdout
    assert "cancelled" not in (await statuses(sandbox)).values()

    result = await cli("cancel", "--tag", "batch=1", input="y\n")
    assert (result.exit_code, result.stdout) == (0, "Cancelled 3 of 3 runs.\n")
    cancelled = dict.fromkeys("abc", "cancelled")
    assert await statuses(sandbox) == cancelled | {"d": "done", "e": "parked"}
    assert sorted(id for id, what in sandbox.resources["effects"] if what == "refund") == ["a", "b"]


@pytest.mark.parametrize("command", [["cancel"], ["resume"], ["delete"], ["rewind", "key"]])
@pytest.mark.parametrize(
    "args",
    [
        [],
        ["--id-prefix", ""],
        ["--id-prefix", "", "--workflow", "bulk_waits"],
        ["--status", "", "--workflow", "bulk_ends"],
        ["--workflow", "", "--all"],
        ["a", "--all"],
    ],
)
async def test_an_empty_filter_never_means_everything(cli, command, args):
    result = await cli(*command, *args, "--yes")
    assert (result.exit_code, result.stdout) == (2, "")


async def test_a_status_that_cannot_apply_and_a_time_without_a_unit_are_refused(cli):
    assert "only done, failed and cancelled" in (await cli("delete", "-s", "parked")).stderr
    assert "30 needs a unit" in (await cli("delete", "--older-than", "30")).stderr


async def test_only_runs_that_were_counted_are_touched_and_changed_ones_are_reported(sandbox):
    finishes, _, gone, reused = await start(sandbox, bulk_waits, "abcd")
    runs = await Cancel.select(sandbox, {})
    for handle in finishes, gone, reused:
        await handle.send("go")
    await sandbox.settle()
    await gone.delete()
    await reused.delete()
    await start(sandbox, bulk_waits, "de")
    for _ in range(2):
        await Cancel().apply(sandbox, *Cancel.batches(runs), report := Report())
        assert report.done == ["b"]
        assert report.refused == {
            "a": "the run 'a' is done, so it was not cancelled",
            "c": "there is no run with the id 'c'",
            "d": "the run 'd' has changed since it was shown. Look at it again",
        }
    assert await statuses(sandbox) == {"a": "done", "b": "cancelled", "d": "parked", "e": "parked"}


@pytest.mark.parametrize("size", [1, 1000])
@pytest.mark.parametrize("force", [False, True])
async def test_a_family_is_cancelled_and_no_parent_fails_of_its_child(sandbox, size, force):
    await sandbox.start(bulk_family(1))
    await sandbox.settle()
    runs, report = await Cancel.select(sandbox, {}), Report()
    for start in range(0, len(runs), size):
        await Cancel(force).apply(sandbox, *Cancel.batches(runs[start : start + size]), report)
        await sandbox.settle()
    assert (len(report.done), report.refused) == (7, {})
    assert set((await statuses(sandbox)).values()) == {"cancelled"}
    refunds = [id for id, what in sandbox.resources["effects"] if what == "refund"]
    assert len(refunds) == len(set(refunds)) == (0 if force else 4)


async def test_a_parent_outside_the_filter_hears_that_its_children_were_cancelled(sandbox, cli):
    await sandbox.start(bulk_family(0), id="parent")
    await sandbox.settle()
    await cli("cancel", "--parent", "parent", "--yes")
    assert (await statuses(sandbox))["parent"] == "failed"


async def test_freed_permits_start_none_of_the_cancelled_and_go_to_other_runs(sandbox):
    for id in "a1", "a2", "a3", "a4", "a5", "b1", "b2", "b3":
        await start(sandbox, bulk_limited, [id])
    for run in await Cancel.select(sandbox, {"id_prefix": "a"}):
        await Cancel().apply(sandbox, {run.id: run.revision}, Report())
        await sandbox.settle()
    assert sorted(id for id, _ in sandbox.resources["effects"]) == ["a1", "a2", "b1", "b2"]


async def test_cancelled_runs_give_up_their_unique_values(sandbox, cli):
    first = [await sandbox.start(bulk_waits(), unique=value, delay=3600) for value in "xy"]
    await cli("cancel", "--all", "--yes")
    for value, handle in zip("xy", first, strict=True):
        assert (await sandbox.start(bulk_waits(), unique=value)).id != handle.id


async def test_an_interrupted_command_says_how_far_it_got_and_can_be_repeated(
    sandbox, cli, monkeypatch
):
    await start(sandbox, bulk_waits, "abcde")
    real = Cancel.apply

    async def apply(self, engine, runs, report):
        if report.done:
            raise KeyboardInterrupt
        await real(self, engine, runs, report)

    with monkeypatch.context() as patch:
        patch.setattr(Cancel, "batch_size", 2)
        patch.setattr(Cancel, "apply", apply)
        stopped = await cli("cancel", "--all", "--yes")
    assert (stopped.exit_code, stopped.stdout) == (130, "Cancelled 2 of 5 runs.\n")
    await sandbox.settle()
    assert (await cli("cancel", "--all", "--yes")).stdout == "Cancelled 3 of 3 runs.\n"
    await sandbox.settle()
    refunds = [id for id, what in sandbox.resources["effects"] if what == "refund"]
    assert sorted(refunds) == [*"abcde"]


async def test_a_repeated_resume_of_one_selection_tries_each_run_once(sandbox):
    [handle] = await start(sandbox, bulk_fails, "a")
    runs = await Resume.select(sandbox, {"status": "failed"})
    for _ in range(2):
        await Resume().apply(sandbox, *Resume.batches(runs), report := Report())
        await sandbox.settle()
        assert report.done == ["a"]
    assert len((await handle.timeline()).entries[-1].attempts) == 2


async def test_a_run_that_was_cancelled_after_the_count_is_not_called_resumed(sandbox):
    @workflow
    async def blocks():
        async with saga() as legs:
            await legs.run("book", effect("book"), undo=effect("refund"))
            raise KeyError("typo")

    [handle] = await start(sandbox, blocks, "a")
    runs = await Resume.select(sandbox, {})
    await handle.cancel(force=True)
    await Resume().apply(sandbox, *Resume.batches(runs), report := Report())
    assert (report.done, list(report.refused)) == ([], ["a"])


@pytest.mark.parametrize("args", [[""], ["run", "--rewound-before", "3000000d"]], ids=str)
async def test_a_bad_rewind_is_refused_before_any_run_is_counted(sandbox, cli, args):
    await start(sandbox, bulk_ends, "a")
    refused = await cli("rewind", *args, "--all", "--yes")
    assert refused.exit_code == 2 and "to rewind" not in refused.stderr


async def test_delete_takes_ended_matches_and_reports_what_is_still_needed(
    sandbox, cli, monkeypatch
):
    monkeypatch.setattr(Delete, "batch_size", 2)
    await start(sandbox, bulk_ends, "abc")
    await sandbox.start(bulk_family(0), id="parent")
    await sandbox.settle()
    needed, waiting = await statuses(sandbox, parent="parent")
    await sandbox.handle(needed).send("go")
    await sandbox.settle()
    assert (await cli("delete", "a")).stdout == "Deleted a.\n"
    assert [(await cli("delete", id)).exit_code for id in ("a", "parent")] == [3, 4]
    result = await cli("delete", "--all", "--yes", "--json")
    outcome = json.loads(result.stdout)
    assert (result.exit_code, outcome["deleted"]) == (4, ["b", "c"])
    assert "its parent is live" in outcome["refused"][needed]
    assert set(await statuses(sandbox)) == {"parent", needed, waiting}


@pytest.mark.slow
async def test_one_command_mends_500_finished_runs_after_a_dry_run_and_repeats_no_charge(
    sandbox, cli
):
    handles = await asyncio.gather(*(sandbox.start(bulk_order(n + 1)) for n in range(500)))
    await sandbox.settle()
    sandbox.resources["cents"] = 100  # the fix
    command = "rewind", "invoice", "--workflow", "bulk_order", "--status", "done"

    dry = await cli(*command, "--dry-run")
    assert f"{handles[0].id}: invoice, notify\n" in dry.stdout
    assert dry.stdout.endswith("Would rewind 500 of 500 runs.\n")
    assert (await statuses(sandbox, status="queued"), times(sandbox, "invoice")) == ({}, 500)

    assert (await cli(*command, input="yes\n")).stdout == "Rewound 500 of 500 runs.\n"
    results = await asyncio.gather(*(handle.result() for handle in handles))
    assert results == [100 * (n + 1) for n in range(500)]
    assert (times(sandbox, "charge"), times(sandbox, "invoice")) == (500, 1000)
    assert len({key for what, key in sandbox.resources["effects"] if what == "notify"}) == 500


async def test_a_repeated_rewind_skips_the_runs_that_it_has_done_until_told_otherwise(
    sandbox, cli, monkeypatch
):
    await start(sandbox, bulk_order, "abc")
    command = "rewind", "charge", "--all", "--yes"
    refused = await cli(*command)
    assert (refused.exit_code, refused.stderr.count("'charge' runs at most once")) == (4, 3)
    command, real = (*command, "--repeat", "charge"), Rewind.apply

    async def apply(self, engine, runs, report):
        await real(self, engine, runs, report)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(Rewind, "batch_size", 2)
        patch.setattr(Rewind, "apply", apply)
        assert (await cli(*command)).stdout == "Rewound 2 of 3 runs.\n"
    await sandbox.settle()
    rest = await cli(*command)
    assert (rest.exit_code, rest.stdout) == (0, "Rewound 1 of 3 runs.\n")
    assert "Skipped 2 rewound to that key already." in rest.stderr
    await sandbox.settle()
    assert times(sandbox, "charge") == 6

    again = re.search(r"--rewound-before \S+", (await cli(*command)).stderr)[0].split()
    for rewound in 3, 0:
        assert (await cli(*command, *again)).stdout == f"Rewound {rewound} of 3 runs.\n"
        await sandbox.settle()
    assert times(sandbox, "charge") == 9


async def test_a_rewind_skips_runs_without_the_key_and_leaves_cancelled_ones(sandbox, cli):
    await sandbox.run(bulk_order(), id="invoiced")
    await sandbox.run(bulk_order(0), id="free")
    [cancelled] = await start(sandbox, bulk_waits, ["cancelled"])
    await cancelled.cancel(force=True)
    outcome = json.loads((await cli("rewind", "invoice", "--all", "-y", "--json")).stdout)
    assert outcome == {
        "rewound": ["invoiced"],
        "skipped": {"free": "without that key"},
        "refused": {},
    }
    await sandbox.settle()
    typo = await cli("rewind", "chrage", "--all", "-y")
    assert (typo.exit_code, "Did you mean 'charge'?" in typo.stderr) == (3, True)


async def test_one_run_is_rewound_in_place_or_into_a_copy(sandbox, cli):
    await sandbox.run(bulk_order(), id="a")
    sandbox.resources["cents"] = 100
    dry = await cli("rewind", "a", "invoice", "--dry-run")
    assert dry.stdout == "invoice\nnotify\nWould run 2 keys of a again.\n"
    assert (await cli("rewind", "a", "invoice", "--into", "b")).exit_code == 0
    assert [await sandbox.handle(id).result() for id in "ab"] == [3, 300]
    assert (await cli("rewind", "a", "invoice")).stdout == "Rewound a to invoice.\n"
    assert await sandbox.handle("a").result() == 300
    for status, args in (
        (4, ["a", "charge"]),
        (3, ["a", "absent"]),
        (2, ["a", "b", "invoice"]),
        (2, ["invoice", "--all", "--into", "c"]),
    ):
        assert (await cli("rewind", *args)).exit_code == status
