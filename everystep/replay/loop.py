"""The event loop under a body. It has no clock and no sockets, and runs only when it is told to.

Callbacks run in the order of asyncio's own loop, so tasks interleave as they would there, and the
same way on every pass.
"""

import asyncio
import gc
import sys
from collections.abc import Callable
from contextvars import Context, copy_context
from itertools import groupby
from typing import Any, NoReturn, Protocol

from msgspec import Struct

from everystep.replay.halting import Halt


class Host(Protocol):
    """What the loop leaves to the pass that it belongs to."""

    def start_task(self, coroutine: Any, name: object, context: Context | None) -> Any: ...

    def start_timer(self, delay: float, callback: "Callback") -> Any: ...

    def read_clock(self) -> float: ...

    def on_task_yielded(self, task: Any, error: BaseException | None) -> None:
        """A task yielded something other than a future of this loop.

        `error` is None for a bare yield, as in `sleep(0)`. Otherwise it is asyncio's complaint.
        """

    def on_callback_failed(self, error: BaseException) -> None: ...

    def on_foreign_call(self) -> NoReturn:
        """The body has asked the loop for something outside the process."""

    def on_foreign_wake_up(self) -> None:
        """Code outside the body has completed one of its futures."""


class Callback(Struct, eq=False):
    """Stands in for `asyncio.Handle`, at a tenth of its cost."""

    function: Callable[..., Any] | None
    args: tuple[Any, ...]
    context: Context
    rank: int | None = None  # see `BodyLoop.rank_since`

    def cancel(self) -> None:
        self.function, self.args = None, ()

    def cancelled(self) -> bool:
        return self.function is None


class _Future(asyncio.Future[Any]):
    """A future with a fixed hash, so that the sets from `asyncio.wait` have a fixed order."""

    number = 0

    def __hash__(self) -> int:
        return self.number


class BodyLoop(asyncio.AbstractEventLoop):
    def __init__(self, host: Host | None) -> None:
        self.ready: list[Callback] = []
        self.is_driven = False  # the pass is having its turn
        self.is_starting_task = False
        self.running: Callback | None = None
        # What the program handles around its event loop, as in `except ImportError: run(main())`.
        self.outer_error: BaseException | None = None
        # A shortcut for replay. While one task runs and nothing else is ready, it may take any
        # stored record whose `seq` is below this at once, since suspending would only lead to the
        # same record being delivered next. Whatever gives the loop other work sets this to 0.
        self.horizon = 0
        self._host = host
        self._is_ranked = False
        self._may_spin = False  # in this round, a task has declined one of anyio's cancels
        # anyio's retries of a cancel, put off until other work comes
        self._resting: list[Callback] = []
        self._futures = 0

    def run_ready(self, most: int) -> None:
        """Run until nothing is ready, or for `most` rounds."""
        if self._resting and self.ready:
            self.ready += self._resting
            self._resting, self.horizon = [], 0
        while (batch := self.ready) and most:
            self.ready, most = [], most - 1
            if self._is_ranked:
                batch, self._is_ranked = _by_rank(batch), False
            for callback in batch:
                if callback.function is not None:
                    self.running = callback
                    try:
                        callback.context.run(callback.function, *callback.args)
                    except (Halt, SystemExit):  # a task has kept its `SystemExit`, and re-raises it
                        pass
                    except (Exception, asyncio.CancelledError) as error:
                        self._open_host().on_callback_failed(error)
            self.running = None
            if self._may_spin:
                self._may_spin = False
                if all(map(retries_a_cancel, batch + self.ready)):
                    self._resting, self.ready = self.ready, []

    def handled_error(self) -> BaseException | None:
        """The exception that the running task is handling, if any."""
        error = sys.exception()
        return None if error is self.outer_error else error

    def note_declined_cancel(self) -> None:
        """Note that a task ignored a cancel from anyio, which will retry it in every round."""
        self._may_spin = True

    def rank_since(self, start: int, rank: int) -> None:
        """Rank the ready callbacks from index `start` on. Adjacent ones run in order of rank.

        anyio cancels tasks in the order of its sets, which differs from pass to pass.
        """
        self._is_ranked = True
        for callback in self.ready[start:]:
            if callback.rank is None:
                callback.rank = rank

    def shut(self) -> None:
        self._host, self.ready, self._resting, self.horizon = None, [], [], 0

    def _open_host(self) -> Host:
        if self._host is None:
            raise Halt
        return self._host

    # What asyncio calls ---------------------------------------------------------------------------

    def call_soon(self, callback: Any, *args: Any, context: Any = None) -> Any:  # type: ignore[override]
        handle = Callback(callback, args, copy_context() if context is None else context)
        self.horizon = 0
        if not self.is_driven:
            if self._host is not None:
                self._host.on_foreign_wake_up()
        elif args or self.is_starting_task or self._may_go_on(callback):
            self.ready.append(handle)
        return handle

    def _may_go_on(self, callback: Any) -> bool:
        """Check a task's step that has no argument: the task yielded no future of this loop."""
        if type(callback).__name__ != "TaskStepMethWrapper":
            return True
        # Only the collector can see the error that the task means to throw into its coroutine.
        error = next((e for e in gc.get_referents(callback) if isinstance(e, BaseException)), None)
        try:
            self._open_host().on_task_yielded(callback.__self__, error)
        except Halt:
            return False
        return True

    def call_later(self, delay: float, callback: Any, *args: Any, context: Any = None) -> Any:  # type: ignore[override]
        handle = Callback(callback, args, copy_context() if context is None else context)
        self.horizon = 0
        return self._open_host().start_timer(delay, handle)

    def call_at(self, when: float, callback: Any, *args: Any, context: Any = None) -> Any:  # type: ignore[override]
        timer = self.call_later(when - self.time(), callback, *args, context=context)
        timer.due = when  # exactly, or anyio would find that its deadline has not quite come
        return timer

    def time(self) -> float:
        return self._open_host().read_clock()

    def create_future(self) -> asyncio.Future[Any]:
        future = _Future(loop=self)
        future.number = self._futures = self._futures + 1
        return future

    def create_task(self, coro: Any, *, name: Any = None, context: Any = None, **_: Any) -> Any:
        if self._host is None:
            coro.close()
        return self._open_host().start_task(coro, name, context)

    def get_task_factory(self) -> None:
        return None

    def get_debug(self) -> bool:
        return False

    def is_running(self) -> bool:
        return self._host is not None

    def is_closed(self) -> bool:
        return self._host is None

    def call_exception_handler(self, context: dict[str, Any]) -> None:
        """Ignore asyncio's reports, which would repeat on every pass. See `review` for ours."""

    def call_soon_threadsafe(self, callback: Any, *args: Any, context: Any = None) -> Any:  # type: ignore[override]
        if asyncio._get_running_loop() is self:
            return self.call_soon(callback, *args, context=context)
        if (host := self._host) is not None:
            host.on_foreign_wake_up()
        return Callback(None, (), Context())

    def _refuse(self, *args: Any, **kwargs: Any) -> NoReturn:
        self._open_host().on_foreign_call()


# Every other method of a loop, such as those for sockets and threads, blocks the run.
for _name in vars(asyncio.AbstractEventLoop).keys() - vars(BodyLoop).keys():
    if not _name.startswith("_"):
        setattr(BodyLoop, _name, vars(BodyLoop)["_refuse"])


def retries_a_cancel(callback: Callback) -> bool:
    """Is this the callback by which a cancelled anyio scope cancels its tasks again?"""
    return getattr(callback.function, "__name__", "") == "_deliver_cancellation"


def _by_rank(batch: list[Callback]) -> list[Callback]:
    runs = groupby(batch, lambda callback: callback.rank is None)
    return [each for _, run in runs for each in sorted(run, key=lambda each: each.rank or 0)]
