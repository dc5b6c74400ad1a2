"""The ledger and the database's last state, sorted by transfer."""

import re
from collections import defaultdict
from pathlib import Path

from msgspec import Struct, json
from support.sql import connect

from chaos.entries import Began, Effect, Entry, Fault, Plan, Sent, Started, Told
from everystep.store.payloads import Payloads

TOKEN = r"@\d+\.\d+"
_RUNS = """
select id, history, parent, status, result, waiting_on, fair, coalesce(tags, '{}') as tags,
       case when status = 'blocked' then reason end as reason,
       extract(epoch from since)::float8 as since, ended_at is not null as has_ended
from everystep.runs where workflow in ('transfer', 'deposit')
"""
_OUTCOMES = "select history, value from everystep.records where attempt > 0"
_MARKS = """
select history, extract(epoch from max(at))::float8 from everystep.records
where key = 'receipt' and kind = 'started' group by history
"""
_CHECKPOINTS = "select history, key from everystep.attempts"
_TAGS = "select run, name, value from everystep.tags"
_LIVE = "select {} from everystep.runs where ended_at is null"
_UNFINISHED = [
    _LIVE.format("*"),
    f"select * from everystep.records where history in ({_LIVE.format('history')})",
    f"select * from everystep.events where run in ({_LIVE.format('id')})",
    "table everystep.wakeups",
    "table everystep.permit_requests",
    "table everystep.permits",
    "table everystep.lanes",
    "table everystep.buckets",
    "table everystep.bucket_changes",
    "table everystep.workers",
]
_TABLES = "select tablename from pg_tables where schemaname = 'everystep'"


class Row(Struct, gc=False):
    status: str
    result: str | None
    waiting_on: list[str] | None
    reason: str | None
    since: float
    marked_at: float | None  # when its `once` step was marked as started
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

    async def add_database(self, url: str, payloads: Payloads) -> None:
        async def token_in(stored: str | None, run: str) -> str | None:
            found = stored and re.search(TOKEN, await payloads.fetch(stored, run))
            return found and found[0]

        async with connect(url) as db:
            outcomes, checkpoints, tags = [
                _by_first(await db.fetch(each)) for each in (_OUTCOMES, _CHECKPOINTS, _TAGS)
            ]
            marks = dict(await db.fetch(_MARKS))
            runs, fees = await db.fetch(_RUNS), await db.fetch("select * from fees")
        for run in runs:
            id, history = run["id"], run["history"]
            case = self.cases[run["parent"] or id]
            case.committed.update([await token_in(value, id) for (value,) in outcomes[history]])
            if run["has_ended"]:
                case.leftovers += [key for (key,) in checkpoints[history]]
            row = Row(
                run["status"], await token_in(run["result"], id), run["waiting_on"], run["reason"],
                run["since"], marks.get(history), run["fair"], json.decode(run["tags"]),
                dict(tags[id]),
            )  # fmt: skip
            if run["parent"]:
                case.children.append(row)
            else:
                case.row = row
        for saga, action, token, change in fees:
            self.cases[saga].fees.append((action, token, change))


def _by_first(rows: list) -> defaultdict[object, list]:
    grouped = defaultdict(list)
    for first, *rest in rows:
        grouped[first].append(rest)
    return grouped


async def tables_with_tokens(url: str) -> list[str]:
    """Those in which some step's outcome can be read."""
    async with connect(url) as db:
        any_row = "select 1 from everystep.{} t where t::text ~ $1 limit 1"
        tables = [name for (name,) in await db.fetch(_TABLES)]
        return [name for name in tables if await db.fetchval(any_row.format(name), TOKEN)]


async def save_unfinished(url: str, file: Path) -> None:
    """Write out the runs that have not ended, and all that they may be waiting for."""
    lines = []
    async with connect(url, command_timeout=60) as db:
        for query in _UNFINISHED:
            lines += query, *(f"  {dict(row)}" for row in await db.fetch(query))
    file.write_text("\n".join(lines))
