"""Codecs for dataclasses, attrs classes, Structs and named tuples. None runs the class's code."""

import ctypes
from contextlib import suppress
from types import MemberDescriptorType
from typing import Any

import msgspec

from everystep.codec.codec import Codec
from everystep.codec.fields import Field, cached_properties, complete, is_named_tuple
from everystep.codec.loaded import native_base

# msgspec offers no way to make a Struct without `__post_init__`, and refuses `object.__new__`.
# This is the allocator that it uses itself, and is part of Python's stable ABI.
_allocate = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.py_object, ctypes.c_ssize_t)(
    ("PyType_GenericAlloc", ctypes.pythonapi)
)
# Where attrs caches a hash, which differs from one process to the next.
_CACHED_HASH = "_attrs_cached_hash"


def record_codec(tag: str, cls: Any, fields: list[Field]) -> Codec | None:
    """The codec, or None for a class that also holds the state of a built-in, such as a dict."""
    is_tuple, is_struct = is_named_tuple(cls), issubclass(cls, msgspec.Struct)
    if not is_struct and native_base(cls) is not (tuple if is_tuple else object):
        return None
    names = [field.name for field in fields]
    has_post_init = hasattr(cls, "__post_init__")
    assign = msgspec.structs.force_setattr if is_struct else object.__setattr__
    ignored = {*names, *cached_properties(cls), "__orig_class__", _CACHED_HASH}
    caches_hash = _CACHED_HASH in getattr(getattr(cls.__hash__, "__code__", None), "co_names", ())
    slots = [name for name in member_names(cls) if name not in ignored]

    def dump(value: Any) -> dict[str, Any]:
        if is_tuple:
            return dict(zip(names, value, strict=True))
        return {name: getattr(value, name) for name in names}

    def extras(value: Any) -> dict[str, Any] | None:
        """What `__post_init__` may have set beside the fields, since it will not run again."""
        state = getattr(value, "__dict__", ())
        if not slots and ignored.issuperset(state):
            return None
        others = [name for name in (*slots, *state) if name not in ignored]
        attrs = {}
        for name in others:
            # Not `getattr`, with which attrs would work out a cached property.
            with suppress(AttributeError):
                attrs[name] = object.__getattribute__(value, name)
        return {"attrs": attrs} if attrs else None

    def load(values: dict[str, Any], attrs: dict[str, Any] | None = None) -> Any:
        if list(values) != names:
            values = complete(fields, values)
        if is_tuple:
            record = tuple.__new__(cls, values.values())
        elif is_struct and not has_post_init:
            record = cls(**values)
        else:
            record = _allocate(cls, 0) if is_struct else object.__new__(cls)
            for name, value in values.items():
                assign(record, name, value)
        if caches_hash:
            assign(record, _CACHED_HASH, None)
        if attrs:
            for name, value in attrs.items():
                if name in slots:
                    object.__setattr__(record, name, value)
                else:
                    vars(record)[name] = value
        return record

    return Codec(tag, dump, load, extras, has_fields=True)


def member_names(cls: type) -> list[str]:
    """The attributes that an instance keeps outside its `__dict__`: slots, and members in C."""
    return [
        name
        for base in cls.__mro__
        for name, member in vars(base).items()
        if isinstance(member, MemberDescriptorType) and not name.startswith("__")
    ]
