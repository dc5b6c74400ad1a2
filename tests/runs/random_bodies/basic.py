"""Operations within one task: steps, waits, handlers and cleanup."""

import asyncio
from contextlib import asynccontextmanager, contextmanager

import anyio
from ledgers import LEDGERS, act

from everystep import (
    Cancelled,
    context,
    once,
    parallel,
    receive,
    sleep,
    step,
)
from random_bodies.trees import LONG, expect, operation, walk_parts

# Steps and waits ----------------------------------------------------------------------------------


async def run_step(node, env, what):
    name = node.pick(None, None, "named")
    env.note(node, "result", await env.act(env.trial, what, node.n, everystep_id=name))


@operation(weight=4)
async def quick(node, env):
    await run_step(node, env, "quick")


@operation(weight=2)
async def slow(node, env):
    await run_step(node, env, "slow")


@operation(traits="interrupts", weight=1.5)
async def fails(node, env):
    await run_step(node, env, "fails")


@operation(traits="durable", weight=0.5)
async def flaky(node, env):
    await run_step(node, env, "flaky")


@operation(traits="durable", weight=0.5)
async def at_most_once(node, env):
    await once("once", act.__wrapped__, env.trial, "once", node.n)


_interruptible = step(interruptible=True, heartbeat=LONG)(act.__wrapped__)


@operation(traits="durable")
async def interruptible(node, env):
    env.note(node, "result", await _interruptible(env.trial, "slow", node.n))


@operation()
async def yields(node, env):
    for _ in range(node.pick(1, 2, 5)):
        await asyncio.sleep(0)
        env.note(node, "yielded")


@operation(traits="timed", weight=2)
async def asyncio_sleep(node, env):
    await asyncio.sleep(node.pick(0.002, 0.01, LONG, 2 * LONG))


@operation(traits="timed anyio")
async def anyio_sleep(node, env):
    await anyio.sleep(node.pick(0, 0.002, LONG))


@operation(traits="timed")
async def reads_clock(node, env):
    env.note(node, "time", asyncio.get_running_loop().time())


@operation(traits="durable")
async def durable_sleep(node, env):
    await sleep("nap", node.pick(0, LONG))


@operation(traits="durable", needs="events", weight=2)
async def receives(node, env):
    env.note(node, "received", await receive("number"))


@operation(traits="durable")
async def reads_outcomes(node, env):
    env.note(node, "outcomes", sorted(context.current().outcomes))


# Handling and cleaning up -------------------------------------------------------------------------


@operation((2, 3), weight=3)
async def in_turn(node, env):
    await walk_parts(node, env)


@operation((1, 2), weight=2)
async def catches(node, env):
    try:
        await walk_parts(node, env)
    except Exception as error:
        expect(error, env)


async def clean_up(node, env):
    with complaining_of_a_cancel(node, env):
        await run_step(node, env, node.pick("quick", "slow"))


@contextmanager
def complaining_of_a_cancel(node, env):
    try:
        yield
    except asyncio.CancelledError as error:
        if isinstance(error, Cancelled) or LEDGERS[env.trial].dialect == "gentle":
            env.complain(f"{error!r} took the place of the cleanup of {node.n}")
        raise


@operation((1, 2), weight=2)
async def has_finally(node, env):
    try:
        await walk_parts(node, env)
    finally:
        await clean_up(node, env)


@operation((1, 2), traits="timed durable")
async def has_long_finally(node, env):
    try:
        await walk_parts(node, env)
    finally:
        with complaining_of_a_cancel(node, env):
            await asyncio.sleep(node.pick(0, 0.002, LONG))
            await node.pick(parallel, asyncio.gather)(clean_up(node, env))


@operation((1, 2))
async def has_handler(node, env):
    try:
        await walk_parts(node, env)
    except (Exception, asyncio.CancelledError):
        await clean_up(node, env)
        raise


@asynccontextmanager
async def _managed(node, env):
    try:
        yield
    except Exception:
        await clean_up(node, env)
        raise
    await clean_up(node, env)


@operation((1, 2))
async def has_exit(node, env):
    async with _managed(node, env):
        await walk_parts(node, env)
