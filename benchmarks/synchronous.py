"""Starts from synchronous code, beside DBOS: `python -m benchmarks.synchronous`.

Each side uses its client, with no worker alive, so only the committed start is timed. DBOS's is
measured as it comes, and tuned: with 20 connections, and no ping before each use. With a
transaction, both get a SQLAlchemy session on psycopg 3, and the time includes its commit. The floor
is one insert of three columns: on a bare connection for each thread, or through that session.
"""

import logging
import re
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from statistics import median
from time import perf_counter
from uuid import uuid4

import click
import psycopg
from dbos import DBOS, DBOSClient, EnqueueOptions
from sqlalchemy import Engine, create_engine, text
from sqlalchemy.orm import Session

from everystep import Client, workflow
from everystep.store.embedded import SCHEME, embedded_postgres

Start = Callable[[int, Session | None], object]
THREADS = 16
CASES = {"one thread": (1, False), "16 threads": (THREADS, False), "in a transaction": (1, True)}


@workflow
async def greet(number: int) -> int:
    return number


@contextmanager
def ours(url: str) -> Iterator[Start]:
    with Client(url) as client:
        yield lambda number, session: client.start(greet(number), tx=session)


@contextmanager
def theirs(url: str, schema: str, *, is_tuned: bool) -> Iterator[Start]:
    config = {"system_database_url": url, "dbos_system_schema": schema, "log_level": "WARNING"}
    DBOS(config={"name": "bench", **config})
    DBOS.launch()  # it makes the tables
    DBOS.destroy()
    pool = create_engine(_for_alchemy(url), pool_size=20)
    where = {"system_database_engine": pool} if is_tuned else {"system_database_url": url}
    client = DBOSClient(dbos_system_schema=schema, **where)
    options: EnqueueOptions = {"workflow_name": "greet", "queue_name": "bench"}

    def start(number: int, session: Session | None) -> object:
        if session is None:
            return client.enqueue(options, number)
        return client.enqueue_in_transaction(session, options, number)

    try:
        yield start
    finally:
        client.destroy()
        pool.dispose()


@contextmanager
def floor(url: str) -> Iterator[Start]:
    insert = "insert into bare_starts values (:id, 'greet', :input)"
    for_alchemy, for_psycopg = text(insert), re.sub(r":(\w+)", r"%(\1)s", insert)
    with ExitStack() as stack:
        idle = [stack.enter_context(psycopg.connect(url, autocommit=True)) for _ in range(THREADS)]
        idle[0].execute("create table bare_starts (id text primary key, workflow text, input text)")

        def start(number: int, session: Session | None) -> None:
            row = {"id": uuid4().hex, "input": f"[{number}]"}
            if session is None:
                (connection := idle.pop()).execute(for_psycopg, row)
                idle.append(connection)
            else:
                session.execute(for_alchemy, row)

        yield start


def _for_alchemy(url: str) -> str:
    return url.replace("postgresql://", "postgresql+psycopg://")


def measure(
    start: Start, threads: int, database: Engine | None, seconds: float
) -> tuple[int, float]:
    """How many starts were made, and how many a second."""
    began = perf_counter()

    def work(_: int) -> int:
        count = 0
        while perf_counter() < began + seconds:
            if database is None:
                start(count, None)
            else:
                with Session(database) as session, session.begin():
                    start(count, session)
            count += 1
        return count

    with ThreadPoolExecutor(threads) as pool:
        count = sum(pool.map(work, range(threads)))
    return count, count / (perf_counter() - began)


@click.command()
@click.option("--rounds", type=click.IntRange(1), default=3, show_default=True)
@click.option("--seconds", type=float, default=1.5, show_default=True, help="Of each round.")
def main(rounds: int, seconds: float) -> None:
    logging.disable(logging.INFO)
    with embedded_postgres(SCHEME) as url, ExitStack() as stack:
        database = create_engine(_for_alchemy(url))
        sides = {
            "everystep.runs": ours(url),
            "dbos.workflow_status": theirs(url, "dbos", is_tuned=False),
            "tuned.workflow_status": theirs(url, "tuned", is_tuned=True),
            "bare_starts": floor(url),
        }
        starts = {table: stack.enter_context(side) for table, side in sides.items()}
        made = {table: measure(start, THREADS, None, 0.3)[0] for table, start in starts.items()}
        heads = "".join(f"{name:>10}{'ratio':>8}" for name in ("DBOS", "tuned", "floor"))
        click.echo(f"{'starts/s':<18}{'everystep':>10}{heads}")
        for case, (threads, in_transaction) in CASES.items():
            rates: dict[str, list[float]] = {table: [] for table in starts}
            for turn in range(rounds):
                for table in sorted(starts, reverse=bool(turn % 2)):
                    shared = database if in_transaction else None
                    count, rate = measure(starts[table], threads, shared, seconds)
                    made[table] += count
                    rates[table].append(rate)
            we, *others = map(median, rates.values())
            beside = "".join(f"{other:>10,.0f}{we / other:>8.2f}" for other in others)
            click.echo(f"{case:<18}{we:>10,.0f}{beside}")
        with database.connect() as connection:
            for table, count in made.items():
                stored = connection.scalar(text(f"select count(*) from {table}"))
                assert stored == count, f"{table} has {stored} rows for {count} starts"
        database.dispose()


if __name__ == "__main__":
    main()
