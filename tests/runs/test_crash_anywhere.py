"""Random steps and forks, crashed at each commit in turn. Each must end as the unbroken run does.

Where timing may change the path, see test_random_bodies.py.
"""

import asyncio
import os
import random
from collections import Counter, defaultdict

import pytest

from everystep import (
    context,
    parallel,
    sequence,
    step,
    workflow,
)
from everystep.testing import Sandbox
from everystep.worker.observer import Observer

SEEDS = int(os.environ.get("EVERYSTEP_TEST_SEEDS", "8"))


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
