"""A load that notes who did each step, and a made-up next release to run it beside this one."""

import os
import re
from pathlib import Path

from everystep import child, context, receive, step, workflow
from everystep.store import sql

NEXT_MIGRATION = """-- oldest release: {release}
alter table everystep.runs add made_up integer;
alter table everystep.records add made_up integer;
-- step, outside a transaction
drop index concurrently if exists everystep.runs_made_up
-- step, outside a transaction
create index concurrently runs_made_up on everystep.runs (made_up) where made_up is not null
-- step, outside a transaction
update everystep.runs set made_up = 0 where shard = 0 and id = 'parked'
"""
EDITS = {
    r"(run_format\(\) returns.*\n.*'select \d+)'": r"\1 + 1'",
    r"owner = me, fencing_token = r.fencing_token \+ 1": r"\g<0>, made_up = 1",
}


def become_the_next_release():
    """It has one more migration, and functions that use it and write a newer format."""
    release, source = sql.release(), sql.function_source()
    for old, new in EDITS.items():
        source, count = re.subn(old, new, source)
        assert count == 1, old
    sql.read_folder("schema")[f"{release + 1:04}"] = NEXT_MIGRATION.format(release=release)
    sql.function_source = lambda: source


@step
async def note(run: str, turn: int) -> int:
    with open(Path(context.current().resources) / "notes", "a") as notes:
        notes.write(f"{run} {turn}\n")
    return os.getpid()


@workflow
async def upgrade_child(run: str) -> int:
    return await note(run, 1)


@workflow
async def upgrade_load(run: str) -> list[int]:
    return [await note(run, 0), await child("child", upgrade_child(run)), await note(run, 2)]


@workflow
async def upgrade_parked(run: str) -> list[int]:
    before = await note(run, 0)
    await receive("go")
    return [before, await note(run, 1)]


WORKFLOWS = [upgrade_load, upgrade_child, upgrade_parked]
