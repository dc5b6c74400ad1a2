"""An operator rewinds a run, in place and into a copy, and then deletes both."""

import asyncio
import random
import secrets
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from support.conversations import insist
from support.sql import execute, fetch

from everystep import Engine, Handle, RunConflict, RunNotFound, context, receive, step, workflow
from everystep.store.blob_sweep import sweep_blobs

LARGE = 300_000  # characters, which go to blob storage
APPROVAL = 7
_HELD = "select id from everystep.blobs where held_until > now()"


class Sheet(NamedTuple):
    mark: str  # differs with each execution
    key: str
    text: str


class Statement(NamedTuple):
    rate: Sheet
    sheet: Sheet
    approval: int


@step
async def draw_up(size: int) -> Sheet:
    mark = f"@0.{secrets.randbelow(10**12)}"  # in the form of the ledger's tokens
    return Sheet(mark, context.current().idempotency_key, mark * (size // len(mark)))


@workflow
async def statement(size: int) -> Statement:
    rate = await draw_up(0, everystep_id="rate")
    sheet = await draw_up(size, everystep_id="sheet")
    approval = await receive("approval", int)
    await step("file", asyncio.sleep, 0.2)
    return Statement(rate, sheet, approval)


WORKFLOWS = [statement]


class Repair:
    def __init__(self, engine: Engine, name: str) -> None:
        self.counts: Counter[str] = Counter()
        self._engine = engine
        self._id = f"statement-{name}"
        self._dice = random.Random(name)

    async def hold(self) -> list[tuple[str, str]]:
        """Gives the rules that were broken, each with how."""
        size = self._dice.choice([0, LARGE, LARGE])
        run = await insist(lambda: self._engine.start(statement(size), id=self._id))
        await insist(lambda: run.send("approval", APPROVAL, id="event-0"))
        while "approval" not in (outcomes := await insist(run.outcomes)):
            await asyncio.sleep(0.05)
        before = Statement(*(outcomes[key]["result"] for key in Statement._fields))
        await asyncio.sleep(self._dice.choice([0, 0.5]))  # to meet it running, or ended

        await self._rewind(run)
        after = await insist(run.result)
        timeline = await insist(lambda: run.timeline(max_value=None))
        copy = await self._rewind(run, into=f"{self._id}-copy")
        copied = await insist(copy.result)
        found = list(check(before, after, copied, size))
        if (marks := [mark.kind for mark in timeline.marks]) != ["rewind"]:
            found.append(("rewind", f"one rewind left the marks {marks}"))
        [entry] = [each for each in timeline.entries if each.key == "sheet"]
        if [each.value for each in entry.earlier] != [before.sheet]:
            found.append(("rewind", "the timeline does not have the one sheet that was set aside"))

        if size and not _blobs(self._engine):
            found.append(("blob", "its large value is not in the folder"))

        found += await self._delete(run)
        if await insist(copy.result) != copied:
            found.append(("delete", "the copy changed when its original was deleted"))
        found += await self._delete(copy)
        self.counts["large value"] += bool(size)
        return [(rule, f"{self._id}: {how}") for rule, how in found]

    async def _rewind(self, run: Handle, into: str | None = None) -> Handle:
        while True:
            info = await insist(lambda: run.info(max_value=0))
            with suppress(RunConflict):  # it ended meanwhile
                rewound = await insist(
                    lambda seen=info.revision: run.rewind("sheet", into=into, if_revision=seen)
                )
                self.counts["copied" if into else f"rewound when {info.status}"] += 1
                return rewound
            assert info.ended_at is None, f"{run.id} has ended, and could not be rewound"

    async def _delete(self, run: Handle) -> list[tuple[str, str]]:
        with suppress(RunNotFound):  # an earlier try went through
            await insist(run.delete)
        self.counts["deleted"] += 1
        with suppress(RunNotFound):
            await insist(run.info)
            return [("delete", f"{run.id} is still there")]
        return []


def _blobs(engine: Engine) -> set[str]:
    """The engine's `resources` are the folder."""
    return {path.name.partition(".")[0] for path in engine.resources.rglob("*") if path.is_file()}


async def stray_blobs(engine: Engine, url: str) -> tuple[int, set[str]]:
    """Once every repair is over, only an upload that a fault cut short may still be held.

    A deletion that met a fault or another sweep leaves its blobs to a later check, which this
    brings forward. Gives how many those were, and the blobs that outlast it too.
    """

    async def strays() -> set[str]:
        await sweep_blobs(engine.store.database, at_once=True)
        return _blobs(engine) - {id for (id,) in await fetch(url, _HELD)}

    late = left = await strays()
    deadline = time.monotonic() + 60  # for the leases of killed workers to end
    while left and time.monotonic() < deadline:
        await asyncio.sleep(0.2)
        await execute(url, "update everystep.blobs set check_at = now()")
        left = await strays()
    return len(late), left


def check(before: Statement, after: Statement, copied: Statement, size: int) -> Iterator:
    if not before.rate == after.rate == copied.rate:
        yield "rewind", "a step from before the key ran again"
    if len({each.sheet.mark for each in (before, after, copied)}) < 3:
        yield "rewind", "the step at the key did not run again"
    if after.sheet.key != before.sheet.key or copied.sheet.key == before.sheet.key:
        yield "rewind", "only a rewind in place is to keep the idempotency key"
    for _, sheet, approval in before, after, copied:
        if approval != APPROVAL:
            yield "rewind", f"it read the event as {approval}"
        if sheet.text != sheet.mark * (size // len(sheet.mark)):
            yield "value", f"{len(sheet.text)} characters came back that are not {sheet.mark}'s"
