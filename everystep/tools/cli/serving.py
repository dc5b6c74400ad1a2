"""One worker process: open the engine, serve until told to stop, then drain."""

import asyncio
import inspect
import os
import socket
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager
from typing import Any

from everystep import DatabaseError, Engine
from everystep.logs import log
from everystep.tools.cli.exits import Problem
from everystep.tools.cli.loading import blaming
from everystep.tools.cli.processes import hold_line
from everystep.tools.cli.signals import stop_requests, until


@asynccontextmanager
async def engine_from(entry: Any, name: str) -> AsyncIterator[Engine]:
    """`entry` is an engine, or a function that returns one, or a context that yields one."""
    async with AsyncExitStack() as stack:
        with blaming(f"get an engine from {name}"):
            if inspect.isasyncgenfunction(entry):
                entry = asynccontextmanager(entry)
            found = entry() if callable(entry) and not hasattr(entry, "__everystep__") else entry
            if inspect.isawaitable(found):
                found = await found
            if isinstance(found, AbstractAsyncContextManager) and not isinstance(found, Engine):
                found = await stack.enter_async_context(found)
        if not isinstance(found, Engine):
            raise Problem(f"{name} is neither an Engine nor a function that gives one")
        yield found


async def _served_by(engine: Engine) -> list[str] | None:
    """The workflows that this process has registered, or None if the database is away."""
    try:
        workers = await engine.workers()
    except DatabaseError:
        return None
    here = socket.gethostname(), os.getpid()
    # The newest, since a restarted container has the host and pid of a lease that is yet to end.
    return next((each.workflows for each in workers[::-1] if (each.host, each.pid) == here), [])


async def serve(source: AbstractAsyncContextManager[Engine], line: socket.socket | None) -> None:
    """Serve until told to stop. `line` is the socket to a parent process, if there is one.

    With a parent, a second signal does nothing here: only the parent may stop it at once.
    """
    # `os._exit`, since a step in a thread cannot be interrupted. The lease then runs out.
    with stop_requests(None if line else os._exit) as stop:
        async with source as engine, AsyncExitStack() as stack:
            if not engine.healthy:  # a context may yield it open
                await stack.enter_async_context(engine)
            workflows = await _served_by(engine)
            log.info("process.serving", pid=os.getpid(), schema=engine.schema, workflows=workflows)
            held = asyncio.create_task(hold_line(line) if line else stop.wait())
            held.add_done_callback(lambda _: stop.set())
            try:
                await until(stop, engine.wait_closed())  # a crash ends the process
            finally:
                held.cancel()
            log.info("process.draining", pid=os.getpid())
