"""What all of one worker's runs share."""

import asyncio
from collections.abc import Callable

from msgspec import Struct

from everystep.store.journal import Journal
from everystep.store.store import Store
from everystep.worker.clock import DatabaseClock
from everystep.worker.memory import Memory
from everystep.worker.observer import Observers
from everystep.worker.reader import InboxReader
from everystep.worker.settings import Settings
from everystep.worker.slots import Slots
from everystep.worker.supervisor import Supervisor
from everystep.worker.threads import Threads
from everystep.worker.turns import Turns
from everystep.worker.watchdog import Watchdog


class Facilities(Struct, kw_only=True):
    settings: Settings
    observers: Observers | None  # None if there are none, so that hot paths can skip them
    loop: asyncio.AbstractEventLoop
    store: Store
    journal: Journal
    clock: DatabaseClock
    inboxes: InboxReader
    slots: Slots
    memory: Memory
    threads: Threads
    # Bounds the steps that wait in the pool of `session=`, ahead of the application's own requests.
    session_line: asyncio.Semaphore
    turns: Turns
    watchdog: Watchdog
    supervisor: Supervisor
    announce_work: Callable[[], None]  # tells this worker and the others that runs are queued
