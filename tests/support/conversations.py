"""A caller talks to an actor that keeps ending, and then checks all that it was told.

Any number of crashes and faults may happen meanwhile. The caller only repeats a call that has not
been confirmed, under the same id.
"""

import asyncio
import random
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress

from everystep import (
    DatabaseUnavailable,
    Engine,
    NotAnswering,
    RunCancelled,
    StillRunning,
    answering,
    context,
    continue_as,
    receive,
    send,
    step,
    workflow,
)

IDLE = 0.3
ITEMS_PER_HISTORY = 3


@step
async def echo(value):
    await asyncio.sleep(0.002)
    return value


@workflow
async def actor(name: str, seen: tuple[str, ...] = ()) -> None:
    """It goes on once with `continue_as`, and then returns or fails, whatever is still unread."""
    here, items = context.current(), list(seen)

    def add(item: str) -> int:
        items.append(item)
        here.set("items", items)
        return len(items) - 1

    async def answer(item: str) -> tuple[str, int]:
        place = add(await echo(item, everystep_id="echo"))
        await send(f"audit-{name}", "item", item)
        return here.run_id, place

    async with answering("add", answer):
        while len(items) < len(seen) + ITEMS_PER_HISTORY:
            try:
                add(await receive("item", str, timeout=IDLE))
            except TimeoutError:
                return
    if not seen:
        await continue_as(actor(name, tuple(items)))
    if len(items[-1]) % 2:
        raise LookupError("one of the ways to end")


@workflow
async def audit() -> list[str]:
    items = []
    while item := await receive("item", str):
        items.append(item)
    return items


@workflow
async def save(edit: int) -> int:
    return await echo(edit)


WORKFLOWS = [actor, audit, save]


async def insist(call):
    while True:
        with suppress(DatabaseUnavailable):
            return await call()


class Conversation:
    def __init__(self, engine: Engine, name: str, turns: int = 12) -> None:
        self.counts: Counter[str] = Counter()
        self._engine = engine
        self._name = name
        self._tags = {"conversation": name}
        self._turns = turns
        self._dice = random.Random(name)
        self._answers: dict[str, tuple[str, int]] = {}
        self._without_effect: list[str] = []

    async def hold(self) -> list[tuple[str, str]]:
        """Gives the rules that were broken, each with how."""
        engine = self._engine
        auditor = engine.handle(f"audit-{self._name}")
        await insist(lambda: auditor.send("item", "early", id="early", hold=3600))
        await insist(lambda: engine.start(audit(), id=auditor.id))
        async with asyncio.TaskGroup() as tasks:
            for turn in range(self._turns):
                await self._take_turn(turn, tasks)
        await self._runs_at_rest()
        await insist(lambda: auditor.send("item", "", id="end"))
        audited = await insist(auditor.result)
        runs = await self._runs_at_rest()
        infos = [await insist(engine.handle(run.id).info) for run in reversed(runs)]
        self.counts.update(f"{each.workflow} {each.status}" for each in infos)
        return [(rule, f"{self._name}: {how}") for rule, how in self._check(infos, audited)]

    async def _runs_at_rest(self) -> list:
        """On a cluster a list is no snapshot. It may have a run's end, and lack its successor."""
        engine, live = self._engine, ("queued", "running", "parked")
        while True:
            first = await insist(lambda: engine.list(tags=self._tags, limit=1000))
            if not any(run.status in live for run in first):
                await insist(lambda: engine.store.database.fetch("await_commits"))
                if first == await insist(lambda: engine.list(tags=self._tags, limit=1000)):
                    return first
            await asyncio.sleep(0.05)

    async def _take_turn(self, turn: int, tasks: asyncio.TaskGroup) -> None:
        engine, name, dice, item = self._engine, self._name, self._dice, f"note-{turn}"
        options = {"unique": name, "tags": self._tags}
        for _ in range(dice.choice([1, 1, 2])):
            handle = await insist(
                lambda: engine.deliver(actor(name), "item", item, id=item, **options)
            )
        await insist(lambda: engine.start(save(turn), debounce=0.01, **options))
        timeout = dice.choice([0, 0.01, 60, 60, 60, 60])
        asking = tasks.create_task(self._ask(handle, f"ask-{turn}", timeout))
        await asyncio.sleep(dice.choice([0, 0.01, 0.05]))
        if dice.random() < 0.08:
            await insist(handle.cancel)
        if dice.random() < 0.7:  # or the actor is always behind, and ends before any ask's turn
            await asking

    async def _ask(self, handle, item: str, timeout: float) -> None:
        while True:
            try:
                self._answers[item] = await handle.ask("add", item, id=item, timeout=timeout)
                how = "answered"
            except NotAnswering:
                how = "refused"
            except RunCancelled:
                how = "cut short"
            except (StillRunning, DatabaseUnavailable) as error:
                if "withdrawn" not in str(error):
                    timeout = 60
                    continue
                how = "withdrawn"
            if how in ("refused", "withdrawn"):
                self._without_effect.append(item)
            self.counts[f"ask {how}"] += 1
            return

    def _check(self, infos, audited: list[str]) -> Iterator[tuple[str, str]]:
        for each in infos:
            if each.status == "blocked":
                yield "blocked", each.error["message"]
        by_run = {e.id: e.state.get("items", []) for e in infos if e.workflow == "actor"}
        items = [item for each in by_run.values() for item in each]
        notes = [item for item in items if item.startswith("note")]
        if notes != [f"note-{turn}" for turn in range(self._turns)]:
            yield "delivery", f"the actors read {notes}"
        if twice := [item for item, count in Counter(items).items() if count > 1]:
            yield "ask", f"{twice} took effect twice"
        if untrue := set(self._without_effect) & set(items):
            yield "ask", f"{untrue} took effect, though their askers heard otherwise"
        for item, (run, place) in self._answers.items():
            if by_run[run][place : place + 1] != [item]:
                yield "ask", f"{item} was told {place}, and the run has {by_run[run]}"
        is_whole = {"early", *self._answers} <= set(audited) <= {"early", *items}
        if not is_whole or len(set(audited)) != len(audited):
            yield "send", f"{audited} arrived, and {sorted(self._answers)} were answered"
        saves = [each for each in infos if each.workflow == "save"]
        edits = [each.result for each in saves]
        if edits[-1] != self._turns - 1 or edits != sorted(edits):
            yield "debounce", f"the edits that were saved are {edits}"
