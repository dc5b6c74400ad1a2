"""How a body's end is stored."""

import asyncio
from typing import Any

from msgspec import Struct

from everystep import codec
from everystep.errors import UndecodableValue, UnstorableValue
from everystep.model import ids
from everystep.model.cancelled import Cancelled
from everystep.model.commands import NewRun
from everystep.model.records import CANCELLED, DONE, FAILED, ResumePlan
from everystep.replay.failures import is_about_a_shared_object, plan_to_retry
from everystep.replay.replay import Replay
from everystep.replay.workflows import WorkflowCall, fingerprint


class Finish(Struct):
    status: str
    value: str
    resume_plan: ResumePlan | None = None


class Continuation(Struct):
    run: NewRun
    cancel_delivered: str | None  # a "cancel" or "timeout" that was raised, and does not carry over


class Continue(BaseException):
    """Unwinds a body for `continue_as`, so that its `finally` steps run."""

    def __init__(self, call: WorkflowCall) -> None:
        self.call = call


def successor_in(error: BaseException | None) -> WorkflowCall | None:
    """The call that `continue_as` was given, if this error comes from that."""
    while isinstance(error, BaseExceptionGroup) and len(error.exceptions) == 1:
        error = error.exceptions[0]
    return error.call if isinstance(error, Continue) else None


def ending(
    replay: Replay, result: Any, error: BaseException | None, was_cancelled: bool
) -> Finish | Continuation:
    """What to store for the body's result or error. Raises `Halt` if the run must block."""
    facts, successor = replay.facts, successor_in(error)
    try:
        if successor:
            delivered = replay.cancel_reason if was_cancelled else None
            run = successor.new_run(None, facts.inherited, facts.allowed)
            # The input is about to be replaced, and a run without an id has no fingerprint yet.
            run.fingerprint = fingerprint(facts.workflow.name, facts.input)
            if ids.is_placed(facts.history):
                run.origin = ids.in_slot(run.origin, ids.slot_of(facts.id))
            return Continuation(run, delivered)
        if error is None:
            return Finish(DONE, codec.encode(result, facts.allowed))
    except UnstorableValue as problem:
        what = "continued with" if successor else "returned"
        message = f"the workflow {facts.workflow.name!r} {what} a bad value: {problem}"
        if isinstance(problem, codec.SecretValue):
            replay.halt(message)
        error = UnstorableValue(message)
    except Exception as problem:
        error = problem
    assert error is not None
    error = codec.displaced(error)
    # Only one of those who await a cancelled task gets its `Cancelled`. The others get a plain
    # `CancelledError`.
    is_cancel = isinstance(error, asyncio.CancelledError) and replay.cancel_arrived
    if is_cancel or isinstance(error, Cancelled):
        return Finish(CANCELLED, codec.encode(replay.cancel_reason or "cancel"))
    shared = next(filter(is_about_a_shared_object, codec.chain(error)), None)
    if shared and not replay.failures.is_recorded(shared):
        replay.halt(
            f"the body used a lock, a queue or a client that lives outside the run ({shared}). "
            "Make it inside the body, use it inside a step, or use a Limit"
        )
    if isinstance(error, UndecodableValue) and not replay.failures.is_recorded(error):
        replay.halt(f"a stored value cannot be read by this code: {error}")
    is_read_only = type(error) is ValueError and "is read-only" in str(error)
    if is_read_only and facts.allowed.large and not replay.failures.is_recorded(error):
        replay.halt(
            f"{error}: in a body, the arrays of a value over 64 MiB cannot be changed. Change one "
            "in a step, which gets a copy of its own"
        )
    is_bug = isinstance(error, LookupError) and replay.failures.bug_in(error) is not None
    return Finish(FAILED, codec.encode_error(error, bug=is_bug), resume_plan(replay, error))


def resume_plan(
    replay: Replay, error: BaseException, *, keep_doubt: bool = False
) -> ResumePlan | None:
    """How to retry the operations that led to `error`. None if the body has begun any since."""
    if (failed := replay.failures.behind(error)) is None:
        return None
    for request in failed:
        if request.branch and request.records and not request.interrupted:
            failed_at = request.records[-1].place
            if any(each.busy_at >= failed_at for each in request.branch.lineage()):
                return None
    return plan_to_retry(failed, keep_doubt=keep_doubt)
