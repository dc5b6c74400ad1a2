"""Which keys a schema's values may be under, and what that lets this process do."""

from collections.abc import Sequence
from typing import Any, Protocol

from everystep.errors import DatabaseError
from everystep.store.keys import ENVIRONMENT_VARIABLE, Key

CLEAR = "clear"  # listed like a key, for as long as values from before the first key may remain
REFUSED = "22E01"  # the SQLSTATE with which the database turns down a process for its keys
HOW_TO_GIVE = f"Set {ENVIRONMENT_VARIABLE}, or Engine(encryption_keys=)"


class Statements(Protocol):
    async def fetch(self, name: str, *args: Any) -> list[Any]: ...

    async def retry(self, name: str, *args: Any) -> list[Any]: ...


class Keyring:
    """This process's keys, and the schema's. The database checks them too: see encryption.sql."""

    def __init__(self, keys: Sequence[Key], database: Statements, schema: str) -> None:
        self.held = [key.id for key in keys]
        self.listed: dict[str, bool] = {}  # by id, whether new values may be stored under it
        self.can_store = not keys
        self.serves = False
        self.shut_out: str | None = None  # why this process must serve no longer
        self._database = database
        self._schema = schema

    @property
    def accepts_clear(self) -> bool:
        return not self.listed or CLEAR in self.listed

    @property
    def lacking(self) -> list[str]:
        return [id for id in self.listed if id != CLEAR and id not in self.held]

    async def look_up(self, name: str, *args: Any) -> list[Any]:
        """Run a read. In a worker it retries through any outage, like the read that needs it."""
        database = self._database
        return await (database.retry if self.serves else database.fetch)(name, *args)

    async def refresh(self) -> None:
        self.listed = dict(await self.look_up("encryption_keys"))
        self.can_store = self.listed.get(self.held[0], False) if self.held else not self.listed

    async def add_newest(self) -> None:
        """List this process's newest key, if it has all the others. The first encrypts a schema."""
        await self.refresh()
        if self.held and not (self.can_store or self.lacking):
            await self._database.fetch("add_key", self.held)
            await self.refresh()

    async def check_can_store(self) -> None:
        if not self.can_store:
            await self.add_newest()
        if not self.can_store:
            raise DatabaseError(self.refusal("store values"))

    async def begin_serving(self) -> None:
        await self.add_newest()
        if self.lacking:
            raise DatabaseError(self.refusal("serve"))
        self.serves = True

    def refusal(self, action: str) -> str:
        """The message for a process that lacks the keys to do `action`."""
        return (
            f"the schema {self._schema!r} is encrypted, and this process {self.want(self.lacking)}"
            f", so it cannot {action}. {HOW_TO_GIVE}"
        )

    def want(self, ids: Sequence[str]) -> str:
        """What this process lacks, as the end of a sentence."""
        if not self.held:
            return "has no keys"
        return f"lacks the key {' and '.join(ids)} (it has {' and '.join(self.held)})"
