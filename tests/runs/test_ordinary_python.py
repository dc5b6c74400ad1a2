"""Partials, decorators, mutation and sets either work, or are refused."""

import asyncio
import functools
import gc
import os
import subprocess
import sys
import textwrap
from dataclasses import dataclass

import pytest
import tenacity
from pydantic import SecretStr

from everystep import (
    DefinitionError,
    InvalidPayload,
    Limit,
    Retry,
    RunBlocked,
    UnstorableValue,
    child,
    context,
    once,
    parallel,
    receive,
    saga,
    spawn,
    step,
    workflow,
)


@step
def double(number):
    return 2 * number


def old_helper(number):
    return double(number) + 1


async def test_inside_a_step_a_def_step_just_runs(sandbox):
    @step
    def in_thread():
        return double(1), old_helper(2)

    @step
    async def on_loop():
        awaited = await asyncio.gather(*(double(n) for n in (3,)), (lambda: double(4))())
        return old_helper(5), await double(6), awaited

    @workflow
    async def flow():
        return await in_thread(), await on_loop()

    assert await sandbox.run(flow()) == ((2, 5), (11, 12, [6, 8]))
    assert await in_thread() == (2, 5)


async def test_a_dropped_call_warns_as_a_coroutine_does(sandbox, note):
    @workflow
    async def flow():
        await step("forgets", lambda: note("lost") and None)

    for drop in double, flow:
        with pytest.warns(RuntimeWarning, match="never awaited") as caught:
            drop()
        assert caught[0].filename == __file__
    with pytest.warns(RuntimeWarning, match="note was called but never awaited"):
        await sandbox.run(flow())
        gc.collect()


def logged(function):
    @functools.wraps(function)
    async def wrapper(*args, **kwargs):
        return await function(*args, **kwargs)

    return wrapper


class Bank:
    def __init__(self):
        self.wired = []

    @step(once=True)
    async def wire(self, account, cents):
        self.wired.append((account, cents))


@pytest.mark.parametrize(
    "shape",
    [
        lambda bank: functools.partial(bank.wire, "ana"),
        lambda bank: functools.partial(functools.partial(Bank.wire, bank), account="ana"),
        lambda bank: functools.partial(logged(bank.wire), "ana"),
    ],
)
async def test_a_step_keeps_its_options_through_partials_methods_and_wrappers(sandbox, shape):
    bank = Bank()

    @workflow
    async def flow():
        await step("wire", shape(bank), cents=500)

    report = await sandbox.crash_everywhere(flow)
    assert (report.repeated, report.blocked) == (set(), {"wire"})
    assert set(bank.wired) == {("ana", 500)}


async def test_a_once_step_is_refused_where_it_would_lose_that(sandbox):
    bank = Bank()

    async def helper():
        await bank.wire("ana", 500)

    @workflow
    async def in_lambda():
        await step("wire", lambda: bank.wire("ana", 500))

    @workflow
    async def in_helper():
        await step("wire", helper)

    with pytest.raises(RunBlocked, match="would lose its options"):
        await sandbox.run(in_lambda())
    with pytest.raises(DefinitionError, match="runs at most once"):
        await sandbox.run(in_helper())
    assert bank.wired == []


async def test_tenacity_above_an_async_step_retries_it(sandbox, done):
    @tenacity.retry(wait=tenacity.wait_random(60, 120))
    @step
    async def flaky():
        done.append("tried")
        if len(done) < 3:
            raise ConnectionError
        return "through"

    @workflow
    async def flow():
        return await flaky()

    handle = await sandbox.start(flow())
    await sandbox.advance(300)
    assert (await handle.result(timeout=0), len(done)) == ("through", 3)


def test_what_would_have_no_effect_is_refused():
    async def predicate(error): ...

    async def body(): ...

    refused = {
        "above @workflow": lambda: logged(workflow(body)),
        "above @step": lambda: tenacity.retry(double),
        "Retry's on": lambda: Retry(2, on=predicate),
        "Limit's by": lambda: Limit(2, by=predicate),
        "@step already": lambda: step(retry=Retry(2))(double),
    }
    for message, define in refused.items():
        with pytest.raises(DefinitionError, match=message):
            define()


async def test_a_step_changes_only_its_own_copy_of_data(sandbox):
    seen = []

    @step(retry=Retry(2, delay=0))
    async def add_shipping(cart, shared):
        cart["cents"] += 500
        seen.append(cart["cents"])
        shared.append("kept")
        if context.current().attempt == 1:
            raise ConnectionError

    @workflow
    async def flow():
        cart = {"cents": 1000}
        await add_shipping(cart, context.current().resources["log"])
        await step("clear", dict.clear, cart)
        return cart

    sandbox.resources = {"log": []}
    assert await sandbox.run(flow()) == {"cents": 1000}
    assert (seen, sandbox.resources["log"]) == ([1500, 1500], ["kept", "kept"])


async def test_an_inner_function_changes_only_its_own_copy_of_the_bodys_variables(sandbox):
    @workflow
    async def flow():
        cart, count = {"cents": 1000}, 0

        async def add_shipping(cents):
            nonlocal count
            cart["cents"] += cents
            count += 1
            return cart["cents"], count

        shipped = await step("ship", add_shipping, 500)
        return shipped, await step("clear", lambda: cart.clear()), cart, count

    report = await sandbox.crash_everywhere(flow)
    assert report.result == ((1500, 1), None, {"cents": 1000}, 0)


async def test_two_products_of_one_factory_need_their_own_names(sandbox):
    def make(factor):
        @workflow
        async def scale(number):
            return factor * number

        return scale

    twice, thrice = make(2), make(3)
    assert await sandbox.run(twice(1)) == 2
    with pytest.raises(DefinitionError, match="name="):
        await sandbox.run(thrice(1))


@dataclass(frozen=True)
class Frozen(Exception):
    code: int


async def test_branches_that_raise_a_frozen_error_raise_that(sandbox):
    @step
    async def refuse(code):
        raise Frozen(code)

    @workflow
    async def flow():
        await parallel(refuse(1), refuse(2))

    with pytest.raises(Frozen) as caught:
        await sandbox.run(flow())
    assert caught.value.code == 1


@dataclass
class Receipt:
    id: str


async def test_resolve_converts_by_the_annotation_and_refuses_a_misfit(sandbox, note, done):
    async def wire() -> Receipt:
        raise TimeoutError

    @workflow
    async def flow():
        async with saga() as legs:
            await legs.run("hold", note("hold"), undo=note("release"))
            return (await once("wire", wire)).id

    handle = await sandbox.start(flow())
    await sandbox.settle()
    with pytest.raises(InvalidPayload, match="id"):
        await handle.resolve("wire", result={"di": "w-1"})
    await handle.resolve("wire", result={"id": "w-1"})
    assert (await handle.result(), done) == ("w-1", ["hold"])


async def test_a_secret_blocks_wherever_a_run_would_store_it(sandbox):
    @workflow
    async def other(value): ...

    @workflow
    async def flow(place):
        secret = SecretStr("hunter2")
        if place == "step":
            await step("read", lambda: secret)
        elif place == "child":
            await child("other", other(secret))
        elif place == "spawn":
            await spawn(other(secret))
        elif place == "progress":
            context.current().publish(secret)
        return secret if place == "result" else None

    for place in "step", "child", "spawn", "progress", "result":
        with pytest.raises(RunBlocked, match="secret"):
            await sandbox.run(flow(place))


async def test_an_event_whose_type_is_a_secret_blocks_the_run_and_stays(sandbox):
    @workflow
    async def flow():
        await receive("password", SecretStr)

    handle = await sandbox.start(flow())
    await handle.send("password", "hunter2")
    with pytest.raises(RunBlocked, match="secret"):
        await handle.result()
    assert (await handle.info()).unread == {"password": 1}


async def test_a_workflow_that_is_a_method_names_self(sandbox):
    class Shop:
        @workflow
        async def order(self):
            await receive("never")

    with pytest.raises(UnstorableValue, match="self"):
        await sandbox.run(Shop().order())


SETS = """
import asyncio, sys
from everystep import *

@step
async def echo(value): return value

async def looped(names):
    return {name: await echo(name) for name in names}

async def named(names):
    found = {}
    for name in list(names):
        found[name] = await step("echo", echo, name)
        if len(found) == 1: await receive("first")
    return found

async def closed_over(names):
    found = {}
    for name in names:
        found[name] = await step("echo", lambda: name)
    return found

async def nested(names):
    return {name: (await echo({"of": [[name]]}))["of"][0][0] for name in names}

async def fanned(names):
    return dict(zip(names, await parallel(*map(echo, names))))

async def gathered(names):
    return dict(zip(names, await asyncio.gather(*map(echo, names))))

SHAPES = {f.__name__: f for f in (looped, named, closed_over, nested, fanned, gathered)}

@workflow
async def flow(shape):
    found = await SHAPES[shape]({f"name-{n}" for n in range(12)})
    await receive("go")
    return found

async def blocks(handle):
    try:
        found = await handle.result(timeout=20)
    except RunBlocked as error:
        return str(error)
    sys.exit(f"{handle.id} went on: {found}")

async def main():
    async with Engine(sys.argv[1], schema=sys.argv[2]) as engine:
        for shape in SHAPES:
            handle = await engine.start(flow(shape), id=shape)
            while (await handle.info()).status != "parked":
                await asyncio.sleep(0.01)
            if sys.argv[3] == "again":
                await handle.send("first")
                await handle.send("go")
                assert "set" in await blocks(handle), shape
                await handle.resume()
                assert "set" in await blocks(handle), shape

asyncio.run(main())
"""


def test_no_element_of_a_set_gets_anothers_result(database_url, schema, tmp_path):
    (script := tmp_path / "sets.py").write_text(textwrap.dedent(SETS))
    for seed, turn in ("1", "first"), ("2", "again"):
        ended = subprocess.run(
            [sys.executable, script, database_url, schema, turn],
            env=os.environ | {"PYTHONHASHSEED": seed},
            capture_output=True,
            text=True,
        )
        assert ended.returncode == 0, ended.stderr
