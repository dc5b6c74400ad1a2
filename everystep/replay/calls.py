"""Calls: what `@step`, `@workflow` and the operations return, to await or hand on."""

import copy
import sys
import warnings
from collections.abc import Generator, Iterable
from types import CoroutineType
from typing import Any, NoReturn, TypeVar

from msgspec import Struct

from everystep.errors import DefinitionError
from everystep.model.sites import Site, position, where
from everystep.replay.branch import Branch, current


class _Reminder:
    """Outside a body, it warns of a dropped call as Python does of a coroutine never awaited."""

    __slots__ = ("site", "what")

    def __init__(self, site: Site, what: str) -> None:
        self.site = site
        self.what: str | None = what

    def __del__(self) -> None:
        if self.what is not None:
            message = f"{self.what} was called but never awaited, so it did not run"
            line = position(self.site)[0] or 0
            warnings.warn_explicit(message, RuntimeWarning, self.site[0].co_filename, line)


class Call(Struct, eq=False):
    """Work that can be awaited once. With a coroutine's methods, it is accepted by asyncio."""

    site: Site
    state: Any  # None or a `_Reminder` until used; then True, or the generator that `send` drives

    def __await__(self) -> Generator[Any, Any, Any]:
        raise NotImplementedError

    def describe(self) -> str:
        raise NotImplementedError

    def send(self, value: Any) -> Any:
        return self._driven().send(value)

    def throw(self, *error: Any) -> Any:
        return self._driven().throw(*error)

    def close(self) -> None:
        if isinstance(self.state, Generator):
            self.state.close()
        elif self.state is not True:
            self.spend()

    def _driven(self) -> Generator[Any, Any, Any]:
        """The generator behind `send` and `throw`, made on first use."""
        if not isinstance(self.state, Generator):
            self.spend()
            twin = copy.copy(self)
            twin.state = None
            self.state = twin.__await__()
        return self.state

    def spend(self) -> None:
        """Mark the call as used, and refuse it if it already was."""
        if type(self.state) is _Reminder:
            self.state.what = None
        elif self.state is not None:
            refuse(self.site, f"{self.describe()} was used twice. A call is single-use: call again")
        self.state = True
        self.hand_on()

    def hand_on(self) -> None:
        """Note that something has taken the call over, so that it is not reported as forgotten."""
        branch = current.get()
        if type(branch) is Branch:
            branch.replay.unused.pop(self, None)

    def __bool__(self) -> bool:
        branch = current.get()
        if type(branch) is Branch and self in branch.replay.unused:
            self._mistaken_for_result()
        return True

    def __getitem__(self, key: object) -> NoReturn:
        self._mistaken_for_result()

    def _mistaken_for_result(self) -> NoReturn:
        refuse(self.site, f"{self.describe()} is used as its result. Put `await` before the call")

    def __repr__(self) -> str:
        return f"<call of {self.describe()}>"


C = TypeVar("C", bound=Call)


def caller() -> Site:
    """The place that called the function that calls this."""
    frame = sys._getframe(2)
    return frame.f_code, frame.f_lasti


def built(call: C) -> C:
    """Note a new call, so that it cannot be dropped in silence."""
    branch = current.get()
    if type(branch) is Branch:
        branch.replay.unused[call] = False
    else:
        call.state = _Reminder(call.site, call.describe())
    return call


def discard(parts: Iterable[object]) -> None:
    """Drop branches that will never start, without Python's "never awaited" warning."""
    for part in parts:
        if isinstance(part, Call | CoroutineType):
            part.close()


def refuse(site: Site, problem: str) -> NoReturn:
    """Report misuse. In a body this blocks the run, since failing it would start undos."""
    branch = current.get()
    if type(branch) is Branch:
        branch.replay.halt(f"{where(site)}: {problem}")
    raise DefinitionError(f"{where(site)}: {problem}")


def body_branch(site: Site, what: str) -> Branch:
    """The running branch. Outside a body, the operation `what` is refused."""
    branch = current.get()
    if type(branch) is not Branch:
        place = "outside any run" if branch is None else "in a step"
        refuse(site, f"{what}() works only in a workflow's body, and this is {place}")
    return branch
