"""A schema is filled in 2020, so that what is due does not depend on when it is opened."""

from datetime import UTC, datetime

from frozen.thaw import SCHEMA


async def set_clock_back(database, day=datetime(2020, 1, 1, 12, tzinfo=UTC)):
    behind = datetime.now(UTC) - day
    await _set(database, f"statement_timestamp() - interval '{behind.total_seconds()} seconds'")


async def set_clock_right(database):
    """Also ends the leases, which are in real time, and takes this machine's name out of them."""
    await _set(database, "statement_timestamp()")
    await database.execute(
        f"""update {SCHEMA}.workers set host = 'worker', pid = 1,
            started_at = '2020-01-01 12:00Z', expires_at = '2020-01-01 12:10Z'"""
    )


async def _set(database, now):
    await database.execute(
        f"create or replace function {SCHEMA}.now() returns timestamptz "
        f"language sql stable as $$select {now}$$"
    )
