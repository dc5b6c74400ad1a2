"""`parallel`, `sequence` and `race`."""

import inspect
from collections.abc import Coroutine, Generator
from types import coroutine
from typing import Any, Literal, TypeAlias, TypedDict, TypeVar, Unpack, overload

from everystep import codec
from everystep.errors import Cancelled
from everystep.model.policies import check_count
from everystep.model.records import BUILTIN, DONE
from everystep.model.sites import Site
from everystep.ops.operation import Pending, checking, enter_label, operation
from everystep.replay.branch import Branch, Fork
from everystep.replay.calls import Call, caller, discard, refuse
from everystep.replay.requests import Note, Request

A = TypeVar("A")
B = TypeVar("B")
C = TypeVar("C")
D = TypeVar("D")
E = TypeVar("E")
F = TypeVar("F")
Part: TypeAlias = Coroutine[Any, Any, A]

_MAX_NOTES = 20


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


@coroutine
def _join(request: Request, fork: Fork) -> Generator[Any, Any, None]:
    """Run a fork's branches to their ends, and pass a cancel that reached them on outward."""
    branch = fork.parent
    branch.note_fork(request)
    yield fork
    hit = any(each.cancelled for each in fork.branches)
    if branch.owed and (hit or (len(fork.branches) < len(fork.parts) and not fork.decider)):
        branch.owed, branch.cancelled = False, True
        raise _with_others(fork, Cancelled(f"cancelled in {fork.key!r}"))
    if hit and not fork.decider:
        refuse(request.site, f"the run cancelled branches of {fork.key!r}, but this code would not")


def _with_others(fork: Fork, error: BaseException) -> BaseException:
    others = [each for each in fork.branches if each.error is not None and each.error is not error]
    fork.parent.run.failures.note_siblings(error, [each.error for each in others if each.error])
    failed = [each for each in others if not isinstance(each.error, Cancelled)]
    for each in failed[:_MAX_NOTES]:
        assert each.error is not None
        told = codec.describe_error(codec.encode_error(each.error))
        error.add_note(f"Branch {each.prefix[:-1]} also failed: {told['type']}: {told['message']}")
    if len(failed) > _MAX_NOTES:
        error.add_note(f"{len(failed) - _MAX_NOTES:,} more branches failed")
    return error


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
        fork = Fork(request, branches, limit, "failure" if fail_fast else None)
        await _join(request, fork)
        for each in [fork.decider] if fork.decider else fork.branches:
            if each.error is not None and not (
                return_exceptions and isinstance(each.error, Exception)
            ):
                raise _with_others(fork, each.error)
        ended, fork.branches = fork.branches, []
        return tuple(each.result if each.error is None else each.error for each in ended)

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
        record = branch.run.unreached.get(request.key)
        winner = int(record.value) if record and record.name == request.name else None
        if winner is not None and winner >= len(branches):
            refuse(site, f"branch {winner} won the race {request.key!r}, and is no longer there")
        fork = Fork(request, branches, None, "end", winner)
        await _join(request, fork)
        first = fork.decider
        assert first is not None
        if first.error is not None:
            raise _with_others(fork, first.error)
        request.firm = True
        await branch.ask(request, Note(DONE, str(first.index)))
        return first.index, first.result

    return operation("race", site, perform, branches)  # type: ignore[no-any-return]
