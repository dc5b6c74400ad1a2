"""What an agent's work becomes in a body."""

import asyncio
import inspect
import json
import threading
from dataclasses import dataclass

import pytest
from agents_kit import asks, double, finish
from mcp.server.mcpserver import MCPServer
from pydantic import BaseModel
from pydantic_ai import (
    Agent,
    CustomEvent,
    FunctionToolset,
    ModelHTTPError,
    ModelResponse,
    ModelRetry,
    RunContext,
    TextPart,
    UserError,
)
from pydantic_ai.capabilities import ModelFallback
from pydantic_ai.mcp import MCPToolset
from pydantic_ai.models.function import FunctionModel
from pydantic_ai.toolsets import DynamicToolset
from scripted import durable, keys, scripted

from everystep import (
    DefinitionError,
    Limit,
    Retry,
    RunBlocked,
    UnstorableValue,
    context,
    sleep,
    step,
    workflow,
)
from everystep.pydantic_ai import EverystepDurability, StepOptions


async def test_each_request_and_each_call_is_a_named_step(sandbox):
    asked = []
    agent = durable(scripted([("double", {"n": 1}), ("double", {"n": 2})], asked=asked), double)
    handle, result = await finish(sandbox, asks(agent)())
    assert (result, asked) == ("Done: 2 4", [0, 1])
    outcomes = await handle.outcomes()
    assert [*outcomes] == [
        "bot.model",
        "bot.tool.double",
        "bot.tool.double#2",
        "bot.model#2",
        "rest",
    ]
    assert outcomes["bot.tool.double#2"]["result"] == 4


async def test_outside_a_body_and_inside_a_step_the_agent_is_as_usual(sandbox):
    agent = durable(scripted([("double", {"n": 1})]), double)
    assert (await agent.run("go")).output == "Done: 2"

    @workflow
    async def flow():
        async def whole():
            return (await agent.run("go")).output

        return await step("whole", whole)

    handle, result = await finish(sandbox, flow())
    assert (result, await keys(handle)) == ("Done: 2", ["whole"])


async def test_tool_calls_run_side_by_side_and_plain_functions_in_threads(sandbox):
    both = threading.Barrier(2, timeout=20)

    def meet(who: str) -> str:
        both.wait()
        return f"{who}@{context.current().step_id}"

    agent = durable(scripted([("meet", {"who": "a"}), ("meet", {"who": "b"})]), meet)
    agent.instructions(lambda: "a plain function, called in the body")
    _, result = await finish(sandbox, asks(agent)())
    assert result == "Done: a@bot.tool.meet b@bot.tool.meet#2"


async def test_agents_in_tasks_have_their_tasks_keys_and_ids_of_their_own(sandbox):
    agent, seen = durable(scripted([("double", {"n": 1})]), double), []

    @workflow
    async def flow():
        results = await asyncio.gather(agent.run("a"), agent.run("b"))
        results.append(await agent.run("c"))
        seen.append([(each.run_id, each.conversation_id) for each in results])
        await sleep("rest", 60)

    handle, _ = await finish(sandbox, flow())
    assert {"~task.1.bot.tool.double", "~task.2.bot.model#2", "bot.model"} < {*await keys(handle)}
    assert seen[0] == seen[1] and len(set(seen[0])) == 3


class Verdict(BaseModel):
    fine: bool


async def test_structured_output_and_a_tools_request_to_retry_are_replayed(sandbox):
    calls = []

    async def end(n: int) -> dict:
        calls.append(n)
        if n < 2:
            raise ModelRetry("larger")
        return {"pydantic_ai": "looks wrapped"}

    model = scripted([("end", {"n": 1})], [("end", {"n": 2})], [("final_result", {"fine": True})])
    agent = durable(model, end)

    @workflow
    async def flow():
        result = await agent.run("go", output_type=Verdict)
        await sleep("rest", 60)
        return result.output, [each.parts[0].content for each in result.all_messages()[2:5:2]]

    _, result = await finish(sandbox, flow())
    assert result == (Verdict(fine=True), ["larger", {"pydantic_ai": "looks wrapped"}])
    assert calls == [1, 2]


async def test_what_a_delegate_used_counts_on_a_replay_too(sandbox):
    helper, seen = durable(scripted(), name="helper"), []

    async def delegate(ctx: RunContext) -> str:
        return (await helper.run("help", usage=ctx.usage)).output

    agent = durable(scripted([("delegate", {}), ("delegate", {})]), delegate)

    @workflow
    async def flow():
        seen.append((await agent.run("go")).usage)
        await sleep("rest", 60)

    await finish(sandbox, flow())
    plain = (await agent.run("go")).usage
    assert seen[0] == seen[1] and (seen[0].requests, seen[0].tool_calls) == (4, plain.tool_calls)


def failing(times, error, then):
    left = [error] * times

    async def respond(messages, info):
        if left:
            raise left.pop()
        return ModelResponse([TextPart(then)])

    return FunctionModel(respond)


async def test_a_model_request_is_retried_but_not_for_a_mistake_in_the_code(sandbox):
    options = {"retry": Retry(3, delay=600)}
    agent = durable(failing(2, ModelHTTPError(503, "m"), "at last"), model_options=options)
    assert (await finish(sandbox, asks(agent)()))[1] == "at last"

    mistaken = durable(failing(1, UserError("no such setting"), "never"), model_options=options)

    @workflow
    async def flow():
        await mistaken.run("go")

    with pytest.raises(UserError, match="no such setting"):
        await finish(sandbox, flow())


@pytest.mark.parametrize("status", [429, 500])
async def test_a_models_error_reaches_the_fallback_on_every_pass(sandbox, status):
    first, second = failing(1, ModelHTTPError(status, "m", {"a": 1}), "first"), scripted()
    agent = durable(first, capabilities=[ModelFallback("second")], models={"second": second})
    assert (await finish(sandbox, asks(agent)()))[1] == "Done:"


async def test_a_tool_has_options_by_name_or_by_default_or_as_a_step(sandbox):
    def flaky(name):
        def tool() -> str:
            if context.current().attempt == 1:
                raise ConnectionError
            return f"{name}{context.current().attempt}"

        tool.__name__ = name
        return tool

    async def slow() -> str:
        await asyncio.sleep(60 if context.current().attempt == 1 else 0)
        return f"slow{context.current().attempt}"

    model = scripted([("any", {}), ("slow", {}), ("own", {})])
    options = {"*": {"retry": Retry(2)}, "slow": {"retry": Retry(2), "timeout": 0.05}}
    own = step(retry=Retry(2, on=ConnectionError))(flaky("own"))
    agent = durable(model, flaky("any"), slow, own, tool_options=options)
    assert (await finish(sandbox, asks(agent)()))[1] == "Done: any2 slow2 own2"


async def test_a_tool_that_runs_at_most_once_is_resolved_with_a_plain_result(sandbox):
    @step(once=True)
    async def refund() -> str:
        raise TimeoutError

    handle = await sandbox.start(asks(durable(scripted([("refund", {})]), refund))())
    with pytest.raises(RunBlocked, match=r"bot\.tool\.refund"):
        await handle.result()
    await handle.resolve("bot.tool.refund", result="refunded")
    await sandbox.advance(60)
    assert await handle.result() == "Done: refunded"


async def test_a_tools_limit_is_keyed_by_its_arguments(sandbox):
    started = []

    @step(limit=Limit(1, per=3600, by=lambda context, site, depth: site))
    async def fetch(ctx: RunContext, host: str, depth: int = 1) -> str:
        started.append(host)
        return host

    calls = [("fetch", {"host": each}) for each in "aab"]
    model_options = {"limit": Limit(1, by=lambda ctx: ctx.prompt)}
    handle = await sandbox.start(
        asks(durable(scripted(calls), fetch, model_options=model_options))()
    )
    await sandbox.settle()
    assert sorted(started) == ["a", "b"]
    await sandbox.advance(7200)
    assert await handle.result() == "Done: a a b"


async def test_a_result_that_cannot_be_stored_is_not_retried(sandbox):
    calls = []

    async def odd() -> object:
        calls.append(1)
        return object()

    agent = durable(scripted([("odd", {})]), odd, tool_options={"*": {"retry": Retry(3)}})
    with pytest.raises(UnstorableValue, match="JSON"):
        await finish(sandbox, asks(agent)())
    assert calls == [1]


async def test_wrong_options_are_refused(sandbox):
    with pytest.raises(DefinitionError, match="model_options has no option 'retries'"):
        EverystepDurability(model_options={"retries": 3})
    with pytest.raises(DefinitionError, match=r"tool_options\['a'\]: a once step"):
        EverystepDurability(tool_options={"a": {"once": True, "retry": Retry(2)}})
    agent = durable(scripted(), double, tool_options={"duble": {"once": True}})
    with pytest.raises(RunBlocked, match="'duble', but 'bot' has no such tool"):
        await sandbox.run(asks(agent)())


async def test_a_stub_stands_in_for_a_tool_or_a_step_that_a_tool_awaits(sandbox):
    @step
    async def charge(cents: int) -> str:
        raise AssertionError("the real one")

    async def buy() -> str:
        return await charge(6)

    sandbox.stub(charge, lambda cents: f"stub{cents}")
    agent = durable(scripted([("charge", {"cents": 5}), ("buy", {})]), charge, buy)
    assert (await finish(sandbox, asks(agent)()))[1] == "Done: stub5 stub6"


async def test_a_test_can_register_its_own_model_in_place_of_a_named_one(sandbox):
    durability = EverystepDurability()
    agent = Agent("openai:mine", name="bot", capabilities=[durability], defer_model_check=True)
    durability.register_model("openai:mine", scripted())
    assert (await finish(sandbox, asks(agent)()))[1] == "Done:"


async def test_an_mcp_server_is_used_only_in_steps(sandbox):
    server, calls = MCPServer("sums", instructions="Add."), []

    @server.tool()
    def add(a: int, b: int) -> int:
        calls.append(a)
        return a + b

    model = scripted([("add", {"a": 1, "b": 2}), ("add", {"a": 3, "b": 4})])
    agent = durable(model, toolsets=[MCPToolset(server, id="sums", include_instructions=True)])
    handle, result = await finish(sandbox, asks(agent)())
    assert (result, sorted(calls)) == ("Done: 3 7", [1, 3])
    assert {"bot.sums:list", "bot.sums:instructions", "bot.sums.add#2"} < {*await keys(handle)}


@pytest.mark.parametrize("per_run_step", [True, False])
async def test_a_dynamic_toolset_is_made_entered_and_left_in_steps(sandbox, per_run_step):
    places = []

    class Tools(FunctionToolset):
        async def __aexit__(self, *error):
            places.append(context.current().step_id)
            await asyncio.to_thread(int)

    def make(ctx):
        places.append(context.current().step_id)
        return Tools([double])

    toolset = DynamicToolset(make, id="made", per_run_step=per_run_step)
    agent = durable(scripted([("double", {"n": 4})]), toolsets=[toolset])
    assert (await finish(sandbox, asks(agent)()))[1] == "Done: 8"
    assert "bot.made.double" in places and None not in places


@dataclass(kw_only=True)
class Halfway(CustomEvent):
    n: int


async def test_an_event_stream_handler_gets_each_event_once(sandbox):
    seen = []

    async def handler(ctx, events):
        seen.extend([type(each).__name__ async for each in events])

    async def work(ctx: RunContext) -> int:
        await ctx.emit(Halfway(n=1))
        await asyncio.sleep(0.01)
        return 1

    agent = durable(scripted([("work", {})]), work, event_stream_handler=handler)
    await finish(sandbox, asks(agent)())
    durably, seen[:] = seen[:], []
    await agent.run("go")
    assert durably == seen and "Halfway" in seen


async def test_a_body_can_stream_and_iterate(sandbox):
    agent = durable(scripted([("double", {"n": 1})]), double)

    @workflow
    async def flow():
        async with agent.run_stream("go") as stream:
            streamed = await stream.get_output()
        async with agent.iter("again") as run:
            nodes = len([node async for node in run])
        await sleep("rest", 60)
        return streamed, run.result.output, nodes

    assert (await finish(sandbox, flow()))[1] == ("Done: 2", "Done: 2", 6)


@pytest.mark.parametrize("by_name", [True, False])
async def test_a_real_provider_is_called_once_for_each_request(sandbox, monkeypatch, by_name):
    from pydantic_ai.models import infer_model

    requests = []

    async def serve(reader, writer):
        head = (await reader.readuntil(b"\r\n\r\n")).lower()
        size = int(head.split(b"content-length:")[1].split()[0])
        requests.append(json.loads(await reader.readexactly(size)))
        choice = {"index": 0, "finish_reason": "stop"}
        choice["message"] = {"role": "assistant", "content": "Hello"}
        reply = {"id": "1", "object": "chat.completion", "created": 1, "model": "mine"}
        body = json.dumps(reply | {"choices": [choice]}).encode()
        head = b"HTTP/1.1 200 OK\r\ncontent-type: application/json\r\nconnection: close\r\n"
        writer.write(head + b"content-length: %d\r\n\r\n" % len(body) + body)
        writer.close()

    async with await asyncio.start_server(serve, "127.0.0.1") as server:
        port = server.sockets[0].getsockname()[1]
        monkeypatch.setenv("OPENAI_BASE_URL", f"http://127.0.0.1:{port}")
        monkeypatch.setenv("OPENAI_API_KEY", "none")
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        model = "openai-chat:mine" if by_name else infer_model("openai-chat:mine")
        assert (await finish(sandbox, asks(durable(model))()))[1] == "Hello"
    assert [each["messages"] for each in requests] == [[{"role": "user", "content": "go"}]]


def test_the_options_are_those_of_a_step():
    accepted = inspect.signature(step(once=True).func).parameters.keys() - {"function"}
    assert StepOptions.__annotations__.keys() == accepted
