"""Bringing `Cancelled` to branches, for a cancel of the run or the loss of a race.

A branch that waits for an operation gets it as that operation's record, from the worker. One that
waits for anything else, such as a queue or its own tasks, gets it from here. Either way a branch
has it only once its own tasks have unwound, so it spreads from the leaves to the root.
"""

import asyncio
import sys
from collections import deque
from collections.abc import Iterable
from typing import Any

from everystep.model.cancelled import Cancelled
from everystep.replay.branch import DELIVERED, HELD, NONE, PENDING, Branch, Tree
from everystep.replay.cleanup import Cleanup, cleanup_in

if sys.version_info < (3, 13):
    _leave_group = asyncio.TaskGroup.__aexit__

    def _leave_group_unwrapped(group: Any, kind: Any, error: Any, traceback: Any) -> Any:
        """These versions take a subclass of `CancelledError` for a failure, and wrap it."""
        return _leave_group(
            group, asyncio.CancelledError if kind is Cancelled else kind, error, traceback
        )

    asyncio.TaskGroup.__aexit__ = _leave_group_unwrapped  # type: ignore[method-assign, assignment]


def begin(branches: Iterable[Branch], cause: BaseException | None = None) -> None:
    """Make a cancel pending in these branches and all below them."""
    todo = deque((branch, Cleanup.NONE) for branch in branches)
    while todo:
        branch, spared = todo.popleft()
        if branch.task is None or branch.cancel in (HELD, DELIVERED):
            continue
        branch.spared = spared if branch.cancel is NONE else min(spared, branch.spared)
        branch.cancel, branch.cancel_cause = PENDING, cause
        branch.replay.loop.horizon = 0
        branch.tree.to_cancel[branch] = None
        if branch.request is not None:
            branch.replay.cancelled.append(branch.request)
        for child in branch.children or ():
            if (cleanup := _cleanup_of(child, branch)) < Cleanup.EXIT:
                todo.append((child, max(spared, cleanup)))


def _cleanup_of(child: Branch, parent: Branch) -> Cleanup:
    """The cleanup that a task is part of. It is none once its creator has gone on to other work."""
    if child.born_in is Cleanup.NONE:
        return Cleanup.NONE
    return min(child.born_in, cleanup_in(parent.frames(), exits=child.born_in is Cleanup.EXIT))


def inherit(branch: Branch, parent: Branch) -> None:
    """A new branch shares its creator's pending cancel, unless it is made to clean up."""
    spared = max(parent.spared, branch.born_in)
    if parent.cancel is PENDING and spared < Cleanup.EXIT:
        branch.cancel, branch.spared, branch.cancel_cause = PENDING, spared, parent.cancel_cause
        branch.tree.to_cancel[branch] = None


def pass_up(branch: Branch, parent: Branch) -> None:
    """The cancel has reached a task that has now ended. Keep its creator from going on."""
    if parent.cancel is not PENDING:
        return
    parent.has_lost_work |= branch.has_lost_work
    if parent.request or parent.is_joining:
        return
    if branch.cancel is DELIVERED and _waiter(parent) is branch.task:
        parent.cancel = DELIVERED  # awaiting that task raises it in the creator
    elif parent.cleanup(exits=False) is not Cleanup.FINALLY:
        _hold(parent)


def deliver(tree: Tree) -> bool:
    """When the loop is idle: raise `Cancelled` at the waits that are ready for it, if any."""
    candidates, tree.to_cancel = tree.to_cancel, {}
    raised = False
    for branch in candidates:
        if branch.task is None or branch.request or branch.children:
            continue  # it is listed again when that changes
        if branch.cancel is HELD or (branch.cancel is PENDING and _may_be_cut_short(branch)):
            _raise_in(branch)
            raised = True
        elif branch.cancel is PENDING:
            tree.to_cancel[branch] = None
    return raised


def break_deadlock(tree: Tree) -> bool:
    """When nothing can move, raise the newest pending cancel without waiting for tasks.

    That happens when a task that should unwind first is itself waiting for its creator.
    """
    for branch in reversed(tree.open):
        if branch.cancel in (PENDING, HELD) and not branch.is_joining:
            _raise_in(branch)
            return True
    return False


def _may_be_cut_short(branch: Branch) -> bool:
    # A branch that awaits another task gets the cancel through that task, whose started step may
    # yet finish.
    awaits_task = isinstance(_waiter(branch), asyncio.Task)
    if branch.shields or awaits_task or not branch.is_cancel_due_unrecorded():
        return False
    return branch.cleanup() <= Cleanup.HANDLER


def _waiter(branch: Branch) -> Any:
    task: Any = branch.task
    return task._fut_waiter


def _hold(branch: Branch) -> None:
    """Take the task off what it waits for, so that only `_raise_in` resumes it."""
    waiter = _waiter(branch)
    if waiter is None or branch.request or waiter.done() or branch.shields:
        return
    for callback, context in waiter._callbacks:
        if getattr(callback, "__self__", None) is branch.task:
            branch.cancel, branch.wake = HELD, (callback, context)
            waiter.remove_done_callback(callback)
    # A lock or a queue must not be handed to it. Cancelling a task or a `gather` would spread.
    if not (isinstance(waiter, asyncio.Task) or hasattr(waiter, "_children")):
        waiter.cancel()


def _raise_in(branch: Branch) -> None:
    """Resume the branch's task with `Cancelled`."""
    if branch.wake is None:
        _hold(branch)
    error = branch.cancel_error or Cancelled("cancelled while it waited")
    wake, branch.wake, branch.cancel, branch.cancel_error = branch.wake, None, DELIVERED, None
    if wake is not None:
        loop = branch.replay.loop
        failed: asyncio.Future[None] = asyncio.Future(loop=loop)
        failed.set_exception(error)
        loop.call_soon(wake[0], failed, context=wake[1])
