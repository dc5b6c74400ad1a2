"""Which codec a class has."""

import functools
from collections.abc import Callable
from enum import Enum
from typing import Any, TypeVar
from uuid import UUID

from everystep.codec.classes import reference_to
from everystep.codec.codec import Codec
from everystep.codec.enums import enum_codec
from everystep.codec.fields import fields_of, is_model
from everystep.codec.libraries import library_codec
from everystep.codec.loaded import derives_from
from everystep.codec.models import field_type_codec, model_codec
from everystep.codec.names import type_name
from everystep.codec.records import record_codec
from everystep.codec.standard import STANDARD

T = TypeVar("T")

_registered: dict[type, Codec] = {}


def register(cls: type[T], *, encode: Callable[[T], Any], decode: Callable[[Any], T]) -> None:
    """Make instances of exactly this class storable.

    `encode` turns one into any storable value, and `decode` turns that value back. Every process
    that reads such a value must register the class too.
    """
    if not isinstance(cls, type) or not callable(encode) or not callable(decode):
        raise TypeError("register takes a class, and the functions encode= and decode=")
    if cls in STANDARD or cls in (list, bool, type(None)):
        raise ValueError(f"{type_name(cls)} is already storable, and its stored form is fixed")
    _registered[cls] = Codec(reference_to(cls), encode, decode)
    codec_for.cache_clear()


def registered(cls: type) -> Codec | None:
    return _registered.get(cls)


# Bounded, because a class defined inside a step is a new class each time.
@functools.lru_cache(maxsize=2048)
def codec_for(cls: type) -> Codec | None:
    if codec := STANDARD.get(cls) or _registered.get(cls):
        return codec
    if derives_from(cls, "asyncpg.pgproto.pgproto", "UUID"):
        return STANDARD[UUID]
    if issubclass(cls, Enum):
        return enum_codec(reference_to(cls), cls)
    fields = fields_of(cls)
    if fields is None:
        return field_type_codec(cls) or library_codec(cls)
    tag = reference_to(cls)
    return model_codec(tag, cls, fields) if is_model(cls) else record_codec(tag, cls, fields)
