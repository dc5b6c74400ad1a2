"""Runs a random body on asyncio's own loop, with its steps ending in a given order."""

import asyncio
from itertools import count

from ledgers import Trace
from random_bodies import body


def _numbered_tasks():
    """asyncio keeps tasks in sets, whose order would otherwise differ from run to run."""
    numbers = count(1)

    class Task(asyncio.Task):
        def __init__(self, *args, **options):
            self.number = next(numbers)
            super().__init__(*args, **options)

        def __hash__(self):
            return self.number

    return lambda loop, coroutine, **options: Task(coroutine, loop=loop, **options)


async def _run(trial, tree, order) -> Trace:
    loop, trace, steps = asyncio.get_running_loop(), [], {}
    loop.set_exception_handler(lambda *_: None)

    async def act(trial, what, n, everystep_id=None):
        steps[n] = loop.create_future()
        await steps[n]
        if what == "fails":
            raise ValueError(n)
        return n

    async def until_idle():
        while loop._ready:
            await asyncio.sleep(0)

    main = asyncio.create_task(body(trial, tree, trace, act))
    ended_with = []
    main.add_done_callback(lambda _: ended_with.extend(trace))
    loop.set_task_factory(_numbered_tasks())
    for n in order:
        await until_idle()
        if n in steps and not steps[n].done():
            steps[n].set_result(None)
    await until_idle()
    found = ended_with or list(trace)
    while tasks := asyncio.all_tasks() - {asyncio.current_task()}:
        for task in tasks:
            task.cancel()
        await asyncio.sleep(0)
    return found


def run_plainly(trial, tree, order) -> Trace:
    """What it notes, up to the end of its body."""
    with asyncio.Runner(loop_factory=asyncio.new_event_loop) as runner:
        return runner.run(_run(trial, tree, order))


def until_the_end(trace: Trace) -> Trace:
    last = max(at for at, each in enumerate(trace) if each[0] == 0)
    return trace[: last + 1]
