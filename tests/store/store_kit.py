"""A store with no worker, so that a test can play one, a statement at a time."""

from support.sql import connect

from everystep.model import ids
from everystep.model.claims import Claim
from everystep.model.commands import NewRun
from everystep.model.records import DONE, Record
from everystep.store import sql
from everystep.store.batch import Batch, Receipt
from everystep.store.store import Store
from everystep.store.wire import Commit

ROWS_READ = """
select (coalesce(sum(pg_stat_get_xact_tuples_returned(oid)), 0))::bigint from pg_class
where relnamespace = $1::text::regnamespace
"""


def new_run(id, input="[[],{}]", **fields):
    return NewRun(id, ids.new_id(), "flow", input, **fields)


def record(seq, value="null", kind=DONE, key=None, command=None):
    return Record(seq, key or f"key{seq}", kind, "step", 0, value, command=command)


class Bench:
    def __init__(self, url: str, store: Store) -> None:
        self.url, self.store, self.schema = url, store, store.database.schema
        self.lease = ids.new_id()

    async def ask(self, query, *args):
        async with connect(self.url) as connection:
            return await connection.fetchval(sql.in_schema(query, self.schema), *args)

    async def commit(self, *batches: Batch) -> list[Receipt]:
        commit = Commit(self.lease, batches)
        return commit.read(await self.store.database.fetchval("commit", *commit.arguments))[0]

    async def queue(self, *runs: NewRun) -> None:
        await self.commit(Batch("", 0, "", commands=runs))

    async def own(self, *runs: NewRun) -> list[Claim]:
        for run in runs:
            run.local = True
        await self.queue(*runs)
        return [Claim.of_new(run) for run in runs]

    async def write(self, claim: Claim, *records: Record, commands=(), exit=None) -> Receipt:
        batch = Batch(claim.id, claim.fencing_token, claim.history, records, commands, exit)
        return (await self.commit(batch))[0]

    async def claim(self, version=None, runs=100, size=None, **options) -> list[Claim]:
        versions = version and [version]
        polled = await self.store.claims.poll(self.lease, ["flow"], versions, runs, size, **options)
        return polled.claimed

    async def poll_on(self, connection):
        """As another worker's poll that is under way, if the connection is in a transaction."""
        statement = self.store.database.sql["poll"]
        await connection.fetchval(
            statement, self.lease, ["flow"], None, 100, 2**60, True, None, None, []
        )

    async def history(self, claim: Claim) -> list[Record]:
        [stored] = [stored async for _, stored in self.store.histories.load([claim])]
        return stored.records

    async def status(self, id: str) -> str:
        return (await self.store.reports.run(id, 0, False)).summary.status

    async def rows_read(self, statement: str, *args):
        """How many rows and index entries a named statement reads, and its value."""
        connection = await self.store.database.connect()
        try:
            async with connection.transaction():
                before = await connection.fetchval(ROWS_READ, self.schema)
                value = await connection.fetchval(self.store.database.sql[statement], *args)
                return await connection.fetchval(ROWS_READ, self.schema) - before, value
        finally:
            await connection.close()

    async def rows_read_by_poll(self, bookmark=None):
        arguments = self.lease, ["flow"], None, 100, 2**60, True, bookmark, None, []
        return await self.rows_read("poll", *arguments)

    def spy(self, statement: str) -> list[list]:
        """The rows of each answer to this statement from now on."""
        database, answers = self.store.database, []
        for name in "fetch", "retry":

            async def noting(asked, *args, real=getattr(database, name)):  # noqa: B008
                rows = await real(asked, *args)
                if asked == statement:
                    answers.append(rows)
                return rows

            setattr(database, name, noting)
        return answers
