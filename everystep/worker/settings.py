"""The options of `Engine` that its worker acts on, checked and in seconds."""

from collections.abc import Sequence
from typing import Any

from msgspec import Struct

from everystep.worker.observer import Observer


class Settings(Struct):
    resources: Any
    session: Any
    concurrency: int
    retention: float | None
    lease: float
    drain_timeout: float
    observers: Sequence[Observer]
