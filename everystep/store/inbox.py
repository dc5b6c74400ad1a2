"""What has come for running runs: events, the ends of children, permits and cancels."""

from collections.abc import AsyncIterator, Iterator, Sequence
from functools import partial

import msgspec
from msgspec import Struct

from everystep.errors import UnreadableValue
from everystep.model.records import DONE, FAILED
from everystep.store import envelopes, owners, pages
from everystep.store.database import Database
from everystep.store.wire import text_array

_LABELS = 2**31 - 1
_BEFORE_ALL = -(2**63)  # events that a rewind has put back have negative seqs


class InboxQuery(Struct):
    run: str
    wanted: list[tuple[str, int]]  # how many events of each name. The engine's own have the name ""
    taken: list[int]  # events that the run has already
    children: list[str]  # children that may have ended without leaving an event
    asks: bool = False


class Event(Struct):
    name: str
    seq: int
    kind: str
    value: str
    token: str | None
    at: float
    result_of: str | None = None  # the run that an encrypted value is the result of


class Ask(Struct):
    """The oldest pending ask of its label."""

    label: str
    seq: int
    value: str
    newest: int  # the seq of the label's newest
    at: float
    is_rewound: bool = False  # it has been taken once, and a rewind has put it back


class Inbox(Struct):
    """One read of a run's inbox. It has every wanted event of the first `wakeups` wake-ups."""

    wakeups: int
    cancel: str | None
    status: str
    now: float
    events: list[Event]
    child_endings: list[Event]  # for the query's `children`
    is_asked: bool = False  # the run has had an ask
    asks: list[Ask] | None = None  # oldest first, if the query was for them
    unreadable: UnreadableValue | None = None


class _Request(Struct, omit_defaults=True):
    """Up to `count` events of one name or asks, from after `after`, or else one child's end."""

    run: str
    name: str | None = None
    count: int | None = None
    after: int | None = None
    child: str | None = None
    asks: bool = False


def _requests(query: InboxQuery) -> Iterator[_Request]:
    for name, count in query.wanted:
        yield _Request(query.run, name, count, _BEFORE_ALL)
    for child in query.children:
        yield _Request(query.run, child=child)
    if query.asks:
        yield _Request(query.run, count=_LABELS, after=0, asks=True)


class Inboxes:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def read(self, queries: Sequence[InboxQuery]) -> AsyncIterator[tuple[str, Inbox | None]]:
        """Each run's id and inbox, as soon as that is whole. None if there is no such run."""
        by_run = {query.run: query for query in queries}
        async for query, inbox in self._database.shards.each(by_run, self._read):
            yield query.run, inbox

    async def _read(self, queries: list[InboxQuery]) -> AsyncIterator[tuple[str, Inbox | None]]:
        """Read in pages. Wake-ups are counted in the first, so no count is ahead of the events."""
        database, first = self._database, queries[0].run
        requests = [request for query in queries for request in _requests(query)]
        taken = [f"{seq} {query.run}" for query in queries for seq in query.taken]
        inboxes: dict[str, Inbox | None] = dict.fromkeys(query.run for query in queries)
        ids, max_rows = list(inboxes), pages.ROWS
        for_asks = {query.run for query in queries if query.asks}
        while inboxes:
            asked = msgspec.json.encode(requests[: pages.ROWS]).decode()
            page = text_array(ids), asked, taken, max_rows, pages.BYTES, first
            rows = await database.shards.when_up(first, partial(database.retry, "inbox", *page))
            ids, count, size, reached = [], 0, 0, 0
            for n, name, seq, kind, value, token, at, its_size in rows:
                if not n:
                    asks: list[Ask] | None = [] if name in for_asks else None
                    inboxes[name] = Inbox(seq, token, kind, at, [], [], bool(value), asks)
                    continue
                count, size, reached = count + 1, size + its_size, n
                request = requests[n - 1]
                if request.count is not None:
                    request.count, request.after = request.count - 1, seq
                if (inbox := inboxes[request.run]) is None:
                    continue
                result_of = None
                try:
                    value, result_of = await self._opened(request, name, kind, value)
                except UnreadableValue as error:
                    inbox.unreadable = error.with_traceback(None)
                if request.asks and inbox.asks is not None:
                    inbox.asks.append(Ask(name, seq, value, int(token), at, bool(kind)))
                else:
                    events = inbox.child_endings if request.child else inbox.events
                    events.append(Event(name, seq, kind, value, token, at, result_of))
            if count < max_rows and size < pages.BYTES:
                del requests[: pages.ROWS]
            else:  # the page was cut, and the last request that it reached may have more
                del requests[: reached if requests[reached - 1].child else reached - 1]
                max_rows = min(pages.ROWS, 2 * count)
            unfinished = {request.run for request in requests}
            for id in [id for id in inboxes if id not in unfinished]:
                yield id, inboxes.pop(id)

    async def _opened(
        self, request: _Request, name: str, kind: str, stored: str
    ) -> tuple[str, str | None]:
        """Decrypt a value. If it is a child's result, also give that child's id.

        The caller must check the id, since only the wait knows which child it is for.
        """
        payloads = self._database.payloads
        if name:
            return await payloads.fetch(stored, request.run), None
        if not envelopes.is_sealed(stored) and kind not in (DONE, FAILED):
            return stored, None  # written by SQL, in clear: a permit, or why a child was cancelled
        owner = envelopes.named_owner(stored) if envelopes.is_sealed(stored) else ""
        if request.child or not owner.startswith(owners.RESULT):
            return await payloads.fetch(stored, request.child or request.run), None
        child = owner.removeprefix(owners.RESULT)
        return await payloads.fetch(stored, child), child
