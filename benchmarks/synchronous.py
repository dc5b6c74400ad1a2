"""Starts from synchronous code, beside DBOS: `python -m benchmarks.synchronous`.

Each side uses its client, with no worker alive, so only the committed start is timed. With a
transaction, both get a SQLAlchemy session on psycopg 3, and the time includes its commit.
"""

import logging
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from statistics import median
from time import perf_counter

import click
from dbos import DBOS, DBOSClient, EnqueueOptions
from sqlalchemy import Engine, create_engine, text
from sqlalchemy.orm import Session

from everystep import Client, workflow
from everystep.store.embedded import SCHEME, embedded_postgres

Start = Callable[[int, Session | None], object]
CASES = {"one thread": (1, False), "16 threads": (16, False), "in a transaction": (1, True)}


@workflow
async def greet(number: int) -> int:
    return number


@contextmanager
def ours(url: str) -> Iterator[Start]:
    with Client(url) as client:
        yield lambda number, session: client.start(greet(number), tx=session)


@contextmanager
def theirs(url: str) -> Iterator[Start]:
    DBOS(config={"name": "bench", "system_database_url": url, "log_level": "WARNING"})
    DBOS.launch()  # it makes the tables
    DBOS.destroy()
    pool = create_engine(_for_alchemy(url), pool_size=20)  # with no ping before each use
    client = DBOSClient(system_database_engine=pool)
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
    with embedded_postgres(SCHEME) as url, ours(url) as first, theirs(url) as second:
        database = create_engine(_for_alchemy(url))
        starts = {"everystep.runs": first, "dbos.workflow_status": second}
        made = {table: measure(start, 16, None, 0.3)[0] for table, start in starts.items()}
        click.echo(f"{'starts/s':<18}{'everystep':>10}{'DBOS':>10}{'ratio':>8}")
        for case, (threads, in_transaction) in CASES.items():
            rates: dict[str, list[float]] = {table: [] for table in starts}
            for turn in range(rounds):
                for table in sorted(starts, reverse=bool(turn % 2)):
                    shared = database if in_transaction else None
                    count, rate = measure(starts[table], threads, shared, seconds)
                    made[table] += count
                    rates[table].append(rate)
            we, they = map(median, rates.values())
            click.echo(f"{case:<18}{we:>10,.0f}{they:>10,.0f}{we / they:>8.2f}")
        with database.connect() as connection:
            for table, count in made.items():
                stored = connection.scalar(text(f"select count(*) from {table}"))
                assert stored == count, f"{table} has {stored} rows for {count} starts"
        database.dispose()


if __name__ == "__main__":
    main()
