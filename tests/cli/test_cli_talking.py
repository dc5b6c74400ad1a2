import json

import pytest

from everystep import Engine, answering, context, receive, workflow


@workflow
async def till(total: int = 0):
    def add(amount: int):
        nonlocal total
        if amount < 0:
            raise ValueError("only upwards")
        total += amount
        context.current().set("total", total)
        return {"total": total}

    async with answering("add", add):
        await receive("close")


@pytest.fixture
async def engine(database_url, schema):
    async with Engine(database_url, schema=schema, workflows=[till]) as opened:
        yield opened


async def test_runs_are_started_with_tags_and_listed_by_them(cli, engine):
    await cli("start", "till", "--id", "a", "--tag", "shop=north", "--tag", "sum=1+1=2")
    await cli("start", "till", "--id", "b", "--tag", "shop=south")
    assert (await cli("list", "-q", "--tag", "shop=north", "--tag", "sum=1+1=2")).stdout == "a\n"
    assert "shop=north, sum=1+1=2" in (await cli("show", "a")).stdout
    refused = await cli("list", "--tag", "north")
    assert (refused.exit_code, "NAME=VALUE" in refused.stderr) == (2, True)


async def test_ask_prints_the_answer_and_get_the_state(cli, engine):
    await engine.start(till(), id="a")
    assert (await cli("get", "a", "total")).exit_code == 3
    for _ in range(2):
        assert json.loads((await cli("ask", "a", "add", "5", "--id", "x")).stdout) == {"total": 5}
    assert (await cli("get", "a", "total")).stdout == "5\n"
    assert "total=5" in (await cli("show", "a")).stdout


async def test_ask_exits_by_what_went_wrong(cli, engine):
    await engine.start(till(), id="a")
    for args, code, text in [
        (["a", "add", "-1"], 1, "raised ValueError: only upwards"),
        (["a", "add", "many"], 2, "does not fit"),
        (["nobody", "add", "1"], 3, "no run"),
        (["a", "other"], 4, "no `answering` block"),
    ]:
        result = await cli("ask", *args)
        assert (result.exit_code, text in result.stderr) == (code, True), result.stderr


async def test_starts_may_be_unique_and_debounced(cli, engine):
    options = "--unique", "shop", "--debounce", "1h", "--max-wait", "2h"
    [id] = {(await cli("start", "till", total, *options)).stdout.strip() for total in "12"}
    assert (await engine.handle(id).info()).args == [2]
    refused = await cli("start", "till", "--debounce", "1h")
    assert (refused.exit_code, "needs unique" in refused.stderr) == (2, True)


async def test_deliver_starts_the_run_that_it_sends_to(cli, engine):
    result = await cli("deliver", "till", "close", "--unique", "shop", "--arg", "total=3", "--json")
    handle = engine.handle(json.loads(result.stdout)["id"])
    await handle.result(10)
    assert (await handle.info()).args == [3]


async def test_an_event_is_held_for_a_run_that_is_yet_to_start(cli, engine):
    assert (await cli("send", "a", "close")).exit_code == 3
    assert (await cli("send", "a", "close", "--hold", "1h")).exit_code == 0
    await engine.run(till(), id="a", timeout=10)
