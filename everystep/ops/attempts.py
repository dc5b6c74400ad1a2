"""A step's attempts: permits, started marks, back-off and doubt, read off its records."""

from typing import Any

from everystep import codec
from everystep.errors import InvalidPayload
from everystep.model import ids
from everystep.model.actions import ONCE_MARK
from everystep.model.commands import PermitRequest
from everystep.model.policies import Retry
from everystep.model.records import (
    CANCELLED,
    DONE,
    DOUBTED,
    FAILED,
    NOT_BEGUN,
    READY,
    RESOLVED,
    RETRYING,
    STARTED,
    WAITING,
    Awaited,
    Block,
    Record,
    awaited_in,
)
from everystep.ops.operation import converted
from everystep.replay.definitions import StepSpec
from everystep.replay.limits import permits_for
from everystep.replay.requests import Action, Attempt, Clock, Note, Request, Wait, waiting


class Attempts:
    """Decides what a step needs next, given its records so far.

    All of its state comes from those records, so a deploy may change the step's options.
    """

    def __init__(
        self,
        spec: StepSpec,
        args: tuple[Any, ...],
        kwargs: dict[str, Any],
        keep: tuple[Any, ...],
        *,
        marks: bool = False,
        retry: Retry | None = None,
    ) -> None:
        """`args` and `kwargs` are already copies, and are copied again for each attempt.

        Objects in `keep` are never copied. With `marks`, each attempt has a started mark. `retry`
        applies if the step has no policy of its own.
        """
        self._spec = spec
        self._args = args
        self._kwargs = kwargs
        self._keep = keep
        self._marks = marks or spec.once
        self._retry = None if spec.once else spec.retry or retry
        self._read = 0
        self._last: Record | None = None
        self._permit: str | None = None
        self._failures = 0  # since an operator last asked for a fresh round
        self._errors: list[str] = []
        self._cut_off = False

    def _read_new_records(self, records: list[Record]) -> None:
        for record in records[self._read :]:
            kind, before = record.kind, self._last.kind if self._last else None
            if kind == RESOLVED:
                continue
            if kind == READY and record.value == NOT_BEGUN:  # no doubt, and it keeps its permit
                self._last = record
                continue
            if before == STARTED and kind in (STARTED, WAITING, READY, CANCELLED):
                self._cut_off = True
            if kind in (RETRYING, DOUBTED, FAILED):
                self._errors.append(record.value)
                self._failures = 0 if kind == FAILED else self._failures + 1
            if kind == WAITING:
                self._permit = awaited_in(record).token
            elif kind != STARTED and not (kind == READY and before == WAITING):
                self._permit = None
            self._last = record
        self._read = len(records)

    def was_cut_off(self, request: Request) -> bool:
        """Does some attempt have a started mark but no result, as after a crash?"""
        self._read_new_records(request.records)
        return self._cut_off

    def next_action(self, request: Request) -> Action:
        self._read_new_records(request.records)
        spec, last = self._spec, self._last
        kind = last.kind if last else None
        request.once, request.permit, request.shielded = (
            spec.once,
            self._permit,
            kind in (STARTED, DOUBTED),
        )
        last_stored = request.branch.replay.history.last_seq
        request.marked = last is not None and kind == STARTED and last.seq > last_stored
        if request.marked:
            return self._attempt(request)
        if kind == DOUBTED or (kind == STARTED and spec.once):
            how = "timed out" if kind == DOUBTED else "was cut off"
            message = (
                f"{request.key!r} runs at most once and {how}, so it may or may not have had its "
                "effect. Find out, then resolve it with a result, an error, or a retry"
            )
            return ask_operator(request, "doubt", message, spec.function)
        if last and kind == RETRYING:
            return back_off(self._retry, self._failures, codec.pause_after(last.value))
        if last and kind == WAITING:
            return Wait(awaited_in(last))
        if spec.limits and self._permit is None and (note := self._request_permits(request)):
            return note
        if self._marks:
            return Note(STARTED, ONCE_MARK if spec.once else "null")
        return self._attempt(request)

    def _attempt(self, request: Request) -> Attempt:
        retry = self._retry if self._retry and self._failures + 1 < self._retry.attempts else None
        number = len(self._errors) + 1
        doubt = self._cut_off or any(map(codec.is_doubtful, self._errors[-1:]))
        is_later = number > 1 or request.undo
        return Attempt(
            self._spec, self._args, self._kwargs, number, retry, is_later, doubt, self._keep
        )

    def _request_permits(self, request: Request) -> Note | None:
        """The note that asks for the step's permits. None if the run already holds them all."""
        spec, held = self._spec, request.branch.replay.facts.held
        try:
            needed = permits_for(
                f"step {spec.name}", spec.limits, spec.function, self._args, self._kwargs, held
            )
        except Exception as error:
            return Note(FAILED, codec.encode_error(error))
        if not needed:
            return None
        command = PermitRequest(ids.new_id(), needed)
        return Note(*waiting(Awaited(token=command.token)), command)


def back_off(retry: Retry | None, failures: int, asked: float | None = None) -> Clock:
    """Begin the pause before the next attempt."""
    pause = retry.pause(failures, asked) if retry else 0
    return Clock(lambda now: waiting(Awaited(until=now + pause)))


def ask_operator(request: Request, reason: str, message: str, function: Any) -> Block | Note:
    """Block until the key is resolved. A result has to fit what `function`, if any, returns."""
    annotation = codec.annotation(function, "return") if function else Any
    if annotation in (None, type(None)):  # nothing reads it, so whatever was typed will do
        annotation = Any
    if (last := request.records[-1]).kind == RESOLVED:
        try:
            return Note(DONE, converted(request.branch, last.value, annotation))
        except InvalidPayload as error:
            message = f"the result that was given is refused: {error}. Still, {message}"
    shape = codec.shape_of(annotation)
    return Block(reason, message, [request.key], {request.key: shape} if shape else {})
