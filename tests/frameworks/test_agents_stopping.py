"""Agents that wait, time out, fail or are cancelled."""

import asyncio
from datetime import timedelta

import pytest
from agents_kit import asks, double, finish
from pydantic_ai import (
    CancellationToken,
    FunctionToolset,
)
from pydantic_ai.exceptions import RunCancelled, RunTimedOut
from pydantic_ai.models.function import FunctionModel
from scripted import durable, scripted

from everystep import (
    Cancelled,
    Retry,
    answering,
    context,
    receive,
    sleep,
    step,
    workflow,
)


def waiting_agent(**options):
    async def wait() -> str:
        await sleep("nap", timedelta(hours=5))
        return await receive("word")

    tools = FunctionToolset(id="waits")
    tools.add_function(wait, durable=False)
    return durable(scripted([("wait", {}), ("double", {"n": 1})]), double, toolsets=[tools])


async def test_a_tool_that_is_no_step_is_part_of_the_body_and_may_park(sandbox):
    handle = await sandbox.start(asks(waiting_agent())())
    await sandbox.advance(timedelta(days=3))
    assert (await handle.info()).status == "parked"
    await handle.send("word", "hello")
    await sandbox.advance(60)
    assert await handle.result() == "Done: hello 2"


async def test_an_agent_runs_timeout_is_durable(sandbox):
    agent = waiting_agent()

    @workflow
    async def flow():
        try:
            await agent.run("go", timeout=86400)
        except RunTimedOut:
            await sleep("rest", 60)
            return "timed out"

    handle = await sandbox.start(flow())
    await sandbox.advance(timedelta(hours=23))
    assert (await handle.info()).status == "parked"
    await sandbox.advance(timedelta(hours=2))
    assert await handle.result(timeout=10) == "timed out"


@pytest.mark.parametrize("is_parked", [True, False])
async def test_a_cancel_lets_started_tools_finish_and_the_body_clean_up(sandbox, is_parked):
    started, go_on, done = asyncio.Event(), asyncio.Event(), []

    async def hold() -> int:
        started.set()
        await go_on.wait()
        done.append("tool")
        return 1

    agent = waiting_agent() if is_parked else durable(scripted([("hold", {})] * 2), hold)

    @workflow
    async def flow():
        try:
            await agent.run("go")
        except Cancelled:
            await step("clean-up", lambda: done.append("clean-up"))
            raise

    handle = await sandbox.start(flow())
    await (sandbox.settle() if is_parked else started.wait())
    await handle.cancel()
    await asyncio.sleep(0.05)
    go_on.set()
    await sandbox.settle()
    assert (await handle.info()).status == "cancelled"
    assert done == ["tool"] * (0 if is_parked else 2) + ["clean-up"]


async def test_one_tools_failure_stops_the_others_and_fails_the_run(sandbox):
    async def broken() -> int:
        raise ValueError("broken")

    async def endless() -> int:
        await asyncio.Event().wait()

    agent = durable(scripted([("endless", {}), ("broken", {})]), broken, endless)

    @workflow
    async def flow():
        try:
            await agent.run("go")
        except ValueError as error:
            await sleep("rest", 60)
            return str(error)

    assert (await finish(sandbox, flow()))[1] == "broken"


async def test_a_stream_that_stalls_times_out_and_one_that_is_only_long_does_not(sandbox):
    async def stream(messages, info):
        for _ in range(15):
            yield str(context.current().attempt)
            await asyncio.sleep(60 if context.current().attempt == 1 else 0.1)

    options = {"heartbeat": 1, "retry": Retry(2, delay=0)}
    agent = durable(FunctionModel(stream_function=stream), model_options=options, stream=True)
    assert (await finish(sandbox, asks(agent)()))[1] == "2" * 15


async def test_a_cancel_stops_a_model_request_that_is_interruptible(sandbox):
    started = asyncio.Event()

    async def respond(messages, info):
        started.set()
        await asyncio.Event().wait()

    agent = durable(FunctionModel(respond), model_options={"interruptible": True})
    handle = await sandbox.start(asks(agent)())
    await started.wait()
    await handle.cancel()
    await sandbox.settle()
    assert (await handle.info()).status == "cancelled"


async def test_an_answer_can_stop_an_agent_through_a_cancellation_token(sandbox):
    agent = waiting_agent()

    @workflow
    async def flow():
        token = CancellationToken()

        async def stop(value):
            token.cancel()

        try:
            async with answering("stop", stop):
                await agent.run("go", cancellation_token=token)
        except RunCancelled:
            await sleep("rest", 60)
            return "stopped"

    handle = await sandbox.start(flow())
    await sandbox.settle()
    await handle.ask("stop")
    await sandbox.advance(60)
    assert await handle.result(timeout=10) == "stopped"
