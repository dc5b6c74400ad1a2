"""How a model's response and a tool call's result are stored.

A tool's plain result is stored as it is, so that `outcomes` shows it and `resolve` can give one.
Any other is wrapped: a request to retry, say, or one that comes with events, messages or usage.
"""

from typing import Any

from pydantic_ai import RunUsage
from pydantic_ai.durable_exec import JSON_CODEC

_WRAPPED = "pydantic_ai"
_PLAIN = "tool_return"


def shortened(payload: Any) -> object:
    """Drop a response's unset fields, which make up a third of a short one."""
    if payload.get("kind") != "response":
        return payload
    return {name: each for name, each in payload.items() if each is not None}


def stored(payload: Any, usage: RunUsage) -> object:
    """The stored form of a tool's result. `usage` is that of any agents that the tool ran."""
    if usage != RunUsage():
        return {_WRAPPED: payload, "usage": JSON_CODEC.dump(RunUsage, usage)}
    is_plain = payload["kind"] == _PLAIN and payload.keys() == {"kind", "result"}
    if is_plain and not _is_wrapped(payload["result"]):
        return payload["result"]
    return {_WRAPPED: payload}


def restored(value: Any, usage: RunUsage) -> object:
    """The library's payload. What the tool's agents used is added to `usage`."""
    if not _is_wrapped(value):
        return {"kind": _PLAIN, "result": value}
    if "usage" in value:
        usage.incr(JSON_CODEC.load(RunUsage, value["usage"]))
    return value[_WRAPPED]


def _is_wrapped(value: object) -> bool:
    return isinstance(value, dict) and _WRAPPED in value
