"""Copies of a step's arguments. Data is copied, and everything else passes as it is.

`copy.deepcopy` would copy clients too, run the classes' own code, and overflow on deep data.
"""

import array
import copy
import dataclasses
from collections import ChainMap, OrderedDict, UserDict, UserList, deque
from collections.abc import Callable
from contextlib import suppress
from datetime import date, datetime, timedelta
from decimal import Decimal
from enum import Enum
from types import MemberDescriptorType, NoneType, SimpleNamespace
from typing import Any
from uuid import UUID

import msgspec

from everystep.codec import arrays
from everystep.codec.caches import per_class
from everystep.codec.clients import is_client, is_client_class
from everystep.codec.fields import is_attrs, is_model
from everystep.codec.libraries import is_message
from everystep.codec.loaded import derives_from, native_base
from everystep.codec.registry import registered

_SCALARS = frozenset(
    {str, int, float, bool, NoneType, bytes, UUID, Decimal, date, datetime, timedelta}
)
_CONTAINERS = (list, dict, set, deque, bytearray)
_HOLDERS = (SimpleNamespace, UserDict, UserList, ChainMap, msgspec.Struct)
_ARRAYS = (("numpy", "ndarray"), ("pandas", "DataFrame"), ("pandas", "Series"))


class Unfinished(dict[str, Any]):
    """Keyword arguments, marked to say that `isolate` left some arrays for `finish_copies`."""

    keep: tuple[Any, ...]


def isolate(
    args: tuple[Any, ...], kwargs: dict[str, Any], keep: tuple[Any, ...] = ()
) -> tuple[tuple[Any, ...], dict[str, Any]]:
    """Return arguments that a step can change without effect on the originals.

    The objects in `keep` pass as they are, wherever they occur. So do the arrays of a large
    value for now: they cannot change, and would take too long to copy on the event loop.
    """
    for arg in (*args, *kwargs.values()) if kwargs else args:
        if type(arg) not in _SCALARS:
            break
    else:
        return args, kwargs
    return _Copier(keep, takes_all=False).arguments(args, kwargs)


def finish_copies(
    args: tuple[Any, ...], kwargs: Unfinished
) -> tuple[tuple[Any, ...], dict[str, Any]]:
    """Like `isolate`, but it copies large arrays too. It is meant to run in a thread."""
    return _Copier(kwargs.keep, takes_all=True).arguments(args, kwargs)


class _Copier:
    """A copy is made empty and filled later, so that neither depth nor a cycle needs recursion."""

    __slots__ = ("_copies", "_is_unfinished", "_keep", "_originals", "_takes_all", "_unfilled")

    def __init__(self, keep: tuple[Any, ...], takes_all: bool) -> None:
        self._keep = keep
        self._takes_all = takes_all
        self._is_unfinished = False
        self._copies = {id(each): each for each in keep}
        # Kept alive, so that no id is used twice.
        self._originals: list[Any] = []
        self._unfilled: list[tuple[Any, Any]] = []

    def arguments(
        self, args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> tuple[tuple[Any, ...], dict[str, Any]]:
        args, kwargs = tuple(map(self.copy, args)), {k: self.copy(v) for k, v in kwargs.items()}
        self._fill_all()
        if self._is_unfinished:
            kwargs = Unfinished(kwargs)
            kwargs.keep = self._keep
        return args, kwargs

    def copy(self, value: Any) -> Any:
        cls = type(value)
        if cls in _SCALARS:
            return value
        if id(value) in self._copies:
            return self._copies[id(value)]
        if cls is dict or cls is list:
            made = value.copy()
            self._unfilled.append((value, made))
        elif issubclass(cls, tuple):
            return self._copy_tuple(value)
        else:
            made = self._copy_other(value)
        self._copies[id(value)] = made
        self._originals.append(value)
        return made

    def _fill_all(self) -> None:
        while self._unfilled:
            value, made = self._unfilled.pop()
            if type(made) is list:
                for index, item in enumerate(made):
                    if type(item) not in _SCALARS:
                        made[index] = self.copy(item)
            elif type(made) is dict:
                self._fill_dict(made)
            else:
                self._fill_items(value, made)
                self._fill_attributes(value, made)

    def _copy_tuple(self, outermost: tuple[Any, ...]) -> Any:
        """A tuple cannot be filled later, so the tuples inside it are made first."""
        stack = [outermost]
        while stack:
            value = stack[-1]
            items = tuple.__getitem__(value, slice(None))
            inner = [x for x in items if issubclass(type(x), tuple) and id(x) not in self._copies]
            if inner:
                stack += inner
            elif id(stack.pop()) not in self._copies:
                made, copies = value, [self.copy(item) for item in items]
                if any(new is not old for new, old in zip(copies, items, strict=True)):
                    with suppress(TypeError):  # a subclass written in C
                        made = tuple.__new__(type(value), copies)
                        self._unfilled.append((value, made))
                self._copies[id(value)] = made
                self._originals.append(value)
        return self._copies[id(outermost)]

    def _copy_other(self, value: Any) -> Any:
        cls: Any = type(value)
        make, codec = _maker(cls), registered(cls)
        if make is None and codec and not issubclass(cls, Enum):
            if native_base(cls) is not object or hasattr(cls, "__deepcopy__"):
                # Its state is out of sight, so only its own functions can copy it.
                [payload], _ = _Copier((), takes_all=True).arguments((codec.dump(value),), {})
                return codec.load(payload)
            make = _blank
        if make is None:
            return value
        if not self._takes_all and arrays.is_array(cls) and arrays.is_view_of_bytes(value):
            self._is_unfinished = True
            return value
        held = _attribute_values(value)
        if is_client(cls, held) or (_is_frozen(cls) and _SCALARS.issuperset(map(type, held))):
            return value
        made = make(value)
        if make is _blank or issubclass(cls, msgspec.Struct):
            self._unfilled.append((value, made))
        elif derives_from(cls, "numpy", "ndarray") and value.dtype == object:
            for index, item in enumerate(value.flat):
                made.flat[index] = self.copy(item)
        return made

    def _copy_key(self, key: Any) -> Any:
        """Copy a key only if it is hashed by identity, so that it matches its copies elsewhere."""
        cls: Any = type(key)
        return self.copy(key) if cls.__hash__ is object.__hash__ else key

    def _fill_dict(self, made: dict[Any, Any]) -> None:
        for key, item in made.items():
            if type(item) not in _SCALARS:
                made[key] = self.copy(item)
        if not _SCALARS.issuperset(map(type, made)):
            items = [(self._copy_key(key), item) for key, item in made.items()]
            made.clear()
            made.update(items)

    def _fill_items(self, value: Any, made: Any) -> None:
        """Fill a container by its base's methods: a subclass's may convert, count or refuse."""
        if isinstance(value, dict):
            base: Any = OrderedDict if isinstance(value, OrderedDict) else dict
            for key, item in list(base.items(value)):
                base.__setitem__(made, self._copy_key(key), self.copy(item))
        elif isinstance(value, list):
            list.extend(made, map(self.copy, list.copy(value)))
        elif isinstance(value, set):
            set.update(made, map(self._copy_key, list(set.__iter__(value))))
        elif isinstance(value, deque):
            deque.__init__(made, map(self.copy, list(deque.__iter__(value))), value.maxlen)
        elif isinstance(value, bytearray):
            bytearray.extend(made, value)

    def _fill_attributes(self, value: Any, made: Any) -> None:
        for slot in _slots(type(value)):
            with suppress(AttributeError):  # it is empty, or cannot be written
                slot.__set__(made, self.copy(slot.__get__(value)))
        state = _instance_dict(value)
        if state is value:  # a dict whose items are also its attributes
            object.__setattr__(made, "__dict__", made)
        elif state:
            _instance_dict(made).update({name: self.copy(item) for name, item in state.items()})


@per_class
def _maker(cls: Any) -> Callable[[Any], Any] | None:
    """The function that starts a copy of an instance, or None if the class is not plain data."""
    if any(derives_from(cls, *base) for base in _ARRAYS):
        return None if derives_from(cls, "numpy", "memmap") else copy.copy
    if is_message(cls):
        return copy.deepcopy
    if issubclass(cls, Enum | BaseException) or is_client_class(cls):
        return None
    if issubclass(cls, msgspec.Struct | array.array):
        return copy.copy
    is_record = dataclasses.is_dataclass(cls) or is_model(cls) or is_attrs(cls)
    if issubclass(cls, _CONTAINERS + _HOLDERS) or (is_record and native_base(cls) is object):
        return _blank
    return None


def _blank(value: Any) -> Any:
    base: Any = native_base(type(value))
    return base.__new__(type(value))


def _is_frozen(cls: Any) -> bool:
    options = getattr(cls, "__dataclass_params__", None) or getattr(cls, "__struct_config__", None)
    return bool(options and options.frozen) and not issubclass(cls, _CONTAINERS)


@per_class
def _slots(cls: type) -> list[MemberDescriptorType]:
    return [
        member
        for base in cls.__mro__
        for name, member in vars(base).items()
        if isinstance(member, MemberDescriptorType) and name not in ("__dict__", "__weakref__")
    ]


def _instance_dict(value: Any) -> Any:
    return object.__getattribute__(value, "__dict__") if type(value).__dictoffset__ else {}


def _attribute_values(value: Any) -> list[Any]:
    held = list(dict.values(_instance_dict(value)))
    for slot in _slots(type(value)):
        with suppress(AttributeError):
            item = slot.__get__(value)
            held += item.values() if slot.__name__ == "__pydantic_private__" and item else [item]
    return held
