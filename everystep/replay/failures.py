"""Where a pass's exceptions came from: which are bugs, and how `resume` may retry the run."""

import asyncio
from collections.abc import Iterator
from itertools import zip_longest

from everystep import codec
from everystep.codec.chains import linked
from everystep.errors import DefinitionError, InvalidPayload, UndecodableValue
from everystep.model.records import (
    CHILD,
    FAILED,
    RETRYING,
    STARTED,
    TIMER,
    WAITING,
    ResumePlan,
    awaited_in,
)
from everystep.replay.requests import Request

_BUGS = (
    *(NameError, AttributeError, TypeError, ImportError),
    *(InvalidPayload, DefinitionError, UndecodableValue, codec.SecretValue),
)
_BUGS_IN_A_BODY = KeyError, IndexError  # from a step, these may well mean "no such thing"
# How asyncio and aiohttp complain of an object that is shared with code outside the run.
_SHARED = "is bound to a different event loop", "context manager should be used inside a task"


def is_about_a_shared_object(error: BaseException) -> bool:
    return type(error) is RuntimeError and any(text in str(error) for text in _SHARED)


class Failures:
    """What one pass knows of the exceptions in its body.

    They need not be hashable, so they are keyed by `id`, and kept alive so that no id is reused.
    """

    __slots__ = ("_cleaned", "_interrupted", "_origins", "_siblings", "last_timeout", "undone")

    def __init__(self) -> None:
        self._origins: dict[int, tuple[BaseException, Request]] = {}
        self._cleaned: dict[int, BaseException] = {}
        self._siblings: dict[int, tuple[BaseException, list[BaseException]]] = {}
        self._interrupted: dict[Request, tuple[BaseException, Request | None]] = {}
        self.last_timeout: Request | None = None  # the last timeout that fired
        self.undone = False

    def note_origin(self, error: BaseException, request: Request) -> None:
        self._origins[id(error)] = error, request

    def note_interrupt(self, error: BaseException, request: Request, by: Request | None) -> None:
        """The outcome of `by` has led to a cancel of the task that waited for `request`."""
        self.note_origin(error, request)
        self._interrupted[request] = error, by

    def note_cleanup(self, error: BaseException) -> None:
        """An operation began while `error` was being handled."""
        self._cleaned[id(error)] = error

    def note_siblings(self, error: BaseException, others: list[BaseException]) -> None:
        """`others` are the failures of other branches of the fork that raised `error`."""
        self._siblings.setdefault(id(error), (error, []))[1].extend(others)

    def is_recorded(self, error: BaseException) -> bool:
        """Does the error come from a record or a cancel, and not from the body's own code?"""
        causes = self._causes(error)
        return any(id(e) in self._origins or isinstance(e, asyncio.CancelledError) for e in causes)

    def bug_in(self, error: BaseException | None) -> BaseException | None:
        """`error`, or a member of its group, if that is a mistake in the code."""
        if isinstance(error, BaseExceptionGroup):
            return next(
                (bug for e in error.exceptions if (bug := self.bug_in(e)) is not None), None
            )
        if error is None or isinstance(error, _BUGS):
            return error
        if (origin := self._origins.get(id(error))) is not None:
            last = origin[1].records[-1:]
            return (
                error if last and last[0].kind == FAILED and codec.is_bug(last[0].value) else None
            )
        is_bug = isinstance(error, _BUGS_IN_A_BODY) or is_about_a_shared_object(error)
        return error if is_bug else None

    def behind(self, error: BaseException) -> list[Request] | None:
        """The operations to try again to get past `error`, or None if the body has acted on it."""
        causes = self._causes(error)
        failed = {self._origins[id(e)][1]: None for e in causes if id(e) in self._origins}
        for request in list(failed):
            by = self._interrupted.get(request, (None, None))[1]
            if by is not None and by.name == TIMER:
                failed[by] = None
        if self.last_timeout and any(map(self._ends_a_plain_wait, causes)):
            failed[self.last_timeout] = None
        for request, (cancel, by) in self._interrupted.items():
            if by in failed:
                failed[request] = None
                causes.append(cancel)
        if self.undone or any(id(each) in self._cleaned for each in causes):
            return None
        return list(failed)

    def _ends_a_plain_wait(self, error: BaseException) -> bool:
        """Is this the timeout of a task that waited for no operation, but for a queue, say?"""
        cancel = error.__context__ if isinstance(error, TimeoutError) else None
        return isinstance(cancel, asyncio.CancelledError) and id(cancel) not in self._origins

    def _causes(self, error: BaseException) -> list[BaseException]:
        return list(codec.chain(error, self._links))

    def _links(self, error: BaseException) -> Iterator[BaseException]:
        if id(error) in self._siblings:
            yield from self._siblings[id(error)][1]
        if id(error) not in self._origins:
            yield from linked(error)


def plan_to_retry(failed: list[Request], *, keep_doubt: bool) -> ResumePlan:
    """List the records to set aside and the children to resume, to retry these requests.

    With `keep_doubt`, records which show that an attempt may have had its effect are kept.
    """
    plan = ResumePlan([], [])
    for request in failed:
        for record, following in zip_longest(request.records, request.records[1:]):
            just_failed = following is not None and following.kind == FAILED and not request.once
            shows_doubt = record.kind == RETRYING or (record.kind == STARTED and not just_failed)
            if record.kind == WAITING and request.name.startswith(CHILD):
                plan.children.append(awaited_in(record))
            elif not (keep_doubt and shows_doubt):
                plan.seqs.append(record.seq)
    return plan
