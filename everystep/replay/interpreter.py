"""Drives one pass over a workflow's body: records go in, unanswered requests come out."""

import asyncio
import sys
from collections.abc import Callable, Container, Sequence
from contextvars import Context
from typing import Any, NoReturn

from everystep import codec
from everystep.model.cancelled import Cancelled
from everystep.model.records import BUILTIN, CANCEL, CLOCK, DONE, RENAMED, Block, Record
from everystep.replay import cancels, closing, endings, frames, guard, review, sets, tasks
from everystep.replay.branch import DELIVERED, NONE, PENDING, BodyTask, Branch, Tree, current
from everystep.replay.clock import BodyClock
from everystep.replay.endings import Continuation, Continue, Finish
from everystep.replay.halting import Halt
from everystep.replay.loop import BodyLoop, Callback, retries_a_cancel
from everystep.replay.remedies import raised
from everystep.replay.replay import Facts, Replay
from everystep.replay.requests import Attempt, Request
from everystep.replay.scopes import Scope
from everystep.replay.timers import Timer
from everystep.replay.workflows import WorkflowCall

_NO_HORIZON = 2**30 - 1
_ROUNDS = 1_000  # rounds of the loop, after which its tasks may be busy waiting

_RESOLVED: asyncio.Future[None] = asyncio.Future(loop=BodyLoop(None))  # type: ignore[abstract]
_RESOLVED.set_result(None)


class Interpreter:
    __slots__ = (
        "_cancel_mark", "_clock", "_end", "_leftovers", "_loop", "_replay", "_root", "_tasks",
        "_timers", "_tree", "_unmarked_renames", "_withheld", "ending", "facts", "last_seq",
    )  # fmt: skip

    def __init__(self, facts: Facts, records: list[Record]) -> None:
        self.facts = facts
        self.ending: Finish | Continuation | None = None
        self._loop = loop = BodyLoop(self)  # type: ignore[abstract]
        self._replay = replay = Replay(facts, records, loop)
        history = replay.history
        self.last_seq = history.last_seq  # the newest stored record's
        self._cancel_mark = history.cancel  # until it has taken effect
        self._unmarked_renames = history.renames.entries != history.renaming.declared
        self._clock = BodyClock(history.stamps)
        self._tree = Tree()
        self._root = Branch(replay, self._tree, Scope(), None)
        self._tasks: tasks.Tasks | None = None
        self._timers: list[Timer] = []  # not yet armed
        self._withheld: list[Request] = []
        self._leftovers: list[Branch] = []  # tasks that outlived the body, and are now cancelled
        self._end: tuple[Any, BaseException | None] | None = None  # the body's result or error

    async def _main(self) -> None:
        facts, result, error = self.facts, None, None
        try:
            try:
                args, kwargs = facts.workflow.decode_input(facts.input, facts.by_name)
                if facts.by_name:  # start over as an ordinary call, with its limits and timeout
                    site = facts.workflow.function.__code__, 0
                    raise Continue(WorkflowCall(site, True, facts.workflow, args, kwargs))
                body = facts.workflow.function(*args, **kwargs)
            except Exception as problem:
                name = facts.workflow.name
                self._replay.halt(f"the run's input does not fit {name!r}: {problem}")
            result = await body
            # A task group lets its creator go on as if the cancelled tasks had done their work.
            if self._root.cancel is PENDING and self._root.has_lost_work:
                raise Cancelled("cancelled in one of its tasks")
        except KeyboardInterrupt:
            raise
        except BaseException as raised:
            error = raised
        if not self._replay.closed:
            self._end = result, error
            if error is not None and self._replay.failures.bug_in(error) is not None:
                self._replay.mistakes.append(self._replay.position)
            tasks.finish(self._root, error)

    # For the worker -------------------------------------------------------------------------------

    @property
    def block(self) -> Block | None:
        return self._replay.block

    @property
    def delivered(self) -> int:
        """How many records the body has been given."""
        return self._replay.delivered

    @property
    def closed(self) -> bool:
        return self._replay.closed

    @property
    def answering(self) -> Container[str]:
        """A live view of the labels of the `answering` blocks that are open."""
        return self._replay.answering

    def is_behind(self) -> bool:
        """Is there recorded work that this pass has yet to reach?"""
        return self._replay.history.is_behind()

    def stop(self, message: str) -> None:
        self._replay.stop(message)

    def advance(self, answers: Sequence[tuple[Request | None, Record]] = ()) -> list[Request]:
        """Deliver these records, and return the requests that the body makes next."""
        guard.guarded(self.feed, answers)
        return self.take_requests()

    def feed(self, answers: Sequence[tuple[Request | None, Record]]) -> None:
        """Deliver newly committed records, and replay as far as possible. Inside the guard."""
        loop, replay = self._loop, self._replay
        guard.switch_to(loop)
        loop.is_driven, loop.outer_error = True, sys.exception()
        try:
            if self._root.task is None and self._end is None:
                tasks.launch(self._root, self._main(), Context())
                if replay.unreached:
                    self._open_horizon()
                self._run()
            for request, record in answers:
                replay.history.records.append(record)
                if request is not None:
                    self._deliver(request, record)
                elif record.kind == CANCEL:
                    self._cancel_mark = record
                elif record.kind == CLOCK:
                    replay.history.stamps.append(record)
                if self._cancel_mark is not None or replay.unreached:
                    self._catch_up()
            if not answers:
                self._catch_up()
        finally:
            loop.is_driven, loop.outer_error = False, None

    def take_requests(self) -> list[Request]:
        """The requests made since the last call. Reviewing them may block or end the run."""
        replay = self._replay
        requests, replay.new = replay.new, []
        if replay.interrupted or self._withheld:
            requests = self._withhold(requests)
        is_crowded = len(replay.seen) + len(requests) > review.MAX_OUTCOMES
        if replay.unreached or replay.unused or is_crowded or not replay.open:
            self._review(requests)
        return requests

    def take_lone_attempt(self) -> Request | None:
        """A shortcut for `take_requests`, for the commonest turn: the body awaits one new step.

        It gives that request only if there is nothing to review, note or cancel. Otherwise it gives
        None and takes nothing, and the caller goes the long way.
        """
        replay = self._replay
        if (
            len(replay.new) != 1
            or replay.unreached or replay.unused or replay.interrupted or replay.cancelled
            or replay.notes or replay.block or self._withheld or self._unmarked_renames
            or self._clock.is_watched or len(replay.seen) >= review.MAX_OUTCOMES
        ):  # fmt: skip
            return None
        request = replay.new[0]
        if type(request.action) is not Attempt or request.branch.cancel is not NONE:
            return None
        return None if request.marked else replay.new.pop()

    def take_cancelled(self) -> list[Request]:
        """Requests that were handed out earlier, and that a cancel may have reached since."""
        replay = self._replay
        cancelled, replay.cancelled = replay.cancelled, []
        return cancelled and [each for each in cancelled if each.action is not None]

    def is_cancelled(self, request: Request) -> bool:
        """Is the worker to record `request.cancellation()` in place of performing it?"""
        if request.interrupted:
            return not request.shielded or type(request.action) is Attempt
        branch = request.branch
        if branch is None or (branch.cancel is NONE and not request.awaits_cancel):
            return False
        return bool(branch.gives_way(request))

    def interrupts(self, request: Request) -> bool:
        """Is the request's attempt, which has started, to be stopped and recorded as cancelled?"""
        assert isinstance(request.action, Attempt)
        if request.interrupted or not request.action.spec.interruptible:
            return request.interrupted
        return bool(request.branch.is_reached_by_cancel(request))

    @property
    def original_key(self) -> Callable[[str], str]:
        return self._replay.history.renaming.original

    @property
    def stray_permits(self) -> dict[str, str]:
        return self._replay.history.renaming.stray_permits

    def request_cancel(self, reason: str) -> None:
        self._replay.cancel_reason = self._replay.cancel_reason or reason

    @property
    def cancel_reason(self) -> str | None:
        return self._replay.cancel_reason

    @property
    def needs_cancel_mark(self) -> bool:
        replay = self._replay
        if replay.cancel_reason is None or replay.cancel_arrived or self._cancel_mark:
            return False
        return not (replay.block or self.ending)

    @property
    def watches_clock(self) -> bool:
        return self._clock.is_watched

    def stamp(self, now: float) -> str | None:
        return self._clock.stamp(now)

    @property
    def has_notes(self) -> bool:
        lacks_a_stamp = self._clock.is_watched and self._clock.lacks_a_start
        return lacks_a_stamp or self._unmarked_renames or bool(self._replay.notes)

    def take_notes(self, now: float) -> list[tuple[Request | None, str, str]]:
        """Records to write that nothing waits for, as their request, kind and value."""
        replay = self._replay
        notes: list[tuple[Request | None, str, str]] = []
        if replay.block or self.ending:
            return notes
        if self._unmarked_renames:
            notes.append((None, RENAMED, codec.encode(replay.history.renames.entries)))
        if self._clock.lacks_a_start and (stamp := self._clock.stamp(now)):
            notes.append((None, CLOCK, stamp))
        notes += ((request, DONE, value) for request, value in replay.notes)
        self._unmarked_renames, replay.notes = False, []
        return notes

    def close(self) -> None:
        """End the pass. A body that has not ended is unwound, and runs no step on the way."""
        self._replay.close()
        self._loop.shut()
        if self._root.task is not None or (self._end is not None and self._tree.open):
            guard.guarded(self._unwind, self._tree)
        self._replay.clear()
        self._root.scope.forget_tasks()
        self._tree.clear()
        self._end, self._tasks, self._timers, self._withheld = None, None, [], []

    def _unwind(self, tree: Tree) -> None:
        guard.switch_to(self._loop)
        closing.unwind(tree)

    # Running the loop -----------------------------------------------------------------------------

    def _catch_up(self) -> None:
        """Deliver the stored records that tasks wait for, and a stored cancel, in `seq` order."""
        replay = self._replay
        while replay.block is None:
            mark = self._cancel_mark
            is_next = mark is not None and mark.seq < (replay.next_due or _NO_HORIZON)
            if mark and is_next and replay.history.has_reached_all_before(mark.seq):
                self._cancel_mark, replay.cancel_arrived = None, True
                replay.cancel_reason = replay.cancel_reason or codec.decode(mark.value)
                replay.cancelled += (each for each in replay.open if each.awaits_cancel)
                cancels.begin([each for each in self._tree.open if each.parent is None])
                self._run()
            elif replay.next_due is not None:
                request, record = replay.pop_due()
                is_changed = record.digest != request.digest or record.name != request.name
                if is_changed and not request.records:
                    self._judge(request, record)
                if replay.block is None:
                    self._deliver(request, record)
            else:
                return

    def _judge(self, request: Request, record: Record) -> None:
        lineage = request.branch.lineage() if request.branch else ()
        open_tasks = [each.task for each in lineage if each.task]
        self._replay.judge(request, record, lambda loops: sets.is_in_sight(open_tasks, loops))

    def _deliver(self, request: Request, record: Record) -> None:
        """Give a request its record. If that is an outcome, resume the task that waits for it."""
        loop, replay, tree = self._loop, self._replay, self._tree
        try:
            if not replay.deliver(request, record):
                return
            wake, request.wake = request.wake, None
            if replay.block is not None:
                return
            tree.trigger = replay.delivered, request
            if wake is not None:
                if replay.unreached and not loop.ready:
                    self._open_horizon()
                request.context.run(wake, _RESOLVED)
                loop.horizon = 0
        except (Halt, SystemExit):  # as in `run_ready`
            pass
        if tree.settling and not replay.interrupted:
            settling, tree.settling = tree.settling, []
            for future in settling:
                if not future.done():
                    future.set_result(None)
        # Shortcut: usually one task has gone on to its next operation, and `_run` would find
        # nothing to do.
        if loop.ready or self._timers or tree.to_cancel or self._end or not replay.open:
            self._run()

    def _open_horizon(self) -> None:
        """One task is about to run, with nothing else to do. See `BodyLoop.horizon`."""
        if not (self._cancel_mark or self._tree.to_cancel):
            self._loop.horizon = self._replay.next_due or _NO_HORIZON

    def _run(self) -> None:
        """Run the body's tasks as far as they can go without another record."""
        loop, replay, tree = self._loop, self._replay, self._tree
        while replay.block is None:
            if loop.ready:
                loop.run_ready(_ROUNDS)
            loop.horizon = 0
            if self._timers:
                self._arm_timers()
            if tree.to_cancel and cancels.deliver(tree):
                continue
            if self._end is not None and (tree.open or replay.open) and self._cancel_leftovers():
                continue
            if loop.ready:
                if self._is_busy_waiting():
                    return
            elif replay.open or not tree.open or not cancels.break_deadlock(tree):
                return

    def _is_busy_waiting(self) -> bool:
        """Might the tasks be polling for the next record? Then the loop stops until that comes."""
        open_requests = self._replay.open
        if any(not each.name.startswith(BUILTIN) for each in open_requests):
            return True
        # A cancelled anyio scope cancels its task again in every round, and a task group's exit
        # swallows each of those and goes on waiting.
        return bool(open_requests) and any(map(retries_a_cancel, self._loop.ready))

    def _arm_timers(self) -> None:
        timers, self._timers = self._timers, []
        try:
            for timer in timers:
                timer.arm()
        except Halt:
            pass

    def _cancel_leftovers(self) -> bool:
        """Cancel what outlived the body: its tasks, any that their cleanup creates, then timers.

        Returns whether the loop has something to run.
        """
        replay = self._replay
        while self._leftovers:  # this runs after each record, so it must not go through them all
            if self._leftovers[-1].task:
                return False
            self._leftovers.pop()
        if self._tree.open:
            self._leftovers = [each for each in self._tree.open if each.parent is None]
            for branch in self._leftovers:
                branch.task.cancel()
        elif len(replay.open) > len(replay.interrupted):
            for request in list(replay.open):
                replay.interrupt(request)
        return bool(self._loop.ready)

    # Reviewing what the body has come to ----------------------------------------------------------

    def _withhold(self, requests: list[Request]) -> list[Request]:
        """Hold new work back while a `once` step is being interrupted, as it may end in doubt."""
        requests, self._withheld = self._withheld + requests, []
        if not any(each.once for each in self._replay.interrupted):
            return requests
        self._withheld = [each for each in requests if not (each.interrupted or each.marked)]
        return [each for each in requests if each.interrupted or each.marked]

    def _review(self, requests: list[Request]) -> None:
        replay, tree = self._replay, self._tree
        if replay.block or self.ending:
            return
        try:
            if replay.open:
                if requests:
                    review.check_new_work(replay, requests)
            elif self._end is None or tree.open:
                review.check_deadlock(replay, tree)
            else:
                review.check_end(replay, self._end[1])
                self.ending = endings.ending(replay, *self._end, self._root.cancel is DELIVERED)
                review.report_unseen_failures(replay, tree)
        except Halt:
            pass

    # For the loop ---------------------------------------------------------------------------------

    def _caller(self) -> Branch:
        """The branch that is running or, in a callback that has outlived its own, the oldest."""
        branch = current.get()
        if type(branch) is Branch and branch.replay is self._replay and branch.task is not None:
            return branch
        return next(iter(self._tree.open), self._root)

    def start_task(self, coroutine: Any, name: object, context: Context | None) -> Any:
        if self._tasks is None:
            home = self.facts.workflow.function.__module__.partition(".")[0]
            self._tasks = tasks.Tasks(self.facts.id, home)
        return self._tasks.create(self._caller(), coroutine, name, context)

    def start_timer(self, delay: float, callback: Callback) -> Timer:
        timer = Timer(self._caller(), self._clock, delay, callback)
        if delay <= 0:
            timer.fire()
        else:
            self._timers.append(timer)
        return timer

    def read_clock(self) -> float:
        return self._clock.read(self._replay.last.seq)

    def on_task_yielded(self, task: Any, error: BaseException | None) -> None:
        if not isinstance(task, BodyTask):
            task.get_coro().close()
            place = frames.blame(frames.running())[0]
            self._replay.halt(f"{place}: in a body, make a task with create_task, not Task(...)")
        if error is None:
            if not frames.is_in_anyio_io(task.get_coro()):
                return
        else:
            frames.release_future(task.get_coro())
        self._refuse(task.branch)

    def on_foreign_call(self) -> NoReturn:
        self._refuse(self._caller())

    def _refuse(self, branch: Branch | None) -> NoReturn:
        lineage = reversed([each for each in branch.lineage() if each.task]) if branch else ()
        self._replay.halt(frames.explain_foreign(*(each.frames() for each in lineage)))

    def on_foreign_wake_up(self) -> None:
        self._replay.stop(
            "code outside the run has woken one of the body's tasks, through a lock, a queue or a "
            "future that they share. A replay would differ: use receive, a step or a Limit"
        )

    def on_callback_failed(self, error: BaseException) -> None:
        self._replay.stop(f"a callback on the body's event loop {raised(error)}")
