"""A parked agent, and the code that is deployed under it."""

import pytest
from pydantic_ai import Agent
from pydantic_ai.capabilities import AbstractCapability
from pydantic_ai.durable_exec._patches import replay_patched
from scripted import durable, keys, scripted

from everystep import RunBlocked, receive, step, workflow
from everystep.check import check_live
from everystep.pydantic_ai import EverystepDurability
from everystep.tools.lint import findings


@pytest.fixture
def asked():
    return []


@pytest.fixture
def make(asked):
    async def search(text: str) -> str:
        asked.append(text)
        return text.upper()

    def make(*more, tools=(search,), **options):
        return durable(scripted([("search", {"text": "a"})], asked=asked), *more, *tools, **options)

    return make


async def park(sandbox, agent):
    @workflow(name="chat")
    async def chat():
        result = await agent.run("first")
        await receive("go")
        return result.output

    handle = await sandbox.start(chat())
    await sandbox.settle()
    return handle


def with_a_step_before(agent, **options):
    @workflow(name="chat", **options)
    async def chat():
        await step("greet", str, "hello")
        result = await agent.run("first")
        await receive("go")
        return result.output

    return chat


async def deploy(sandbox, handle, flow):
    """The run's result, after `check --live` has foretold whether it blocks."""
    report = await check_live(sandbox, [flow])
    await sandbox.restart([flow])
    await handle.send("go")
    await sandbox.settle()
    blocks = any(group.verdict == "blocks" for group in report)
    assert blocks == ((await handle.info()).status == "blocked"), report
    return await handle.result()


async def test_a_tool_a_step_and_streaming_may_be_added(sandbox, make, asked):
    handle = await park(sandbox, make())

    async def added() -> None: ...

    async def handler(ctx, events): ...

    flow = with_a_step_before(make(added, event_stream_handler=handler))
    assert await deploy(sandbox, handle, flow) == "Done: A"
    assert asked == [0, "a", 1]


async def test_an_agent_is_found_in_a_dict_and_where_the_body_makes_it(sandbox, make, asked):
    agents = {"bot": make()}
    tools = list(agents["bot"].toolsets[0].tools.values())

    @workflow(name="chat")
    async def from_a_dict():
        await step("greet", str, "hello")
        result = await agents["bot"].run("first")
        await receive("go")
        return result.output

    @workflow(name="chat")
    async def made_here():
        await step("greet", str, "hello")
        agent = Agent(scripted(), name="bot", tools=tools, capabilities=[EverystepDurability()])
        result = await agent.run("first")
        await receive("go")
        return result.output

    first, second = await park(sandbox, agents["bot"]), await park(sandbox, agents["bot"])
    assert await deploy(sandbox, first, from_a_dict) == "Done: A"
    assert await deploy(sandbox, second, made_here) == "Done: A"
    assert asked == [0, "a", 1] * 2


async def test_a_renamed_agent_blocks_until_the_rename_is_declared(sandbox, make, asked):
    handle = await park(sandbox, make())
    with pytest.raises(RunBlocked, match=r"bot\.model"):
        await deploy(sandbox, handle, with_a_step_before(make(name="aide")))
    renamed = {"bot.model": "aide.model", "bot.tool.search": "aide.tool.search"}
    await sandbox.restart([with_a_step_before(make(name="aide"), renamed=renamed)])
    await sandbox.settle()
    assert (await handle.result(), asked) == ("Done: A", [0, "a", 1])


async def test_removing_a_tool_that_the_run_has_called_blocks_it(sandbox, make, asked):
    handle = await park(sandbox, make())
    with pytest.raises(RunBlocked, match=r"bot\.tool\.search"):
        await deploy(sandbox, handle, with_a_step_before(make(tools=())))
    assert "greet" not in await keys(handle)


async def test_a_run_of_the_agent_that_is_put_first_does_not_get_the_others_replies(sandbox, make):
    handle = await park(sandbox, agent := make())

    @workflow(name="chat")
    async def chat():
        await agent.run("a new question")
        await agent.run("first")
        await receive("go")

    with pytest.raises(RunBlocked, match=r"bot\.model"):
        await deploy(sandbox, handle, chat)


async def test_a_change_in_the_library_applies_only_to_runs_that_have_not_passed_it(sandbox, make):
    answers = []

    class Changed(AbstractCapability):
        async def before_model_request(self, ctx, request_context):
            answers.append(await replay_patched(ctx, "pydantic_ai:change"))
            return request_context

    handle = await park(sandbox, make())
    flow = with_a_step_before(make(capabilities=[Changed()]))
    await deploy(sandbox, handle, flow)
    assert set(answers) == {False}
    answers.clear()
    await sandbox.start(flow())
    await sandbox.settle()
    assert answers == [True, True]


def test_check_finds_no_fault_in_running_an_agent(make):
    assert findings([with_a_step_before(make()).__wrapped__]) == []
