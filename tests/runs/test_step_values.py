import asyncio
import socket
import sys
from datetime import datetime
from zoneinfo import ZoneInfo

import asyncpg
import httpx
import pytest

from everystep import Retry, StepAborted, UnstorableValue, child, sleep, step, workflow


@workflow
async def echo(value):
    return await step("echo", lambda: value)


async def test_code_gets_the_decoding_of_what_was_stored_on_the_first_pass_too(sandbox):
    value = {1: (2**80, {b"\0"}), "at": datetime(2027, 1, 1, tzinfo=ZoneInfo("Asia/Tokyo"))}

    @workflow
    async def flow():
        got = await step("get", lambda: value)
        return got, got is value

    assert await sandbox.run(flow()) == (value, False)


async def test_nul_and_surrogates_are_kept_or_refused_and_spoil_no_other_run(sandbox, fail):
    @workflow
    async def raises(text):
        await fail(text)

    for odd in "a\0b", "a\ud800b":
        good, kept, raised, named = await asyncio.gather(
            sandbox.run(echo(1)),
            sandbox.run(echo(odd)),
            sandbox.run(raises(odd)),
            sandbox.run(echo(2), id=odd),
            return_exceptions=True,
        )
        assert (good, kept, str(raised)) == (1, odd, odd)
        assert isinstance(named, ValueError)
        assert "a run's id must not hold" in str(named)


@pytest.mark.parametrize("problem", ["socket", "16 MiB"])
async def test_an_unstorable_result_is_one_recorded_failure(sandbox, done, problem):
    @step(retry=Retry(3, delay=0))
    async def effect():
        done.append("effect")
        with socket.socket() as opened:
            return {"it": [opened if problem == "socket" else "x" * 100_000_000]}

    @workflow
    async def flow():
        try:
            await effect(everystep_id="open")
        except UnstorableValue as error:
            await sleep("replay", 0)
            return str(error)

    message = await sandbox.run(flow())
    assert "'open'" in message
    assert problem in message
    assert done == ["effect"]


async def test_an_unstorable_input_or_result_of_a_run_is_refused_by_name(sandbox):
    @workflow
    async def flow():
        return object()

    with pytest.raises(UnstorableValue, match="object"):
        await sandbox.start(echo(object()))
    with pytest.raises(UnstorableValue, match="'flow' returned"):
        await sandbox.run(flow())


class Rude(Exception):
    def __init__(self, *, code):
        self.code = code
        self.__cause__ = self

    def __str__(self):
        raise RuntimeError


def http_error():
    request = httpx.Request("GET", "http://localhost/")
    return httpx.HTTPStatusError("503", request=request, response=httpx.Response(503))


@pytest.mark.parametrize(
    ("make", "kind", "read", "expected"),
    [
        (http_error, httpx.HTTPStatusError, lambda e: e.response.status_code, 503),
        (
            lambda: asyncpg.PostgresError.new({"C": "23505", "M": "dup", "n": "one"}),
            asyncpg.UniqueViolationError,
            lambda e: e.constraint_name,
            "one",
        ),
        (lambda: OSError(2, "gone"), FileNotFoundError, lambda e: e.errno, 2),
        (
            lambda: ExceptionGroup("all", [KeyError("k")]),
            ExceptionGroup,
            lambda e: repr(e.exceptions),
            "(KeyError('k'),)",
        ),
        (lambda: Rude(code=7), Rude, lambda e: e.code, 7),
    ],
)
async def test_one_except_clause_matches_live_on_replay_and_through_a_child(
    sandbox, make, kind, read, expected
):
    caught = []

    @step
    async def explode():
        raise make()

    @workflow
    async def inner():
        try:
            await explode()
        except kind as error:
            caught.append(read(error))
            await sleep("replay", 0)
            raise

    @workflow
    async def outer():
        await child("inner", inner())

    handle = await sandbox.start(outer())
    with pytest.raises(kind) as raised:
        await handle.result()
    assert read(raised.value) == expected
    assert set(caught) == {expected}
    assert "in explode" in (await handle.info()).error["traceback"]


async def cancels_itself():
    asyncio.current_task().cancel()
    await asyncio.sleep(1)


async def raises_cancelled():
    raise asyncio.CancelledError


async def exits():
    sys.exit(3)


@pytest.mark.parametrize("function", [cancels_itself, raises_cancelled, exits, sys.exit])
async def test_a_step_that_aborts_fails_its_run_and_the_engine_lives(sandbox, function):
    @workflow
    async def flow():
        await step("abort", function)

    with pytest.raises(StepAborted, match=r"CancelledError|SystemExit"):
        await sandbox.run(flow())
    assert await sandbox.run(echo("alive")) == "alive"
