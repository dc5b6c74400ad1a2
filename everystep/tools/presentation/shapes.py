"""The values that a run expects from a person, told from their JSON Schemas."""

import json
from collections.abc import Iterable
from typing import Any, NamedTuple

from everystep import InvalidPayload, codec
from everystep.views import Entry, RunInfo, Wait

Schema = dict[str, Any]


class Field(NamedTuple):
    name: str
    schema: Schema
    required: bool


def fields_of(schema: Schema) -> list[Field]:
    required = schema.get("required", ())
    return [Field(n, each, n in required) for n, each in schema.get("properties", {}).items()]


def type_text(schema: Schema) -> str:
    """As in `Approval {amount: integer, note?: string | null}`."""
    if "anyOf" in schema:
        return " | ".join(map(type_text, schema["anyOf"]))
    if "enum" in schema:
        return " | ".join(json.dumps(each, ensure_ascii=False) for each in schema["enum"])
    if "properties" in schema:
        fields = (
            f"{field.name}{'' if field.required else '?'}: {type_text(field.schema)}"
            for field in fields_of(schema)
        )
        return f"{schema.get('title', '')} {{{', '.join(fields)}}}".lstrip()
    if inner := schema.get("items") or schema.get("additionalProperties"):
        return f"{schema['type']} of {type_text(inner)}"
    return str(schema.get("format") or schema.get("type", "anything"))


def shape_text(shape: str) -> str:
    return type_text(json.loads(shape))


def expected_shape(info: RunInfo, entry: Entry) -> str | None:
    """The JSON Schema of the event that a key waits for, or of the result that it needs."""
    return entry.waits[-1].expects if entry.status == "waiting" else info.expects.get(entry.key)


def awaited_events(entries: Iterable[Entry]) -> dict[str, tuple[Entry, Wait]]:
    """By an event's name, the oldest open wait for it, which is the one that would get it."""
    found: dict[str, tuple[Entry, Wait]] = {}
    for entry in entries:
        if entry.status == "waiting" and (wait := entry.waits[-1]).kind == "event" and wait.target:
            found.setdefault(wait.target, (entry, wait))
    return found


def check_event(wait: Wait, value: Any) -> None:
    """Raise `InvalidPayload` for a value that this wait would certainly refuse."""
    try:
        codec.check_shape(value, wait.expects)
    except InvalidPayload as error:
        expected = shape_text(wait.expects or "{}")
        problem = f"{wait.target!r} was not sent: {error}. The run expects {expected}"
        raise InvalidPayload(problem) from None
