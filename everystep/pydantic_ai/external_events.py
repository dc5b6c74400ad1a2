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

from everystep.client.handle import Handle
from everystep.engine import Engine
from everystep.errors import InvalidPayload
from everystep.ops.waits import receive
from everystep.pydantic_ai import names
from everystep.pydantic_ai.approvals import Pending, check_answer, pending_in
from everystep.pydantic_ai.steps import SITE, run_step
from everystep.replay import context
from everystep.replay.calls import body_branch
from everystep.replay.definitions import StepSpec

_EVENT = "answer-"
_LATEST = 200


class Waiter(ExternalEventWaiter):
    def __init__(self, agent: str, options: StepSpec) -> None:
        self._agent = agent
        self._options = options

    async def wait(
        self, name: str, *, ask: Callable[[str], Awaitable[JsonValue]], timeout: timedelta | None
    ) -> JsonValue:
        rewound_at = body_branch(SITE, "wait_for_external_event").replay.history.rewound_at

        async def hand_out_token() -> object:
            # Each wait has its own event, so a late or doubled answer cannot approve the next. A
            # rewind keeps the idempotency key and puts old answers back, so it changes the name.
            # A crash or a retry must not, since the token may be out already.
            event = _EVENT + context.current().idempotency_key
            event += f"-{rewound_at}" if rewound_at else ""
            return {"event": event, "answer": await ask(_token(event)), "pending": pending_in(ask)}

        step = names.of_hand_out(self._agent, name)
        asked = await run_step(step, self._options, hand_out_token)
        answer: JsonValue = asked["answer"]
        if answer is not None:
            return answer
        await _before_park(_token(asked["event"]))
        try:
            async with asyncio.timeout(timeout.total_seconds() if timeout else None):
                return await _answer_in(asked["event"], asked.get("pending"))
        except TimeoutError:
            raise ExternalEventError(f"No answer came within {timeout}.") from None


async def _answer_in(event: str, pending: Pending | None) -> JsonValue:
    while True:
        problem = 'it must be {"payload": ...} or {"error": "..."}'
        match await receive("agent.answer", event=event):
            case {"payload": payload}:
                try:
                    check_answer(payload, pending)
                    return cast(JsonValue, payload)
                except InvalidPayload as error:
                    problem = str(error)
            case {"error": str(reason)}:
                raise ExternalEventError(reason)
        context.current().log.warning("answer.ignored", name=event, problem=problem)


def _token(event: str) -> str:
    return f"{event}@{context.current().run_id}"


async def resolve_external_event(engine: Engine, token: str, payload: object) -> None:
    """End the wait that `token` came from. For an approval, `payload` is `DeferredToolResults`.

    Raises `InvalidPayload`, and sends nothing, if it does not fit the calls that wait.
    """
    (handle, event), payload = _addressee(engine, token), _to_json(payload)
    if asked := await _hand_out_of(handle, event):
        check_answer(payload, asked.get("pending"))
    # An answer that could not be checked has no id, or its correction would count as a repeat.
    await handle.send(event, {"payload": payload}, id=event if asked else None)


async def fail_external_event(engine: Engine, token: str, reason: str) -> None:
    """End the wait without an answer. The calls that waited for approval are denied."""
    handle, event = _addressee(engine, token)
    await handle.send(event, {"error": str(reason)}, id=event)


async def _hand_out_of(handle: Handle[Any], event: str) -> dict[str, Any] | None:
    """The result of the step that handed out the token. A quick answer may come before it."""
    # Only the latest entries, and no value that is large enough to be in a blob.
    timeline = await handle.timeline(offset=-_LATEST, limit=_LATEST, max_value=2**16)
    for entry in timeline.entries:
        result = entry.value
        is_hand_out = names.is_hand_out(entry.name) and isinstance(result, dict)
        if is_hand_out and result.get("event") == event:
            return cast(dict[str, Any], result)
    return None


def _addressee(engine: Engine, token: str) -> tuple[Handle[Any], str]:
    event, _, run_id = token.partition("@")
    if not (event.startswith(_EVENT) and run_id):
        raise ValueError(f"{token!r:.80} is not a token that an agent in a workflow handed out")
    return engine.handle(run_id), event
