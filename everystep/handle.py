"""A run, seen from outside: wait for it, read it, send to it, steer it."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import suppress
from typing import Any, Generic, TypeVar

from everystep import codec, reports, timeline
from everystep.errors import RunBlocked, RunConflict, RunFinished, RunNotFound, StillRunning
from everystep.model import ids
from everystep.model.policies import Duration, check_count, seconds
from everystep.model.records import CANCELLED, DONE, FAILED, READY, Record, cancellation
from everystep.replay.outcomes import Outcome, outcome_of
from everystep.store import hints, outside
from everystep.views import Progress, RunInfo, Timeline
from everystep.worker.node import Node
from everystep.worker.waiters import Settled

R = TypeVar("R", covariant=True)

_UNSET: Any = object()
_PROGRESS_PAGE = 100
_WHY_NOT_RESUMED = {
    "doubt": "it waits for the outcome of a step in doubt. Use resolve",
    "cleanup": "an undo or a cleanup step has run since it failed. Start a new run",
    "parent": "a parent has seen its failure. Resume that parent, or start a new run",
    "child": "the child that it failed of cannot be resumed. Start a new run",
}


class Handle(Generic[R]):
    """A run, by id. Dropping a handle never affects the run."""

    __slots__ = ("_node", "id")

    def __init__(self, node: Callable[[], Node], id: str) -> None:
        self._node = node
        self.id = id
        """The run's id."""

    def __repr__(self) -> str:
        return f"<Handle {self.id!r}>"

    def _missing(self) -> RunNotFound:
        return RunNotFound(f"there is no run with the id {self.id!r}")

    async def result(self, timeout: Duration | None = None) -> R:
        """Wait for the run to end or block.

        Raises the run's own exception, `RunCancelled`, `RunBlocked`, or after `timeout`
        `StillRunning`.
        """
        patience = None if timeout is None else seconds(timeout, "timeout")
        node = self._node()
        node.waiters.add(self.id, future := node.loop.create_future(), is_new=False)
        return await self._await(node, future, patience)

    async def _await(self, node: Node, future: asyncio.Future[Settled], timeout: float | None) -> R:
        try:
            if not (node.worker or future.done()):
                node.hints.wanted.set()
            if timeout is not None:
                await asyncio.wait([future], timeout=timeout)
                # However short the timeout, a run that has ended is not still running.
                rows = [] if future.done() else await node.database.fetch("settled", [self.id])
                if not (rows or future.done()):
                    raise StillRunning(f"the run {self.id!r} has not ended, and goes on")
                status, stored = rows[0][1:] if rows else future.result()
            else:
                status, stored = await future
        finally:
            future.cancel()
            node.waiters.remove(self.id, future)
        if status == DONE:
            return codec.decode(stored)  # type: ignore[no-any-return]
        if status == FAILED:
            raise codec.decode_error(stored)
        if status == CANCELLED:
            raise cancellation(self.id, stored)
        if status is None:
            raise self._missing()
        raise RunBlocked(f"the run {self.id!r} is blocked: {stored}")

    async def info(self, *, max_value: int | None = None, children: bool = True) -> RunInfo:
        """The run's status, what it waits on, its relatives, error, progress and times.

        An input, result or progress of over `max_value` bytes comes as `Omitted`. With
        `children=False` they are left out, which is quicker for a run that has thousands.
        """
        args = self.id, _bound(max_value), bool(children)
        if not (rows := await self._node().database.fetch("info", *args)):
            raise self._missing()
        return reports.info_of(rows[0])

    async def timeline(
        self,
        *,
        offset: int = 0,
        limit: int = 200,
        keys: Iterable[str] | None = None,
        unsettled: bool = False,
        max_value: int | None = 4096,
    ) -> Timeline:
        """One entry for each key, with its attempts, waits and outcome, a page at a time.

        Args:
            offset: How many keys to skip. A negative one counts from the end.
            limit: The most entries to give.
            keys: Only these.
            unsettled: Only keys that are not done: open, blocked, failed or cancelled.
            max_value: A result of more bytes comes as `Omitted`.
        """
        check_count(limit, "limit")
        if type(offset) is not int or abs(offset) >= 2**31:
            raise ValueError(f"offset must be a whole number of 32 bits, not {offset!r}")
        only = None if keys is None else [keys] if isinstance(keys, str) else list(keys)
        if any("\0" in key for key in only or ()):
            raise ValueError("a key never holds a NUL character")
        args = self.id, offset, limit, only, bool(unsettled), _bound(max_value)
        if not (rows := await self._node().database.fetch("timeline", *args)):
            raise self._missing()
        return timeline.timeline_of(rows)

    async def outcomes(self) -> dict[str, Outcome]:
        """Every outcome so far, by key, in the order of their commits."""
        if not (rows := await self._node().database.fetch("outcomes", self.id)):
            raise self._missing()
        return {row[1]: outcome_of(Record(*row), codec.preview) for row in rows if row[0]}

    async def watch(self, after: int = 0) -> AsyncIterator[Progress]:
        """Each value that the run publishes after the cursor `after`, until the run ends."""
        while True:
            node = self._node()
            node.hints.wanted.set()
            with node.waiters.watching(self.id) as changed:
                rows = await node.database.fetch("progress_after", self.id, after, _PROGRESS_PAGE)
                if not rows:
                    raise self._missing()
                ended, news = rows[0][0], [row for row in rows if row[1] is not None]
                if not (ended or news):
                    # Python 3.11's `wait_for` would swallow a cancel that comes with the news.
                    with suppress(TimeoutError):
                        async with asyncio.timeout(3 * node.poll_interval()):
                            await changed.wait()
            for _, after, value, step_id, attempt in news:
                yield Progress(after, codec.preview(value), step_id, attempt)
            if ended and len(news) < _PROGRESS_PAGE:
                return

    async def send(
        self, event: str, value: Any = None, *, id: str | None = None, tx: Any = None
    ) -> None:
        """Deliver an event for `receive`. One with an `id` that the run has had is dropped.

        With `tx`, the event exists only if that transaction commits.
        """
        node = self._node()
        id = ids.new_id() if id is None else ids.check_id(id, "an event's id")
        args = self.id, ids.check_id(event, "an event's name"), codec.encode(value), id
        database = node.database
        if tx is None:
            verdict = await database.fetchval("send", *args)
            node.stir()
        else:
            statement = "send_in_transaction"
            verdict = await outside.fetchval(
                database, tx, statement, *args, database.schema, hints.WORK
            )
        if self._refusal(verdict):
            raise RunFinished(f"the run {self.id!r} is {verdict}, so {event!r} was not sent")

    async def cancel(self, force: bool = False) -> None:
        """Cancel the run and its awaited children. A run that has ended stays as it is.

        Started steps finish, and cleanup and undos run. `force` interrupts steps and skips both.
        """
        await self._act("cancel", force)

    async def resume(self) -> None:
        """Try a blocked run again, or retry a failed one from its failed step."""
        if refusal := await self._act("resume", ids.new_id()):
            why = _WHY_NOT_RESUMED.get(refusal, f"it is {refusal}, not blocked or failed")
            raise RunConflict(f"the run {self.id!r} cannot be resumed: {why}")

    async def resolve(
        self,
        key: str,
        *,
        result: Any = _UNSET,
        error: Exception | str | None = None,
        retry: bool = False,
    ) -> None:
        """Answer the key that the run is blocked at: its result, its error, or another try."""
        if (result is not _UNSET) + (error is not None) + bool(retry) != 1:
            raise TypeError("resolve takes exactly one of result=, error= and retry=True")
        if error is not None:
            failure = error if isinstance(error, BaseException) else RuntimeError(error)
            answer = FAILED, codec.encode_error(failure)
        else:
            answer = (READY, "null") if retry else (DONE, codec.encode(result))
        refusal = await self._act("resolve", ids.new_id(), key, *answer)
        if refusal == "key":
            keys = (await self.info()).waiting_on
            move = f"It waits at {keys}" if keys else "No key of it can be resolved: use resume"
            raise RunConflict(f"the run {self.id!r} is not blocked at {key!r}. {move}")
        if refusal:
            raise RunConflict(f"the run {self.id!r} is {refusal}, so there is nothing to resolve")

    async def _act(self, statement: str, *args: Any) -> str | None:
        node = self._node()
        verdict = await node.database.fetchval(statement, self.id, *args)
        node.stir(self.id)
        return self._refusal(verdict)

    def _refusal(self, verdict: str) -> str | None:
        if verdict == "missing":
            raise self._missing()
        return None if verdict == "ok" else verdict


def _bound(max_value: int | None) -> int:
    if max_value is None:
        return 2**62
    if type(max_value) is not int or max_value < 0:
        raise ValueError(f"max_value must be a number of bytes or None, not {max_value!r}")
    return max_value
