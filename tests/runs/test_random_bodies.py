"""Random bodies of tasks, timers, forks and sagas, crashed and cancelled anywhere.

EVERYSTEP_SEEDS=START:STOP tries other seeds.
"""

import asyncio
import gc
import json
import os
import pickle
import random
import subprocess
import sys
from collections import Counter, defaultdict
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

import pytest
import uvloop
from ledgers import LEDGERS
from plain_asyncio import run_plainly, until_the_end
from random_bodies import LONG, as_input, draw, program
from replayer import Past, differ_by_a_late_cancel, first_difference
from support.sql import fetchval

from everystep import RunFinished, codec
from everystep.model.exits import Ending, Leave
from everystep.model.records import DONE, FAILED
from everystep.testing import Sandbox
from everystep.worker.observer import Observer

SEEDS = range(*map(int, os.environ.get("EVERYSTEP_SEEDS", "0:120").split(":")))
BATCH = 30
# How each seed is tried: the share of its commits that it crashes at, and whether it is cancelled.
TRIALS = (0, False), (1, False), (0.2, False), (0, True), (0.3, True)


class Trial:
    def __init__(self, seed, number, crash_rate, is_cancelled):
        self.id = f"{seed}-{number}"
        self.rng = random.Random(self.id)
        self.ledger = LEDGERS[self.id]
        self.ledger.dialect, self.tree = draw(seed)
        self.crash_rate = crash_rate
        self.is_cancelled = is_cancelled
        self.events = str(self.tree).count("receives")
        self.sent = self.unread = 0
        self.runs = {}  # its own and its children's
        self.endings = {}
        self.parked = set()  # the identities of the traces of passes that parked
        self.pasts = []

    def __str__(self):
        rows = [
            f"  {past.id[-6:]} {each.seq} {each.key} {each.kind} {each.value[:50]}"
            for past in self.pasts
            for each in past.records
        ]
        head = f"{self.id} ({self.ledger.dialect}): {self.ledger.problems[0]}"
        return "\n".join([head, str(self.tree), *rows])


class Crashes(Observer):
    """There is a chance before each commit and one after. Each is taken at most once."""

    def __init__(self, trials):
        self.trial_of = {each.id: each for each in trials}
        self.met = set()

    def claimed(self, run):
        trial = self.trial_of[run.id] = self.trial_of[run.parent or run.id]
        trial.runs[run.id] = run

    def committed(self, run, record):
        if record.kind in (DONE, FAILED):
            self.trial_of[run.id].ledger.finished.add((run.id, record.key))

    def crashes(self, run, when, write):
        place = run.id, when, getattr(write, "key", None), getattr(write, "kind", type(write))
        trial, is_new = self.trial_of[run.id], place not in self.met
        self.met.add(place)
        return is_new and trial.rng.random() < trial.crash_rate

    def left(self, run, how):
        trial = self.trial_of[run.id]
        if isinstance(how, Leave) and how.status == "parked":
            trial.parked.add(id(trial.ledger.passes[run.id][-1]))
        if isinstance(how, Ending):
            trial.endings[run.id] = how.status, how.result
            if run.id in trial.ledger.running.values():
                trial.ledger.problems.append("the run ended while a step of its was running")


async def send_some(sandbox, trial):
    for _ in range(trial.rng.randint(0, trial.events - trial.sent)):
        if trial.id not in trial.endings:
            await sandbox.handle(trial.id).send("number", trial.sent)
            trial.sent += 1


async def start(sandbox, trial):
    if trial.is_cancelled:  # or else it is cancelled when it has parked, if it does
        trial.ledger.after_effect[trial.rng.randint(1, 6)] = sandbox.handle(trial.id).cancel
    await sandbox.start(program(trial.id, as_input(trial.tree)), id=trial.id, delay=LONG)
    await send_some(sandbox, trial)


async def drive(sandbox, trial_of):
    """Move the clock, send events and play the operator, until every run has ended."""
    for _ in range(60):
        await sandbox.advance(LONG)
        live = await sandbox.list(status=["parked", "blocked", "queued"], limit=10_000)
        if not live:
            return
        for run in live:
            trial, handle = trial_of[run.id], sandbox.handle(run.id)
            if run.status == "blocked" and "at most once" in run.error["message"]:
                for key in run.error["attrs"]["keys"]:
                    await handle.resolve(key, result=0)
            elif run.status == "blocked":
                trial.ledger.problems.append(f"it blocks: {run.error['message']}")
                await handle.cancel(force=True)
        for trial in {trial_of[run.id] for run in live}:
            if trial.is_cancelled and trial.rng.random() < 0.4:
                await sandbox.handle(trial.id).cancel()
            await send_late(sandbox, trial)
    for run in live:
        trial_of[run.id].ledger.problems.append(f"it never ends, and waits on {run.waiting_on}")


async def send_late(sandbox, trial):
    with suppress(RunFinished):
        await send_some(sandbox, trial)


async def collect(sandbox, trial):
    async for run, stored in sandbox.store.histories.load(list(trial.runs.values())):
        trace, ending = trial.ledger.passes[run.id][-1], trial.endings.get(run.id)
        known = trial.id, trial.ledger.dialect, run.id, run.history, stored.input, stored.records
        trial.pasts.append(Past(*known, trace, ending))


async def run_trials(url, trials):
    crashes = Crashes(trials)
    async with Sandbox(url=url, observers=[crashes]) as sandbox:
        await asyncio.gather(*(start(sandbox, each) for each in trials))
        await drive(sandbox, crashes.trial_of)
        await asyncio.gather(*(collect(sandbox, each) for each in trials))
        query = f"select array_agg(run) from {sandbox.schema}.events where name = 'number'"
        for id in await fetchval(url, query) or ():
            crashes.trial_of[id].unread += 1


# What must hold of each trial ---------------------------------------------------------------------


def each_pass_repeats_the_one_before(trial):
    for passes in trial.ledger.passes.values():
        for earlier, later in pairwise(passes):
            may_differ = id(earlier) not in trial.parked and differ_by_a_late_cancel(later, earlier)
            if later[: len(earlier)] != earlier and not (trial.is_cancelled and may_differ):
                yield f"on a later pass, {first_difference(later, earlier)}"


def a_once_step_runs_at_most_once(trial):
    for (what, n), times in Counter(trial.ledger.effects).items():
        if what == "once" and times > 1:
            yield f"{n} ran {times} times"


def every_event_that_is_read_reaches_the_body_in_order(trial):
    for past in trial.pasts:
        waits = [each for each in past.records if each.name == "everystep:receive"]
        read = [codec.decode(each.value) for each in waits if each.kind == DONE]
        got = [each[2] for each in past.trace if each[1] == "received"]
        if not read == got == list(range(len(got))):
            yield f"it read the events {read}, and the body got {got}"
        if past.id == trial.id and len(got) + trial.unread != trial.sent:
            yield f"of {trial.sent} events, the body got {len(got)} and {trial.unread} are left"


def legs_are_undone_exactly_if_their_saga_fails(trial):
    ledger, legs = trial.ledger, defaultdict(list)
    trace = [each for past in trial.pasts for each in past.trace]
    undone = list(dict.fromkeys(n for what, n in ledger.effects if what == "undo"))
    begun = {n for what, n in ledger.effects if what != "undo"}
    for n, saga in ledger.saga_of.items():
        legs[saga].append(n)
        has_failed = (saga, "ends") not in trace
        if n in undone and not has_failed:
            yield f"{n} was undone, though its saga completed"
        if has_failed and n in begun and n not in undone:
            yield f"{n} was not undone"
    for its_legs in legs.values():
        ended = [n for n, what, *_ in trace if what == "ends" and n in its_legs and n in undone]
        if [n for n in undone if n in ended] != ended[::-1]:
            yield f"the legs ended as {ended}, and were undone as {undone}"


def no_pass_stays_in_memory(trial):
    if trial.ledger.alive:
        yield f"{len(trial.ledger.alive)} of its tasks and locks are still in memory"


def plain_asyncio_does_the_same(trial):
    if trial.ledger.dialect in ("asyncio", "anyio") and not trial.is_cancelled:
        (past,) = trial.pasts
        order = [
            codec.decode(each.value)
            if each.kind == DONE
            else codec.decode_error(each.value).args[0]
            for each in past.records
            if each.kind in (DONE, FAILED)
        ]
        plain, durable = run_plainly(trial.id, trial.tree, order), until_the_end(past.trace)
        if plain[: len(durable)] != durable:
            yield f"on plain asyncio, {first_difference(plain, durable)}"


INVARIANTS = (
    each_pass_repeats_the_one_before,
    a_once_step_runs_at_most_once,
    every_event_that_is_read_reaches_the_body_in_order,
    legs_are_undone_exactly_if_their_saga_fails,
    no_pass_stays_in_memory,
    plain_asyncio_does_the_same,
)


def replay_elsewhere(pasts, file, hash_seed, loop):
    file.write_bytes(pickle.dumps(pasts))
    command = sys.executable, "-W", "error", "-m", "replayer", file, loop
    paths = os.pathsep.join([str(Path(__file__).parent), *sys.path])
    env = os.environ | {"PYTHONHASHSEED": str(hash_seed), "PYTHONPATH": paths}
    ended = subprocess.run(command, env=env, capture_output=True, text=True, timeout=100)
    assert (ended.returncode, ended.stderr) == (0, "")
    return json.loads(ended.stdout)


@pytest.mark.parametrize("first", SEEDS[::BATCH])
@pytest.mark.slow
def test_a_random_body_replays_alike_and_keeps_its_promises(database_url, tmp_path, first):
    LEDGERS.clear()
    seeds = range(first, min(first + BATCH, SEEDS.stop))
    trials = [Trial(seed, at, *how) for seed in seeds for at, how in enumerate(TRIALS)]
    live, replayed = [(asyncio, "uvloop"), (uvloop, "asyncio")][first // BATCH % 2]
    with asyncio.Runner(loop_factory=live.new_event_loop) as runner:
        runner.run(run_trials(database_url, trials))
    gc.collect()

    for trial in trials:
        for invariant in INVARIANTS:
            trial.ledger.problems += () if trial.ledger.problems else invariant(trial)
    pasts = [past for trial in trials if not trial.ledger.problems for past in trial.pasts]
    for id, problem in replay_elsewhere(pasts, tmp_path / "pasts", first + 1, replayed).items():
        LEDGERS[id].problems.append(problem)

    failed = sorted((str(each) for each in trials if each.ledger.problems), key=len)
    if failed:
        lines = [each.partition("\n")[0] for each in failed]
        pytest.fail("\n".join([*lines, "", "The smallest:", *failed[:3]]), pytrace=False)
