"""How long the upgrade of a schema of release 0.1 takes.

`python -m benchmarks.migration [--runs N] [--url URL]`
"""

import argparse
import asyncio
import time
from contextlib import ExitStack
from pathlib import Path

from benchmarks.database import connect, scratch_schema
from everystep import Engine
from everystep.store.embedded import embedded_postgres

_DUMP = Path(__file__).parents[1] / "tests/frozen/v0_1/dump.sql"
_RECORDS_PER_RUN = 5
# One run in ten is parked, and every other one is the child of the one before.
_FILL = """
insert into everystep.runs (
    origin, history, created_at, since, rank, priority, claim, ready, by_name, id, workflow, status,
    ended_at, parent, waiters, input, result)
select u, u, now(), now(), now(), 0, 1, false, false, id, 'order',
       case when n % 10 = 0 then 'parked' else 'done' end, case when n % 10 > 0 then now() end,
       parent, case when parent is not null then array[id || parent] end,
       '[[' || n || ',"standard"],{{}}]', case when n % 10 > 0 then '{{"total":1840}}' end
from generate_series(0, {runs} - 1) n, lpad(to_hex(n), 32, '0') id, cast(id as uuid) u,
     lateral (select case when n % 2 = 1 then lpad(to_hex(n - 1), 32, '0') end) p (parent);

insert into everystep.records (history, at, seq, digest, attempt, seconds, key, kind, name, value)
select lpad(to_hex(n), 32, '0')::uuid, now(), seq, 0, 1, 0.01, 'step#' || seq,
       case when starts then 'waiting' else 'done' end, 'shop.steps.charge',
       case when starts then format('{{"token":"%1$s","child":"%1$s"}}', child)
            else '{{"receipt":"' || md5(n::text) || '"}}' end
from generate_series(0, {runs} - 1) n, generate_series(1, {records}) seq,
     lateral (select n % 2 = 0 and seq = 1, lpad(to_hex(n + 1), 32, '0')) s (starts, child);
analyze everystep.runs, everystep.records;
"""


async def migration(url: str, runs: int) -> float:
    """Seconds from opening an engine on that many runs until it is open."""
    async with scratch_schema(url) as schema, connect(url) as connection:
        dump = _DUMP.read_text(encoding="utf-8").replace("CREATE SCHEMA frozen_schema;", "")
        await connection.execute(dump.replace("frozen_schema", schema))
        fill = _FILL.format(runs=runs, records=_RECORDS_PER_RUN)
        await connection.execute(fill.replace("everystep.", f"{schema}."))
        count = f"select count(*) from {schema}.runs"
        before, began = await connection.fetchval(count), time.perf_counter()
        async with Engine(url, schema=schema, workflows=[]):
            seconds = time.perf_counter() - began
        assert await connection.fetchval(count) == before
        return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--runs", type=int, default=1_000_000)
    parser.add_argument("--url", help="by default, an embedded Postgres")
    options = parser.parse_args()
    with ExitStack() as stack:
        url = options.url or stack.enter_context(embedded_postgres("embedded:"))
        seconds = asyncio.run(migration(url, options.runs))
    print(f"{options.runs:,} runs of {_RECORDS_PER_RUN} records each: {seconds:.1f} s")


if __name__ == "__main__":
    main()
