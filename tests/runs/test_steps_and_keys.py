import asyncio
import contextvars
import enum
import functools
import gc
import threading
from contextlib import suppress

import pytest

from everystep import (
    DefinitionError,
    EverystepError,
    Retry,
    RunBlocked,
    context,
    continue_as,
    once,
    parallel,
    receive,
    sequence,
    step,
    workflow,
)


@step
async def key():
    return context.current().step_id


async def test_named_steps_take_no_position_and_branches_get_dotpaths(sandbox):
    @workflow
    async def flow():
        named, first = await key(everystep_id="create-vm"), await key()
        fork = await parallel(
            key(everystep_id="attach-ip"),
            sequence(key(), key(), parallel(key())),
            everystep_id="fanout",
        )
        return named, first, fork, await parallel(key()), await sequence(key(), key())

    assert await sandbox.run(flow()) == (
        "create-vm",
        "1",
        ("fanout.0.attach-ip", ("fanout.1.1", "fanout.1.2", ("fanout.1.3.0.1",))),
        ("2.0.1",),
        ("3", "4"),
    )


async def test_a_name_reached_again_counts_its_turns(sandbox):
    async def helper():
        return await step("poll", key)

    @workflow
    async def flow():
        return [await helper(), await helper(), *[await helper() for _ in range(30)]]

    assert await sandbox.run(flow()) == ["poll", *(f"poll#{n}" for n in range(2, 33))]


class Name(enum.StrEnum):
    ONE = "one"


@pytest.mark.parametrize("name", ["a b: c", "v1.2.3", "http://10.0.0.1/#top", "é\n", Name.ONE])
async def test_names_are_kept_exactly(sandbox, name):
    @workflow
    async def flow():
        return await step(name, key)

    assert await sandbox.run(flow()) == name


@pytest.mark.parametrize("name", ["", "12", "a#2", "a.undo", "a\0", "x" * 1001, 7, "fork.0.1"])
async def test_a_computed_name_that_breaks_the_rules_blocks_the_run(sandbox, note, done, name):
    names = {"it": name}

    @workflow
    async def flow():
        await parallel(key(), everystep_id="fork")
        await step(names["it"], note, "ran")

    with pytest.raises(RunBlocked, match=r"test_steps_and_keys\.py:\d+"):
        await sandbox.run(flow())
    assert done == []


async def test_a_key_over_the_limit_blocks_the_run(sandbox):
    async def nest(depth):
        return await parallel(nest(depth - 1) if depth else key())

    @workflow
    async def flow():
        await nest(300)

    with pytest.raises(RunBlocked, match="1,000 bytes"):
        await sandbox.run(flow())


@pytest.mark.slow
async def test_a_history_over_the_limit_blocks_before_any_of_it_runs(sandbox, note, done):
    @workflow
    async def flow():
        await parallel(*(note(i) for i in range(200_001)))

    with pytest.raises(RunBlocked, match=r"200,000 outcomes.*continue_as"):
        await sandbox.run(flow())
    assert done == []


async def test_any_function_can_be_a_step(sandbox):
    class Cloud:
        @step
        async def create(self, name):
            return name

        async def __call__(self):
            return "called"

    def blocking(*, name):
        return threading.current_thread() is threading.main_thread(), name

    @workflow
    async def flow():
        return [
            await step("thread", blocking, name="n"),
            await step("lambda", lambda: asyncio.sleep(0, "awaited")),
            await step("partial", functools.partial(pow, 2), 5),
            await step("object", Cloud()),
            await Cloud().create("method"),
            await step("bound", Cloud().create, "bound"),
        ]

    assert await sandbox.run(flow()) == [(False, "n"), "awaited", 32, "called", "method", "bound"]


async def test_a_step_named_by_the_call_keeps_its_options(sandbox):
    @step(retry=Retry(2, delay=0))
    async def flaky():
        if context.current().attempt == 1:
            raise ConnectionError
        return "second"

    @workflow
    async def flow():
        return await step("flaky", flaky)

    assert await sandbox.run(flow()) == "second"


async def test_outside_a_run_or_inside_a_step_a_step_is_a_plain_call(sandbox, note):
    @step
    def double(n):
        return 2 * n

    @step
    async def outer():
        return await asyncio.gather(double(1), note("inner"))

    @workflow
    async def flow():
        return await outer()

    assert await double(2) == 4
    handle = await sandbox.start(flow())
    assert await handle.result() == [2, "inner"]
    assert list(await handle.outcomes()) == ["1"]


async def test_misuse_outside_a_run_states_the_rule():
    @workflow
    async def flow(): ...

    with pytest.raises(DefinitionError, match=r"engine\.run.*child"):
        await flow()
    with pytest.raises(DefinitionError, match="only in a workflow's body"):
        await parallel(key())
    with pytest.raises(DefinitionError, match=r"async def plain.*await a_step"):

        @workflow
        def plain(): ...

    with pytest.raises(DefinitionError, match="at most once"):
        step(once=True, retry=Retry(2))(lambda: None)
    with pytest.raises(EverystepError, match="step_context"):
        context.current()


async def test_outcomes_show_what_finished_before_and_never_a_sibling(sandbox, note, fail, gate):
    @step
    async def look():
        await gate.pass_through()
        outcomes = context.current().outcomes
        with pytest.raises(KeyError, match="sibling in the open fork 'fork'"):
            outcomes["fork.0.quick"]
        with pytest.raises(KeyError, match="own key"):
            outcomes["fork.1.look"]
        return dict(outcomes), outcomes.latest("turn")["result"]

    @step
    async def let_look():
        gate.opened.set()

    @workflow
    async def flow():
        for turn in range(2):
            await note(turn, everystep_id="turn")
        with suppress(ValueError):
            await fail("why")
        _, seen = await parallel(
            sequence(note("q", everystep_id="quick"), let_look()),
            look(everystep_id="look"),
            everystep_id="fork",
        )
        return seen, "fork.0.quick" in context.current().outcomes

    (outcomes, latest), sibling_after_join = await sandbox.run(flow())
    assert list(outcomes) == ["turn", "turn#2", "1"]
    assert outcomes["turn"] == {
        "name": "conftest.note.<locals>.note",
        "status": "done",
        "result": 0,
        "error": None,
    }
    assert outcomes["1"]["error"] == {"type": "ValueError", "message": "why", "attrs": {}}
    assert (latest, sibling_after_join) == (1, True)


async def test_the_idempotency_key_survives_attempts_and_crashes_and_nothing_else(sandbox, gate):
    seen = []

    @step(retry=Retry(2, delay=0))
    async def charge():
        seen.append(context.current().idempotency_key)
        if len(seen) == 1:
            raise ConnectionError
        await gate.pass_through()

    @workflow
    async def flow(again):
        for _ in range(2):
            await charge(everystep_id="charge")
        if again:
            await continue_as(flow(False))

    handle = await sandbox.start(flow(True), id="same")
    await gate.entered.wait()
    await sandbox.restart()
    gate.opened.set()
    await handle.result()
    await sandbox.purge(0)
    await sandbox.run(flow(False), id="same")
    assert len(set(seen[:3])) == 1
    assert (len(seen), len(set(seen))) == (8, 6)


async def test_a_run_sees_none_of_its_starters_context_variables(sandbox):
    user = contextvars.ContextVar("user", default=None)

    @step
    def read():
        return user.get()

    @workflow
    async def flow():
        before = user.get(), await read()
        await receive("go")
        user.set("body")
        return *before, await read()

    user.set("request")
    handle = await sandbox.start(flow())
    await sandbox.settle()
    await handle.send("go")
    assert await handle.result() == (None, None, "body")


async def test_a_run_goes_on_when_its_handle_is_collected(sandbox, gate):
    @workflow
    async def flow():
        await once("hold", gate.pass_through)
        return "ended"

    await sandbox.start(flow(), id="dropped")
    await gate.entered.wait()
    gc.collect()
    gate.opened.set()
    assert await sandbox.handle("dropped").result() == "ended"
