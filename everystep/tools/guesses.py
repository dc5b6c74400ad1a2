"""What `check --live` tries as the result of an added step, which it cannot run."""

import dis
import functools
import inspect
from collections.abc import Iterator
from contextlib import suppress
from enum import Enum, EnumType
from types import CodeType, FunctionType, ModuleType
from typing import Any

from everystep import codec
from everystep.errors import UnstorableValue

NONE, TEXT = "null", '"a guess"'
_MAX_CONSTANTS = 16


class _Match(str):
    """A text that is equal to everything, contains everything, and is both above and below it."""

    __slots__ = ()
    __hash__ = str.__hash__

    def __eq__(self, other: object) -> bool:
        return True

    def __ne__(self, other: object) -> bool:
        return False

    __lt__ = __gt__ = __le__ = __ge__ = __contains__ = __eq__


codec.register(_Match, encode=str, decode=_Match)


@functools.lru_cache(maxsize=256)
def besides_none(body: Any) -> list[str]:
    """Results other than None, as stored, that between them take both sides of most tests.

    `_Match` needs no knowledge of the code. But `is`, `isinstance` and a set see through it.
    """
    constants = []
    body = inspect.unwrap(body)
    is_plain = hasattr(body, "__globals__")
    operands = [*_operands(body.__code__, body.__globals__, set())] if is_plain else []
    for operand in operands:
        for value in _values_around(operand):
            with suppress(UnstorableValue):
                constants.append(codec.encode(value))
    match = codec.encode(_Match("a guess"))
    if is_plain and not operands:  # `TEXT` would take the same way, at the cost of a replay
        return [match]
    return [TEXT, match, *[*dict.fromkeys(constants)][:_MAX_CONSTANTS]]


def _values_around(operand: object) -> list[object]:
    """Values on each side of a test against this operand."""
    if isinstance(operand, set | frozenset | dict | tuple | list):
        members = [each for each in operand if isinstance(each, str | int | Enum)]
        return [min(members, key=repr)] if members else []
    if isinstance(operand, bool | Enum):
        return [operand]
    if isinstance(operand, int | float):
        return [operand, operand - 1, operand + 1]
    return [operand, operand[:-1]] if isinstance(operand, str) else []


def _operands(code: CodeType, names: dict[str, Any], seen: set[CodeType]) -> Iterator[object]:
    """The constants and globals that this code, or a helper in its module, compares with."""
    seen.add(code)
    last: Any = None
    for instruction in dis.get_instructions(code):
        operation, argument = instruction.opname, instruction.argval
        if operation in ("COMPARE_OP", "CONTAINS_OP", "IS_OP"):
            yield last
        if operation in ("LOAD_CONST", "LOAD_SMALL_INT"):
            last = argument
        elif operation == "LOAD_GLOBAL":
            last = names.get(argument)
        elif operation == "LOAD_ATTR" and isinstance(last, type | ModuleType):
            last = _member(last, argument)
        elif operation != "EXTENDED_ARG":
            last = None
        is_helper = type(last) is FunctionType and last.__globals__ is names
        inner = last.__code__ if is_helper else last
        if type(inner) is CodeType and inner not in seen:
            yield from _operands(inner, names, seen)


def _member(owner: Any, name: str) -> object:
    """Without `getattr`, which might run the owner's code, such as a lazy import."""
    members: Any = owner.__members__ if isinstance(owner, EnumType) else vars(owner)
    return members.get(name)
