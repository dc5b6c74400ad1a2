"""How much of some plain data was lost in converting it."""

from collections import deque
from typing import Any

import msgspec

from everystep.codec.fields import fields_of, is_model


def dropped_keys(given: Any, converted: Any) -> int:
    """How many keys of `given`, at any depth, have no place in what it was converted to."""
    if given is converted or not isinstance(given, dict | list | tuple):
        return 0
    if getattr(type(converted), "__pydantic_root_model__", False):
        return dropped_keys(given, converted.root)
    if not isinstance(given, dict):
        is_ordered = isinstance(converted, list | tuple | deque)
        return sum(map(dropped_keys, given, converted)) if is_ordered else 0
    kept = _by_given_key(given, converted)
    if kept is None:
        return 0
    return sum(dropped_keys(item, kept[key]) if key in kept else 1 for key, item in given.items())


def _by_given_key(given: dict[Any, Any], converted: Any) -> dict[Any, Any] | None:
    """The parts of `converted`, under the keys that they are read from, if that can be told."""
    if isinstance(converted, dict):
        if len(converted) == len(given) and converted.keys() != given.keys():  # keys were converted
            return dict(zip(given, converted.values(), strict=True))
        return converted
    cls: Any = type(converted)
    fields = fields_of(cls)
    if fields is None:
        return None
    kept = {field.name: getattr(converted, field.name, None) for field in fields}
    if issubclass(cls, msgspec.Struct):
        tag = {cls.__struct_config__.tag_field: None}
        return dict(zip(cls.__struct_encode_fields__, kept.values(), strict=True)) | tag
    for name, info in getattr(cls, "__pydantic_fields__", {}).items():
        kept |= dict.fromkeys(_alias_keys(info.validation_alias), kept.get(name))
    return kept | (converted.model_extra or {}) if is_model(cls) else kept


def _alias_keys(alias: Any) -> list[Any]:
    """The keys that pydantic reads for a plain alias, an `AliasPath` or `AliasChoices`."""
    if hasattr(alias, "choices"):
        return [key for choice in alias.choices for key in _alias_keys(choice)]
    return [getattr(alias, "path", [alias])[0]] if alias else []
