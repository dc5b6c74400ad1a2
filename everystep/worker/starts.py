"""A caller's start, on its way through the journal."""

import asyncio
import time
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from everystep import codec
from everystep.errors import DatabaseError, DatabaseUnavailable, RunConflict, UndecodableValue
from everystep.model.records import NewRun
from everystep.replay.workflows import new_run
from everystep.store.batch import ROW, Parcel, Reply
from everystep.store.database import Database, one_line
from everystep.worker.waiters import Settled

if TYPE_CHECKING:
    from everystep.worker.node import Node


async def raise_unless_same(database: Database, run: NewRun) -> None:
    """The fingerprints differ, but the stored input may only lack a newer default field."""
    for workflow, stored in await database.fetch("input_of", run.id):
        with suppress(UndecodableValue):
            args, kwargs = codec.decode(stored)
            if new_run(workflow, args, kwargs, run.id).fingerprint == run.fingerprint:
                return
    raise RunConflict(
        f"the run {run.id!r} exists already, with another workflow or input. Use another id, or "
        "engine.handle(id) to reach that run"
    )


class OtherInput(Exception):
    """The id is taken, by a run with another fingerprint."""


class Start:
    """If its caller is cancelled, it goes on: the caller cannot know that it did not.

    `result` is to get the run's end. A caller that has no use for the moment of the commit passes
    it as `committed` too, and is woken only once.
    """

    __slots__ = ("_committed", "_lease", "_node", "_result", "_run", "began", "wanted")

    def __init__(
        self,
        node: "Node",
        run: NewRun,
        committed: asyncio.Future[Any],
        result: asyncio.Future[Settled] | None = None,
    ) -> None:
        self._node = node
        self._run = run
        self._committed = committed
        self._result = result
        self._lease: str | None = None
        self.wanted = True
        self.began = time.monotonic()
        node.starts[self] = None
        node.journal.enqueue(self)

    @property
    def lease(self) -> str | None:
        if worker := self._node.worker:
            self._lease = worker.lease.term.id
        return self._lease

    def pack(self) -> Parcel:
        if worker := self._node.worker:
            worker.reserve(self._run)
        return Parcel(self, self._run.id, 0, "", (), (self._run,), ROW + len(self._run.input))

    def delivered(self, parcel: Parcel, reply: Reply) -> None:
        node, run = self._node, self._run
        verdict = reply.verdict(run)
        if verdict != "conflict" and self._result is not None and not self._committed.done():
            # Before the run begins, so that its end cannot be missed.
            node.waiters.add(run.id, self._result, is_new=verdict == "created")
        if node.worker:
            node.worker.started(run, verdict, self._lease)
        else:
            node.hints.work()
        if verdict == "conflict":
            self.end(OtherInput())
        elif self._committed is self._result:
            node.starts.pop(self, None)
        else:  # the caller wakes a turn later, once the run's first write is on its way
            node.loop.call_soon(self.end, None)

    def refused(self, parcel: Parcel, error: BaseException) -> None:
        self.end(DatabaseError(f"the run {self._run.id!r} was refused: {one_line(error)}"))
        if self._node.worker:
            self._node.worker.started(self._run, "lost", self._lease)

    def expire(self) -> None:
        node = self._node
        node.journal.withdraw(self)
        cause = "an open transaction may be starting a run with the same id"
        if node.database.away_since is not None:
            cause = node.database.last_error
        self.end(
            DatabaseUnavailable(
                f"the start of {self._run.id!r} was not confirmed within "
                f"{node.database.outage_timeout:g} s ({cause}). Start it again with that id"
            )
        )

    def end(self, error: Exception | None) -> None:
        self.wanted = False
        self._node.starts.pop(self, None)
        if self._committed.done():
            return
        if error is None:
            self._committed.set_result(None)
        else:
            self._committed.set_exception(error)
