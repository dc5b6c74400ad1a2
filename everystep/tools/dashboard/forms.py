"""A value that a person gives: one box for each expected field, or else JSON."""

import json
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from everystep.tools.presentation.shapes import Field, Schema, fields_of, type_text
from everystep.tools.presentation.values import parse_json

Fields = Mapping[str, str]


class Box(NamedTuple):
    name: str  # in the form
    field: Field

    @property
    def schema(self) -> Schema:
        """The field's schema, without an "or null" alternative."""
        members = [each for each in self._members if each.get("type") != "null"]
        return members[0] if len(members) == 1 else self.field.schema

    @property
    def _members(self) -> list[Schema]:
        members: list[Schema] = self.field.schema.get("anyOf", [self.field.schema])
        return members

    @property
    def takes_null(self) -> bool:
        return any(each.get("type") == "null" for each in self._members)

    @property
    def hint(self) -> str:
        is_plain = self.choices or self.schema.get("type") in ("string", "integer", "number")
        optional = "" if self.field.required else ", optional"
        return f"{type_text(self.field.schema)}{'' if is_plain else ', as JSON'}{optional}"

    @property
    def choices(self) -> dict[str, str]:
        """The values to choose from, if few: each one's JSON, and how it is shown."""
        values = [True, False] if self.schema.get("type") == "boolean" else self.schema.get("enum")
        return {json.dumps(v): v if isinstance(v, str) else json.dumps(v) for v in values or ()}

    def read(self, text: str) -> Any:
        if self.schema.get("type") == "string":
            return text
        if self.schema.get("type") in ("integer", "number"):
            with suppress(ValueError):
                return parse_json(text)
            raise ValueError(f"{self.field.name} must be a number, not {text!r:.60}")
        return _from_json(text, self.field.name)


def boxes(shape: str | None) -> list[Box]:
    """The input boxes for a value of this shape. None if it can only be given as JSON."""
    schema = json.loads(shape or "{}")
    if fields := fields_of(schema):
        return [Box(f"field.{field.name}", field) for field in fields]
    is_single = "enum" in schema or schema.get("type") in ("string", "integer", "number", "boolean")
    return [Box("field", Field("Value", schema, True))] if is_single else []


def read_value(form: Fields, shape: str | None) -> Any:
    """The value in a form. An empty form is refused, being more often a slip than a null."""
    every, text = boxes(shape), form.get("value", "").strip()
    filled = [box for box in every if form.get(box.name, "").strip()]
    if text and filled:
        raise ValueError("give the value either in its fields or as JSON, and not in both")
    if text:
        return _from_json(text, "the value")
    if not filled:
        needed = ", ".join(box.field.name for box in every if box.field.required)
        raise ValueError(
            f"nothing was filled in. It needs: {needed}"
            if needed
            else f"nothing was filled in. For no value, write {'{}' if every else 'null'} as JSON"
        )
    if filled[0].name == "field":
        return filled[0].read(form["field"])
    nulls = {box.field.name: None for box in every if box.field.required and box.takes_null}
    return nulls | {box.field.name: box.read(form[box.name]) for box in filled}


def _from_json(text: str, what: str) -> Any:
    try:
        return parse_json(text)
    except (ValueError, RecursionError) as error:
        raise ValueError(f'{what} is not JSON ({error}). Text needs "quotes"') from None
