"""`parallel`, `sequence` and `race`."""

import inspect
from collections.abc import Coroutine
from typing import Any, Literal, TypeAlias, TypedDict, TypeVar, Unpack, overload

from everystep.model.policies import check_count
from everystep.model.records import BUILTIN, DONE
from everystep.model.sites import Site
from everystep.ops.operation import Pending, checking, enter_label, operation
from everystep.replay.branch import Branch
from everystep.replay.calls import Call, caller, discard, refuse
from everystep.replay.forks import Fork
from everystep.replay.requests import Note

A = TypeVar("A")
B = TypeVar("B")
C = TypeVar("C")
D = TypeVar("D")
E = TypeVar("E")
F = TypeVar("F")
Part: TypeAlias = Coroutine[Any, Any, A]


class _Options(TypedDict, total=False):
    everystep_id: str | None
    limit: int | None
    fail_fast: bool
    return_exceptions: Literal[False]


def _accept(what: str, site: Site, parts: tuple[Any, ...]) -> None:
    for part in parts:
        if isinstance(part, Call):
            part.hand_on()
        elif not inspect.iscoroutine(part):
            discard(parts)
            if isinstance(part, list | tuple) or inspect.isgenerator(part):
                discard(() if inspect.isgenerator(part) else part)
                refuse(
                    site,
                    f"{what} takes each branch as an argument, not a {type(part).__name__}. Write "
                    f"{what}(*calls) to unpack it, or sequence(*calls) to make it one branch",
                )
            refuse(site, f"a branch of {what} is a call or a coroutine, not {part!r}")


@overload
def parallel(a: Part[A], /, **options: Unpack[_Options]) -> Pending[tuple[A]]: ...
@overload
def parallel(a: Part[A], b: Part[B], /, **options: Unpack[_Options]) -> Pending[tuple[A, B]]: ...
@overload
def parallel(
    a: Part[A], b: Part[B], c: Part[C], /, **options: Unpack[_Options]
) -> Pending[tuple[A, B, C]]: ...
@overload
def parallel(
    a: Part[A], b: Part[B], c: Part[C], d: Part[D], /, **options: Unpack[_Options]
) -> Pending[tuple[A, B, C, D]]: ...
@overload
def parallel(
    a: Part[A], b: Part[B], c: Part[C], d: Part[D], e: Part[E], /, **options: Unpack[_Options]
) -> Pending[tuple[A, B, C, D, E]]: ...
@overload
def parallel(
    a: Part[A],
    b: Part[B],
    c: Part[C],
    d: Part[D],
    e: Part[E],
    f: Part[F],
    /,
    **options: Unpack[_Options],
) -> Pending[tuple[A, B, C, D, E, F]]: ...
@overload
def parallel(*branches: Part[A], **options: Unpack[_Options]) -> Pending[tuple[A, ...]]: ...
@overload
def parallel(
    *branches: Part[A],
    everystep_id: str | None = None,
    limit: int | None = None,
    return_exceptions: Literal[True],
) -> Pending[tuple[A | Exception, ...]]: ...
def parallel(
    *branches: Any,
    everystep_id: str | None = None,
    limit: int | None = None,
    fail_fast: bool = False,
    return_exceptions: bool = False,
) -> Any:
    """Run branches side by side, at most `limit` at once, and give their results in order.

    Every branch runs to its end, and then the failure of the first branch that has one is raised,
    with the others as notes. `fail_fast` cancels the rest at the earliest failure.
    `return_exceptions` puts failures among the results.
    """
    site = caller()
    _accept("parallel", site, branches)

    async def perform(branch: Branch) -> tuple[Any, ...]:
        if limit is not None:
            with checking(site):
                check_count(limit, "parallel's limit")
        if fail_fast and return_exceptions:
            refuse(site, "parallel takes fail_fast or return_exceptions, not both")
        request = branch.enter(everystep_id, BUILTIN + "parallel", 0, site)
        fork = Fork(branch, request, branches, limit, "failure" if fail_fast else None)
        await fork.run()
        for index in sorted(fork.errors) if fork.decider is None else [fork.decider]:
            if not (return_exceptions and isinstance(fork.errors[index], Exception)):
                raise fork.with_others(fork.errors[index])
        return tuple(fork.errors.get(index, each) for index, each in enumerate(fork.results))

    return operation("parallel", site, perform, branches)


@overload
def sequence(a: Part[A], /) -> Pending[tuple[A]]: ...
@overload
def sequence(a: Part[A], b: Part[B], /) -> Pending[tuple[A, B]]: ...
@overload
def sequence(a: Part[A], b: Part[B], c: Part[C], /) -> Pending[tuple[A, B, C]]: ...
@overload
def sequence(a: Part[A], b: Part[B], c: Part[C], d: Part[D], /) -> Pending[tuple[A, B, C, D]]: ...
@overload
def sequence(
    a: Part[A], b: Part[B], c: Part[C], d: Part[D], e: Part[E], /
) -> Pending[tuple[A, B, C, D, E]]: ...
@overload
def sequence(
    a: Part[A], b: Part[B], c: Part[C], d: Part[D], e: Part[E], f: Part[F], /
) -> Pending[tuple[A, B, C, D, E, F]]: ...
@overload
def sequence(*branches: Part[A]) -> Pending[tuple[A, ...]]: ...
def sequence(*branches: Any) -> Any:
    """Run branches one after another, in the enclosing scope, and give their results."""
    site = caller()
    _accept("sequence", site, branches)

    async def perform(branch: Branch) -> tuple[Any, ...]:
        return tuple([await part for part in branches])

    return operation("sequence", site, perform, branches)


def race(label: str, /, *branches: Part[A]) -> Pending[tuple[int, A]]:
    """The index and result of the first branch to end. The rest are cancelled, and unwind first."""
    site = caller()
    _accept("race", site, branches)

    async def perform(branch: Branch) -> tuple[int, Any]:
        if not branches:
            refuse(site, "race needs at least one branch")
        request = enter_label(branch, label, BUILTIN + "race", 0, site)
        # The winner is recorded, so that a step added to its branch cannot make it lose.
        record = branch.replay.unreached.get(request.key)
        winner = int(record.value) if record and record.name == request.name else None
        if winner is not None and winner >= len(branches):
            refuse(site, f"branch {winner} won the race {request.key!r}, and is no longer there")
        fork = Fork(branch, request, branches, None, "end", winner)
        await fork.run()
        first = fork.decider
        assert first is not None
        if first in fork.errors:
            raise fork.with_others(fork.errors[first])
        request.shielded = True
        await branch.perform(request, lambda _: Note(DONE, str(first)))
        return first, fork.results[first]

    return operation("race", site, perform, branches)  # type: ignore[no-any-return]
