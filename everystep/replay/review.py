"""Judging what a body has come to when its loop is idle: whether it may go on, or has ended.

Each function here raises `Halt` if the run has to block.
"""

import sys
from collections.abc import Iterator, Reversible
from typing import Any, NoReturn, TypeVar

from everystep.logs import log
from everystep.model.sites import where
from everystep.replay import endings, frames
from everystep.replay.branch import Tree
from everystep.replay.calls import Call
from everystep.replay.remedies import raised
from everystep.replay.replay import Replay
from everystep.replay.requests import Request

MAX_OUTCOMES = 200_000

T = TypeVar("T")


def _with_reference_counts(items: Reversible[T]) -> Iterator[tuple[T, int]]:
    for item in reversed(items):
        count = sys.getrefcount(item)
        yield item, count


# The count of a key that only its dict holds. It is measured, as it differs between Pythons.
_, _UNREFERENCED = next(_with_reference_counts({object(): False}))


def check_new_work(replay: Replay, requests: list[Request]) -> None:
    # Undos are let through: a saga must be able to unwind.
    if len(replay.seen) + len(requests) > MAX_OUTCOMES:
        new = sum(not (each.undo or each.records or each.interrupted) for each in requests)
        if new and len(replay.seen) + new > MAX_OUTCOMES:
            replay.halt(
                f"a history holds at most {MAX_OUTCOMES:,} outcomes. Use continue_as to go on with "
                "an empty history, or split the work into children"
            )
    if replay.unreached and (block := replay.drift.review(requests, replay.failures)):
        replay.halt(block)
    if replay.unused:
        _check_new_calls(replay, is_unwinding=any(each.handling for each in requests))


def _check_new_calls(replay: Replay, *, is_unwinding: bool) -> None:
    """Block at once if a call was built and dropped, instead of waiting for the run's end.

    Not while unwinding, since an exception drops the calls of the statement that it cuts short.
    """
    for call, references in _with_reference_counts(replay.unused):
        if replay.unused[call]:
            return
        replay.unused[call] = True
        if references <= _UNREFERENCED and not is_unwinding:
            _refuse_forgotten(replay, call)


def _refuse_forgotten(replay: Replay, call: Call) -> NoReturn:
    problem = f"{call.describe()} was called but never awaited, so it did not run"
    replay.halt(f"{where(call.site)}: {problem}. Put `await` before it")


def check_deadlock(replay: Replay, tree: Tree) -> None:
    """Block a body whose tasks are all waiting while no request is open."""
    if replay.cancel_reason and not (replay.cancel_arrived or replay.unreached):
        return  # the cancel has yet to arrive, and may get them moving
    places = dict.fromkeys(frames.blame(each.frames())[0] for each in tree.open)
    lines = ", ".join([each for each in places if each != frames.NOWHERE][:20])
    replay.halt(
        f"every task of the body waits, and no step, event, timer or child is left to wake one: "
        f"{lines}. To wait for something outside the run, use receive or a step"
    )


def check_end(replay: Replay, error: BaseException | None) -> None:
    """The body has ended. Block if it left recorded work unreached, or a call unawaited."""
    continues = endings.successor_in(error) is not None
    if replay.unreached:
        how = "returned" if error is None else raised(error)
        if block := replay.drift.review_end("called continue_as" if continues else how):
            replay.halt(block)
    for call in replay.unused if error is None or continues else ():
        _refuse_forgotten(replay, call)
    if replay.continued_at and error is None:
        problem = "the body caught what continue_as raises, and went on. Let it through"
        replay.halt(f"{where(replay.continued_at)}: {problem}")


def report_unseen_failures(replay: Replay, tree: Tree) -> None:
    """Log each task that failed without anyone reading its exception."""
    task: Any
    for task in tree.failed:
        if task._log_traceback:  # nothing has asked for its exception
            kind = type(task.exception()).__name__
            log.warning("task.failed", run_id=replay.facts.id, task=task.get_name(), error=kind)
