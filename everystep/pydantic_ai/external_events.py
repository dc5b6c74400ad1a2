"""Waiting for an approval, or any other answer from outside, while the run is parked.

A token is `event@run`: the name of the event that the run waits for, and the run's id.
"""

import asyncio
from collections.abc import Awaitable, Callable
from datetime import timedelta
from typing import Any, cast

from pydantic import JsonValue
from pydantic_ai.external_events import (
    ExternalEventError,
    ExternalEventWaiter,
    _before_park,
    _to_json,
)

from everystep.engine import Engine
from everystep.ops.waits import receive
from everystep.pydantic_ai import names
from everystep.pydantic_ai.steps import run_step
from everystep.replay import context
from everystep.replay.definitions import StepSpec

_EVENT = "answer-"


class Waiter(ExternalEventWaiter):
    def __init__(self, agent: str, options: StepSpec) -> None:
        self._agent = agent
        self._options = options

    async def wait(
        self, name: str, *, ask: Callable[[str], Awaitable[JsonValue]], timeout: timedelta | None
    ) -> JsonValue:
        async def hand_out_token() -> object:
            # Each wait has its own event, so a late or doubled answer cannot approve the next.
            event = _EVENT + context.current().idempotency_key
            return {"event": event, "answer": await ask(_token(event))}

        step = names.of_own(self._agent, f"ask-{name}")
        asked = await run_step(step, self._options, hand_out_token)
        answer: JsonValue = asked["answer"]
        if answer is not None:
            return answer
        await _before_park(_token(asked["event"]))
        try:
            async with asyncio.timeout(timeout.total_seconds() if timeout else None):
                return await _answer_in(asked["event"])
        except TimeoutError:
            raise ExternalEventError(f"No answer came within {timeout}.") from None


async def _answer_in(event: str) -> JsonValue:
    while True:
        match await receive("agent.answer", event=event):
            case {"payload": payload}:
                return cast(JsonValue, payload)
            case {"error": str(reason)}:
                raise ExternalEventError(reason)
        problem = 'it must be {"payload": ...} or {"error": "..."}'
        context.current().log.warning("answer.ignored", name=event, problem=problem)


def _token(event: str) -> str:
    return f"{event}@{context.current().run_id}"


async def resolve_external_event(engine: Engine, token: str, payload: object) -> None:
    """End the wait that `token` came from. For an approval, `payload` is `DeferredToolResults`."""
    await _send(engine, token, {"payload": _to_json(payload)})


async def fail_external_event(engine: Engine, token: str, reason: str) -> None:
    """End the wait without an answer. The calls that waited for approval are denied."""
    await _send(engine, token, {"error": str(reason)})


async def _send(engine: Engine, token: str, message: dict[str, Any]) -> None:
    event, _, run_id = token.partition("@")
    if not (event.startswith(_EVENT) and run_id):
        raise ValueError(f"{token!r:.80} is not a token that an agent in a workflow handed out")
    await engine.handle(run_id).send(event, message, id=event)
