"""A caller's start, on its way through the journal."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from everystep import codec
from everystep.client.link import Link
from everystep.client.waiters import Settled
from everystep.errors import DatabaseError, DatabaseUnavailable, RunConflict, UndecodableValue
from everystep.model.commands import NewRun
from everystep.offload import off_loop
from everystep.replay.workflows import new_run
from everystep.store.attaching import started_as
from everystep.store.batch import ROW, Batch, Receipt
from everystep.store.blobs import Reading
from everystep.store.failures import one_line
from everystep.store.store import Store


async def encoded(new: Callable[..., NewRun], input: object, allowed: codec.Allowed) -> NewRun:
    """Call `new`, which encodes this input: in a thread, if that is large."""
    if allowed.large and codec.encode_if_small(input, allowed) is None:
        return await off_loop(partial(new, allowed=allowed))
    return new(allowed=allowed)


async def raise_unless_same(store: Store, run: NewRun, tx: Any = None) -> None:
    """Raise `RunConflict` unless the existing run has the same input after all.

    The database found different fingerprints. That also happens if they are encrypted, or if the
    stored input lacks a field that has since been added with a default.
    """
    if not await store.blobs.read(partial(_is_same, store, run, tx)):
        raise RunConflict(
            f"the run {run.id!r} exists already, with another workflow or input. Use another id, "
            "or engine.handle(id) to reach that run"
        )


async def _is_same(store: Store, run: NewRun, tx: Any, reading: Reading) -> bool:
    if found := await started_as(store.database, run.id, tx):
        if found.is_same(run):
            return True
        with suppress(UndecodableValue, codec.SecretValue):
            args, kwargs = await reading.decode(found.input)
            again = partial(new_run, found.workflow, args, kwargs, run.id)
            today = await encoded(again, (args, kwargs), store.blobs.allowed)
            return today.fingerprint == run.fingerprint
    return False


class OtherInput(Exception):
    """The id is taken, by a run with another fingerprint."""


class Start:
    """One start in the journal's queue. It goes ahead even if its caller is cancelled.

    `committed` is completed at the commit, and `result` at the run's end. A caller that needs only
    the end passes one future as both, and is woken only once.
    """

    __slots__ = ("_committed", "_lease", "_link", "_result", "_run", "began", "wanted")

    def __init__(
        self,
        link: Link,
        run: NewRun,
        committed: asyncio.Future[Any],
        result: asyncio.Future[Settled] | None = None,
    ) -> None:
        self._link = link
        self._run = run
        self._committed = committed
        self._result = result
        self._lease: str | None = None
        self.wanted = True
        self.began = time.monotonic()
        link.starts[self] = None
        link.journal.enqueue(self)

    @property
    def lease(self) -> str | None:
        if worker := self._link.worker:
            self._lease = worker.lease_id
        return self._lease

    def pack(self) -> Batch:
        if worker := self._link.worker:
            worker.reserve(self._run)
        return Batch(self._run.id, 0, "", (), (self._run,), None, ROW + len(self._run.input))

    def committed(self, batch: Batch, receipt: Receipt) -> None:
        link, run = self._link, self._run
        verdict = receipt.verdict(run)
        if verdict != "conflict" and self._result is not None and not self._committed.done():
            # Before the run begins, so that its end cannot be missed.
            link.waiters.add(run.id, self._result, is_new=verdict == "created")
        if link.worker:
            link.worker.started(run, verdict, self._lease)
        else:
            link.hints.work()
        if verdict == "conflict":
            self.end(OtherInput())
        elif self._committed is self._result:
            link.starts.pop(self, None)
        elif run.local:  # the caller wakes a turn later, once the run's first write is on its way
            link.loop.call_soon(self.end, None)
        else:
            self.end(None)

    def refused(self, batch: Batch, error: BaseException) -> None:
        self.end(DatabaseError(f"the run {self._run.id!r} was refused: {one_line(error)}"))
        if self._link.worker:
            self._link.worker.started(self._run, "lost", self._lease)

    def expire(self) -> None:
        link = self._link
        link.journal.withdraw(self)
        database = link.store.database
        cause = "an open transaction may be starting a run with the same id"
        if database.shards.is_down(self._run.id):
            cause = "the node with its shard does not answer"
        elif not database.healthy:
            cause = database.last_error
        error = DatabaseError if database.needs_mending else DatabaseUnavailable
        self.end(
            error(
                f"the start of {self._run.id!r} was not confirmed within "
                f"{database.outage_timeout:g} s ({cause}). Start it again with that id"
            )
        )

    def end(self, error: Exception | None) -> None:
        self.wanted = False
        self._link.starts.pop(self, None)
        if self._committed.done():
            return
        if error is None:
            self._committed.set_result(None)
        else:
            self._committed.set_exception(error)
