"""A step's attempts: slots, started marks, back-off and doubt, read off its records."""

from typing import Any

from everystep import codec
from everystep.model import ids
from everystep.model.commands import PermitRequest
from everystep.model.policies import Retry
from everystep.model.records import (
    DOUBTED,
    FAILED,
    OUTCOMES,
    READY,
    RETRYING,
    STARTED,
    WAITING,
    Awaited,
    Block,
    Record,
)
from everystep.ops.operation import awaited_in, waiting
from everystep.replay.limits import quotas
from everystep.replay.requests import Attempt, Clock, Note, Request, StepSpec, Wait


class Attempts:
    """Its state comes from the records alone, so a deploy may change the step's options."""

    def __init__(
        self,
        request: Request,
        spec: StepSpec,
        args: tuple[Any, ...],
        kwargs: dict[str, Any],
        *,
        marks: bool = False,
        retry: Retry | None = None,
    ) -> None:
        self._request = request
        self._spec = spec
        self._args = args
        self._kwargs = kwargs
        self._marks = marks or spec.once
        self._retry = None if spec.once else spec.retry or retry
        self._number = 1
        self._last: Record | None = None
        self._failures = 0
        self.errors: list[str] = []  # of every attempt that failed
        self.cut_off = False

    async def finish(self, first: Record | None = None) -> Record:
        """The record that ends the step. Awaited again, it makes a fresh round of attempts."""
        request, branch = self._request, self._request.branch
        self._failures, self._last = 0, None
        record = first
        while True:
            if record is None and (record := branch.take(request)) is None:
                record = await branch.ask(request, self._next_action())
            self._note(record)
            if record.kind in OUTCOMES:
                return record
            record = None

    def _note(self, record: Record) -> None:
        kind, request = record.kind, self._request
        before = self._last.kind if self._last else None
        if before == STARTED and kind in (STARTED, READY):
            self.cut_off = True
        if kind in (RETRYING, DOUBTED, FAILED):
            self.errors.append(record.value)
            self._number += 1
            self._failures += 1
        if kind == WAITING:
            request.ticket = awaited_in(record).token
        elif kind != STARTED and not (kind == READY and before == WAITING):
            request.ticket = None
        self._last = record
        request.firm = kind in (STARTED, DOUBTED)
        request.marked = kind == STARTED and record.seq > request.branch.run.history.last_seq

    def _next_action(self) -> Attempt | Note | Clock | Wait | Block:
        request, spec, last = self._request, self._spec, self._last
        kind = last.kind if last else None
        if request.marked:
            return self._attempt()
        if kind == DOUBTED or (kind == STARTED and spec.once):
            how = "timed out" if kind == DOUBTED else "was cut off"
            message = (
                f"{request.key!r} runs at most once and {how}, so it may or may not have had its "
                "effect. Find out, then resolve it with a result, an error, or a retry"
            )
            return Block("doubt", message, [request.key])
        if kind == RETRYING:
            return back_off(self._retry, self._failures)
        if last and kind == WAITING:
            return Wait(awaited_in(last))
        if spec.limits and request.ticket is None and kind != STARTED:
            return self._queue_for_slots()
        return Note(STARTED) if self._marks else self._attempt()

    def _attempt(self) -> Attempt:
        retry = self._retry if self._retry and self._failures + 1 < self._retry.attempts else None
        later = self._number > 1 or self._request.undo
        doubt = self.cut_off or any(map(codec.is_doubtful, self.errors[-1:]))
        return Attempt(self._spec, self._args, self._kwargs, self._number, retry, later, doubt)

    def _queue_for_slots(self) -> Note:
        spec = self._spec
        try:
            needed = quotas(
                f"step {spec.name}", spec.limits, spec.function, self._args, self._kwargs
            )
        except Exception as error:
            return Note(FAILED, codec.encode_error(error))
        ticket = PermitRequest(ids.new_id(), needed)
        return Note(*waiting(Awaited(token=ticket.token)), ticket)


def back_off(retry: Retry | None, failures: int) -> Clock:
    pause = retry.pause(failures) if retry else 0
    return Clock(lambda now: waiting(Awaited(until=now + pause)))


async def sit_out(request: Request, retry: Retry, failures: int) -> Record:
    """One back-off, for attempts that are not a step's."""
    record = await request.branch.ask(request, back_off(retry, failures))
    return await request.branch.ask(request, Wait(awaited_in(record)))
