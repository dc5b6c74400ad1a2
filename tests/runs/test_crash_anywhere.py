"""Random workflows, crashed at each of their commits in turn."""

import asyncio
import os
import random
from collections import Counter, defaultdict
from contextlib import suppress
from itertools import count

import pytest
from support.sql import fetchval

from everystep import (
    Cancelled,
    Retry,
    RunCancelled,
    child,
    context,
    once,
    parallel,
    race,
    receive,
    saga,
    sequence,
    sleep,
    step,
    workflow,
)
from everystep.testing import Sandbox
from everystep.worker.observer import Observer

SEEDS = int(os.environ.get("EVERYSTEP_TEST_SEEDS", "8"))
EVENTS = 12


class CrashAt(Observer):
    """Trial "n" crashes at the n-th chance: there is one before each commit and one after."""

    def __init__(self):
        self.chances = Counter()
        self.committed_keys = defaultdict(set)
        self.trial_of = {}

    def claimed(self, run):
        self.trial_of[run.id] = self.trial_of.get(run.parent, run.id)

    def committed(self, run, record):
        if record.kind in ("done", "failed"):
            self.committed_keys[run.id].add(record.key)

    def crashes(self, run, when, write):
        trial = self.trial_of[run.id]
        self.chances[trial] += 1
        return str(self.chances[trial]) == trial


# Steps, sequences and forks: every trial must be exactly like the unbroken run.


def plain_tree(rng, depth):
    if not depth or rng.random() < 0.25:
        return "step", rng.choice([None, None, "a", "b c"]), rng.randrange(100), rng.random() < 0.1
    parts = [plain_tree(rng, depth - 1) for _ in range(rng.randint(1, 3))]
    kind = rng.choice(["sequence", "fork", "fork"])
    return kind, rng.choice([None, "fork"]), parts, rng.choice([None, None, 1, 2])


@step
async def look(n, fails):
    here = context.current()
    assert here.step_id not in here.resources.committed_keys[here.run_id], "it ran again"
    await asyncio.sleep(random.random() / 500)
    if fails:
        raise KeyError(n)
    return here.step_id, n, {key: each["status"] for key, each in sorted(here.outcomes.items())}


async def walk_plain(tree):
    kind, name, content, option = tree
    if kind == "step":
        try:
            return await look(content, option, everystep_id=name)
        except KeyError as error:
            return error.args
    parts = [walk_plain(part) for part in content]
    if kind == "sequence":
        return await sequence(*parts)
    results = await parallel(*parts, everystep_id=name, limit=option)
    return results, sorted(context.current().outcomes)


@workflow
async def plain(tree):
    return await walk_plain(tree)


@pytest.mark.parametrize("seed", range(SEEDS))
async def test_a_crash_at_any_commit_changes_no_result_key_or_visible_outcome(database_url, seed):
    rng, crasher = random.Random(seed), CrashAt()
    tree = "sequence", None, [plain_tree(rng, 3), plain_tree(rng, 2)], None
    async with Sandbox(url=database_url, observers=[crasher], resources=crasher) as sandbox:

        async def trial(id):
            result = await sandbox.run(plain(tree), id=id)
            return result, await sandbox.handle(id).outcomes()

        unbroken = await trial("0")
        ids = [str(n + 1) for n in range(crasher.chances["0"])]
        for id, found in zip(ids, await asyncio.gather(*map(trial, ids)), strict=True):
            assert found == unbroken, id
            assert crasher.chances[id] >= int(id)


# Everything at once. Timing may now change the path, so trials are held to invariants instead.


def rich_tree(rng, depth, numbers, in_saga=False, in_child=False):
    n = next(numbers)
    if not depth or rng.random() < 0.15:
        leaves = ["step", "once", "sleep", "flaky", "fail", *(6 * in_saga * ["leg"])]
        return rng.choice([*leaves, *(2 * (not in_child) * ["receive"])]), n, []
    kind = rng.choice(["sequence", "fork", "fail_fast", "race", "saga", "saga", "child", "catch"])
    in_child |= kind == "child"
    in_saga = kind == "saga" or (in_saga and kind != "child")
    size = 1 if kind in ("child", "catch") else rng.randint(2, 3)
    return kind, n, [rich_tree(rng, depth - 1, numbers, in_saga, in_child) for _ in range(size)]


class Ledger:
    """Effects are appended as they happen. What a body notes is the same on every pass."""

    def __init__(self):
        self.effects = []
        self.finished = {}
        self.failed = set()
        self.received = {}
        self.cancel_at = None


@step(retry=Retry(2, on=ConnectionError, delay=100))
async def act(trial, what, n):
    here = context.current()
    sandbox, ledgers = here.resources
    ledger = ledgers[trial]
    if what == "fail":
        raise KeyError(n)
    if what == "flaky" and here.attempt == 1:
        raise ConnectionError
    ledger.effects.append((what, n))
    if len(ledger.effects) == ledger.cancel_at:
        await sandbox.handle(trial).cancel()
    await asyncio.sleep(random.random() / 1000)
    return n


def listen():
    return receive("number")


async def walk_rich(trial, tree, legs, finished):
    kind, n, parts = tree
    ledger = context.current().resources[1][trial]

    def branches():
        return [walk_rich(trial, part, legs, finished) for part in parts]

    if kind in ("step", "flaky", "fail"):
        await act(trial, kind, n)
    elif kind == "once":
        await once("once", act.__wrapped__, trial, "once", n)
    elif kind == "sleep":
        await sleep("nap", 10 * n)
    elif kind == "receive":
        ledger.received[n] = await listen()
    elif kind == "leg":
        await legs.run("leg", act(trial, "leg", n), undo=act(trial, "undo", n))
        finished.append(n)
    elif kind == "sequence":
        await sequence(*branches())
    elif kind in ("fork", "fail_fast"):
        await parallel(*branches(), fail_fast=kind == "fail_fast", limit=2 + n % 2)
    elif kind == "race":
        # Bare waits: an event that a loser took would never reach the body.
        bare = [listen() for part in parts if part[0] == "receive"]
        others = [walk_rich(trial, p, legs, finished) for p in parts if p[0] != "receive"]
        index, value = await race("race", *bare, *others)
        if index < len(bare):
            ledger.received[n] = value
    elif kind == "child":
        await child("child", rich(trial, parts[0]))
    elif kind == "catch":
        with suppress(KeyError):
            await sequence(*branches())
    else:
        finished = ledger.finished[n] = []
        try:
            async with saga() as legs:
                await sequence(*branches())
        except (KeyError, Cancelled, RunCancelled):
            ledger.failed.add(n)
            raise


@workflow
async def rich(trial, tree):
    await walk_rich(trial, tree, None, None)


def check_sagas(ledger):
    undone = list(dict.fromkeys(n for what, n in ledger.effects if what == "undo"))
    due = [n for saga in ledger.failed for n in ledger.finished[saga]]
    assert sorted(undone) == sorted(due)
    for saga_number in ledger.failed:
        legs = ledger.finished[saga_number]
        assert [n for n in undone if n in legs] == legs[::-1]
    effects = {n for what, n in ledger.effects if what == "leg"}
    assert effects == {n for legs in ledger.finished.values() for n in legs}


async def check_events(sandbox, trial, ledger):
    outcomes = (await sandbox.handle(trial).outcomes()).values()
    read = [each["result"] for each in outcomes if each["name"] == "everystep:receive"]
    query = f"select count(*) from {sandbox.schema}.events where run = '{trial}' and name <> ''"
    assert read == list(range(EVENTS - await fetchval(sandbox.url, query)))
    if ledger.cancel_at is None:
        assert sorted(ledger.received.values()) == read


async def drive(sandbox):
    """Move the clock and play the operator, until every run has ended."""
    for _ in range(200):
        await sandbox.advance(10_000)
        live = await sandbox.list(status=["parked", "blocked", "queued"], limit=10_000)
        if not live:
            return
        for run in live:
            if run.status == "blocked":
                assert "at most once" in run.error["message"]
                for key in run.error["attrs"]["keys"]:
                    await sandbox.handle(run.id).resolve(key, result=0)
    raise AssertionError(f"stuck: {await sandbox.handle(live[0].id).info()}")


@pytest.mark.parametrize("seed", range(SEEDS))
async def test_whatever_the_crash_legs_are_undone_and_nothing_is_lost_or_done_twice(
    database_url, seed
):
    rng, crasher, numbers = random.Random(seed), CrashAt(), count(1)
    parts = [rich_tree(rng, depth, numbers, in_saga=True) for depth in (0, 3, 2)]
    tree = "saga", 0, parts
    ledgers = defaultdict(Ledger)
    async with Sandbox(url=database_url, observers=[crasher]) as sandbox:
        sandbox.resources = sandbox, ledgers

        async def trials(ids):
            for id in ids:
                ledgers[id].cancel_at = rng.choice([None, None, rng.randint(1, 8)])
                handle = await sandbox.start(rich(id, tree), id=id, delay=1000)
                for number in range(EVENTS):
                    await handle.send("number", number)
            await drive(sandbox)

        await trials(["0", "00", "000"])
        chances = range(1, max(crasher.chances.values()) + 1)
        await trials([str(n) for n in sorted(rng.sample(chances, min(len(chances), 60)))])
        for id, ledger in ledgers.items():
            info = await sandbox.handle(id).info()
            assert info.error is None or info.error["type"] == "KeyError", (id, info.error)
            assert (
                max(Counter(e for e in ledger.effects if e[0] == "once").values(), default=1) == 1
            )
            check_sagas(ledger)
            await check_events(sandbox, id, ledger)
