"""Operations on asyncio's and anyio's tasks, locks and queues."""

import asyncio
from contextlib import contextmanager

import anyio
from ledgers import LEDGERS

from random_bodies.basic import clean_up
from random_bodies.trees import LONG, operation, walk, walk_parts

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
            await walk_parts(node, env)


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
        await walk_parts(node, env)


@operation((1, 2), needs="semaphore", takes="semaphore")
async def semaphore(node, env):
    async with env.semaphore:
        await walk_parts(node, env)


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
        await walk_parts(node, env)


@operation((1, 1), traits="anyio")
async def anyio_shielded_finally(node, env):
    try:
        await walk_parts(node, env)
    finally:
        with anyio.CancelScope(shield=True):
            await clean_up(node, env)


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
