"""The program behind `WorkerProcess`. It drains on SIGTERM, and dies with its parent."""

import asyncio
import json
import os
import signal
import sys
import threading
from pkgutil import resolve_name

import structlog

from everystep import Engine


def die_with_parent() -> None:
    os.read(0, 1)
    os._exit(1)


async def serve(workflows: str, **options) -> None:
    stop = asyncio.Event()
    asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, stop.set)
    async with Engine(workflows=resolve_name(workflows), **options) as engine:
        await stop.wait()
        announcing = asyncio.create_task(announce_draining(engine))
    await announcing


async def announce_draining(engine: Engine) -> None:
    while engine.healthy:
        await asyncio.sleep(0.001)
    structlog.get_logger().info("process.draining")


if __name__ == "__main__":
    settings = json.loads(sys.stdin.readline())
    threading.Thread(target=die_with_parent, daemon=True).start()
    structlog.configure(
        [
            structlog.processors.TimeStamper(),
            structlog.processors.format_exc_info,
            structlog.processors.JSONRenderer(),
        ]
    )
    if prepare := settings.pop("prepare", None):
        resolve_name(prepare)()
    asyncio.run(serve(**settings))
