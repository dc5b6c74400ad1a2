"""The ledger and the database's last state, sorted by transfer."""

from collections import defaultdict

from msgspec import Struct, json
from support.sql import connect

from chaos.entries import Began, Effect, Entry, Fault, Plan, Sent, Started, Told

_TOKEN = r"'@\d+\.\d+'"
_RUNS = f"""
select coalesce(r.parent, r.id), r.parent is null, r.status, substring(r.result from {_TOKEN}),
       r.waiting_on, case when r.status = 'blocked' then r.reason end,
       extract(epoch from r.since)::float8,
       case when r.status = 'blocked' then (
           select extract(epoch from max(h.at))::float8 from everystep.records h
           where h.shard = r.shard and h.history = r.history
             and h.key = 'receipt' and h.kind = 'started') end,
       r.fair, r.id, coalesce(r.tags, '{{}}'),
       array(select substring(h.value from {_TOKEN}) from everystep.records h
             where h.shard = r.shard and h.history = r.history and h.attempt > 0),
       array(select a.key from everystep.attempts a
             where a.shard = r.shard and a.history = r.history and r.ended_at is not null)
from everystep.runs r where r.workflow in ('transfer', 'deposit')
"""
_TAGS = "select run, name, value from everystep.tags"


class Row(Struct, gc=False):
    status: str
    result: str | None
    waiting_on: list[str] | None
    reason: str | None
    since: float
    marked_at: float | None  # when the `once` step of a blocked run was marked as started
    fair: int | None = None
    tags: dict[str, str] = {}
    indexed: dict[str, str] = {}  # the tags that a search finds it by


class Case(Struct):
    """All that is known of one transfer."""

    plan: Plan | None = None  # None if its start was never acknowledged
    sent: list[int] = []
    told: Told | None = None
    began: list[Began] = []
    effects: dict[str, Effect] = {}  # by token
    row: Row | None = None
    children: list[Row] = []
    committed: set[str] = set()  # the executions whose outcomes are stored
    leftovers: list[str] = []  # keys that still have a checkpoint, though their run has ended
    fees: list[tuple[str, str, int]] = []  # action, token and change


class Evidence:
    def __init__(self, entries: list[Entry]) -> None:
        self.cases: dict[str, Case] = defaultdict(Case)
        self.faults: list[Fault] = []
        for entry in entries:
            match entry:
                case Began():
                    self.cases[entry.saga].began.append(entry)
                case Effect():
                    self.cases[entry.saga].effects[entry.token] = entry
                case Started():
                    self.cases[entry.plan.id].plan = entry.plan
                case Sent():
                    self.cases[entry.saga].sent.append(entry.value)
                case Told():
                    self.cases[entry.saga].told = entry
                case Fault():
                    self.faults.append(entry)

    async def add_database(self, url: str) -> None:
        async with connect(url) as connection:
            indexed = defaultdict(dict)
            for id, name, value in await connection.fetch(_TAGS):
                indexed[id][name] = value
            for saga, is_root, *columns, id, tags, tokens, leftovers in await connection.fetch(
                _RUNS
            ):
                columns += json.decode(tags), indexed[id]
                case = self.cases[saga]
                case.committed.update(tokens)
                case.leftovers += leftovers
                if is_root:
                    case.row = Row(*columns)
                else:
                    case.children.append(Row(*columns))
            for saga, action, token, change in await connection.fetch("select * from fees"):
                self.cases[saga].fees.append((action, token, change))
