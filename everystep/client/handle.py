"""A run, seen from outside: wait for it, read it, send to it, steer it."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, Generic, Literal, TypeVar, overload

from everystep import codec
from everystep.client import asks, reports, timeline
from everystep.client.askers import Asker
from everystep.client.link import Link
from everystep.client.rewinds import Rewind
from everystep.client.waiters import UNREADABLE, Settled
from everystep.client.watchers import FROM_THE_START
from everystep.errors import (
    InvalidPayload,
    RunBlocked,
    RunConflict,
    RunFinished,
    StillRunning,
    UnreadableValue,
)
from everystep.model import ids
from everystep.model.policies import Duration, check_count, seconds
from everystep.model.records import CANCELLED, DONE, FAILED, READY, RESOLVED, cancellation
from everystep.replay.outcomes import Outcome, outcome_of
from everystep.store.blobs import Reading
from everystep.store.reports import StoredProgress
from everystep.store.steering import WOKEN, Steering, missing
from everystep.views import Progress, RunInfo, Timeline

R = TypeVar("R", covariant=True)

_UNSET: Any = object()


class Handle(Generic[R]):
    """A run, by id. Dropping a handle never affects the run."""

    __slots__ = ("_link", "id")

    def __init__(self, link: Callable[[], Link], id: str) -> None:
        self._link = link
        self.id = id
        """The run's id."""

    def __repr__(self) -> str:
        return f"<Handle {self.id!r}>"

    async def result(self, timeout: Duration | None = None) -> R:
        """Wait for the run to end or block.

        Raises the run's own exception, `RunCancelled`, `RunBlocked`, or after `timeout`
        `StillRunning`.
        """
        wait_for = None if timeout is None else seconds(timeout, "timeout")
        link = self._link()
        future = _waiter(link, self.id)
        return await await_result(link, self.id, future, wait_for)  # type: ignore[no-any-return]

    async def info(self, *, max_value: int | None = None, children: bool = True) -> RunInfo:
        """The run's status, what it waits on, its relatives, error, progress and times.

        An input, result or progress of over `max_value` bytes comes as `Omitted`. With
        `children=False` the children are left out, which is quicker for a run with thousands.
        """
        run = await self._link().store.reports.run(self.id, _bound(max_value), bool(children))
        return reports.info_of(run)

    async def timeline(
        self,
        *,
        offset: int = 0,
        limit: int = 200,
        keys: Iterable[str] | None = None,
        unsettled: bool = False,
        max_value: int | None = 4096,
        max_records: int | None = 100,
    ) -> Timeline:
        """One entry for each key, with its attempts, waits and outcome, a page at a time.

        Args:
            offset: How many keys to skip. A negative one counts from the end.
            limit: The most entries to give.
            keys: Only these.
            unsettled: Only keys that are not done: open, blocked, failed or cancelled.
            max_value: A result of more bytes comes as `Omitted`.
            max_records: A key's attempts and waits are read from its first record, and this
                many of its latest.
        """
        check_count(limit, "limit")
        if max_records is not None:
            check_count(max_records, "max_records")
        if type(offset) is not int or abs(offset) >= 2**31:
            raise ValueError(f"offset must be a whole number of 32 bits, not {offset!r}")
        only = None if keys is None else [keys] if isinstance(keys, str) else list(keys)
        if any("\0" in key for key in only or ()):
            raise ValueError("a key never holds a NUL character")
        size = _bound(max_value)
        page = await self._link().store.reports.timeline(
            self.id, offset, limit, only, bool(unsettled), size, timeline.KINDS, max_records
        )
        return timeline.timeline_of(page)

    async def outcomes(self) -> dict[str, Outcome]:
        """Every outcome so far, by key, in the order of their commits."""
        records = await self._link().store.reports.outcomes(self.id)
        return {record.key: outcome_of(record, codec.preview) for record in records}

    async def watch(self, after: int = 0) -> AsyncIterator[Progress]:
        """Each value that the run publishes after the cursor `after`, until the run ends."""
        # it would fail a read that others share
        if not isinstance(after, int) or abs(after) >= 2**63:
            raise ValueError(f"after takes the seq of a Progress, not {after!r}")
        after, began_at = after if after > 0 else FROM_THE_START, 0
        while True:
            link = self._link()
            link.hints.wanted.set()
            page = await link.waiters.next_page(self.id, after)
            if after == FROM_THE_START:
                after, began_at = 0, page.newest
            for each in page.values:
                after = each.seq
                if each.unreadable:
                    raise UnreadableValue(each.value)
                # Transient values outlast their step only for those who were already watching.
                if each.is_end or (each.ended_by and each.ended_by <= began_at):
                    continue
                if progress := await link.store.blobs.read(partial(self._progress, each)):
                    yield progress
            if page.ended:
                return

    async def _progress(self, stored: StoredProgress, reading: Reading) -> Progress | None:
        """None if the value is no longer kept."""
        if reading.is_repeat:
            page = await self._link().waiters.next_page(self.id, stored.seq - 1)
            if not (page.values and page.values[0].seq == stored.seq):
                return None
            if (stored := page.values[0]).unreadable:
                raise UnreadableValue(stored.value)
        value = await reading.decode(stored.value, lenient=True)
        return Progress(stored.seq, value, stored.step_id, stored.attempt, stored.execution)

    async def send(
        self,
        event: str,
        value: Any = None,
        *,
        id: str | None = None,
        hold: Duration | None = None,
        tx: Any = None,
    ) -> None:
        """Deliver an event for `receive`. One with an `id` that the run has had is dropped.

        With `tx`, the event exists only if that transaction commits. With `hold`, it is kept that
        long for a run that does not exist yet.
        """
        link = self._link()
        id = ids.new_id() if id is None else ids.check_id(id, "an event's id")
        name = ids.check_id(event, "an event's name")
        held = None if hold is None else seconds(hold, "hold")
        async with link.store.blobs.writing(tx=tx) as writing:
            text, lease = await writing.value(value), link.lease_over(self.id)
            status = await link.store.steering.send(self.id, name, text, id, tx, held, lease)
        if status == WOKEN:
            return link.wake(self.id)
        if tx is None:
            link.work_added()
        if status:
            raise RunFinished(f"the run {self.id!r} is {status}, so {event!r} was not sent")

    async def ask(
        self, label: str, value: Any = None, *, id: str | None = None, timeout: Duration | None = 30
    ) -> Any:
        """Have the run's `answering` block of this label handle the value, at most once.

        Gives the handler's result, or raises its exception, `InvalidPayload`, `NotAnswering`, or
        after `timeout` `StillRunning`. A repeated `id` gets the first answer.
        """
        id = ids.new_id() if id is None else ids.check_id(id, "an ask's id")
        asker = Asker(self.id, ids.check_id(label, "an ask's label"), id)
        limit = None if timeout is None else seconds(timeout, "timeout")
        return await asks.ask(self._link(), asker, value, limit)

    async def get(self, name: str, default: Any = None) -> Any:
        """What the run has last `set` under this name, or else `default`. It needs no worker."""
        store, name = self._link().store, ids.check_id(name, "a state's name")

        async def read(reading: Reading) -> Any:
            stored = await store.talk.get(self.id, name)
            return default if stored is None else await reading.decode(stored, lenient=True)

        return await store.blobs.read(read)

    async def cancel(self, force: bool = False, *, if_revision: str | None = None) -> None:
        """Cancel the run and its awaited children. A run that has ended stays as it is.

        Started steps finish, and cleanup and undos run. `force` interrupts steps and skips both.
        With `if_revision`, from `info`, an action raises `RunConflict` if the run has changed
        since, and does nothing more if it is repeated.
        """
        with self._steering() as steering:
            await steering.cancel(self.id, bool(force), if_revision)

    async def resume(self, *, if_revision: str | None = None) -> None:
        """Try a blocked run again, or retry a failed one from its failed step."""
        with self._steering() as steering:
            refusal = await steering.resume(self.id, if_revision)
        if refusal:
            why = reports.why_not_resumed(refusal)
            raise RunConflict(f"the run {self.id!r} cannot be resumed: {why}")

    async def resolve(
        self,
        key: str,
        *,
        result: Any = _UNSET,
        error: Exception | str | None = None,
        retry: bool = False,
        if_revision: str | None = None,
    ) -> None:
        """Answer the key that the run is blocked at: its result, its error, or another try.

        Plain data converts by the step's annotation, and a misfit raises `InvalidPayload`.
        """
        if (result is not _UNSET) + (error is not None) + bool(retry) != 1:
            raise TypeError("resolve takes exactly one of result=, error= and retry=True")
        if error is not None:
            failure = error if isinstance(error, BaseException) else RuntimeError(error)
            answer = FAILED, codec.encode_error(failure)
        else:
            answer = (
                (READY, "null")
                if retry
                else (RESOLVED, await self._link().store.blobs.encode(result))
            )
        if result is not _UNSET:
            await self._check_fit(key, result)
        with self._steering() as steering:
            refusal = await steering.resolve(self.id, key, *answer, if_revision)
        if refusal == "key":
            keys = (await self.info(max_value=0)).waiting_on
            move = f"It waits at {keys}" if keys else "No key of it can be resolved: use resume"
            raise RunConflict(f"the run {self.id!r} is not blocked at {key!r}. {move}")
        if refusal == "format":
            raise RunConflict(f"the run {self.id!r} cannot be resolved: {reports.NEWER}")
        if refusal:
            raise RunConflict(f"the run {self.id!r} is {refusal}, so there is nothing to resolve")

    async def delete(self, *, if_revision: str | None = None) -> None:
        """Remove this ended run and its ended children for good, with all that they have stored.

        Raises `RunConflict` if it has not ended, or if its parent is live and still needs it.
        """
        link = self._link()
        if if_revision is None:
            if_revision = await link.store.listing.revision(self.id)
        shown = {self.id: ids.check_id(if_revision, "a revision")}
        if refused := await link.store.retention.delete(shown):
            raise reports.not_deleted(self.id, refused[self.id])

    @overload
    async def rewind(
        self,
        key: str,
        *,
        into: str | None = None,
        repeat: Iterable[str] = (),
        dry_run: Literal[False] = False,
        if_revision: str | None = None,
    ) -> "Handle[R]": ...
    @overload
    async def rewind(
        self,
        key: str,
        *,
        into: str | None = None,
        repeat: Iterable[str] = (),
        dry_run: Literal[True],
        if_revision: str | None = None,
    ) -> list[str]: ...
    async def rewind(
        self,
        key: str,
        *,
        into: str | None = None,
        repeat: Iterable[str] = (),
        dry_run: bool = False,
        if_revision: str | None = None,
    ) -> "Handle[R] | list[str]":
        """Set aside a key and all that was recorded after it, and go on with today's code.

        Gives the run's handle, or with `dry_run` the keys that would run again. With `into`, a copy
        of that id goes on instead. Raises `RunConflict` if a `once` step, a transactional step or
        an undo would be set aside, unless `repeat` has its key, or a pattern such as "pay#*".
        """
        rewind = Rewind(self._link(), self.id, key, into, repeat)
        if dry_run:
            return await rewind.keys(if_revision)
        await rewind.carry_out(if_revision)
        return self if into is None else Handle(self._link, into)

    async def _check_fit(self, key: str, result: Any) -> None:
        """Refuse a result that certainly has the wrong shape.

        The worker checks it fully, and blocks the run again if a misfit gets past this.
        """
        block = await self._link().store.reports.block(self.id)
        if block and key in block.expects:
            try:
                codec.check_shape(result, block.expects[key])
            except InvalidPayload as error:
                raise InvalidPayload(f"that is no result for {key!r}: {error}") from None

    @contextmanager
    def _steering(self) -> Iterator[Steering]:
        link = self._link()
        yield link.store.steering
        link.work_added()
        link.run_changed(self.id)


def _waiter(link: Link, id: str) -> asyncio.Future[Settled]:
    link.waiters.add(id, future := link.loop.create_future(), is_new=False)
    return future


async def await_result(
    link: Link, id: str, future: asyncio.Future[Settled], timeout: float | None
) -> Any:
    """Wait for a future that the link's waiters have, and give or raise what the run did."""
    settled = await _settled(link, id, future, timeout)
    return await link.store.blobs.read(partial(_result, link, id, timeout, settled))


async def _settled(
    link: Link, id: str, future: asyncio.Future[Settled], timeout: float | None
) -> Settled:
    try:
        if not (link.worker or future.done()):
            link.hints.wanted.set()
        if timeout is not None:
            await asyncio.wait([future], timeout=timeout)
            # However short the timeout, a run that has ended is not still running.
            found = None if future.done() else await link.waiters.last_look(id)
            if not (found or future.done()):
                raise StillRunning(f"the run {id!r} has not ended, and goes on")
            return found or future.result()
        return await future
    finally:
        if not future.cancel() and not future.cancelled():
            future.exception()  # a failed read fails the last look too, which has raised it
        link.waiters.remove(id, future)


async def _result(
    link: Link, id: str, timeout: float | None, settled: Settled, reading: Reading
) -> Any:
    if reading.is_repeat:
        settled = await _settled(link, id, _waiter(link, id), timeout)
    status, stored = settled
    if status == DONE:
        return await reading.decode(stored)
    if status == FAILED:
        raise codec.decode_error(stored)
    if status == CANCELLED:
        raise cancellation(id, stored)
    if status == UNREADABLE:
        raise UnreadableValue(stored)
    if status is None:
        raise missing(id)
    if status != "blocked":
        raise RunFinished(f"the run {id!r} is {status}: {reports.NEWER}")
    raise RunBlocked(f"the run {id!r} is blocked: {stored}")


def _bound(max_value: int | None) -> int | None:
    if max_value is not None and (type(max_value) is not int or max_value < 0):
        raise ValueError(f"max_value must be a number of bytes or None, not {max_value!r}")
    return max_value
