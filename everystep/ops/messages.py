"""`send` and `cancel`: operations from one run to another. Each commits with its record."""

from collections.abc import Callable
from typing import Any

from everystep import codec
from everystep.errors import RunFinished, RunNotFound, UnstorableValue
from everystep.model import ids
from everystep.model.commands import CancelRun, SendEvent
from everystep.model.records import BUILTIN, DONE, FAILED
from everystep.model.sites import Site
from everystep.ops.operation import Pending, checking, not_performed, operation
from everystep.replay.branch import Branch
from everystep.replay.calls import caller
from everystep.replay.digests import digest_of
from everystep.replay.requests import Answer, Note, Request


def send(
    run_id: str, event: str, value: Any = None, *, everystep_id: str | None = None
) -> Pending[None]:
    """Send an event to another run, exactly once. Raises `RunNotFound` or `RunFinished`."""
    site = caller()

    def note(request: Request) -> Note:
        with checking(site):
            ids.check_id(event, "an event's name")
        replay = request.branch.replay
        try:
            text = codec.encode(value, replay.facts.allowed)
        except UnstorableValue as error:
            return not_performed(request, error)
        id = ids.derived_id(replay.facts.history, replay.history.renaming.original(request.key))
        ended = RunFinished(f"the run {run_id!r} has ended, so {event!r} was not sent")
        refusals = {"missing": _missing(run_id), "ended": (FAILED, codec.encode_error(ended))}
        return Note(DONE, command=SendEvent(refusals, run_id, event, text, id))

    return _to_a_run("send", site, everystep_id, (run_id, event, value), note)


def cancel(run_id: str, *, everystep_id: str | None = None) -> Pending[None]:
    """Cancel another run as `handle.cancel()` does, without waiting. Raises `RunNotFound`."""

    def note(request: Request) -> Note:
        return Note(DONE, command=CancelRun({"missing": _missing(run_id)}, run_id))

    return _to_a_run("cancel", caller(), everystep_id, (run_id,), note)


def _to_a_run(
    what: str, site: Site, own: str | None, args: tuple[Any, ...], note: Callable[[Request], Note]
) -> Pending[None]:
    async def perform(branch: Branch) -> None:
        with checking(site):
            ids.check_id(args[0], "a run's id")
        request = branch.enter(own, BUILTIN + what, digest_of(args, {}), site)
        await branch.outcome(request, await branch.perform(request, note))

    return operation(what, site, perform)  # type: ignore[no-any-return]


def _missing(run_id: str) -> Answer:
    return FAILED, codec.encode_error(RunNotFound(f"there is no run with the id {run_id!r}"))
