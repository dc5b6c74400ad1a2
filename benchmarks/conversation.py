"""What a conversation's 200th turn costs against its 10th, with pydantic-ai and an instant model.

A turn is a message, a model request, a tool call and a second request. Each figure is the median of
nine turns. pydantic-ai goes through the whole history for each request, so it is also measured
alone, and with a history of only the newest turns.
"""

import asyncio
import sys
from collections.abc import Awaitable, Callable
from statistics import median
from time import perf_counter
from typing import Any

import asyncpg
from pydantic_ai import (
    Agent,
    ModelMessage,
    ModelMessagesTypeAdapter,
    ModelResponse,
    TextPart,
    ToolCallPart,
)
from pydantic_ai.models.function import FunctionModel
from pydantic_ai.usage import RequestUsage

from benchmarks.harness import run
from everystep import Engine, context, continue_as, receive, workflow
from everystep.pydantic_ai import EverystepDurability
from everystep.tools.bench.scratch import scratch_engine

TURNS = int(sys.argv[1]) if sys.argv[1:] else 200
Action = Callable[[], Awaitable[object]]

WHOLE, NEWEST = 4 * TURNS, 4 * 5  # how many messages are kept
TEXT = "A sentence of an ordinary length, such as a person might write in a chat. " * 2


async def respond(messages: list[ModelMessage], info: object) -> ModelResponse:
    is_asked = messages[-1].parts[-1].part_kind == "user-prompt"
    part = ToolCallPart("look_up", {"topic": "orders"}) if is_asked else TextPart(TEXT)
    return ModelResponse([part], usage=RequestUsage(input_tokens=100, output_tokens=30))


async def look_up(topic: str) -> str:
    return TEXT


def make_agent(*capabilities: Any) -> Agent[None, str]:
    return Agent(FunctionModel(respond), name="chat", tools=[look_up], capabilities=capabilities)


plain, durable = make_agent(), make_agent(EverystepDurability())


async def answer(history: list[ModelMessage], kept: int) -> list[ModelMessage]:
    result = await durable.run(await receive("message", str), message_history=history)
    context.current().publish(result.output)
    return result.all_messages()[-kept:]


@workflow
async def looping(kept: int) -> None:
    history: list[ModelMessage] = []
    while True:
        history = await answer(history, kept)


@workflow
async def continuing(kept: int, stored: bytes = b"[]") -> None:
    history = await answer(ModelMessagesTypeAdapter.validate_json(stored), kept)
    await continue_as(continuing(kept, ModelMessagesTypeAdapter.dump_json(history)))


async def seconds_of(turn: Action, before: Action = lambda: asyncio.sleep(0)) -> list[float]:
    seconds = []
    for _ in range(TURNS):
        await before()
        began = perf_counter()
        await turn()
        seconds.append(perf_counter() - began)
    return seconds


async def without_everystep(kept: int) -> list[float]:
    history: list[ModelMessage] = []

    async def turn() -> None:
        history[:] = (await plain.run(TEXT, message_history=history)).all_messages()[-kept:]

    return await seconds_of(turn)


async def in_a_run(engine: Engine, call: Any, is_slow: bool = False) -> list[float]:
    """With `is_slow`, each message comes only once the run has parked."""
    handle = await engine.start(call)
    replies = handle.watch()

    async def turn() -> None:
        await handle.send("message", TEXT)
        await anext(replies)

    async def park() -> None:
        while is_slow and (await handle.info()).status != "parked":
            await asyncio.sleep(0.005)

    return await seconds_of(turn, park)


async def bytes_of_turns(url: str, engine: Engine) -> list[int]:
    db = await asyncpg.connect(url)
    try:
        rows = await db.fetch(f"select key, value from {engine.schema}.records order by seq")
    finally:
        await db.close()
    sizes = [0]
    for key, value in rows:
        sizes[-1] += len(value)
        if key == f"chat.model#{2 * len(sizes)}":
            sizes.append(0)
    return sizes[:TURNS]


def report(label: str, values: list[Any], unit: str, scale: float = 1) -> None:
    tenth, last = median(values[5:14]) * scale, median(values[-9:]) * scale
    print(f"{label:28} {tenth:8.1f} {last:8.1f} {unit:6} {last / tenth:5.2f}x")


async def main(url: str) -> None:
    print(f"{'':28} {'10th':>8} {'last':>8}")
    for label, kept in ("the newest 5 turns", NEWEST), ("the whole history", WHOLE):
        print(f"With {label}:")
        report("pydantic-ai alone", await without_everystep(kept), "ms", 1000)
        async with scratch_engine(url, [looping, continuing]) as engine:
            report("in a loop", await in_a_run(engine, looping(kept)), "ms", 1000)
            report("its records", await bytes_of_turns(url, engine), "bytes")
            parked = await in_a_run(engine, continuing(kept), is_slow=True)
            report("parked, with continue_as", parked, "ms", 1000)


if __name__ == "__main__":
    run(main)
