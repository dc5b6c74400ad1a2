"""A type as a JSON Schema, so that a process without the class can refuse a value that misfits.

The schema may allow more than `convert` does, but never less. It has one keyword of its own:
"x-coerces" marks a value that pydantic reads, which takes "1" for 1.
"""

import dataclasses
import json
import types
import typing
from collections import abc
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from enum import Enum, Flag
from typing import Annotated, Any, Literal, Union, get_args, get_origin
from uuid import UUID

import msgspec

from everystep.codec.annotations import field_types
from everystep.codec.caches import per_class
from everystep.codec.conversion import convert, needs_pydantic
from everystep.codec.fields import fields_of, is_attrs
from everystep.errors import InvalidPayload

Schema = dict[str, Any]

_MAX_NESTING = 6
_TYPES: dict[Any, str] = {
    None: "null",
    types.NoneType: "null",
    bool: "boolean",
    int: "integer",
    float: "number",
    str: "string",
    dict: "object",
    abc.Mapping: "object",
    **dict.fromkeys((list, tuple, set, frozenset, abc.Sequence, abc.Set), "array"),
}
_FORMATS: dict[str, type] = {
    "date-time": datetime,
    "date": date,
    "time": time,
    "duration": timedelta,
    "uuid": UUID,
    "decimal": Decimal,
}
_TRUTHS = {"0", "1", "true", "false", "t", "f", "yes", "no", "y", "n", "on", "off"}


def shape_of(annotation: Any) -> str | None:
    """The JSON Schema of what `convert` accepts, or None if that is anything or cannot be told."""
    try:
        return (_remembered if isinstance(annotation, abc.Hashable) else _shape)(annotation)
    except Exception:
        return None


def _shape(annotation: Any) -> str | None:
    schema = _schema(annotation, False, ())
    return json.dumps(schema, separators=(",", ":")) if schema else None


_remembered = per_class(_shape)


def check_shape(value: Any, shape: str | None) -> None:
    """Raise `InvalidPayload` if `convert` would surely refuse the value."""
    if shape and (problem := _misfit(value, json.loads(shape), "value")):
        raise InvalidPayload(problem)


def _schema(target: Any, coerces: bool, within: tuple[Any, ...]) -> Schema:
    origin, args = get_origin(target) or target, get_args(target)
    if origin is Annotated:
        is_pydantic = needs_pydantic(target)
        unknown = is_pydantic and not _only_narrow(args[1:])
        return {} if unknown else _schema(args[0], coerces or is_pydantic, within)
    if origin in (typing.Required, typing.NotRequired):
        return _schema(args[0], coerces, within)
    if isinstance(target, typing.NewType):
        return _schema(target.__supertype__, coerces, within)
    if origin is Union or origin is types.UnionType:
        members = [_schema(member, coerces, within) for member in args]
        return {"anyOf": members} if all(members) else {}
    schema = _plain_schema(origin, args, coerces, within)
    if schema is not None:
        return schema | {"x-coerces": True} if schema and coerces else schema
    if not isinstance(origin, type) or origin in within or len(within) >= _MAX_NESTING:
        return {}
    if hasattr(origin, "__pydantic_decorators__"):
        return _model_schema(origin, (*within, origin))
    # Inside a model, the model's settings decide how a record is read.
    return {} if coerces or needs_pydantic(origin) else _record_schema(origin, (*within, origin))


def _plain_schema(origin: Any, args: Any, coerces: bool, within: tuple[Any, ...]) -> Schema | None:
    if isinstance(origin, type) and issubclass(origin, Enum):
        is_open = issubclass(origin, Flag) or "_missing_" in vars(origin)
        origin, args = Literal, [] if is_open else [member.value for member in origin]
    if origin is Literal:
        allowed = {str} if coerces else {str, int, types.NoneType}
        return {"enum": list(args)} if args and allowed.issuperset(map(type, args)) else {}
    for name, cls in _FORMATS.items():
        if origin is cls:
            return {"type": "string", "format": name}
    if origin not in _TYPES:
        return None
    schema: Schema = {"type": _TYPES[origin]}
    if args and (origin is not tuple or args[-1] is ...):
        is_array = schema["type"] == "array"
        inner = _schema(args[0 if is_array else 1], coerces, within)
        schema["items" if is_array else "additionalProperties"] = inner
    return schema


def _record_schema(cls: Any, within: tuple[Any, ...]) -> Schema:
    if hasattr(cls, "__required_keys__"):
        hints = field_types(cls)
        optional = {name for name, hint in hints.items() if get_origin(hint) is typing.NotRequired}
        names, required = list(hints), cls.__required_keys__ - optional
    elif dataclasses.is_dataclass(cls) or is_attrs(cls) or _is_read_by_field_name(cls):
        hints, fields = field_types(cls), fields_of(cls) or []
        names = [field.name for field in fields]
        required = {field.name for field in fields if field.fill is None and field.significant}
    else:
        return {}
    properties = {name: _schema(hints.get(name, Any), False, within) for name in names}
    return _object(cls, properties, [name for name in names if name in required])


def _is_read_by_field_name(cls: Any) -> bool:
    return (
        issubclass(cls, msgspec.Struct)
        and not cls.__struct_config__.array_like
        and cls.__struct_encode_fields__ == cls.__struct_fields__
    )


def _model_schema(cls: Any, within: tuple[Any, ...]) -> Schema:
    """A pydantic model's schema. Fields that a "before" validator sees are left unchecked."""
    declared = cls.__pydantic_decorators__
    config = getattr(cls, "model_config", None) or getattr(cls, "__pydantic_config__", {})
    if (
        any(each.info.mode != "after" for each in declared.model_validators.values())
        or declared.root_validators
        or getattr(cls, "__pydantic_custom_init__", False)
        or any(config.get(x) for x in ("coerce_numbers_to_str", "from_attributes"))
    ):
        return {}
    validators = [*declared.field_validators.values(), *declared.validators.values()]
    unchecked = {n for each in validators if each.info.mode != "after" for n in each.info.fields}
    by_name = config.get("populate_by_name") or config.get("validate_by_name")
    properties, required = {}, []
    for name, info in cls.__pydantic_fields__.items():
        key = info.validation_alias or name
        if not isinstance(key, str) or (key != name and by_name):
            continue
        is_known = unchecked.isdisjoint((name, "*")) and _only_narrow(info.metadata)
        properties[key] = _schema(info.annotation, True, within) if is_known else {}
        if info.is_required() and info.init is not False:
            required.append(key)
    if getattr(cls, "__pydantic_root_model__", False):
        return properties["root"] and properties["root"] | {"title": cls.__name__}
    return _object(cls, properties, required)


def _only_narrow(notes: Any) -> bool:
    """Whether these are all constraints, such as `gt=0`."""
    return all(type(note).__module__ == "annotated_types" for note in notes)


def _object(cls: type, properties: Schema, required: list[str]) -> Schema:
    return {"type": "object", "title": cls.__name__, "properties": properties, "required": required}


def _misfit(value: Any, schema: Schema, path: str) -> str | None:
    """Why the value certainly does not fit the schema, or None if it might."""
    cls = type(value)
    title = schema.get("title", "").partition("[")[0]
    if any(base.__name__.partition("[")[0] == title for base in cls.__mro__):
        return None
    if "anyOf" in schema:
        problems = [_misfit(value, member, path) for member in schema["anyOf"]]
        return "; or ".join(filter(None, problems)) if all(problems) else None
    kind, expected = _TYPES.get(cls), schema.get("type")
    if kind is None:
        # Of objects that are not JSON, only a record of another class is sure to misfit.
        is_record = fields_of(cls) is not None and not isinstance(value, abc.Mapping | Enum)
        is_wrong = is_record and "properties" in schema
        return f"{path} should be a {title}, not a {cls.__name__}" if is_wrong else None
    if "enum" in schema and value not in schema["enum"]:
        return f"{path} should be one of {', '.join(map(repr, schema['enum']))}"
    if expected and not _is_of_type(value, kind, schema):
        return f"{path} should be of type {schema.get('format', title or expected)}, not {kind}"
    parts: list[tuple[Any, Schema, str]] = []
    if kind == "array" and "items" in schema:
        parts = [(item, schema["items"], f"{path}[{i}]") for i, item in enumerate(value)]
    elif kind == "object":
        if missing := [name for name in schema.get("required", ()) if name not in value]:
            return f"{path} lacks the field {missing[0]!r}"
        fields, other = schema.get("properties", {}), schema.get("additionalProperties", {})
        parts = [(item, fields.get(key, other), f"{path}[{key!r}]") for key, item in value.items()]
    return next(filter(None, (_misfit(*part) for part in parts if part[1])), None)


def _is_of_type(value: Any, kind: str, schema: Schema) -> bool:
    expected, coerces = schema["type"], schema.get("x-coerces")
    try:
        if "format" in schema:
            if not coerces:
                convert(value, _FORMATS[schema["format"]])
            return kind not in ("null", "array", "object")
        if coerces and expected in ("integer", "number"):
            float(value)
            return True
    except (InvalidPayload, TypeError, ValueError):
        return False
    except OverflowError:
        return True
    if coerces and expected == "boolean":
        return value in (0, 1) or (kind == "string" and value.lower() in _TRUTHS)
    return bool(kind == expected or (kind, expected) == ("integer", "number"))
