import asyncio
import json
from dataclasses import dataclass

import pytest
from support.network import free_port
from support.runs import reaches
from support.sql import execute

from everystep import (
    Engine,
    Retry,
    RunBlocked,
    RunNotFound,
    context,
    parallel,
    receive,
    sequence,
    step,
    workflow,
)
from everystep.tools.cli import options

NASTY = "[red]<b>\x1b]0;title\x07\x1b[2J\x9b\u202e\r"


@dataclass
class Package:
    grams: int


@workflow
async def cli_echo(value=None):
    return value


@workflow
async def cli_weigh(parcel: Package, extra: int = 0):
    return Package(parcel.grams + extra)


@workflow
async def cli_wait():
    return await receive("approval")


@step
async def fail_until_mended(message):
    if not context.current().resources:
        raise RunNotFound(message)


@workflow
async def cli_fail(message="broken"):
    await step("fragile", fail_until_mended, message)


@step(once=True, timeout=0.01)
async def charge():
    await asyncio.Event().wait()


@workflow
async def cli_doubt():
    return await step("charge card", charge)


@step(retry=Retry(2, delay=0))
async def report(value):
    if context.current().attempt == 1:
        raise ConnectionError(f"dropped {value}")
    context.current().publish(value)
    return value


@workflow
async def cli_report(name, value):
    await step(name, report, value)
    await step("again", report, 2)


@workflow
async def cli_fork():
    await parallel(
        sequence(step("a", report, 1), parallel(step("b", report, 2), everystep_id="inner")),
        receive("approval", timeout=3600),
        everystep_id="outer",
    )


@workflow
async def cli_wide():
    packed = (step("pack", abs, number) for number in range(25))
    await parallel(*packed, *(receive("approval") for _ in range(5)), everystep_id="level")


@pytest.fixture
def mended():
    return []


@pytest.fixture
async def engine(database_url, schema, cli, mended):
    served = cli_echo, cli_weigh, cli_wait, cli_fail, cli_doubt, cli_report, cli_fork, cli_wide
    async with Engine(database_url, schema=schema, workflows=served, resources=mended) as engine:
        yield engine


def assert_mistake(result, code, words):
    assert (result.exit_code, result.stdout) == (code, "")
    assert words in result.stderr
    assert result.stderr.count("\n") == 1


async def test_start_converts_arguments_and_prints_the_result(engine, cli):
    result = await cli("start", "cli_weigh", '{"grams": 5}', "extra=2", "--wait")
    assert (result.exit_code, result.stdout) == (0, '{"grams": 7}\n')
    assert (await cli("start", "cli_echo", "-5", "--priority", "-1", "--wait")).stdout == "-5\n"
    piped = await cli("start", "cli_echo", "-", "--wait", "--json", input=b"\xef\xbb\xbf[1]\r\n")
    assert json.loads(piped.stdout)["result"] == [1]


async def test_start_prints_the_id_and_warns_if_no_worker_serves_the_run(client, cli):
    result = await cli("start", "typo", "--delay", "1h30m", "--priority", "3")
    info = await client.handle(result.stdout.strip()).info()
    assert (info.priority, round((info.wake_at - info.created_at).total_seconds() / 60)) == (3, 90)
    assert "No live worker serves the workflow 'typo'" in result.stderr
    assert "'typo', which has 1 queued run" in (await cli("workers")).stderr


async def test_start_suggests_a_near_name_that_a_live_worker_serves(engine, cli):
    typo = await cli("start", "cli_wiegh", "--id=t")
    assert "Did you mean 'cli_weigh'?" in typo.stderr
    assert "`everystep cancel t`" in typo.stderr
    assert "Did you mean" not in (await cli("start", "provision")).stderr
    assert (await cli("cancel", "t")).stdout == "Cancelled t.\n"


async def test_the_exit_status_of_waiting_tells_how_the_run_ended(engine, cli):
    assert_mistake(await cli("start", "cli_fail", "--id=f", "--wait"), 1, "RunNotFound: broken")
    assert_mistake(await cli("start", "cli_doubt", "--id=b", "--wait"), 6, "is blocked")
    waiting = "start", "cli_wait", "--id=w", "--wait"
    assert_mistake(await cli(*waiting, "--timeout=10ms"), 8, "goes on")
    assert_mistake(await cli("watch", "w", "--timeout=10ms"), 8, "goes on")
    assert (await cli("cancel", "w")).exit_code == 0
    assert_mistake(await cli(*waiting), 7, "was cancelled")


async def test_an_action_that_the_state_refuses_exits_with_4(engine, cli):
    await engine.run(cli_echo(1), id="over")
    for command in (
        ["start", "cli_echo", "2", "--id=over"],
        ["send", "over", "approval"],
        ["cancel", "over"],
        ["resume", "over"],
        ["resolve", "over", "key", "--retry"],
    ):
        assert_mistake(await cli(*command), 4, "'over'")


async def test_a_mistake_gets_one_line(client, cli):
    for command, code, words in (
        (["show", "nobody"], 3, "no run with the id 'nobody'"),
        (["watch", "nobody"], 3, "nobody"),
        (["send", "nobody", "approval"], 3, "nobody"),
        (["lst"], 2, "Try 'list'"),
        (["--url", "x", "list"], 2, "after the command"),
        (["list", "--status", "stuck"], 2, "'queued'"),
        (["list", "--older-than", "9999999 weeks"], 2, "1,000 years"),
        (["list", "--schema", "a b"], 2, "schema's name"),
        (["list", "--url", "embedded:"], 2, "embedded:PATH"),
        (["list", "--url", f"postgresql://127.0.0.1:{free_port()}/none"], 5, "cannot connect"),
        (["start", "flow", "{'a': 1}"], 2, "not JSON"),
        (["start", "flow", "--id", "x" * 300], 2, "255"),
        (["start", "flow", "--wiat"], 2, "--wait"),
        (["resolve", "id", "key"], 2, "exactly one"),
        (["resume"], 2, "either an ID"),
        (["purge"], 2, "--older-than"),
    ):
        assert_mistake(await cli(*command), code, words)
    assert_mistake(await cli("list", EVERYSTEP_URL=None), 2, "--url")
    assert await client.list() == []


@pytest.mark.one_server("it needs a schema that has not been set up")
async def test_reading_never_migrates(cli):
    assert_mistake(await cli("list"), 5, "everystep migrate")
    assert_mistake(await cli("list"), 5, "has not been set up")
    assert (await cli("migrate")).exit_code == 0
    assert (await cli("list", "--json")).stdout == "[]\n"


async def test_options_after_the_command_outrank_the_environment(client, cli):
    options = "--url", client.url, "--schema", client.schema
    assert (await cli("list", *options, EVERYSTEP_URL="x", EVERYSTEP_SCHEMA="y")).exit_code == 0


async def test_list_filters_and_pages(engine, cli, monkeypatch):
    monkeypatch.setattr(options, "_PAGE", 2)
    for number in range(4):
        await engine.run(cli_echo(), id=f"echo-{number}")
    await reaches(await engine.start(cli_fail(), id="bad"), "failed")

    async def ids(*args):
        return (await cli("list", "-q", *args)).stdout.split()

    assert await ids("-n0") == ["bad", "echo-3", "echo-2", "echo-1", "echo-0"]
    assert await ids("-s", "Failed,blocked") == await ids("-w", "cli_fail") == ["bad"]
    assert await ids("--id-prefix=echo", "--newer-than=1h", "-n3") == ["echo-3", "echo-2", "echo-1"]
    assert await ids("--older-than=1h") == []
    assert await ids("--ended-within=1h", "--older-than=2999-01-01 00:00", "-sfailed") == ["bad"]
    assert await ids("--ended-before=2020-01-01") == await ids("--parent=bad") == []
    assert (await cli("list", "--count", "--id-prefix=echo")).stdout == "4\n"
    cut = await cli("list", "-n1")
    assert "RunNotFound: broken" in cut.stdout
    assert "--limit 0" in cut.stderr


async def test_show_gathers_branches_under_their_forks(engine, cli):
    await reaches(await engine.start(cli_fork(), id="tree"), "parked")
    lines = (await cli("show", "tree")).stdout.partition("DETAIL\n")[2].splitlines()
    keys = [
        "outer",
        "  outer.0.a",
        "  outer.0.inner",
        "    outer.0.inner.0.b",
        "  outer.1.approval",
    ]
    assert [line[: len(key) + 1].rstrip() for line, key in zip(lines, keys, strict=True)] == keys
    assert "for the event approval, times out in" in lines[-1]
    shown = json.loads((await cli("show", "tree", "--json")).stdout)
    assert (shown["waiting_on"], shown["timeline"]["total"]) == (["outer.1.approval"], 3)
    assert "ConnectionError: dropped 1" in (await cli("show", "tree", "outer.0.a")).stdout
    assert "2 earlier keys" in (await cli("show", "tree", "-n1")).stderr


async def test_show_names_the_command_that_resolves_a_blocked_run(engine, cli):
    handle = await engine.start(cli_doubt(), id="pay")
    with pytest.raises(RunBlocked):
        await handle.result()
    assert "everystep resolve pay 'charge card' --result" in (await cli("show", "pay")).stdout
    assert (await cli("resolve", "pay", "charge card", "--result", "null")).exit_code == 0
    assert await handle.result() is None


async def test_show_advises_cancelling_a_run_whose_input_does_not_fit(engine, cli):
    assert (await cli("start", "cli_weigh", "9.99", "--id=w", "--wait")).exit_code == 6
    advice = (await cli("show", "w")).stdout.partition("Next:")[2]
    assert "everystep cancel w" in advice and "resume" not in advice
    assert (await cli("cancel", "w")).stdout == "Cancelled w.\n"


async def test_show_says_how_to_see_the_rest_of_a_cut_value(engine, cli):
    for id, size in ("short", 10), ("long", 100), ("omitted", 5000):
        await engine.run(cli_report("the text", "x" * size), id=id)
        hint = (await cli("show", id)).stderr
        assert (f"everystep show {id} 'the text'" in hint) == (id != "short")
        assert "x" * size in (await cli("show", id, "the text")).stdout


async def test_show_totals_a_wide_fork_whatever_rows_it_prints(engine, cli):
    await reaches(await engine.start(cli_wide(), id="wide"), "parked")
    for flags in [], ["-n10"], ["--unsettled"]:
        shown = await cli("show", "wide", *flags)
        assert "level has 30 keys: 25 done, 5 waiting\n" in shown.stdout
    await reaches(await engine.start(cli_fork(), id="narrow"), "parked")
    assert " keys: " not in (await cli("show", "narrow")).stdout


async def test_an_event_that_a_parked_run_does_not_wait_for_is_pointed_out(engine, cli):
    handle = await reaches(await engine.start(cli_fork(), id="w"), "parked")
    wrong = await cli("send", "w", "approve")
    assert (wrong.exit_code, wrong.stdout) == (0, "Sent approve to w.\n")
    assert wrong.stderr == "w is waiting for 'approval', not 'approve'. The event is kept.\n"
    assert "Unread      approve (1)\n" in (await cli("show", "w")).stdout
    await reaches(handle, "parked")
    assert (await cli("send", "w", "approval")).stderr == ""


async def test_send_delivers_a_value_once_for_each_event_id(engine, cli):
    handle = await engine.start(cli_wait())
    for value in '{"by": "ops"}', "ignored":
        assert (await cli("send", handle.id, "approval", value, "--id=e1")).exit_code == 0
    assert await handle.result() == {"by": "ops"}


async def test_watch_prints_progress_from_a_cursor(engine, cli):
    await engine.run(cli_report("first", 1), id="r")
    lines = [json.loads(line) for line in (await cli("watch", "r", "--json")).stdout.splitlines()]
    assert [(line["step_id"], line["value"]) for line in lines] == [("first", 1), ("again", 2)]
    later = await cli("watch", "r", "--after", str(lines[0]["seq"]))
    assert (later.exit_code, later.stdout.split()[1:]) == (0, ["again", "2"])


async def test_resume_takes_all_that_match_and_reports_refusals(engine, cli, mended):
    failed = [await reaches(await engine.start(cli_fail(), id=id), "failed") for id in "ab"]
    await reaches(await engine.start(cli_doubt(), id="c"), "blocked")
    mended.append(True)
    dry = await cli("resume", "-s", "failed", "--dry-run", "--json")
    assert json.loads(dry.stdout) == {"matching": ["a", "b"]}
    result = await cli("resume", "-s", "failed,blocked", "--json")
    outcome = json.loads(result.stdout)
    assert (result.exit_code, outcome["resumed"], [*outcome["refused"]]) == (4, ["a", "b"], ["c"])
    assert [await each.result() for each in failed] == [None, None]


async def test_purge_deletes_only_runs_that_ended_long_enough_ago(engine, cli, database_url):
    for id in "old", "new":
        await engine.run(cli_echo(), id=id)
    age = f"update {engine.schema}.runs set ended_at = now() - interval '8 days' where id = 'old'"
    await execute(database_url, age)
    assert (await cli("purge", "--older-than", "1 week")).stdout == "Deleted 1 run.\n"
    assert [run.id for run in await engine.list()] == ["new"]


async def test_workers_and_schedules_are_listed(engine, cli):
    await engine.schedule("new year", cli_echo(), cron="0 0 1 1 *", tz="Europe/Oslo")
    assert "new year  cli_echo  0 0 1 1 *  Europe/Oslo" in (await cli("schedules")).stdout
    assert "cli_doubt, cli_echo" in (await cli("workers")).stdout
    assert len(json.loads((await cli("workers", "--json")).stdout)) == 1


async def test_markup_and_terminal_escapes_show_as_text(engine, cli):
    await engine.run(cli_report(NASTY, NASTY), id=NASTY)
    await reaches(await engine.start(cli_fail(NASTY), id="bad"), "failed")
    await engine.schedule(NASTY, cli_echo(), cron="0 0 1 1 *")
    for command in (
        ["list"],
        ["list", "-q"],
        ["list", "--json"],
        ["show", NASTY],
        ["show", NASTY, NASTY],
        ["show", "bad"],
        ["watch", NASTY],
        ["watch", "bad"],
        ["schedules"],
        ["start", NASTY, "--id", NASTY + "2"],
    ):
        output = (await cli(*command)).output_bytes.decode()
        assert output.replace("\n", "").isprintable(), command
        assert "[red]<b>\\" in output and "[2J" in output, command
