"""Drawing a tree of operations, and the workflow that walks one."""

import asyncio
import random
from collections.abc import Callable
from dataclasses import dataclass
from itertools import count
from typing import NamedTuple

from ledgers import LEDGERS, Trace, act

from everystep import (
    RunCancelled,
    context,
    workflow,
)

LONG = 1_000  # seconds that only `advance` gets past

# What a program goes without. Those of the first two also run on plain asyncio.
DIALECTS = {
    "asyncio": {"durable", "timed", "anyio"},
    "anyio": {"durable", "timed", "interrupts"},
    "gentle": {"interrupts"},  # nothing cancels a task but the run's cancel, or a race
    "all": set(),
}


class Node(NamedTuple):
    kind: str
    n: int  # unique in its tree
    dice: int  # for the operation to choose its variant by
    parts: list["Node"]

    def pick(self, *choices):
        return random.Random(self.dice + len(choices)).choice(choices)

    def __str__(self):
        parts = "".join(f"\n{part}" for part in self.parts).replace("\n", "\n    ")
        return f"{self.kind} {self.n} ({self.dice}){parts}"


@dataclass
class Operation:
    run: Callable
    parts: tuple[int, int]
    traits: set[str]
    weight: float
    needs: str | None  # it is drawn only where this is at hand
    gives: set[str]  # to its parts
    takes: set[str]  # from its parts


OPERATIONS: dict[str, Operation] = {}


def operation(parts=(0, 0), traits="", weight=1, needs=None, gives="", takes=""):
    def register(run):
        sets = [set(each.split()) for each in (traits, gives, takes)]
        OPERATIONS[run.__name__] = Operation(run, parts, sets[0], weight, needs, *sets[1:])
        return run

    return register


def draw(seed: int) -> tuple[str, Node]:
    """Each program has only some of the operations, so that those meet each other often."""
    rng, numbers = random.Random(seed), count(1)
    dialect = rng.choice([*DIALECTS, "gentle", "all", "all", "all"])
    share = rng.choice([0.3, 0.5, 1])
    allowed = {
        kind: each
        for kind, each in OPERATIONS.items()
        if not each.traits & DIALECTS[dialect] and (each.weight > 2 or rng.random() < share)
    }

    def node(depth, at_hand):
        is_leaf = not depth or rng.random() < 0.15
        usable = [kind for kind, each in allowed.items() if each.needs in (None, *at_hand)]
        kinds = [kind for kind in usable if (allowed[kind].parts[1] == 0) == is_leaf]
        (kind,) = rng.choices(kinds, [allowed[kind].weight for kind in kinds])
        each, n = allowed[kind], next(numbers)
        inside = (at_hand | each.gives) - each.takes
        parts = [node(depth - 1, inside) for _ in range(rng.randint(*each.parts))]
        return Node(kind, n, rng.randrange(1000), parts)

    depths = rng.choice([[2], [3], [4], [2, 2], [3, 1]])
    parts = [node(depth, {"events", "lock", "semaphore"}) for depth in depths]
    return dialect, Node("in_turn", 0, 0, parts)


@dataclass
class Env:
    """What the operations of one pass share."""

    trial: str
    trace: Trace
    lock: asyncio.Lock
    semaphore: asyncio.Semaphore
    act: Callable = act
    legs: object = None  # of the innermost saga
    saga: int | None = None

    def note(self, node, *what):
        if not asyncio.get_running_loop().is_closed():  # or else the pass is being dropped
            self.trace.append((node.n, *what))

    def has_noted(self, *entry):
        return entry in self.trace

    def complain(self, problem):
        if not asyncio.get_running_loop().is_closed():
            LEDGERS[self.trial].problems.append(problem)

    def walks(self, node):
        return [walk(part, self) for part in node.parts]


async def walk(node, env):
    env.note(node, "begins")
    LEDGERS[env.trial].alive.add(asyncio.current_task())
    try:
        await OPERATIONS[node.kind].run(node, env)
    except BaseException as error:
        env.note(node, "raises", type(error).__name__)
        if type(error) is BaseExceptionGroup:
            env.complain(f"a cancel came out of {node.n} as {error!r}")
        raise
    env.note(node, "ends")
    return node.n


def _as_node(plain):
    kind, n, dice, parts = plain
    return Node(kind, n, dice, [_as_node(part) for part in parts])


def as_input(node):
    return node.kind, node.n, node.dice, [as_input(part) for part in node.parts]


async def body(trial, tree, trace, act=act):
    env = Env(trial, trace, asyncio.Lock(), asyncio.Semaphore(2), act)
    LEDGERS[trial].alive.add(env.lock)
    try:
        return await walk(tree, env)
    except Exception as error:
        expect(error, env)
        raise


@workflow
async def program(trial, tree):
    return await body(trial, _as_node(tree), LEDGERS[trial].begin_pass(context.current().run_id))


def expect(error, env):
    if isinstance(error, ExceptionGroup):
        for each in error.exceptions:
            expect(each, env)
    elif not isinstance(error, ValueError | TimeoutError | RunCancelled):
        env.complain(f"the body met {error!r}")


async def walk_parts(node, env):
    for part in node.parts:
        await walk(part, env)
