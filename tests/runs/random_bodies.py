"""Random workflow bodies: trees of operations, and the workflow that walks one.

To add an operation, write an `async def name(node, env)` under `@operation(...)`. Whatever it gives
to `env.note` has to come out the same, and in the same order, on every pass.
"""

import asyncio
import random
from collections.abc import Callable
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass, replace
from itertools import count
from typing import NamedTuple

import anyio
from ledgers import LEDGERS, Trace, act

from everystep import (
    Cancelled,
    RunCancelled,
    child,
    context,
    once,
    parallel,
    race,
    receive,
    saga,
    sequence,
    sleep,
    step,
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
        _expect(error, env)
        raise


@workflow
async def program(trial, tree):
    return await body(trial, _as_node(tree), LEDGERS[trial].begin_pass(context.current().run_id))


def _expect(error, env):
    if isinstance(error, ExceptionGroup):
        for each in error.exceptions:
            _expect(each, env)
    elif not isinstance(error, ValueError | TimeoutError | RunCancelled):
        env.complain(f"the body met {error!r}")


async def _each(node, env):
    for part in node.parts:
        await walk(part, env)


# Steps and waits ----------------------------------------------------------------------------------


async def _step(node, env, what):
    name = node.pick(None, None, "named")
    env.note(node, "result", await env.act(env.trial, what, node.n, everystep_id=name))


@operation(weight=4)
async def quick(node, env):
    await _step(node, env, "quick")


@operation(weight=2)
async def slow(node, env):
    await _step(node, env, "slow")


@operation(traits="interrupts", weight=1.5)
async def fails(node, env):
    await _step(node, env, "fails")


@operation(traits="durable", weight=0.5)
async def flaky(node, env):
    await _step(node, env, "flaky")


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
    await _each(node, env)


@operation((1, 2), weight=2)
async def catches(node, env):
    try:
        await _each(node, env)
    except Exception as error:
        _expect(error, env)


async def _clean_up(node, env):
    with _complaining_of_a_cancel(node, env):
        await _step(node, env, node.pick("quick", "slow"))


@contextmanager
def _complaining_of_a_cancel(node, env):
    try:
        yield
    except asyncio.CancelledError as error:
        if isinstance(error, Cancelled) or LEDGERS[env.trial].dialect == "gentle":
            env.complain(f"{error!r} took the place of the cleanup of {node.n}")
        raise


@operation((1, 2), weight=2)
async def has_finally(node, env):
    try:
        await _each(node, env)
    finally:
        await _clean_up(node, env)


@operation((1, 2), traits="timed durable")
async def has_long_finally(node, env):
    try:
        await _each(node, env)
    finally:
        with _complaining_of_a_cancel(node, env):
            await asyncio.sleep(node.pick(0, 0.002, LONG))
            await node.pick(parallel, asyncio.gather)(_clean_up(node, env))


@operation((1, 2))
async def has_handler(node, env):
    try:
        await _each(node, env)
    except (Exception, asyncio.CancelledError):
        await _clean_up(node, env)
        raise


@asynccontextmanager
async def _managed(node, env):
    try:
        yield
    except Exception:
        await _clean_up(node, env)
        raise
    await _clean_up(node, env)


@operation((1, 2))
async def has_exit(node, env):
    async with _managed(node, env):
        await _each(node, env)


# asyncio's tasks ----------------------------------------------------------------------------------


def _start(part, env, create=asyncio.create_task):
    return create(walk(part, env), name=part.pick(None, None, "worker", f"task {part.n}"))


def _ends(tasks):
    return [each.cancelled() or type(each.exception()).__name__ for each in tasks]


@operation((2, 3), weight=2)
async def creates_tasks(node, env):
    tasks = [_start(part, env) for part in node.parts[1:]]
    await walk(node.parts[0], env)
    for task in tasks:
        env.note(node, "joined", await task)


@operation((1, 1), traits="interrupts")
async def leaves_a_task(node, env):
    _start(node.parts[0], env)


@operation((2, 3), weight=2)
async def gathers(node, env):
    results = await asyncio.gather(*env.walks(node), return_exceptions=node.pick(True, False))
    env.note(node, "gathered", [type(each).__name__ for each in results])


@operation()
async def gathers_calls(node, env):
    calls = [env.act(env.trial, "quick", node.n + fraction) for fraction in (0.25, 0.5)]
    env.note(node, "gathered", len(await asyncio.gather(*calls)))


@operation((2, 4), weight=3)
async def task_group(node, env):
    async with asyncio.TaskGroup() as group:
        for part in node.parts[1:]:
            _start(part, env, group.create_task)
        await walk(node.parts[0], env)


@operation((2, 3))
async def waits(node, env):
    pending = {_start(part, env) for part in node.parts}
    when = node.pick(asyncio.FIRST_COMPLETED, asyncio.FIRST_EXCEPTION, asyncio.ALL_COMPLETED)
    while pending:
        done, pending = await asyncio.wait(pending, return_when=when)
        env.note(node, "waited", _ends(done), len(pending))


@operation((2, 3), traits="interrupts")
async def takes_the_first(node, env):
    tasks = [_start(part, env) for part in node.parts]
    _, pending = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    for task in pending:
        task.cancel()
    if node.pick(True, False):
        await asyncio.wait(tasks)
        env.note(node, "waited", _ends(tasks))


@operation((2, 3))
async def as_completed(node, env):
    bare = LEDGERS[env.trial].dialect == "all"  # which plain asyncio starts in any order
    given = env.walks(node) if bare else [_start(part, env) for part in node.parts]
    for each in asyncio.as_completed(given):
        env.note(node, "completed", await each)


@operation((2, 2), traits="interrupts", weight=2)
async def cancels_a_task(node, env):
    task = _start(node.parts[0], env)
    await walk(node.parts[1], env)
    task.cancel()
    await asyncio.wait([task])
    env.note(node, "cancelled", _ends([task]))


@operation((1, 1))
async def shields(node, env):
    await asyncio.shield(_start(node.parts[0], env))


def _limit(node):
    return node.pick(0, 0.003, 0.01, 0.03, LONG / 2, 3 * LONG)


@contextmanager
def _timing_out(node, env):
    try:
        yield
    except TimeoutError:
        env.note(node, "timed out")
        if node.pick(True, False, False):
            raise


@operation((1, 2), traits="timed interrupts", weight=3)
async def timeout(node, env):
    with _timing_out(node, env):
        async with asyncio.timeout(_limit(node)):
            await _each(node, env)


@operation((1, 1), traits="timed interrupts")
async def wait_for(node, env):
    with _timing_out(node, env):
        await asyncio.wait_for(walk(node.parts[0], env), _limit(node))


@operation((1, 2), traits="timed")
async def waits_a_while(node, env):
    tasks = [_start(part, env) for part in node.parts]
    done, _ = await asyncio.wait(tasks, timeout=_limit(node))
    env.note(node, "waited", len(done))
    await asyncio.gather(*tasks)


# asyncio's locks and queues -----------------------------------------------------------------------


@operation((1, 2), needs="lock", takes="lock semaphore", weight=2)
async def locks(node, env):
    async with env.lock:
        await _each(node, env)


@operation((1, 2), needs="semaphore", takes="semaphore")
async def semaphore(node, env):
    async with env.semaphore:
        await _each(node, env)


@operation((2, 3))
async def event(node, env):
    happened = asyncio.Event()

    async def follow(part):
        await happened.wait()
        await walk(part, env)

    async with asyncio.TaskGroup() as group:
        for part in node.parts[1:]:
            group.create_task(follow(part))
        await walk(node.parts[0], env)
        happened.set()


@operation((2, 3))
async def condition(node, env):
    changed, turns = asyncio.Condition(), [len(node.parts) - 1]

    async def take_turn(index, part):
        async with changed:
            await changed.wait_for(lambda: turns[0] == index)
        try:
            await walk(part, env)
        finally:
            async with changed:
                turns[0] -= 1
                changed.notify_all()

    async with asyncio.TaskGroup() as group:
        for index, part in enumerate(node.parts):
            group.create_task(take_turn(index, part))


@operation((2, 4))
async def queue(node, env):
    work = asyncio.Queue(1)

    async def consume():
        while part := await work.get():
            await walk(part, env)

    async with asyncio.TaskGroup() as group:
        for _ in range(2):
            group.create_task(consume(), name="consumer")
        for part in (*node.parts, None, None):
            await work.put(part)
            env.note(node, "put")


# anyio --------------------------------------------------------------------------------------------


@operation((2, 4), traits="anyio", weight=2)
async def anyio_group(node, env):
    async with anyio.create_task_group() as group:
        for part in node.parts[1:]:
            group.start_soon(walk, part, env)
        await walk(node.parts[0], env)


@operation((2, 4), traits="anyio interrupts", weight=2)
async def anyio_first(node, env):
    async def run(part):
        with anyio.CancelScope():  # anyio keeps the scopes inside another in a set
            await walk(part, env)
        group.cancel_scope.cancel()

    async with anyio.create_task_group() as group:
        for part in node.parts:
            group.start_soon(run, part)


@operation((1, 2), traits="anyio timed interrupts")
async def anyio_deadline(node, env):
    scope = node.pick(anyio.move_on_after, anyio.fail_after)
    with _timing_out(node, env), scope(_limit(node)):
        await _each(node, env)


@operation((1, 1), traits="anyio")
async def anyio_shielded_finally(node, env):
    try:
        await _each(node, env)
    finally:
        with anyio.CancelScope(shield=True):
            await _clean_up(node, env)


@operation((2, 3), traits="anyio")
async def anyio_stream(node, env):
    sender, receiver = anyio.create_memory_object_stream(node.pick(0, 1))

    async def consume():
        async for part in receiver:
            await walk(part, env)

    with sender, receiver:
        async with anyio.create_task_group() as group:
            group.start_soon(consume)
            group.start_soon(consume)
            with sender:
                for part in node.parts:
                    await sender.send(part)


# Forks, children and sagas ------------------------------------------------------------------------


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
        await _each(node, replace(env, legs=legs, saga=node.n))
        env.note(node, "closes")


@operation(traits="durable", needs="saga", weight=12)
async def leg(node, env):
    if env.has_noted(env.saga, "closes"):  # this task has outlived the block
        return
    env.note(node, "leg of", env.saga)
    LEDGERS[env.trial].saga_of[node.n] = env.saga
    what = node.pick("quick", "slow")
    await env.legs.run("leg", act(env.trial, what, node.n), undo=act(env.trial, "undo", node.n))
