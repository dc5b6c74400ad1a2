"""Checking an answer to `HandleDeferredToolCalls`, which fails the run if it gets a bad one."""

import inspect
from collections.abc import Callable
from typing import Any, TypedDict

from pydantic import TypeAdapter, ValidationError
from pydantic_ai import DeferredToolResults
from pydantic_ai.capabilities import HandleDeferredToolCalls

from everystep.errors import InvalidPayload

_RESULTS = TypeAdapter(DeferredToolResults)


class Pending(TypedDict):
    """The ids of the calls that wait, by the field of `DeferredToolResults` that answers them."""

    approvals: list[str]
    calls: list[str]


def pending_in(ask: Callable[..., Any]) -> Pending | None:
    """The calls that a wait is for. None for another kind of wait, which takes any answer.

    The library tells a waiter nothing of them, but they are bound into the function that asks.
    """
    asking: Any = inspect.getclosurevars(getattr(ask, "inline", ask)).nonlocals.get("ask")
    owner = getattr(getattr(asking, "func", None), "__self__", None)
    if not isinstance(owner, HandleDeferredToolCalls):
        return None
    requests = asking.args[-1]
    return Pending(
        approvals=[each.tool_call_id for each in requests.approvals],
        calls=[each.tool_call_id for each in requests.calls],
    )


def check_answer(payload: object, pending: Pending | None) -> None:
    if pending is None:
        return
    try:
        results = _RESULTS.validate_python(payload)
    except ValidationError as error:
        raise InvalidPayload(f"the answer must be DeferredToolResults: {error}") from None
    every = [*pending["approvals"], *pending["calls"]]
    allowed: dict[str, Any] = {**pending, "metadata": every, "answered_by": every}
    for field, ids in allowed.items():
        if unknown := getattr(results, field).keys() - set(ids):
            raise InvalidPayload(
                f"the answer's {field} names {min(unknown)!r}, but the wait is for {pending}"
            )
    if not (results.approvals or results.calls):
        raise InvalidPayload(f"the answer answers no call. The wait is for {pending}")
