"""Large values on their way to blob storage, and back. blob_sweep.py deletes them.

A blob is listed in the database before its first byte is written, so no crash can lose track of
it. Until a row refers to it, its writer holds it: for as long as the worker's lease, the user's
transaction or `_HOLD` lasts.
"""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine, Iterable, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any, Self, TypeVar

import anyio
import msgspec

from everystep import codec
from everystep.errors import DatabaseError, DatabaseUnavailable, UnreadableValue
from everystep.model.commands import NewRun
from everystep.model.records import DONE, RESOLVED, Record
from everystep.offload import off_loop
from everystep.replay.workflows import fingerprint
from everystep.store import blob_format, outside
from everystep.store.blob_format import (
    Assembly,
    Damaged,
    Reference,
    blob_id,
    is_reference,
    part_name,
)
from everystep.store.database import Database
from everystep.store.envelopes import BLOB
from everystep.store.object_store import HOW_TO_GIVE, REQUESTS, ObjectStore

T = TypeVar("T")

_HOLD = 15 * 60.0


async def together(requests: Iterable[Coroutine[Any, Any, T]]) -> list[T]:
    """`gather` that leaves nothing running."""
    tasks = [asyncio.ensure_future(request) for request in requests]
    try:
        return await asyncio.gather(*tasks)
    finally:
        for task in tasks:
            task.cancel()


async def in_use(database: Database, ids: list[str]) -> set[str]:
    """Those of these blobs that some row refers to."""
    rows = await database.fetch("blobs_of_future_runs", ids)
    rows += await database.fetch("users_of_blobs", ids)
    return {row["id"] for row in rows}


def input_part(of_run: str) -> str:
    """A run's fingerprint without its workflow, whose name may be too long for a reference."""
    return of_run.rpartition("/")[2]


def has_references(input: str, records: Sequence[Record]) -> bool:
    """Whether a replay of this history needs any blob."""
    return is_reference(input) or bool(_referring(records))


def _referring(records: Sequence[Record]) -> list[Record]:
    """The records whose values are in blobs, and which a replay will read."""
    return [r for r in records if r.value[:1] == BLOB and r.kind in (DONE, RESOLVED)]


class Blobs:
    def __init__(self, database: Database) -> None:
        self._database = database
        self.offloads = database.objects is not None
        self.allowed = codec.Allowed(self.offloads, database.payloads.encrypts)

    def writing(self, *, lease: str | None = None, tx: Any = None) -> "Writing":
        """A context for storing large values. A worker passes its lease, and a caller its `tx`."""
        return Writing(self._database, lease, tx)

    async def encode(self, value: Any) -> str:
        """`codec.encode`, in a thread if the value is large."""
        allowed = self.allowed
        if not self.offloads:
            return codec.encode(value, allowed)
        return codec.encode_if_small(value, allowed) or await off_loop(codec.encode, value, allowed)

    async def read(
        self, read: Callable[["Reading"], Awaitable[T]], *, for_worker: bool = False
    ) -> T:
        """Call `read`, which reads rows and fetches their blobs, and again if a blob had gone.

        A blob may be deleted as soon as its row is replaced, as by `reencrypt`, or deleted. So it
        counts as lost only if it is missing for the second time. That holds whether `read` raises
        the error or notes it and goes on.
        """
        reading = Reading(self._database, for_worker)
        while True:
            known = len(reading.missing)
            try:
                result = await read(reading)
                if len(reading.missing) == known:
                    return result
                del result  # it may be huge
            except UnreadableValue:
                if len(reading.missing) == known:
                    raise
            reading.is_repeat = True


class Reading:
    """Fetches the values of rows, within `Blobs.read`."""

    __slots__ = ("_database", "_for_worker", "is_repeat", "missing")

    def __init__(self, database: Database, for_worker: bool = False) -> None:
        self._database = database
        self._for_worker = for_worker
        self.is_repeat = False  # if so, rows that were at hand must be read again
        self.missing: set[str] = set()

    async def decode(self, text: str, *, lenient: bool = False) -> Any:
        """Decode a stored value for a caller, with writable arrays. `lenient` means `preview`."""
        if is_reference(text):
            text = await self.fetch(text)
        if type(text) is not codec.LargeValue:
            return codec.preview(text) if lenient else codec.decode(text)
        return await (
            off_loop(codec.preview, text) if lenient else off_loop(codec.decode, text, False)
        )

    async def fetch(self, text: str) -> str:
        """The value that a reference stands for, or any other text as it is.

        Raises `UnreadableValue`, and for a caller `DatabaseUnavailable` too.
        """
        if not is_reference(text):
            return text
        reference, objects = Reference.parse(text), self._database.objects
        if objects is None:
            raise UnreadableValue(
                f"a value is in the blob {reference.id}, and this process has no blob storage. "
                f"{HOW_TO_GIVE}"
            )
        patience = None if self._for_worker else self._database.outage_timeout
        names = [part_name(reference.id, number) for number in range(reference.parts)]
        assembly, where, advice = Assembly(reference), objects.location, "Restore it from a backup"
        try:
            for at in range(0, len(names), REQUESTS):
                some = names[at : at + REQUESTS]
                parts = await together(objects.get(name, patience) for name in some)
                for name, part in zip(some, parts, strict=True):
                    if part is None:
                        self.missing.add(reference.id)
                        raise UnreadableValue(
                            f"the blob {where}/{name} is missing. {advice}, or check that every "
                            "process has the same blob storage"
                        )
                    await off_loop(assembly.add, part)
            return assembly.value()
        except Damaged:
            problem = f"the blob {where}/{reference.id}.* is not as it was written. {advice}"
            raise UnreadableValue(problem) from None

    async def fetch_records(self, records: Sequence[Record]) -> None:
        """Give records their values, in place."""
        for record in _referring(records):
            try:
                record.value = await self.fetch(record.value)
            except UnreadableValue as error:
                raise UnreadableValue(
                    f"cannot read the result of {record.key!r}: {error}"
                ) from None


class BlobGivenUp(DatabaseUnavailable):
    """The writer's hold on a blob ran out during the upload. For a worker, that is its lease."""


class Writing:
    """Uploads large values and gives references, which the `async with` block must commit."""

    __slots__ = ("_database", "_lease", "_tx", "held")

    def __init__(self, database: Database, lease: str | None, tx: Any) -> None:
        self._database = database
        self._lease = lease
        self._tx = tx
        self.held: list[str] = []

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        # Release the hold, except after a cancel or an outage: the statement that refers to the
        # blobs may then still commit.
        is_over = error is None or (
            isinstance(error, Exception) and not isinstance(error, DatabaseError)
        )
        if self.held and is_over:
            with suppress(DatabaseError):  # the hold then runs out by itself
                await self._run("release_blobs", self.held)

    @property
    def _run(self) -> Callable[..., Awaitable[list[Any]]]:
        return self._database.retry if self._lease else self._database.fetch

    @property
    def _hold(self) -> float:
        return _HOLD + 2 * self._database.outage_timeout

    async def keep(self, stored: Iterable[str]) -> bool:
        """Hold the blobs of values that are copied from rows, which may be replaced meanwhile.

        False if it is too late for one, so that the rows must be read again.
        """
        ids = {blob_id(text) for text in stored if is_reference(text)}
        if not ids:
            return True
        held = [row["id"] for row in await self._run("hold_blobs", list(ids), self._hold)]
        self.held += held
        doubted = ids.difference(held)
        return not doubted or doubted == await in_use(self._database, list(doubted))

    async def value(self, value: Any) -> str:
        return await self.text(await Blobs(self._database).encode(value))

    async def run(self, run: NewRun, *, is_successor: bool = False) -> NewRun:
        """The run, with a reference in place of its input if that is large."""
        if type(run.input) is not codec.LargeValue:
            return run
        own = None if is_successor else run.fingerprint  # a successor has that of the first input
        own = own or await off_loop(fingerprint, run.workflow, run.input)
        input = await self.text(run.input, input_part(own))
        return msgspec.structs.replace(run, input=input, fingerprint=run.fingerprint or own)

    async def text(self, text: str, fingerprint: str | None = None) -> str:
        """A reference to a new blob if the text is a `LargeValue`, else the text itself."""
        if type(text) is not codec.LargeValue:
            return text
        database, transaction = self._database, None
        assert database.objects, "only a process with blob storage makes large values"
        if not self._lease:  # before anything is written in clear
            await database.payloads.keyring.check_can_store()
        if self._tx is not None:
            transaction = await outside.fetchval(database, self._tx, "transaction_id")
        reference = Reference.new(text, database.payloads.encrypts, fingerprint)
        hold = None if self._lease or transaction else self._hold
        await self._run("add_blob", reference.id, reference.parts, self._lease, transaction, hold)
        try:
            await self._upload(database.objects, text, reference, hold)
        except BaseException:
            # Requests that were given up may still arrive, so it is not deleted at once.
            with anyio.move_on_after(1, shield=True), suppress(Exception):
                await database.attempt("abandon_blob", reference.id, reference.parts)
            raise
        self.held.append(reference.id)
        return reference.text()

    async def _upload(
        self, objects: ObjectStore, value: codec.LargeValue, blob: Reference, hold: float | None
    ) -> None:
        patience = None if self._lease else self._database.outage_timeout
        parts = enumerate(blob_format.cut(value, blob))
        for _ in range(0, blob.parts, REQUESTS):
            some = await off_loop(lambda: list(islice(parts, REQUESTS)))
            await together(objects.put(part_name(blob.id, n), part, patience) for n, part in some)
            if not await self._run("renew_blob", blob.id, hold):
                raise BlobGivenUp(
                    f"the blob {blob.id} was given up, since this process stalled while writing it"
                )
