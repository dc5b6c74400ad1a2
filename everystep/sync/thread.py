"""An engine on a thread of its own, and what becomes of it at a fork and at exit."""

import asyncio
import atexit
import contextvars
import os
import threading
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

from everystep.engine import Engine
from everystep.errors import EverystepError
from everystep.sync.caller import Caller
from everystep.sync.loop import BackgroundLoop

Action = Callable[[Engine], Awaitable[Any]]

_CLOSED = "the client was closed during this call, which may or may not have had its effect"
_FORKED = "the process forked during this call. It goes on in the parent, and not in this child"

starting = threading.RLock()
"""Held to make an `EngineThread`, so that a fork never copies half of one."""


class EngineThread:
    """Runs an engine on a thread. The first call opens it, or a later one if that failed."""

    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self._pid = os.getpid()
        self._loop = BackgroundLoop()
        self._calls: dict[Caller, asyncio.Task[None] | None] = {}
        self._opened: asyncio.Future[Exception | None] | None = None
        self._holder: asyncio.Task[None] | None = None
        self._stop = asyncio.Event()
        self._is_stopping = False
        self._thread = threading.Thread(target=self._run, name="everystep-client", daemon=True)
        _threads.add(self)
        self._thread.start()

    @property
    def is_inherited(self) -> bool:
        return self._pid != os.getpid()

    @property
    def is_usable(self) -> bool:
        return not (self._is_stopping or self.is_inherited)

    def call(self, caller: Caller, action: Action) -> Any:
        """Block until the action has ended. It sees the caller's context variables."""
        self._calls[caller] = None  # before the check, so that no stop can miss it
        try:
            if not self.is_usable:
                raise EverystepError(_FORKED if self.is_inherited else _CLOSED)
            self._soon(self._begin, caller, action)
            return caller.wait()
        except BaseException:  # as from Ctrl-C, with the action still under way
            self._soon(self._abandon, caller)
            raise

    def stop(self) -> None:
        """Ask the thread to stop. This never waits, so a finalizer may call it from any thread."""
        self._is_stopping = True
        self._soon(self._stop.set)

    def close(self) -> None:
        self.stop()
        if not self.is_inherited:
            self._thread.join()

    def pause_until(self, resumed: threading.Event) -> None:
        if not self.is_inherited and threading.current_thread() is not self._thread:
            self._loop.pause_until(resumed)

    def disown(self) -> None:
        self._loop.disown()
        self._fail_calls(_FORKED)

    def _soon(self, callback: Callable[..., object], *args: object) -> None:
        if not self.is_inherited:
            with suppress(RuntimeError):  # the loop has closed, and the calls are being failed
                self._loop.call_soon_threadsafe(callback, *args)

    def _fail_calls(self, why: str) -> None:
        for caller in list(self._calls):
            caller.fail(EverystepError(why))

    # The rest runs on the thread.

    def _run(self) -> None:
        try:
            self._loop.run_until_complete(self._serve())
        finally:
            self._is_stopping = True
            self._loop.close()
            self._fail_calls(_CLOSED)
            _threads.discard(self)

    async def _serve(self) -> None:
        await self._stop.wait()
        if tasks := [task for task in (*self._calls.values(), self._holder) if task]:
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks)
        if leftovers := asyncio.all_tasks() - {asyncio.current_task()}:
            await asyncio.wait(leftovers)  # an engine that was still opening is tidying up
        await self._loop.shutdown_asyncgens()

    def _begin(self, caller: Caller, action: Action) -> None:
        if not self._is_stopping:
            self._calls[caller] = self._loop.create_task(self._answer(caller, action))

    def _abandon(self, caller: Caller) -> None:
        if task := self._calls.pop(caller, None):
            task.cancel()

    async def _answer(self, caller: Caller, action: Action) -> None:
        try:
            await self._open()
            caller.answer(await action(self.engine))
        except asyncio.CancelledError:
            caller.fail(EverystepError(_CLOSED))
        except BaseException as error:
            caller.fail(error)
        self._calls.pop(caller, None)

    async def _open(self) -> None:
        if self._opened is None:
            self._opened = self._loop.create_future()
            holding = self._hold(self._opened)
            self._holder = self._loop.create_task(holding, context=contextvars.Context())
        if error := await asyncio.shield(self._opened):
            raise error

    async def _hold(self, opened: asyncio.Future[Exception | None]) -> None:
        try:
            async with self.engine:
                opened.set_result(None)
                await self.engine.wait_closed()
        except Exception as error:  # one that stops an open engine has been logged
            if not opened.done():
                opened.set_result(error)
        finally:
            self._opened = None


_threads: set[EngineThread] = set()
_inherited: list[EngineThread] = []  # kept alive, or finalizers would close the parent's sockets
_forked = threading.Event()


def _before_fork() -> None:
    """Pause every loop, since a lock that one held at the fork would stay locked in the child."""
    global _forked
    starting.acquire()
    _forked = threading.Event()
    for thread in list(_threads):
        thread.pause_until(_forked)


def _after_fork_in_parent() -> None:
    _forked.set()
    starting.release()


def _after_fork_in_child() -> None:
    starting.release()
    while _threads:
        _inherited.append(thread := _threads.pop())
        thread.disown()


@atexit.register
def _close_all() -> None:
    for thread in list(_threads):
        thread.close()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_before_fork,
        after_in_parent=_after_fork_in_parent,
        after_in_child=_after_fork_in_child,
    )
