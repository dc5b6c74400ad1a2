"""What the schema has as a whole: its clock, a schedule and a constraint that refuses a record."""

from datetime import UTC, datetime

from frozen.clock import set_clock_back, set_clock_right
from frozen.thaw import SCHEMA
from frozen.v0_1 import flows


def options(stage, folder):
    return {}


async def before_filling(engine, database):
    await set_clock_back(database, datetime(2019, 12, 31, 12, tzinfo=UTC))
    await engine.schedule("yearly", flows.plain("tick"), cron="@yearly")
    await set_clock_back(database)
    await database.execute(
        f"alter table {SCHEMA}.records add constraint no check (key <> 'refused')"
    )


async def before_dumping(database):
    await set_clock_right(database)
    await database.execute(f"alter table {SCHEMA}.records drop constraint no")


async def more_of_the_schema(client):
    return []


async def more_of_a_run(handle, info):
    return {}
