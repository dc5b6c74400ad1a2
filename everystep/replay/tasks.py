"""Starting and ending branches: the body, those of forks, and the tasks that a body creates."""

import asyncio
import sys
import zlib
from collections.abc import Coroutine, Iterable
from contextvars import Context, copy_context
from types import CoroutineType, FrameType
from typing import Any

from everystep.model.sites import Site, where
from everystep.replay import cancels, frames
from everystep.replay.branch import DELIVERED, NONE, BodyTask, Branch, current
from everystep.replay.calls import Call, discard
from everystep.replay.cleanup import Cleanup, cleanup_in
from everystep.replay.scopes import NameRefused, Scope


class _Task(BodyTask):
    """A task with a fixed hash, so that the sets from `asyncio.wait` have a fixed order."""

    __slots__ = ("number",)
    number: int

    def __hash__(self) -> int:
        return self.number


def launch(branch: Branch, body: Coroutine[Any, Any, Any], context: Context) -> None:
    """Start a branch whose `body` calls `finish` itself."""
    _start(BodyTask.__new__(BodyTask), branch, body, context)


def _start(task: BodyTask, branch: Branch, body: Any, context: Context) -> None:
    loop = branch.replay.loop
    if branch.parent is not None and branch.parent.cancel is not NONE:
        cancels.inherit(branch, branch.parent)
    task.branch, branch.task, branch.context = branch, task, context
    context.run(current.set, branch)
    loop.is_starting_task = True
    BodyTask.__init__(task, body, loop=loop, name="body", context=context)
    loop.is_starting_task = False


def finish(branch: Branch, error: BaseException | None) -> None:
    """Close a branch whose task has ended. Its parent adopts the tasks that it leaves open."""
    tree, parent, replay = branch.tree, branch.parent, branch.replay
    del tree.open[branch]
    if parent is None or parent.scope is not branch.scope:
        branch.scope.ended_at = replay.delivered
    if error is not None and not isinstance(error, asyncio.CancelledError):
        tree.last_failure = replay.delivered, error
    for child in branch.children or ():
        child.parent = parent
    if parent is not None and parent.task is not None:
        assert parent.children is not None
        del parent.children[branch]
        parent.children |= branch.children or ()
        if parent.cancel is not NONE:
            tree.to_cancel[parent] = None
            tree.last_ended = branch.task, branch
            if branch.cancel is DELIVERED:
                was_raised = isinstance(error, asyncio.CancelledError)
                branch.has_lost_work = was_raised or branch.task.cancelled()
            if branch.cancel is DELIVERED or branch.has_lost_work:
                cancels.pass_up(branch, parent)
    branch.task.branch = branch.children = branch.part = None
    del branch.context
    branch.task = None  # type: ignore[assignment]


class Tasks:
    """Implements `loop.create_task` for one pass."""

    def __init__(self, run_id: str, home: str) -> None:
        # asyncio keeps the tasks of all runs in one set, so their hashes differ in the high bits.
        self._number = zlib.crc32(run_id.encode()) << 28
        self._frameworks = [each for each in frames.FRAMEWORKS if each != home]
        self._made_ahead: dict[int, _Task] = {}  # for `as_completed`, by the coroutine's id
        self._contexts: dict[int, Branch] = {}  # by the id of a caller's context, its branch
        self._last_place: tuple[FrameType, int] | None = None
        self._last_cleanup = Cleanup.NONE

    def create(self, creator: Branch, body: Any, name: object, context: Context | None) -> _Task:
        if self._made_ahead and (task := self._made_ahead.pop(id(body), None)):
            return task
        if not asyncio.iscoroutine(body):
            raise TypeError(f"a coroutine was expected, got {body!r}")
        entry, caller = _callers()
        if entry is not None and entry.f_code.co_name == "as_completed":
            for each in self._in_given_order(creator, entry, caller, body):
                self._made_ahead[id(each)] = self._create(creator, each, None, None, entry, caller)
            return self._made_ahead.pop(id(body))
        if entry is not None:  # Python 3.11 names a task only later, and anyio makes names up
            name = entry.f_locals.get("name", name)
        return self._create(creator, body, name, context, entry, caller)

    def _in_given_order(
        self, creator: Branch, entry: FrameType, caller: FrameType, body: Any
    ) -> Iterable[Any]:
        """The coroutines that `as_completed` was given, in their order. It would use a set's."""
        given = entry.f_locals["fs"]
        if iter(given) is given or isinstance(given, set | frozenset):
            discard([body])
            creator.replay.halt(
                f"{where(_site(caller))}: as_completed would start these in another order on each "
                "replay. Give it a list: write [...] around them"
            )
        return {id(each): each for each in given if asyncio.iscoroutine(each)}.values()

    def _create(
        self,
        creator: Branch,
        body: Any,
        name: object,
        context: Context | None,
        entry: FrameType | None,
        caller: FrameType,
    ) -> _Task:
        task = _Task.__new__(_Task)
        # `wait_for` makes a task only on Python 3.11.
        waits_for = entry is not None and entry.f_code.co_name == "wait_for"
        if waits_for or frames.package(caller) in self._frameworks:
            scope, task.number = creator.scope, id(task) >> 4 if waits_for else self._next_number()
            scope.is_shared |= not waits_for
        else:
            scope, task.number = _new_scope(creator, body, name, _site(caller)), self._next_number()
        branch = Branch(creator.replay, creator.tree, scope, creator if creator.task else None)
        branch.born_in = self._cleanup_at(caller)
        if type(body) is not CoroutineType:  # anyio looks into its tasks' coroutines
            branch.part, body = body, _awaited(body)
            if isinstance(branch.part, Call):
                branch.part.hand_on()
        _start(task, branch, body, self._context_for(branch, context))
        task.set_name(name or f"Task-{branch.number}")
        task.add_done_callback(_on_done, context=branch.context)
        return task

    def _cleanup_at(self, caller: FrameType) -> Cleanup:
        """The kind of cleanup at `caller`. It is cached, since a fan-out asks again and again."""
        if self._last_place != (place := (caller, caller.f_lasti)):
            self._last_place, self._last_cleanup = place, cleanup_in(frames.running(caller))
        return self._last_cleanup

    def _next_number(self) -> int:
        self._number += 1
        return self._number

    def _context_for(self, branch: Branch, given: Context | None) -> Context:
        """The context for a new task: the given one, or a copy if another task is using that.

        The current branch is found through the context, so two open tasks cannot share one.
        """
        if given is None:
            return copy_context()
        user = given.get(current)
        if user is self._contexts.get(id(given)) and isinstance(user, Branch) and user.task:
            return given.copy()
        try:
            given.run(int)
        except RuntimeError:  # it is the creator's own
            return given.copy()
        self._contexts[id(given)] = branch
        return given


def _new_scope(creator: Branch, body: Any, name: object, site: Site) -> Scope:
    replay = creator.replay
    code = site, getattr(body, "cr_code", None) or getattr(body, "site", None)
    try:
        own = None if name is None else str(name)
        scope = creator.scope.next_task(own, code, site, replay.delivered)
    except NameRefused as refusal:
        discard([body])
        replay.halt(str(refusal))
    replay.scopes[scope.prefix] = scope
    return scope


def _callers() -> tuple[FrameType | None, FrameType]:
    """The function of asyncio or anyio through which a task is asked for, and who called that."""
    entry, frame = None, sys._getframe(2)
    while (package := frames.package(frame)) in frames.PLUMBING and frame.f_back:
        if package != "everystep":
            entry = frame
        elif entry is not None:
            break
        frame = frame.f_back
    return entry, frame


def _site(frame: FrameType) -> Site:
    return frame.f_code, frame.f_lasti


async def _awaited(call: Any) -> Any:
    return await call


def _on_done(task: Any) -> None:
    if (branch := task.branch) is not None:
        discard([branch.part])
        # `exception()` would count as having seen it.
        if (error := None if task.cancelled() else task._exception) is not None:
            branch.tree.failed.append(task)
        finish(branch, error)
