"""`reencrypt`: closing the old keys, moving their values, and then forgetting the keys.

It keeps no state but the keys' rows, so it can be killed at any point and begun again.
"""

import asyncio
import re
import time
from collections.abc import Callable, Sequence
from datetime import datetime

from msgspec import Struct

from everystep.errors import DatabaseError
from everystep.store.blob_format import IN_CLEAR
from everystep.store.blob_sweep import sweep_blobs
from everystep.store.connector import Connection, terminate
from everystep.store.database import Database
from everystep.store.failures import DRIVER_ERRORS, one_line
from everystep.store.keyring import CLEAR, HOW_TO_GIVE
from everystep.store.resealing import Walk
from everystep.store.retention import Retention

_POLL = 0.05
_TELL_AFTER = 2.0
_MOST_WALKS = 20


class Reencrypted(Struct):
    key: str  # the newest one's id
    moved: int
    unreadable: dict[str, int]  # by owner, the values that were left as they are
    still_used: list[str]  # older keys that some process has begun to write with again


class Rotation:
    def __init__(self, database: Database, tell: Callable[[str], None] = lambda news: None) -> None:
        """`tell` is given a sentence now and then, on how it is going."""
        self._database = database
        self._keyring = database.payloads.keyring
        self._tell = tell
        self._moved = 0
        self._told_at = time.monotonic()

    async def run(self, lost: Sequence[str] = ()) -> Reencrypted:
        """`lost` are the ids of keys to give up, with every value that is still under them."""
        database, keyring = self._database, self._keyring
        closed_at = await self._close_old_keys(lost)
        try:
            connection = await database.connect()
            try:
                unreadable = await self._move_all(connection)
            finally:
                terminate(connection)
        except DRIVER_ERRORS as error:
            raise DatabaseError(
                f"reencrypt was cut short ({one_line(error)}). Keep all keys, and run it again"
            ) from error
        await database.fetch("forget_keys", closed_at)
        await database.fetch("disown_blobs", IN_CLEAR)  # they have all been replaced
        await sweep_blobs(database, at_once=True)
        await keyring.refresh()
        others = [id for id in keyring.listed if id not in (keyring.held[0], CLEAR)]
        return Reencrypted(keyring.held[0], self._moved, unreadable, others)

    async def _close_old_keys(self, lost: Sequence[str]) -> datetime:
        """Forbid new values under older keys, and give the time at which that took effect.

        It waits for workers that write with an older key, since they may be dead. One that renews
        its lease is alive, and is reported.
        """
        keyring = self._keyring
        if not keyring.held:
            raise DatabaseError(f"reencrypt needs encryption keys. {HOW_TO_GIVE}")
        if not all(re.fullmatch("[0-9a-f]{8}", id) for id in lost):
            raise ValueError("--lost takes a key's id, eight hex digits, as errors give it")
        if at_hand := [id for id in lost if id in keyring.held]:
            raise ValueError(f"the key {at_hand[0]} is not lost: this process has it")
        expiries: dict[str, datetime] = {}
        while True:
            await keyring.refresh()
            if set(keyring.lacking) - set(lost):
                advice = "If a key is lost for good, name its id with --lost"
                raise DatabaseError(f"{keyring.refusal('reencrypt')}. {advice}")
            if closed_at := await self._database.fetchval("close_old_keys", keyring.held, lost):
                await keyring.refresh()
                return closed_at  # type: ignore[no-any-return]
            workers = await self._database.fetch("workers_with_other_keys", keyring.held[0])
            for id, name, expiry in workers:
                if expiries.setdefault(id, expiry) != expiry:
                    raise DatabaseError(
                        f"the worker {name} does not have the key {keyring.held[0]} first. Restart "
                        "every worker with the keys that this process has, and try again"
                    )
                self._tell_now_and_then(f"Waiting to see whether the worker {name} is alive.")
            await asyncio.sleep(_POLL)

    async def _move_all(self, connection: Connection) -> dict[str, int]:
        """Move every value to the newest key, and give the counts of those that cannot be read.

        SQL copies values during a walk, so it may take another walk to catch the copies.
        """
        await self._database.fetch("forget_clear_fingerprints")
        await self._outlast_transactions()
        for _ in range(_MOST_WALKS):
            await Retention(self._database).sweep()  # what belongs to no run any more
            await (walk := Walk(self._database, connection, self._note_moved)).run()
            await self._outlast_transactions()
            await self._database.fetch("await_commits")
            left = await walk.count_old() - sum(walk.unreadable.values())
            if left <= 0:
                return walk.unreadable
        raise DatabaseError(f"{left:,} old values keep eluding reencrypt. Keep all keys")

    async def _outlast_transactions(self) -> None:
        """Wait for the open transactions, which may hold old values that cannot be seen yet."""
        fetch, schema = self._database.fetch, self._database.schema
        waiting = dict(await fetch("writing_transactions", schema))
        while waiting:
            process = next(iter(waiting.values())) or "a prepared transaction"
            self._tell_now_and_then(f"Waiting for an open transaction to end ({process}).")
            await asyncio.sleep(_POLL)
            still_open = await fetch("writing_transactions", schema)
            waiting = {id: process for id, process in still_open if id in waiting}

    def _note_moved(self, count: int) -> None:
        self._moved += count
        self._tell_now_and_then(f"Moved {self._moved:,} values so far.")

    def _tell_now_and_then(self, news: str) -> None:
        if time.monotonic() - self._told_at > _TELL_AFTER:
            self._told_at = time.monotonic()
            self._tell(news)
