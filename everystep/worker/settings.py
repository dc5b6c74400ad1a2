"""The options of `Engine` that its worker acts on, checked and in seconds."""

from typing import Any

from msgspec import Struct

from everystep.worker.observer import Observers


class Settings(Struct, kw_only=True):
    resources: Any
    session: Any
    concurrency: int
    history_bytes: int
    retention: float | None
    lease: float
    drain_timeout: float
    observers: Observers | None
    lingers: bool = True  # a sandbox parks at once, so that every test replays
