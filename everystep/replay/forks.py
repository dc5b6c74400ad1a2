"""A fork: a task group whose branches have numbered scopes, behind `parallel` and `race`."""

import asyncio
from collections.abc import Generator
from contextvars import copy_context
from types import coroutine
from typing import Any, Literal

from everystep import codec
from everystep.model.cancelled import Cancelled
from everystep.replay import cancels, frames, tasks
from everystep.replay.branch import DELIVERED, PENDING, Branch
from everystep.replay.calls import discard, refuse
from everystep.replay.cleanup import Cleanup, cleanup_in
from everystep.replay.requests import Request
from everystep.replay.scopes import Group, NameRefused, Scope

_MAX_NOTES = 20


class Fork:
    def __init__(
        self,
        parent: Branch,
        request: Request,
        parts: tuple[Any, ...],
        limit: int | None,
        stop_on: Literal["failure", "end"] | None,
        winner: int | None = None,
    ) -> None:
        """If a `winner` is recorded, only that branch can decide the race."""
        self.results: list[Any] = []  # by index, of the branches that have been started
        self.errors: dict[int, BaseException] = {}
        self.decider: int | None = None  # the branch whose end cancelled the others
        self._parent = parent
        self._site = request.site
        self._parts = parts
        self._limit = limit
        self._stop_on = stop_on
        self._winner = winner
        self._group = Group(request.key, parent.scope, parts, True, bool(stop_on))
        self._group.ends_together = not (limit or stop_on)
        self._context = copy_context()
        self._born_in = cleanup_in(frames.running())
        self._open: dict[Branch, bool] = {}  # each open branch, and whether it has begun to run
        self._ended: asyncio.Future[None] | None = None
        self._was_cancelled = False  # a branch has had `Cancelled` with no decider to cause it
        self._has_losers = False  # one has had it since there was a decider
        self._interrupt: asyncio.CancelledError | None = None  # a cancel of the parent's task

    @coroutine
    def run(self) -> Generator[Any, Any, None]:
        """Run the branches to their ends, and pass a cancel that reached them on outward."""
        parent, group = self._parent, self._group
        try:
            parent.scope.note_fork(group.key.removeprefix(parent.scope.prefix), self._site)
        except NameRefused as refusal:
            parent.replay.halt(str(refusal))
        if parent.replay.closed:
            yield
        self._start_more()
        yield from self._join()
        group.closed_at = parent.replay.delivered
        if not parent.replay.unreached:  # the parts are needed only to judge an edit
            group.parts = ()
        discard(self._parts[len(self.results) :])
        if self._interrupt is not None:
            raise self.with_others(self._interrupt)
        is_cut_short = len(self.results) < len(self._parts) and self.decider is None
        is_reached = self._was_cancelled or (self._has_losers and not self._is_cleanup())
        if parent.cancel is PENDING and (is_reached or is_cut_short):
            yield from parent.raise_cancelled(
                self.with_others(Cancelled(f"cancelled in {group.key!r}"))
            )
        if self._was_cancelled and self.decider is None:
            refuse(
                self._site, f"the run cancelled branches of {group.key!r}, but this code would not"
            )

    def _is_cleanup(self) -> bool:
        return max(self._parent.spared, self._born_in) is not Cleanup.NONE

    def _join(self) -> Generator[Any, Any, None]:
        """Wait until no branch is open. A cancel of the parent's task is passed on to them."""
        parent = self._parent
        parent.is_joining = True
        try:
            while True:
                self._ended = asyncio.Future(loop=parent.replay.loop)
                try:
                    # Even with no branches it yields, and so lets the parent's siblings go first.
                    yield from self._ended if self._open else (None,)
                except asyncio.CancelledError as error:
                    if self._interrupt is None:
                        self._interrupt = error
                        for branch, has_begun in self._open.items():
                            if has_begun:
                                branch.task.cancel()
                if not self._open:
                    return
        finally:
            parent.is_joining, self._ended = False, None

    def _start_more(self) -> None:
        """Start as many of the remaining branches as `limit` allows, unless the fork is ending."""
        parent, replay = self._parent, self._parent.replay
        is_spared = self._is_cleanup() and not self._was_cancelled
        is_cancelled = parent.cancel is PENDING and not is_spared
        if self.results and (self.decider is not None or self._interrupt or is_cancelled):
            return
        for index in range(len(self.results), len(self._parts)):
            if len(self._open) == self._limit:
                return
            scope = Scope(self._group, index, replay.delivered)
            replay.scopes[scope.prefix] = scope
            branch = Branch(replay, parent.tree, scope, parent)
            branch.born_in, branch.part = self._born_in, self._parts[index]
            self.results.append(None)
            self._open[branch] = False
            tasks.launch(branch, self._run_branch(branch, index), self._context.copy())

    async def _run_branch(self, branch: Branch, index: int) -> None:
        self._open[branch] = True
        try:
            if self._interrupt is None:
                self.results[index] = await branch.part
            else:
                discard([branch.part])
        except KeyboardInterrupt:
            raise
        except BaseException as error:
            self.errors[index] = error
        if not (branch.replay.closed or branch.replay.block):
            self._on_end(branch, index)

    def _on_end(self, branch: Branch, index: int) -> None:
        error = self.errors.get(index)
        del self._open[branch]
        if branch.cancel is DELIVERED:
            self._was_cancelled |= self.decider is None
            self._has_losers |= self.decider is not None
        tasks.finish(branch, error)
        if self._stop_on and self.decider is None and self._decides(branch, index, error):
            self.decider = index
            cancels.begin(self._open, error)
        if len(self.results) < len(self._parts):
            self._start_more()
        if not self._open and self._ended is not None and not self._ended.done():
            self._ended.set_result(None)

    def _decides(self, branch: Branch, index: int, error: BaseException | None) -> bool:
        """Does this branch's end cancel the others?"""
        if self._interrupt is not None:
            return False
        if self._winner is not None:
            return index == self._winner
        if branch.cancel is DELIVERED and isinstance(error, asyncio.CancelledError):
            return False
        return self._stop_on == "end" or error is not None

    def with_others(self, error: Any) -> Any:
        """The error, with the other branches' failures as notes."""
        others = {index: each for index, each in sorted(self.errors.items()) if each is not error}
        self._parent.replay.failures.note_siblings(error, list(others.values()))
        failed = [
            each for each in others.items() if not isinstance(each[1], asyncio.CancelledError)
        ]
        for index, each in failed[:_MAX_NOTES]:
            told = codec.describe_error(codec.encode_error(each))
            branch = f"{self._group.key}.{index}"
            codec.add_note(error, f"Branch {branch} also failed: {told['type']}: {told['message']}")
        if len(failed) > _MAX_NOTES:
            codec.add_note(error, f"{len(failed) - _MAX_NOTES:,} more branches failed")
        return error
