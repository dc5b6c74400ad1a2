"""Ending a pass without an outcome, as when the run parks: no step may run on the way out."""

import asyncio
import gc
import sys
from asyncio.tasks import _enter_task, _leave_task
from typing import Any

from everystep.replay.branch import Branch, Tree, current
from everystep.replay.calls import discard
from everystep.replay.halting import Halt
from everystep.replay.requests import Request

_MAX_THROWS = 1_000


def unwind(tree: Tree) -> None:
    """Throw `Halt` into every open task, newest first. Operations only suspend from now on."""
    stubborn = None
    while tree.open:
        branch, _ = tree.open.popitem()
        if not _unwind(branch):
            stubborn = branch
    if stubborn is not None:
        # Python closes its coroutine once more when it is collected. Anywhere but in a closed
        # branch, that would run its steps as plain calls.
        token = current.set(stubborn)
        gc.collect()
        current.reset(token)


def _unwind(branch: Branch) -> bool:
    """End one task, and break its reference cycles. False if it kept catching `Halt`."""
    task: Any = branch.task
    loop, body = branch.replay.loop, task.get_coro()
    if branch.parent is not None:
        branch.parent.children = None
    # anyio's scopes insist on being left in their own task, and context variables in their context.
    _enter_task(loop, task)
    try:
        has_ended = branch.context.run(_throw_until_ended, body)
    finally:
        _leave_task(loop, task)
    discard([branch.part])
    if isinstance(waiter := task._fut_waiter, Request):
        waiter.wake = None
    elif waiter is not None and waiter.get_loop() is loop:
        waiter.cancel()
        _drop_callbacks(waiter)
    _drop_callbacks(task)
    # anyio forgets a task when that ends, as this one never will. Its table would keep it for good.
    getattr(sys.modules.get("anyio._backends._asyncio"), "_task_states", {}).pop(task, None)
    token = current.set(branch)
    task.branch = branch.wake = branch.request = branch.part = branch.cancel_cause = None
    del branch.context
    branch.task = task = body = waiter = None  # type: ignore[assignment]
    current.reset(token)
    return has_ended


def _drop_callbacks(future: Any) -> None:
    """Remove a future's callbacks. They will never run, and would only form reference cycles."""
    for callback, _ in list(future._callbacks or ()):
        future.remove_done_callback(callback)
    if sys.version_info >= (3, 14):  # it also knows who awaits it
        for task in list(future._asyncio_awaited_by or ()):
            asyncio.future_discard_from_awaited_by(future, task)


def _throw_until_ended(body: Any) -> bool:
    for _ in range(_MAX_THROWS):
        try:
            body.throw(halt := Halt())
        except KeyboardInterrupt:
            raise
        except BaseException:  # what it raises on its way out is no outcome
            return True
        finally:  # code that kept the exception would keep every frame, and the history, alive
            halt.__traceback__ = None
    return False
