"""What storing an error and rebuilding it both rely on."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

MAX_MESSAGE = 16_000
ORIGIN = "__everystep_origin__"


@dataclass(frozen=True, slots=True)
class Origin:
    """What a rebuilt error remembers, so that storing it again loses nothing."""

    type: str
    classes: list[str]
    traceback: str
    doubt: bool
    bug: bool
    # The attributes that it lacks: with the reason, for one that was stored but does not decode.
    left_out: dict[str, str | None]


class StoredTraceback(Exception):
    """Ends the chain of a rebuilt error, to print where that was first raised."""

    def __str__(self) -> str:
        return f"first raised as follows\n{self.args[0].rstrip()}"


def origin_of(error: BaseException) -> Origin | None:
    origin = vars(error).get(ORIGIN)
    return origin if isinstance(origin, Origin) else None


def clip(text: str, limit: int) -> str:
    """Keep both ends of a long text, and escape what UTF-8 cannot hold."""
    if len(text) > limit:
        text = _cut(text, limit)
    text = text.encode(errors="backslashreplace").decode()
    return _cut(text, limit) if len(text) > limit else text


def _cut(text: str, limit: int) -> str:
    gap = " [...] "
    kept = (limit - len(gap)) // 2
    return text[:kept] + gap + text[-kept:]


def show(value: object, how: Callable[[Any], str] = str, limit: int = MAX_MESSAGE) -> str:
    """`str` or `repr`, bounded, for an object whose methods cannot be trusted."""
    try:
        return clip(how(value), limit)
    except BaseException:
        return f"<{how.__name__}() failed>"


def stand_in(name: str, as_str: str, as_repr: str) -> object:
    """An object that prints as the one that could not be stored, so messages stay the same."""
    return type(name, (), {"__str__": lambda _: as_str, "__repr__": lambda _: as_repr})()
