"""Names that are not written in a workflow, because an object that it uses makes them."""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from types import FunctionType, ModuleType

from everystep.source.files import strings
from everystep.source.objects import is_a, mentioned
from everystep.source.patterns import Pattern

_ATTRIBUTE = "__everystep_names__"
_MAX_MEMBERS = 200


class NameSource:
    """Declares the names of the steps that an object, such as an agent, runs for a body.

    It is stored in the `__everystep_names__` attribute of the object or class.

    `patterns` gets the string literals of a function that refers to the object.
    """

    def __init__(self, patterns: Callable[[Iterable[str]], Iterable[Pattern]]) -> None:
        self.patterns = patterns


def made_names(functions: Iterable[FunctionType]) -> Iterator[Pattern]:
    """The names declared by the objects that these functions use, or by those objects' members."""
    for function in dict.fromkeys(functions):
        for value in {id(each): each for each in mentioned(function)}.values():
            for each in value, *islice(_members(value), _MAX_MEMBERS):
                if is_a(source := _own_attributes(each).get(_ATTRIBUTE), NameSource):
                    yield from source.patterns(strings(function.__code__))


def _members(value: object) -> Iterable[object]:
    if type(value) in (list, tuple):
        return value  # type: ignore[return-value]
    if is_a(value, ModuleType) or is_a(value, FunctionType):
        return ()
    return list((value if type(value) is dict else _own_attributes(value)).values())


def _own_attributes(value: object) -> dict[str, object]:
    try:
        return dict(object.__getattribute__(value, "__dict__"))
    except (AttributeError, TypeError):
        return {}
