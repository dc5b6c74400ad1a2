"""The edge at which payloads are sealed on their way in, and opened on their way out.

Above the store, every value is clear text.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import msgspec

from everystep.errors import UnreadableValue
from everystep.model.commands import NewRun
from everystep.model.records import ACTION, READY, VOID, Record
from everystep.store import envelopes, owners
from everystep.store.envelopes import HIDDEN_DIGEST, is_sealed
from everystep.store.keyring import HOW_TO_GIVE, Keyring, Statements
from everystep.store.keys import Key
from everystep.store.sealing import Sealer

if TYPE_CHECKING:
    from everystep.store.cipher import Cipher

CLEAR_KINDS = ACTION, READY, VOID  # of the records that SQL adds
_SHARES_KEPT = 10_000


class MissingKey(UnreadableValue):
    """Nothing is wrong with the value. A process with all of the schema's keys can read it."""


class Payloads:
    def __init__(self, keys: Sequence[Key], database: Statements, schema: str) -> None:
        self.keyring = Keyring(keys, database, schema)
        self.cipher: Cipher | None = None
        if keys:
            from everystep.store import cipher  # it needs the extra

            self.cipher = cipher.Cipher(keys)
        self.encrypts = bool(keys)
        self._keys = keys
        # known pairs of a run and another owner whose values it may read
        self._shares: set[tuple[str, str]] = set()

    async def put(self, text: str, owner: str, digest: int | str = "") -> str:
        """A value as it is stored. Raises `DatabaseError` if this process may not store any."""
        await self.keyring.check_can_store()
        return self.cipher.seal(text, owner, digest) if self.cipher else text

    async def put_run(self, run: NewRun, owner: str | None = None) -> dict[str, Any]:
        """A run to insert outside a commit. `owner` is that of its input, if not the run itself."""
        await self.keyring.check_can_store()
        if sealer := self.sealer():
            return sealer.new_run(run, owner or owners.of_run(run.id))
        return dict(msgspec.to_builtins(run))

    def sealer(self) -> Sealer | None:
        """A sealer for one `wire.Commit`, or None without encryption."""
        return Sealer(self.cipher) if self.cipher else None

    def disguise(self, text: str) -> str:
        """A keyed hash to derive an id from, so that the id does not let the text be guessed."""
        return self._keys[0].derive(b"id of " + text.encode()).hex() if self._keys else text

    def peek(self, stored: str, run: str) -> str | None:
        """A shortcut for `fetch`, without awaiting. None if it would take a look-up or an error."""
        if not is_sealed(stored):
            return stored if self.keyring.accepts_clear else None
        opened = self.cipher and self.cipher.open(stored, owners.of_run(run))
        return opened[0] if opened else None

    async def fetch(self, stored: str, run: str) -> str:
        """The text of a value in this run's rows. Raises `UnreadableValue`."""
        return (await self.fetch_with_digest(stored, run))[0]

    async def try_fetch(self, stored: str, run: str) -> str | UnreadableValue:
        """For a read that must go on with its other values."""
        try:
            return await self.fetch(stored, run)
        except UnreadableValue as error:
            return error.with_traceback(None)

    async def fetch_with_digest(self, stored: str, run: str) -> tuple[str, str]:
        if not is_sealed(stored):
            if self.keyring.accepts_clear:
                return stored, ""
            raise _changed(run)
        owner = envelopes.named_owner(stored) or owners.of_run(run)
        opened = self.cipher and self.cipher.open(stored, owner)
        if not opened:
            raise await self._why_unopened(stored, run)
        is_own = owner in (owners.of_run(run), owners.of_result(run))
        if not (is_own or await self._shares_in(run, owner)):
            raise _changed(run)
        return opened

    async def fetch_records(self, records: Sequence[Record], run: str) -> None:
        """Give records their values and digests, in place. They must be in the order of `seq`."""
        cipher, owner = self.cipher, owners.of_run(run)
        is_plain = not (cipher or self.keyring.listed)
        # If the schema has been encrypted since this process looked, the newest shows it.
        if not records or (is_plain and not is_sealed(records[-1].value)):
            return
        digests: dict[str, int] = {}
        for record in records:
            opened = cipher and cipher.open(record.value, owner)
            if not (opened or is_written_by_sql(record.kind, record.value)):
                opened = await self.fetch_with_digest(record.value, run)
            digest = ""
            if opened:
                record.value, digest = opened
            key = record.name if record.kind == VOID else record.key
            if digest:
                record.digest = digests[key] = int(digest)
            elif record.digest == HIDDEN_DIGEST:  # an operator's record has that of the one before
                record.digest = digests.get(key, 0)
            else:
                digests[key] = record.digest

    async def _shares_in(self, run: str, owner: str) -> bool:
        """May this run read values of this owner: its schedule, or its unique value?"""
        if (run, owner) not in self._shares:
            if len(self._shares) >= _SHARES_KEPT:
                self._shares.clear()
            for schedule, unique in await self.keyring.look_up("shared_owners", run):
                if schedule:
                    self._shares.add((run, owners.of_schedule(schedule)))
                if unique:
                    self._shares.add((run, owners.of_unique(*unique)))
        return (run, owner) in self._shares

    async def _why_unopened(self, stored: str, run: str) -> UnreadableValue:
        keyring, id = self.keyring, envelopes.key_id(stored)
        if id in keyring.held:
            return _changed(run)
        if id not in keyring.listed:
            await keyring.refresh()
        if id in keyring.listed:
            return MissingKey(
                f"the run {run!r} is encrypted, and this process {keyring.want([id])}. "
                f"{HOW_TO_GIVE}"
            )
        return UnreadableValue(
            f"a value of the run {run!r} is under the key {id!r}, which the schema does not use. "
            "It was changed, or that key was given up"
        )


def is_written_by_sql(kind: str, stored: str) -> bool:
    """Whether a record is one that SQL, which has no key, adds in clear."""
    return stored == "null" and kind in CLEAR_KINDS


def _changed(run: str) -> UnreadableValue:
    return UnreadableValue(
        f"a value of the run {run!r} fails authentication: it was changed in the database, or "
        "comes from another run. Restore it from a backup"
    )
