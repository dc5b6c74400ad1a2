"""A rebuilt error that lacks attributes says so, and still prints as it did."""

from contextlib import suppress
from typing import Any, NoReturn

from everystep.codec.classes import stand_in_class
from everystep.codec.error_parts import origin_of
from everystep.errors import UndecodableValue


class _Gap:
    """A descriptor that explains a missing attribute, for an error that was rebuilt without it."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __get__(self, error: BaseException | None, cls: type) -> NoReturn:
        origin = None if error is None else origin_of(error)
        if origin is None or self._name not in origin.left_out:
            raise AttributeError(f"{cls.__name__!r} object has no attribute {self._name!r}")
        if reason := origin.left_out[self._name]:
            raise UndecodableValue(f"{cls.__name__}.{self._name} cannot be read: {reason}")
        raise AttributeError(_not_stored(cls, self._name))


def with_gaps(cls: type[Exception], names: list[str]) -> type[Exception]:
    """The class, made to explain these missing attributes; or a subclass, where it cannot be."""
    members: dict[str, Any] = {}
    for name in names:
        taken = next((vars(base)[name] for base in cls.__mro__ if name in vars(base)), _Gap)
        if taken is _Gap:
            with suppress(TypeError):  # a built-in class cannot be changed
                setattr(cls, name, _Gap(name))
                continue
        if not isinstance(taken, _Gap):
            members[name] = _Gap(name)
    if names and hasattr(cls, "__del__"):  # it would release what is not there
        members["__del__"] = lambda error: None
    if names and (look_up := getattr(cls, "__getattr__", None)):

        def __getattr__(error: Exception, name: str) -> Any:
            with suppress(Exception):
                if name not in names:
                    return look_up(error, name)
            raise AttributeError(f"no {name!r}: {_not_stored(cls, ', '.join(names))}")

        members["__getattr__"] = __getattr__
    return _subclass(cls, members) if members else cls


def with_message(cls: type[Exception], message: str) -> type[Exception]:
    """For a class whose `__str__` needs something that was not stored."""
    text = f"{cls.__name__}({message!r})"
    return _subclass(cls, {"__str__": lambda _: message, "__repr__": lambda _: text})


def _subclass(cls: type[Exception], members: dict[str, Any]) -> type[Exception]:
    with suppress(Exception):  # the class may be final
        cls = stand_in_class(cls.__module__, cls.__qualname__, [cls], members)
    return cls


def _not_stored(cls: type, name: str) -> str:
    return (
        f"{name} was left out when this {cls.__name__} was stored, as it is not storable or is too "
        "large; read it inside the step, and raise an error that holds what the handler needs"
    )
