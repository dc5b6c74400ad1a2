"""Random bodies, rewound at random keys: in place and into a copy, live and ended, with crashes.

EVERYSTEP_SEEDS=START:STOP tries other seeds.
"""

import asyncio
import os
import random
import re
from collections import Counter
from dataclasses import dataclass
from itertools import count

import pytest
from ledgers import LEDGERS, act
from random_bodies import LONG, as_input, draw, program
from replayer import Past, replay

from everystep import codec, context
from everystep.client.rewinds import WouldRepeat
from everystep.model.exits import Ending
from everystep.model.records import BUILTIN, DONE, OUTCOMES, RECEIVE
from everystep.testing import Sandbox
from everystep.worker.observer import Observer

SEEDS = range(*map(int, os.environ.get("EVERYSTEP_SEEDS", "0:24").split(":")))
BATCH = 24
MOMENTS = "running", "parked", "ended"
FEATURES = "has_child", "leg", "receives", "timeout", "races", "has_child", "forks", "at_most_once"


def draw_with(kind, seed):
    """Most programs have none of the operations that a rewind has most to do about."""
    drawn = map(draw, count(1000 * seed))
    small = (each for each in drawn if str(each[1]).count("\n") < 25)
    return next(each for each in small if f" {kind} " in str(each[1]))


@dataclass
class Rewound:
    source: str
    key: str
    target: str  # the source, or its copy
    before: list  # the source's rows
    cut: int
    effects: int  # how many its trial had had by then
    version: int  # of the code that goes on


class Trial:
    def __init__(self, seed, moment):
        self.id = self.subject = f"{seed}-{moment}"  # the subject is the run that is rewound next
        self.rng = rng = random.Random(self.id)
        self.ledger = LEDGERS[self.id]
        self.ledger.dialect, self.tree = draw_with(FEATURES[seed % len(FEATURES)], seed)
        self.moments = [moment, *rng.choices(MOMENTS, k=rng.choice([0, 0, 1]))]
        self.crash_rate = rng.choice([0, 0.3, 1])
        self.cancel_at = rng.randint(1, 4) if rng.random() < 0.2 else None
        self.rewind_at = rng.randint(2, 6)  # these two count effects
        self.events = str(self.tree).count("receives")
        self.version = 0  # which each step's result tells
        self.effects = []  # the run, the key and the idempotency key of each attempt
        self.rewinds = []
        self.is_rewinding = False
        self.problems = []

    def __str__(self):
        rewinds = [(each.source, each.key, each.target) for each in self.rewinds]
        return f"{self.id} ({self.ledger.dialect}): {self.problems[0]}\n{rewinds}\n{self.tree}"


class Operator(Observer):
    """Drives the trials. There is a chance of a crash before each commit, and one after."""

    def __init__(self, trials):
        self.trials = trials
        self.trial_of = {each.id: each for each in trials}
        self.claims, self.endings, self.met = {}, {}, set()
        self.under_way = []

    def claimed(self, run):
        self.trial_of[run.id] = self.trial_of[run.parent or run.id]
        self.claims[run.id] = run

    def crashes(self, run, when, write):
        trial = self.trial_of[run.id]
        what = getattr(write, "key", None), getattr(write, "kind", type(write))
        place = run.id, trial.version, when, *what
        is_new = place not in self.met
        self.met.add(place)
        return is_new and trial.rng.random() < trial.crash_rate

    def left(self, run, how):
        if isinstance(how, Ending):
            self.endings[run.id] = how.status, how.result

    async def act(self, id, what, n):
        trial, here = self.trial_of[id], context.current()
        trial.effects.append((here.run_id, here.step_id, here.idempotency_key))
        version, effects = trial.version, len(trial.effects)
        if effects == trial.cancel_at:
            self.under_way.append(self.tasks.create_task(self.sandbox.handle(id).cancel()))
        if effects >= trial.rewind_at and trial.moments[:1] == ["running"]:
            self.under_way.append(self.tasks.create_task(self.rewind(trial)))
        await asyncio.sleep(random.random() / (30 if what == "slow" else 1000))
        if what == "fails":
            raise ValueError(n)
        if what == "flaky" and here.attempt == 1:
            raise ConnectionError
        return n, version

    async def rows(self, id):
        schema = self.sandbox.schema
        query = f"""select h.* from {schema}.runs r join {schema}.records h using (shard, history)
                    where r.id = $1 order by h.seq"""
        return await self.sandbox.store.database.step_pool.fetch(query, id)

    async def start(self, trial):
        call = program(trial.id, as_input(trial.tree))
        handle = await self.sandbox.start(call, id=trial.id, delay=LONG)
        for number in range(trial.events):
            await handle.send("number", number)

    async def rewind(self, trial):
        if trial.is_rewinding or not trial.moments:
            return
        trial.is_rewinding = True
        del trial.moments[0]
        if trial.rewinds:
            trial.problems += await self.check_what_was_kept(trial)
        before = await self.rows(trial.subject)
        if keyed := [row for row in before if row["key"] and not row["set_aside_at"]]:
            key = trial.rng.choice(keyed)["key"]
            inside = re.compile(re.escape(key) + r"(\.\d+\..*)?")  # a race has its branches
            cut = next(row["seq"] for row in keyed if inside.fullmatch(row["key"]))
            into = f"{trial.id}-{trial.version}" if trial.rng.random() < 0.4 else None
            self.trial_of[into] = trial
            trial.version += 1
            source, repeat = self.sandbox.handle(trial.subject), set()
            while True:
                try:
                    trial.subject = (await source.rewind(key, into=into, repeat=repeat)).id
                    break
                except WouldRepeat as refusal:
                    assert not repeat & refusal.guarded.keys()
                    repeat |= refusal.guarded.keys()
            since = len(trial.effects), trial.version
            trial.rewinds.append(Rewound(source.id, key, trial.subject, before, cut, *since))
        trial.rewind_at, trial.is_rewinding = len(trial.effects) + trial.rng.randint(1, 4), False

    async def drive(self):
        """Move the clock and rewind, until every run has ended."""
        await asyncio.gather(*map(self.start, self.trials))
        for _ in range(80):
            await self.sandbox.advance(LONG)
            while self.under_way:
                await self.under_way.pop()
                await self.sandbox.settle()
            live = await self.sandbox.list(status=["parked", "blocked", "queued"], limit=10_000)
            ids = {run.id for run in live}
            waiting = [each for each in self.trials if each.moments]
            due = [t for t in waiting if t.moments[0] == "parked" or t.subject not in ids]
            if not (live or due):
                return
            await asyncio.gather(*(self.unblock(run) for run in live if run.status == "blocked"))
            await asyncio.gather(*map(self.rewind, due))
        for run in live:
            self.trial_of[run.id].problems.append(f"{run.id} never ends")

    async def unblock(self, run):
        trial, handle = self.trial_of[run.id], self.sandbox.handle(run.id)
        if "at most once" in run.error["message"]:
            for key in run.error["attrs"]["keys"]:
                await handle.resolve(key, result=(0, trial.version))
        else:
            trial.problems.append(f"{run.id} blocks: {run.error['message']}")
            await handle.cancel(force=True)

    # What must hold ---------------------------------------------------------------------------

    async def check_what_was_kept(self, trial):
        """Of the latest rewind: earlier outcomes stay, none runs again, and no row is lost."""
        it, problems = trial.rewinds[-1], []
        source = {row["seq"]: row for row in await self.rows(it.source)}
        target = {row["seq"]: row for row in await self.rows(it.target)}
        ran = {(run, key) for run, key, _ in trial.effects[it.effects :]}
        children = {row["key"]: row["child"] for row in it.before if row["child"]}
        for row in it.before:
            seq, key, was_seen = row["seq"], row["key"], not row["set_aside_at"]
            if _content(source.get(seq)) != _content(row):
                problems.append(f"the record {seq} is lost")
            elif it.source != it.target and was_seen and source[seq]["set_aside_at"]:
                problems.append(f"the original's record {seq} was set aside")
            elif it.source == it.target and key and seq >= it.cut:
                problems += [] if source[seq]["set_aside_at"] else [f"{key} was not set aside"]
            elif seq < it.cut and was_seen and row["kind"] in OUTCOMES:
                if _content(kept := target.get(seq)) != _content(row) or kept["set_aside_at"]:
                    problems.append(f"the outcome of {key} was not kept")
                if (it.target, key) in ran or children.get(key) in {run for run, _ in ran}:
                    problems.append(f"{key} came before the key, and ran again")
        return problems

    async def check_what_ran_again(self, trial, id, after):
        """Every result after the key is of today's code, in the children from there on too."""
        problems = []
        for row in await self.rows(id):
            if row["seq"] < after or row["set_aside_at"]:
                continue
            if row["kind"] == DONE and not row["name"].startswith(BUILTIN):
                if codec.decode(row["value"])[1] != trial.version:
                    problems.append(f"{row['key']} of {id} has a result of the old code")
            elif row["child"]:
                problems += await self.check_what_ran_again(trial, row["child"], 0)
        return problems

    async def check(self, trial):
        """Gives the subject's past, for a replay."""
        if not trial.rewinds or trial.problems:
            return None
        trial.problems += await self.check_what_was_kept(trial)
        trial.problems += await self.check_what_ran_again(
            trial, trial.subject, trial.rewinds[-1].cut
        )
        trial.problems += (each for each in trial.ledger.problems if "the body met" in each)
        trial.problems += _idempotency_keys_stay_with_their_runs(trial)
        id, claim = trial.subject, self.claims[trial.subject]
        [(_, stored)] = [each async for each in self.sandbox.store.histories.load([claim])]
        trace, ending = trial.ledger.passes[id][-1], self.endings[id]
        read = [
            codec.decode(r.value) for r in stored.records if (r.name, r.kind) == (RECEIVE, DONE)
        ]
        unread = (await self.sandbox.handle(id).info()).unread.get("number", 0)
        if read != list(range(trial.events - unread)):
            trial.problems.append(f"of {trial.events} events, it read {read} and left {unread}")
        if trial.ledger.dialect == "gentle" and not trial.cancel_at and ending != (DONE, "0"):
            trial.problems.append(f"nothing in it fails, but it ended with {ending}")
        known = trial.id, trial.ledger.dialect, id, claim.history, stored.input, stored.records
        return Past(*known, trace, ending)


def _content(row):
    return row and [row[column] for column in ("key", "kind", "name", "value", "digest", "at")]


def _idempotency_keys_stay_with_their_runs(trial):
    distinct = set(trial.effects)
    if len(distinct) != len({(run, key) for run, key, _ in distinct}):
        yield "a step's idempotency key has changed"
    if len(distinct) != len({each for _, _, each in distinct}):
        yield "two steps share an idempotency key"


@pytest.mark.parametrize("first", SEEDS[::BATCH])
@pytest.mark.slow
async def test_a_rewound_body_goes_on_from_its_kept_outcomes(database_url, first):
    LEDGERS.clear()
    seeds = range(first, min(first + BATCH, SEEDS.stop))
    operator = Operator(trials := [Trial(seed, moment) for seed in seeds for moment in MOMENTS])
    sandbox = Sandbox({act: operator.act}, url=database_url, observers=[operator])
    async with sandbox as operator.sandbox, asyncio.TaskGroup() as operator.tasks:
        await operator.drive()
        pasts = await asyncio.gather(*map(operator.check, trials))
    for trial, past in zip(trials, pasts, strict=True):
        if past and (problem := replay(past, len(past.records))):
            trial.problems.append(f"on a replay, {problem}")

    if failed := sorted((str(each) for each in trials if each.problems), key=len):
        lines = [each.partition("\n")[0] for each in failed]
        pytest.fail("\n".join([*lines, "", "The smallest:", *failed[:3]]), pytrace=False)
    ways = Counter(each.source == each.target for trial in trials for each in trial.rewinds)
    assert min(ways[True], ways[False]) >= len(seeds) // 2
