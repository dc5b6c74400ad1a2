"""The engine passes a short run, and fails one with any of three safeguards taken out."""

import pytest
from support.citus import require_citus

from chaos.run import run
from chaos.schedule import EXTRAS, WEIGHTS, Settings

pytestmark = [pytest.mark.slow, pytest.mark.timeout(300)]


async def test_a_short_run_with_every_kind_of_fault_breaks_no_rule():
    verdict = await run(Settings(sagas=800, faults=len(WEIGHTS), extras=5, encrypted=True))

    assert not verdict.violations, verdict.explain()
    assert verdict.endings.total() == 800
    assert verdict.endings.keys() >= {"done", "failed", "cancelled"}
    assert verdict.errands["save done"]
    assert any(name.startswith("ask") for name in verdict.errands)
    assert verdict.errands["turns taken"] and verdict.errands["copied"]
    assert verdict.parts.keys() == {*EXTRAS, "encrypted"}
    # A reply is lost only if a write of the chosen kind comes by in time.
    assert verdict.faults.keys() | {"lost-reply"} == WEIGHTS.keys()


async def test_on_citus_crashes_between_the_phases_of_a_commit_break_no_rule():
    require_citus()
    only = "crash-in-commit", "node-crash-in-commit"
    aimed = {"nodes": 2, "only": only, "extras": 7, "errands": 0}
    for seed in range(1, 5):  # whether a commit is caught between its phases is chance
        verdict = await run(Settings(seed, sagas=150, faults=2, **aimed))
        assert not verdict.violations, verdict.explain()
        assert verdict.endings.total() == 150
        if verdict.recoveries.total():
            return
    pytest.fail("no commit was cut short")


async def test_steps_that_a_drain_interrupts_go_on_from_their_checkpoints():
    aimed = {"only": ("terminate",), "aims": ("settle",), "slow_share": 1, "aim_for": 15}
    for seed in range(1, 5):  # whether the drain meets a step is chance
        verdict = await run(Settings(seed, sagas=60, faults=1, **aimed))
        assert not verdict.violations, verdict.explain()
        if verdict.steps["from a checkpoint"]:
            return
    pytest.fail("no step was given a checkpoint")


async def is_caught(sabotage: str, rule: str, saying: str, **settings) -> bool:
    """Whether a fault lands in its window is chance, so a miss is followed by another seed."""
    quick = {"patience": 3, "aim_for": 15, "errands": 0, "extras": 7, "latency": 0}
    for seed in range(1, 5):
        verdict = await run(Settings(seed, sabotage=sabotage, **quick, **settings))
        if any(saying in violation for violation in verdict.violations[rule]):
            return True
    return False


async def test_without_the_fence_a_paused_workers_outcome_displaces_its_heirs():
    # At an undo. At a leg, the heir's started mark would take the stale record's place first.
    aimed = {"only": ("pause",), "aims": ("refund",), "slow_share": 1, "overrun": 0}
    assert await is_caught("fence", "repeat", "ran as", sagas=90, faults=1, **aimed)


async def test_without_the_wake_up_guard_a_run_stays_parked():
    assert await is_caught("wake-up-guard", "stuck", "parked", sagas=200, faults=0)


async def test_without_the_once_mark_a_receipt_is_issued_twice():
    aimed = {"only": ("kill",), "aims": ("receipt",), "slow_share": 1}
    assert await is_caught("once-mark", "once", "receipt", sagas=90, faults=1, **aimed)
