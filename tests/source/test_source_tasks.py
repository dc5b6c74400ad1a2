"""Bodies that use asyncio and anyio."""

import pytest

from everystep.errors import DefinitionError
from everystep.source import outline
from everystep.tools.lint import findings

REST = """
    async def pay(): await step("pay", charge)
    async def pause(): await sleep("pause", 1)
    async def named(name): await step(name, charge)
    async def launch(group): group.start_soon(pay)
"""
GROUP = "async with asyncio.TaskGroup() as group: "
NURSERY = "async with anyio.create_task_group() as group: "
# Each starts the function `{}` in a task.
TASKS = [
    "await asyncio.gather({}())",
    "await asyncio.gather(*[{}() for _ in x])",
    "asyncio.create_task({}(), name='pack')",
    "task = asyncio.ensure_future({}())\nawait asyncio.wait([task])\ntask.result()",
    "await asyncio.shield({}())",
    "for each in asyncio.as_completed([{}()]): await each",
    "await asyncio.get_running_loop().create_task({}())",
    GROUP + "group.create_task({}())",
    NURSERY + "group.start_soon({})",
    NURSERY + "group.start_soon(functools.partial({}), name='pack')",
    NURSERY + "group.start_soon(lambda: {}())",
    NURSERY + "await group.start({})",
]


def codes(function):
    return sorted(each.code for each in findings([function]))


@pytest.mark.any_import
@pytest.mark.parametrize("task", TASKS)
def test_a_task_is_read_and_has_a_scope_of_its_own(flow, task):
    function = flow(f"{task}\n{task}".format("pay", "pay"), REST)
    assert outline(function).has_name("pay", "")
    assert codes(flow(task.format("pay") + "\nawait step('pay', charge)", REST)) == []
    with pytest.raises(DefinitionError, match="ES103"):
        outline(flow(task.format("pause") + "\nawait receive('pause')", REST))


@pytest.mark.any_import
@pytest.mark.parametrize(
    "body",
    [
        NURSERY + "group.start_soon(named, 'pay')",
        NURSERY + "group.start_soon(step, 'pay', charge)",
        NURSERY + "await launch(group)",
        "async with contextlib.AsyncExitStack() as stack: stack.push_async_callback(named, 'pay')",
    ],
)
def test_a_function_is_read_with_the_arguments_that_follow_it(flow, body):
    assert outline(flow(body, REST)).has_name("pay", "")


def test_what_another_start_is_given_is_not_taken_for_a_task(flow):
    assert not outline(flow("x.start(pay)", REST)).has_name("pay", "")


@pytest.mark.any_import
@pytest.mark.parametrize(
    ("expected", "body"),
    [
        ("ES101", NURSERY + "group.start_soon(sleep, x, 1)"),
        ("ES102", NURSERY + "group.start_soon(named, '12')"),
        ("ES104", "await asyncio.wait_for(pay(), 1); await step('pay', charge)"),
        ("ES104", "async with asyncio.timeout(1): await pay()\nawait step('pay', charge)"),
        ("ES104", "with anyio.fail_after(1): await pay()\nawait step('pay', charge)"),
        ("ES106", "await asyncio.gather(other(), charge())"),
        ("ES106", "await asyncio.gather(*(other(n) for n in x))"),
        ("ES106", GROUP + "group.create_task(other())"),
        ("ES106", NURSERY + "group.start_soon(other, 1)"),
        ("ES107", "asyncio.sleep(1)"),
        ("ES107", "anyio.sleep(1)"),
        ("ES107", "asyncio.wait_for(pay(), 1)"),
        ("ES108", "await asyncio.gather([charge(n) for n in x])"),
        ("ES108", "asyncio.create_task(charge)"),
        ("ES108", NURSERY + "group.start_soon(charge(1))"),
        ("ES205", "await charge(); await asyncio.sleep(x)"),
        ("ES205", "await charge(); await anyio.sleep(60)"),
        ("ES205", "async with asyncio.timeout(60): await charge()"),
        ("ES205", "await asyncio.wait_for(charge(), timeout=60)"),
        ("ES205", "await asyncio.wait([asyncio.create_task(charge())], timeout=60)"),
        ("ES205", "with anyio.move_on_after(60): await charge()"),
        ("ES205", NURSERY + "group.start_soon(charge); await receive('a')"),
        ("", "await charge(); await asyncio.sleep(0); await asyncio.wait_for(charge(), None)"),
        ("", "await charge(); asyncio.get_running_loop().time(); anyio.current_time()"),
        ("", "async with asyncio.Lock(), asyncio.Semaphore(2): await asyncio.Event().wait()"),
        ("", "queue = asyncio.Queue()\nawait queue.put(await charge()); await queue.get()"),
        ("", "give, take = anyio.create_memory_object_stream()\nawait give.send(1)"),
        ("", "call = charge()\nfirst, *rest = await asyncio.gather(call, refund())"),
        ("", GROUP + "tasks = [group.create_task(charge(n)) for n in x]\ntasks[0].result()"),
    ],
)
def test_findings(flow, expected, body):
    assert codes(flow(body, REST)) == expected.split()


def test_an_agent_may_be_run_in_a_body(flow):
    rest = "import pydantic_ai\nagent = pydantic_ai.Agent()"
    assert codes(flow("return (await agent.run(x)).output", rest)) == []
