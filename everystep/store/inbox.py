"""What has come for running runs: events, the ends of children, permits and cancels."""

from collections import defaultdict
from collections.abc import AsyncIterator, Sequence

from msgspec import Struct

from everystep.store.database import Database
from everystep.store.wire import text_array


class InboxQuery(Struct):
    run: str
    wanted: list[tuple[str, int]]  # how many events of each name. The engine's own have the name ""
    taken: list[int]  # events that the run has already
    children: list[str]  # that may have ended without an event


class Event(Struct):
    name: str
    seq: int
    kind: str
    value: str
    token: str | None
    at: float


class Inbox(Struct):
    """It has every wanted event that the first `wakeups` wake-ups announced."""

    wakeups: int
    cancel: str | None
    status: str
    now: float
    events: list[Event]
    child_endings: list[Event]  # of the children that were asked after


class Inboxes:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def read(self, queries: Sequence[InboxQuery]) -> AsyncIterator[tuple[str, Inbox | None]]:
        """Each run's id and inbox, in any order. None if there is no such run."""
        wanted = [(query.run, *each) for query in queries for each in query.wanted]
        columns = [[row[at] for row in wanted] for at in range(3)]
        taken = [seq for query in queries for seq in query.taken]
        children = text_array([id for query in queries for id in query.children])
        ids = [query.run for query in queries]
        found: dict[str, Inbox] = {}
        events: defaultdict[str, list[Event]] = defaultdict(list)
        ends: defaultdict[str, list[Event]] = defaultdict(list)
        for id, name, *rest in await self._database.insist("mail", ids, *columns, taken, children):
            if name is None:
                found[id] = Inbox(rest[0], rest[1], rest[2], rest[4], events[id], ends[id])
            else:
                (events if rest[0] else ends)[id].append(Event(name, *rest))
        for id in ids:
            yield id, found.get(id)
