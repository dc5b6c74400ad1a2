"""An agent with parallel tools, and a program whose workers each kill themselves at one point.

It forks them, since importing the library again for each would take most of the time.
"""

import asyncio
import os
import signal
import sys

from pydantic_ai import ModelResponse
from pydantic_ai.models.function import DeltaToolCall, FunctionModel
from scripted import durable
from support.ledger import Ledger

from everystep import Engine, context, workflow
from everystep.worker.observer import Observer

# Around each of its six records, before its end, and in the middle of each of its two texts.
POINTS = 6 * 2 + 1 + 2
countdown = 0


def pass_a_point():
    global countdown
    countdown -= 1
    if countdown == 0:
        os.kill(os.getpid(), signal.SIGKILL)


class Killer(Observer):
    def crashes(self, run, when, write):
        pass_a_point()
        return False


def note_start():
    here = context.current()
    Ledger(here.resources).write([here.run_id, here.step_id])


async def stream(messages, info):
    """Each process words it differently, so that a mix of two executions would show."""
    note_start()
    yield f"In {os.getpid()}"
    if countdown == 1:
        await asyncio.sleep(0.3)  # for the piece to be committed
    pass_a_point()
    if not any(isinstance(each, ModelResponse) for each in messages):
        yield " I look."
        yield {n: DeltaToolCall("square", f'{{"n": {n}}}') for n in (1, 2, 3, 4)}
    else:
        for part in messages[-1].parts:
            yield f" {part.content}"


async def square(n: int) -> int:
    note_start()
    await asyncio.sleep(0.02 * (4 - n))
    return n * n


agent = durable(FunctionModel(stream_function=stream), square, stream=True)


async def body():
    return (await agent.run("go")).output


# A workflow for each point, so that no doomed worker takes over from another.
FLOWS = [workflow(name=f"dies-{point}")(body) for point in range(1, POINTS + 1)]


async def serve(flow, url, schema, folder):
    options = {"resources": folder, "observers": [Killer()], "lease": 3}
    async with Engine(url, schema=schema, workflows=[flow], **options):
        await asyncio.sleep(30)


if __name__ == "__main__":
    for point, flow in enumerate(FLOWS, 1):
        if not (pid := os.fork()):
            countdown = point
            asyncio.run(serve(flow, *sys.argv[1:]))
            os._exit(0)
        assert os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]) == -signal.SIGKILL, point
