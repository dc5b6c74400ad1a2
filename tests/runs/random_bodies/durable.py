"""Operations on forks, children and sagas."""

from dataclasses import replace

from ledgers import LEDGERS, act

from everystep import (
    child,
    parallel,
    race,
    saga,
    sequence,
)
from random_bodies.trees import as_input, operation, program, walk_parts


@operation((1, 3), traits="durable")
async def sequenced(node, env):
    await sequence(*env.walks(node))


@operation((2, 3), traits="durable", weight=2)
async def forks(node, env):
    await parallel(*env.walks(node), limit=node.pick(None, 2), fail_fast=node.pick(True, 0, 0) == 1)


@operation((2, 3), traits="durable", weight=2)
async def races(node, env):
    env.note(node, "won", await race("race", *env.walks(node)))


@operation((1, 1), traits="durable", gives="lock semaphore", takes="events saga")
async def has_child(node, env):
    await child("child", program(env.trial, as_input(node.parts[0])))


@operation((1, 3), traits="durable", gives="saga", weight=3)
async def has_saga(node, env):
    async with saga() as legs:
        await walk_parts(node, replace(env, legs=legs, saga=node.n))
        env.note(node, "closes")


@operation(traits="durable", needs="saga", weight=12)
async def leg(node, env):
    if env.has_noted(env.saga, "closes"):  # this task has outlived the block
        return
    env.note(node, "leg of", env.saga)
    LEDGERS[env.trial].saga_of[node.n] = env.saga
    what = node.pick("quick", "slow")
    await env.legs.run("leg", act(env.trial, what, node.n), undo=act(env.trial, "undo", node.n))
