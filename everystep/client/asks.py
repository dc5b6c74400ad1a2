"""`handle.ask`: filing an ask, waiting for it, and what each way of ending means to the asker."""

import time
from functools import partial
from typing import Any, NoReturn

from everystep import codec
from everystep.client.askers import Asker
from everystep.client.link import Link
from everystep.errors import NotAnswering, RunBlocked, RunConflict, RunFinished, StillRunning
from everystep.model.records import DONE, FAILED
from everystep.store.blobs import Reading
from everystep.store.steering import missing
from everystep.store.talk import AskState


class NotAnsweringSinceEnded(NotAnswering, RunFinished):
    """The run has ended. A caller may catch either base class."""


class NotAnsweringSinceBlocked(NotAnswering, RunBlocked):
    """The run is blocked. A caller may catch either base class."""


async def ask(link: Link, asker: Asker, value: Any, timeout: float | None) -> Any:
    link.hints.wanted.set()
    blobs = link.store.blobs
    async with blobs.writing() as writing:
        text = await writing.value(value)
        with link.waiters.asking(asker):
            state = await _file_and_wait(link, asker, text, timeout)
    return await blobs.read(partial(_answer, link, asker, state))


async def _answer(link: Link, asker: Asker, state: AskState, reading: Reading) -> Any:
    if reading.is_repeat:
        again = (await link.store.talk.states([(asker.run, asker.id)])).get(0)
        if again and not again.is_open:  # one that a rewind has put back has no other answer yet
            state = again
    if state.status == DONE and isinstance(state.answer, str):
        return await reading.decode(state.answer, lenient=True)
    _raise_for(asker, state)


async def _file_and_wait(link: Link, asker: Asker, value: str, timeout: float | None) -> AskState:
    """File the ask, and give its last state. It is withdrawn if it is not taken in time."""
    talk, began, left = link.store.talk, time.monotonic(), timeout
    while True:
        lease = link.lease_over(asker.run)
        state = await talk.ask(asker.run, asker.id, asker.label, value, left, lease)
        if state.label not in (None, asker.label):
            raise RunConflict(
                f"the run {asker.run!r} has had an ask with the id {asker.id!r} already, for "
                f"{state.label!r}. Use another id"
            )
        found: AskState | None = state
        if state.woken:
            link.wake(asker.run)
        elif state.is_open:
            link.work_added()
        if state.is_open:
            found = await link.waiters.askers.wait(asker, _left(timeout, began))
        if found is None or found.status == "pending":
            return await talk.withdraw(asker.run, asker.id)
        left = _left(timeout, began)
        # Another caller with the same id may have given up and withdrawn it.
        if found.status is not None or not found.is_run_live or left == 0:
            return found


def _left(timeout: float | None, began: float) -> float | None:
    return None if timeout is None else max(began + timeout - time.monotonic(), 0)


def _raise_for(asker: Asker, state: AskState) -> NoReturn:
    run, label, status = f"the run {asker.run!r}", asker.label, state.run_status
    if isinstance(state.answer, Exception):
        raise state.answer
    if state.status == FAILED:
        raise codec.decode_error(str(state.answer))
    if status is None:
        raise missing(asker.run)
    if state.status == "taken":
        again = f"For the answer, ask again with id={asker.id!r}"
        if state.is_run_live:
            raise StillRunning(f"{run} has taken {label!r}, and is still at work on it. {again}")
        if status == "blocked":
            raise RunBlocked(f"{run} has taken {label!r}, and is blocked. {again}")
        raise RunFinished(f"{run} is {status}, and its handler of {label!r} was cut short")
    if status == "blocked":
        raise NotAnsweringSinceBlocked(f"{run} is blocked, so it does not answer {label!r}")
    if not state.is_run_live:
        raise NotAnsweringSinceEnded(f"{run} is {status}, so it does not answer {label!r}")
    if state.status == "refused":
        raise NotAnswering(f"{run} is in no `answering` block for {label!r}")
    raise StillRunning(f"{run} did not take {label!r} in time. The ask is withdrawn, to no effect")
