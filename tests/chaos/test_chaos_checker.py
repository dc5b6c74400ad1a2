"""Each of the checker's rules and excuses, on evidence that is made up for it."""

import json

import pytest
from msgspec.structs import replace

from chaos import repairs, turns
from chaos.bank import FEE, SCREENERS, SCREENS, hashed
from chaos.checker import Checker
from chaos.entries import Began, Effect, Fault, Plan, Started, Told
from chaos.evidence import Evidence, Row
from chaos.repairs import Sheet
from chaos.rig import trouble

HEIR, STALE = 1, 2
PLAN = Plan("saga", 1, 2, 100, "failed", 1, 0, None)
CHANGES = {"debit": (1, -103), "credit": (2, 100), "recall": (2, -100), "refund": (1, 103)}
UNDONE = "debit", "fee", "credit", "settle", "recall", "waive", "refund"


def execution(action: str, worker: int, began: float, effect: float) -> list:
    token, read = f"@{worker}.{began}", [0] if action == "settle" else None
    return [
        Began("saga", action, worker, token, None, read, began),
        Effect("saga", action, worker, token, action, *CHANGES.get(action, (0, 0)), effect),
    ]


def evidence(*more, actions=UNDONE, status="failed") -> Evidence:
    """The heir wins each action, ten seconds apart from the time 10."""
    won = [e for n, a in enumerate(actions, 1) for e in execution(a, HEIR, 10 * n, 10 * n + 1)]
    made = Evidence([Started(PLAN), *won, Told("saga", status, None), *more])
    case, fees = made.cases["saga"], {"fee": FEE, "waive": -FEE}
    case.row = Row(status, None, None, None, 100, None)
    case.committed = {each.token for each in won}
    case.fees = [(e.action, e.token, fees[e.action]) for e in won[::2] if e.action in fees]
    return made


def broken(made: Evidence) -> set[str]:
    return set(Checker(made, lease=1).check().violations)


def test_a_transfer_that_was_undone_in_order_breaks_no_rule():
    assert not broken(evidence())


@pytest.mark.parametrize(
    ("second", "winner", "is_right"),
    [
        pytest.param(["@2.1"], ["@2.1", "@2.3"], True, id="each went on from the last"),
        pytest.param([], ["@2.3"], True, id="the first was never durable"),
        pytest.param(["@2.1"], [], False, id="a durable one was lost"),
        pytest.param([], ["@1.20"], False, id="it was another step's"),
    ],
)
def test_a_checkpoint_is_the_steps_own_and_never_goes_back(second, winner, is_right):
    made = evidence(*execution("debit", STALE, 1, 2), *execution("debit", STALE, 3, 4))
    began = made.cases["saga"].began
    began[0].checkpoint, began[-1].checkpoint = winner, second
    assert broken(made) == (set() if is_right else {"checkpoint"})


@pytest.mark.parametrize(
    ("began", "effect", "fault", "excused"),
    [
        pytest.param(1, 2, None, True, id="cut off before the winner began"),
        pytest.param(1, 16, Fault("pause", STALE, 2, 15), True, id="in flight over a pause"),
        pytest.param(1, 16, Fault("silence", STALE, 2, 15), True, id="in flight while cut off"),
        pytest.param(1, 16, Fault("pause", HEIR, 2, 15), False, id="another worker was paused"),
        pytest.param(1, 16, Fault("cut", STALE, 2, 15), False, id="only a connection was cut"),
        pytest.param(1, 16, None, False, id="in flight with no fault"),
        pytest.param(16, 17, Fault("pause", STALE, 2, 15), True, id="first to begin on waking"),
        pytest.param(16, 17, Fault("pause", STALE, 2, 5), False, id="awake before the winner"),
        pytest.param(16, 17, Fault("silence", STALE, 2, 18), False, id="begun while cut off"),
        pytest.param(16, 17, None, False, id="begun after the winner"),
    ],
)
def test_a_second_execution_is_excused_only_if_it_was_under_way(began, effect, fault, excused):
    made = evidence(*execution("debit", STALE, began, effect), *filter(None, [fault]))
    assert broken(made) == (set() if excused else {"repeat"})


def test_only_the_first_step_on_waking_is_excused():
    late = *execution("debit", STALE, 16, 16), *execution("debit", STALE, 17, 17)
    assert broken(evidence(*late, Fault("pause", STALE, 2, 15))) == {"repeat"}


@pytest.mark.parametrize(
    ("undos", "rules"),
    [(("refund", "waive", "recall"), {"undo"}), (("recall", "waive"), {"undo", "money"})],
)
def test_undos_that_are_out_of_order_or_missing_are_reported(undos, rules):
    assert broken(evidence(actions=UNDONE[:4] + undos)) == rules


def test_a_second_try_under_another_idempotency_key_loses_money():
    began, effect = execution("debit", STALE, 1, 2)
    assert broken(evidence(began, replace(effect, key="other"))) == {"money"}


def test_a_transaction_that_committed_without_its_outcome_is_reported():
    made = evidence(*execution("fee", STALE, 1, 2))
    made.cases["saga"].fees.append(("fee", "@2.1", FEE))
    assert broken(made) == {"transaction", "money"}


def test_an_event_that_was_read_twice_is_reported():
    made = evidence()
    made.cases["saga"].began[3].read = [0, 0]
    assert broken(made) == {"event"}


def test_a_step_that_was_given_an_outcome_that_is_not_stored_is_reported():
    made = evidence()
    made.cases["saga"].began[1].after = "@9.9"
    assert broken(made) == {"outcome"}


def test_an_acknowledged_start_without_a_run_is_reported():
    assert broken(Evidence([Started(PLAN)])) == {"lost"}


@pytest.mark.parametrize(
    ("fault", "explained"),
    [
        (Fault("kill", STALE, 51, 51), True),
        (Fault("kill", HEIR, 51, 51), False),
        (Fault("kill", STALE, 20, 20), False),
        (Fault("terminate", STALE, 51, 52), False),
    ],
)
def test_a_block_needs_a_fault_that_cut_the_once_step_off(fault, explained):
    cut_off = execution("receipt", STALE, 50, 50)
    made = evidence(*cut_off, fault, actions=UNDONE[:4], status="blocked")
    made.cases["saga"].row = Row("blocked", None, ["receipt"], "doubt", 60, 49.9)
    assert broken(made) == (set() if explained else {"blocked"})


def test_a_replay_that_gave_a_step_other_arguments_is_reported():
    began, effect = execution("credit", STALE, 1, 2)
    assert broken(evidence(replace(began, after="@1.10"), effect)) == {"replay"}


@pytest.mark.parametrize(("at_once", "rules"), [(SCREENERS, set()), (SCREENERS + 1, {"limit"})])
def test_more_screeners_than_the_limit_are_reported(at_once, rules):
    made = evidence()
    for number in range(at_once):
        began, effect = execution(SCREENS[number % 2], HEIR, 1 + number / 100, 2)
        case = made.cases[f"other-{number}"]
        case.began, case.effects, case.committed = [began], {began.token: effect}, {began.token}
    assert broken(made) == rules


@pytest.mark.parametrize(
    ("lost", "rules"),
    [
        ({}, set()),
        ({"tags": {}}, {"tags"}),
        ({"indexed": {}}, {"tags"}),
        ({"fair": None}, {"fairness"}),
    ],
)
def test_a_child_that_lacks_its_parents_tags_or_fair_value_is_reported(lost, rules):
    made = evidence()
    case = made.cases["saga"]
    case.plan = replace(PLAN, extras=("tenant",))
    tags = {"tenant": case.plan.tenant, "debit": hashed("@1.10")}
    case.row = replace(case.row, fair=7, tags=tags, indexed=tags)
    case.children = [replace(case.row, **lost)]
    assert broken(made) == rules


@pytest.mark.parametrize(
    ("order", "first", "length", "rules"),
    [
        ("ababaaa", 10, 1, set()),
        ("aaaaabb", 10, 1, {"fairness"}),
        pytest.param("ababaaa", 0, 1, {"limit"}, id="while paused"),
        pytest.param("ababaaa", 10, 3, {"limit"}, id="two at once"),
    ],
)
def test_tenants_take_turns_one_at_a_time_once_the_desk_opens(order, first, length, rules):
    visits = [(first + 2 * n, first + 2 * n + length, tenant) for n, tenant in enumerate(order)]
    assert {rule for rule, _ in turns.check(visits, opened=5)} == rules


@pytest.mark.parametrize(
    ("wrong", "rules"),
    [
        ({}, set()),
        pytest.param({"rate": Sheet("again", "", "")}, {"rewind"}, id="an earlier step ran"),
        pytest.param({"sheet": Sheet("a", "key", "aa")}, {"rewind"}, id="the step did not run"),
        pytest.param({"sheet": Sheet("b", "new", "bb")}, {"rewind"}, id="another key"),
        pytest.param({"sheet": Sheet("b", "key", "aa")}, {"value"}, id="the old value"),
    ],
)
def test_a_rewind_runs_again_just_what_it_set_aside(wrong, rules):
    before, after, copied = (
        repairs.Statement(Sheet("rate", "", ""), Sheet(mark, key, mark * 2), repairs.APPROVAL)
        for mark, key in (("a", "key"), ("b", "key"), ("c", "own"))
    )
    assert {rule for rule, _ in repairs.check(before, after._replace(**wrong), copied, 2)} == rules


def test_a_workers_traceback_is_given_whole():
    traceback = "Traceback (most recent call last):\n" + "  a frame\n" * 500 + "KeyError: 1"
    logged = json.dumps({"event": "worker.failed", "exception": traceback})
    for text in logged, traceback:
        assert trouble(f'{{"event": "before"}}\n{text}\n{{"event": "after"}}').endswith(traceback)
