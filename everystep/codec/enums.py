"""The codec for enums. Members are stored by name, as reordering changes `auto()` values."""

from enum import Enum, Flag
from typing import Any

from everystep.codec.codec import Codec


def enum_codec(tag: str, cls: type[Enum]) -> Codec:
    members = cls.__members__

    def dump(member: Any) -> Any:
        if member._name_ in members:
            return member._name_
        if not isinstance(member, Flag):
            return {"value": member._value_}
        named = [flag for flag in cls if flag._value_ & member._value_]
        rest = member._value_ - sum(flag._value_ for flag in named)
        return [flag._name_ for flag in named] + ([rest] if rest else [])

    def by_name(name: str) -> Enum:
        if name not in members:
            raise ValueError(f"the enum no longer has the member {name!r}")
        return members[name]

    def load(stored: Any) -> Enum:
        if isinstance(stored, str):
            return by_name(stored)
        if isinstance(stored, dict):
            return cls(stored["value"])
        return cls(sum(by_name(part)._value_ if isinstance(part, str) else part for part in stored))

    return Codec(tag, dump, load)
