"""Whatever a worker runs belongs to its supervisor, which sees how it ends."""

import asyncio
import concurrent.futures
import contextvars
import threading
from collections.abc import Callable, Coroutine
from typing import Any, Protocol

from anyio.abc import TaskGroup

from everystep.logs import log

_Task = asyncio.Task[None]
_GRACE = 1.0  # for cancelled steps to clean up


class StepOwner(Protocol):
    def on_lost(self, task: _Task) -> None: ...


class Supervisor:
    """A service that fails takes the engine down with it. A chore or a step does not."""

    def __init__(self, services: TaskGroup) -> None:
        self._services = services
        self._loop = asyncio.get_running_loop()
        self._host = asyncio.current_task()
        self._steps: dict[_Task, StepOwner] = {}
        self._on_done = self._step_lost  # bound once, since every step needs it twice
        self._context = contextvars.Context()

    def is_being_torn_down(self) -> bool:
        """Is `asyncio.run` cancelling every task as it ends? Such a cancel is no step's outcome."""
        return bool(self._host and self._host.cancelling())

    def start_service(self, service: Callable[[], Coroutine[Any, Any, object]]) -> None:
        self._services.start_soon(service)

    def start_thread(self, name: str, service: Callable[[], None]) -> asyncio.Future[None]:
        """Run a service on a daemon thread, which the caller must stop and may await."""
        ended: concurrent.futures.Future[None] = concurrent.futures.Future()
        ended.set_running_or_notify_cancel()

        def run() -> None:
            try:
                service()
            except BaseException as error:
                ended.set_exception(error)
            else:
                ended.set_result(None)

        async def observe() -> None:
            await asyncio.shield(end)

        end = asyncio.wrap_future(ended)
        threading.Thread(target=run, name=name, daemon=True).start()
        self.start_service(observe)
        return end

    def start_step(
        self, work: Coroutine[Any, Any, None], context: contextvars.Context, owner: StepOwner
    ) -> _Task:
        """`work` calls `step_ended` as it ends. If its task ends otherwise, its owner is told.

        It is a native task. anyio's cancellation repeats at every await, which would break a
        step's `finally` and lose asyncpg's ROLLBACK.
        """
        # Not through the loop's task factory: an eager one would run the step right here.
        task = asyncio.Task(work, loop=self._loop, name="step", context=context)
        task.add_done_callback(self._on_done, context=self._context)
        self._steps[task] = owner
        return task

    def step_ended(self, task: _Task) -> None:
        """Forget a step that ended normally. Removing its callback saves a turn of the loop."""
        task.remove_done_callback(self._on_done)
        del self._steps[task]

    def _step_lost(self, task: _Task) -> None:
        self._steps.pop(task).on_lost(task)

    def cancel_steps(self) -> None:
        for task in self._steps:
            if not task.cancelling():
                task.cancel()

    async def steps_stopped(self) -> None:
        if self._steps:
            await asyncio.wait(self._steps, timeout=_GRACE)


async def every(seconds: float, chore: Callable[[], Coroutine[Any, Any, object]]) -> None:
    """Do a chore for good, with this pause before each round. Its failures are only logged."""
    while True:
        await asyncio.sleep(seconds)
        try:
            await chore()
        except Exception:
            log.exception("upkeep.failed")
