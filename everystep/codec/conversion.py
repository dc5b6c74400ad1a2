"""From plain data to a declared type."""

import dataclasses
import inspect
import json
import re
import sys
import types
from collections import Counter, OrderedDict, abc, defaultdict, deque
from contextlib import suppress
from typing import Annotated, Any, NotRequired, Required, Union, get_args, get_origin

import msgspec

from everystep.codec import arrays
from everystep.codec.annotations import field_types
from everystep.codec.dropped import dropped_keys
from everystep.codec.fields import is_attrs, is_named_tuple
from everystep.codec.libraries import from_plain
from everystep.codec.loaded import derives_from
from everystep.codec.names import type_name
from everystep.codec.standard import FACTORIES, STANDARD
from everystep.errors import InvalidPayload

_COLLECTIONS: dict[Any, type] = {
    list: list,
    tuple: tuple,
    set: set,
    frozenset: frozenset,
    abc.Sequence: list,
    abc.Set: frozenset,
}


def convert(value: Any, type: Any) -> Any:
    """Return the value as an instance of `type`, or raise `InvalidPayload`."""
    try:
        return _convert(value, type)
    except Exception as error:
        raise InvalidPayload(f"not a valid {_spell(type)}: {error}") from error


def _convert(value: Any, target: Any) -> Any:
    """Containers and unions are taken apart here, since their members may be of either library."""
    if target is Any or _is_instance(value, target):
        return value
    origin, args = get_origin(target), get_args(target)
    if origin is Union or origin is types.UnionType:
        return _convert_union(value, args)
    if origin is Required or origin is NotRequired:
        return _convert(value, args[0])
    if origin in _COLLECTIONS and args and type(value) in (list, tuple, set, frozenset):
        if origin is not tuple or args[-1] is ...:
            args = args[:1] * len(value)
        if len(args) != len(value):
            raise ValueError(f"expected {len(args)} items, got {len(value)}")
        items = [_convert_at(i, *pair) for i, pair in enumerate(zip(value, args, strict=True))]
        return (type(value) if isinstance(value, origin) else _COLLECTIONS[origin])(items)
    if origin in (dict, abc.Mapping) and args and isinstance(value, dict):
        return _convert_items(value, args[0], args[1])
    if needs_pydantic(target):
        return _validate(value, target)
    if origin is Annotated and not any(isinstance(note, msgspec.Meta) for note in args[1:]):
        return _convert(value, args[0])
    if (dataclasses.is_dataclass(origin) or is_attrs(origin)) and _is_instance(value, origin):
        return value
    if (converted := from_plain(value, target)) is not NotImplemented:
        return converted
    if arrays.is_scalar(type(value)):
        value = value.item()
    try:
        return msgspec.convert(value, target, dec_hook=_convert_other)
    except (TypeError, NameError):
        # msgspec refuses some annotations outright: a union of two dataclasses, or a name that is
        # imported only for type checkers.
        if not _takes_fields(origin or target):
            raise
    return _convert_fields(value, origin or target)


def _convert_fields(value: Any, cls: Any) -> Any:
    hints = field_types(cls)
    if is_named_tuple(cls) and isinstance(value, list | tuple):
        value = dict(zip(hints, value, strict=len(value) > len(hints)))
    if not isinstance(value, dict):
        raise ValueError(f"expected an object, got {type_name(type(value))}")
    for name in getattr(cls, "__required_keys__", ()):
        if name not in value and get_origin(hints[name]) is not NotRequired:
            raise ValueError(f"the field {name!r} is missing")
    return cls(**{k: _convert_at(k, v, hints[k]) for k, v in value.items() if k in hints})


def _convert_items(value: dict[Any, Any], keys: Any, values: Any) -> dict[Any, Any]:
    return {_convert_key(k, keys): _convert_at(k, v, values) for k, v in value.items()}


def _convert_at(place: object, value: Any, target: Any) -> Any:
    try:
        return _convert(value, target)
    except Exception as error:
        raise ValueError(f"at [{place!r}]: {error}") from error


def _convert_key(key: Any, target: Any) -> Any:
    try:
        return _convert(key, target)
    except msgspec.ValidationError:
        # JSON spells every key as a string.
        return msgspec.convert(key, target, strict=False)


def _convert_union(value: Any, members: tuple[Any, ...]) -> Any:
    if any(_is_instance(value, member) for member in members):
        return value
    reasons: list[str] = []
    fits: list[tuple[int, Any]] = []
    for member in members:
        if fits and _takes_any_keys(member):
            continue
        try:
            converted = _convert(value, member)
        except Exception as error:
            reasons.append(f"as {_spell(member)}: {error}")
            continue
        # A class ignores keys that it does not know, so a later member may fit better.
        if not (dropped := dropped_keys(value, converted)):
            return converted
        fits.append((dropped, converted))
    if fits:
        return min(fits, key=lambda fit: fit[0])[1]
    raise ValueError("; ".join(reasons))


def _takes_any_keys(member: Any) -> bool:
    """Is it a fallback, as in `Known | dict[str, Any]`? That would beat every class before it."""
    origin, args = get_origin(member) or member, get_args(member)
    return member in (Any, object) or (origin in (dict, abc.Mapping) and args[1:] in ((), (Any,)))


def _convert_other(target: Any, value: Any) -> Any:
    """Called by msgspec for each type that it does not know."""
    if _is_instance(value, target):
        return value
    if needs_pydantic(target):
        return _validate(value, target)
    if (converted := from_plain(value, target)) is not NotImplemented:
        return converted
    origin, args = get_origin(target) or target, get_args(target)
    if origin is deque and isinstance(value, deque | list | tuple):
        items = _convert(list(value), types.GenericAlias(list, args or Any))
        return deque(items, getattr(value, "maxlen", None))
    if origin in (Counter, OrderedDict, defaultdict) and isinstance(value, dict):
        return _convert_mapping(value, origin, *args)
    if origin is re.Pattern and isinstance(value, str):
        return re.compile(value)
    # Any list is an `Iterable`, which says nothing of whether its items fit.
    if _is_instance(value, origin) and not inspect.isabstract(origin):
        return value
    for cls, codec in STANDARD.items():
        if codec.dump is str and issubclass(cls, origin):
            return codec.load(msgspec.convert(value, str))
    raise ValueError(f"expected {_spell(target)}, got {type_name(type(value))}")


def _convert_mapping(value: dict[Any, Any], cls: Any, keys: Any = Any, values: Any = Any) -> Any:
    if cls is Counter and not isinstance(value, Counter):
        values = int
    items = _convert_items(value, keys, values)
    if cls is not defaultdict:
        return cls(items)
    if isinstance(value, defaultdict):
        return defaultdict(value.default_factory, items)
    # With any other factory, the result could not be stored.
    factory = get_origin(values) or values
    return defaultdict(factory if factory in FACTORIES.values() else None, items)


def _validate(value: Any, target: Any) -> Any:
    adapter = sys.modules["pydantic"].TypeAdapter(target)
    try:
        return adapter.validate_python(value)
    except ValueError:
        # A strict model takes a string for a date or a UUID only if it is told that this is JSON.
        with suppress(TypeError, ValueError):
            return adapter.validate_json(json.dumps(value))
        raise


def needs_pydantic(target: Any) -> bool:
    if "pydantic" not in sys.modules:
        return False
    if get_origin(target) is Annotated:
        return any(
            hasattr(note, "__get_pydantic_core_schema__")
            or derives_from(type(note), "pydantic.fields", "FieldInfo")
            or type(note).__module__.startswith(("annotated_types", "pydantic."))
            for note in get_args(target)[1:]
        )
    return hasattr(target, "__pydantic_validator__") or hasattr(
        target, "__get_pydantic_core_schema__"
    )


def _takes_fields(target: Any) -> bool:
    return isinstance(target, type) and (
        dataclasses.is_dataclass(target)
        or is_attrs(target)
        or issubclass(target, msgspec.Struct)
        or is_named_tuple(target)
        or hasattr(target, "__required_keys__")
    )


def _is_instance(value: Any, target: Any) -> bool:
    if target is int and type(value) is bool:
        return False
    try:
        return isinstance(target, type) and isinstance(value, target)
    except TypeError:
        # A TypedDict or a protocol.
        return False


def _spell(target: Any) -> str:
    return type_name(target) if isinstance(target, type) else str(target)
