"""The engine passes a short run, and fails one with any of three safeguards taken out."""

import pytest

from chaos.run import run
from chaos.schedule import WEIGHTS, Settings

pytestmark = pytest.mark.timeout(300)


async def test_a_short_run_with_every_kind_of_fault_breaks_no_rule():
    verdict = await run(Settings(sagas=1200, faults=len(WEIGHTS)))

    assert not verdict.violations
    assert verdict.endings.total() == 1200
    assert verdict.endings.keys() >= {"done", "failed", "cancelled"}
    # A reply is lost only if a write of the chosen kind comes by in time.
    assert verdict.faults.keys() | {"lost-reply"} == WEIGHTS.keys()


async def violations(sabotage: str, **settings) -> set[str]:
    """Whether a fault lands in its window is chance, so a miss is followed by another seed."""
    for seed in range(1, 4):
        verdict = await run(Settings(seed, sabotage=sabotage, patience=4, **settings))
        if verdict.violations:
            break
    return set(verdict.violations)


async def test_without_the_fence_a_paused_workers_outcome_displaces_its_heirs():
    found = await violations(
        "fence", sagas=150, faults=2, kinds=("pause",), aims=("debit",), slow_share=1
    )
    assert found & {"repeat", "outcome"}


async def test_without_the_wake_up_guard_a_run_stays_parked():
    assert "stuck" in await violations("wake-up-guard", sagas=600, faults=0, latency=0.01)


async def test_without_the_once_mark_a_receipt_is_issued_twice():
    found = await violations(
        "once-mark", sagas=150, faults=2, kinds=("kill",), aims=("receipt",), slow_share=1
    )
    assert "once" in found
