"""The benchmark harness is honest. Nothing here depends on speed."""

import pytest

from benchmarks import floor, migration
from benchmarks.report import COMPARISONS, summarize
from everystep.tools.bench import workloads


@pytest.fixture(autouse=True)
def brief(monkeypatch):
    for name, value in ("WARM_UP_SECONDS", 0), ("SECONDS", 0), ("REPLAY_STEPS", 20):
        monkeypatch.setattr(workloads, name, value)


@pytest.mark.parametrize("workload", [floor.many, floor.chain, floor.request, floor.replay])
async def test_the_floor_commits_every_row(database_url, workload):
    assert await workload(database_url) > 0


async def test_the_migration_that_is_timed_keeps_every_run(database_url):
    assert await migration.migration(database_url, 100) > 0


async def test_a_contender_that_skips_its_steps_is_caught():
    async def run(steps):
        return sum(range(steps))

    with pytest.raises(AssertionError, match="steps executed"):
        await workloads.chain(run)


async def test_a_replay_that_executes_steps_is_caught():
    async def again():
        return sum([(await workloads.item(i))["n"] for i in range(workloads.REPLAY_STEPS)]), 1.0

    with pytest.raises(AssertionError, match="steps executed"):
        await workloads.replay(again)


@pytest.mark.parametrize(
    ("workload", "best", "ratio", "met"),
    [("chain", "absurd", 0.1, False), ("request", "dbos", 0.2, True)],
)
def test_the_ratio_is_against_the_best_peer(workload, best, ratio, met):
    samples = {"everystep": [1, 2, 9], "dbos": [10], "absurd": [20], "floor": [1]}
    summary = summarize(COMPARISONS["peers"], workload, samples)
    assert (summary["against"], summary["ratio"], summary["met"]) == (best, ratio, met)
