"""The cases that are frozen in a saga, a fork or a cancel."""

from frozen.script import (
    Case,
    began,
    cancel,
    cancel_recorded,
    parked_at,
    recorded,
    release,
    resolve,
    resume,
    send,
    start,
)
from frozen.v0_1 import flows
from frozen.v0_1.shorthand import BLOCKED, GO, PARKED, cut_off, parked
from frozen.v0_1.steps import AGES, DAY


def cancelled_during(what):
    return [began(what), cancel(), cancel_recorded(), release(what)]


def in_turn(*leaves):
    """Let the leaves of `interleaves` go on, one after the other."""
    return [
        action for what, key in leaves for action in (began(what), release(what), recorded(key))
    ]


SAGAS = [
    parked("saga completes", flows.trip),
    parked("saga fails", flows.trip, ends="failed", finish=[send("go", "decline")]),
    parked("saga is cancelled", flows.trip, ends="cancelled", finish=[cancel()]),
    cut_off("leg cut off", flows.leg_cut_off, True, at="leg"),
    cut_off("undo cut off", flows.unwinds, "hang", at="undo second", ends="failed"),
    cut_off("undo for a bug", flows.unwinds, "hang", "bug", at="undo second", ends="failed"),
    cut_off(
        "undo after a reset",
        flows.unwinds,
        "hang",
        "lose_connection",
        at="undo second",
        ends="failed",
        optional=["undo fourth"],
    ),
    parked("undo backs off", flows.unwinds, "flaky", ends="failed", finish=[]),
    Case(
        "undo failed",
        "blocked",
        "failed",
        [start(flows.unwinds, "broken"), BLOCKED],
        finish=[resume()],
    ),
    Case(
        "undo done by hand",
        "blocked",
        "failed",
        [start(flows.unwinds, "broken"), BLOCKED],
        finish=[resolve("second.undo", result=None)],
    ),
    Case(
        "undo needs a result",
        "blocked",
        "failed",
        [start(flows.leg_in_doubt), BLOCKED],
        finish=[resolve("leg", result="found")],
    ),
]

FORKS = [
    Case(
        "interleaved",
        "parked",
        "done",
        [
            start(flows.interleaves),
            *in_turn(
                ("ay", "outer.0.2.1.2"),
                ("bx", "outer.1.3"),
                ("c", "outer.2.3"),
                ("ax", "outer.0.3"),
            ),
            parked_at("outer.0.go", "outer.1.go"),
        ],
        finish=[GO, GO],
    ),
    Case(
        "fan-out",
        "parked",
        "done",
        [start(flows.fans_out), send("go 1", 1), send("go 4", 4), parked_at("1.0.go", "1.2.go")],
        finish=[send(f"go {number}", number) for number in (3, 2, 0)],
    ),
    Case(
        "fork cut off",
        "running",
        "done",
        second=[start(flows.fork_cut_off), began("b"), recorded("1.1.1")],
    ),
    Case(
        "failing fast",
        "parked",
        "done",
        [start(flows.fails_fast), began("wait"), release("wait"), parked_at("1.0.go")],
        finish=[GO],
    ),
    parked("race for an event", flows.races, AGES),
    parked("race for a timer", flows.races, DAY, finish=[]),
    parked("race won", flows.race_won),
    Case(
        "loser cleaning up",
        "parked",
        "done",
        [
            start(flows.race_with_cleanup),
            began("winner"),
            release("winner"),
            parked_at("first.0.go"),
        ],
        finish=[GO],
    ),
]

CANCELS = [
    Case("cancel unseen", "queued", "cancelled", [start(flows.in_time), PARKED], last=[cancel()]),
    cut_off(
        "cancel of a dead worker's run",
        flows.leg_cut_off,
        False,
        at="leg",
        ends="cancelled",
        last=[cancel()],
    ),
    Case(
        "cancel during a leg",
        "running",
        "cancelled",
        second=[start(flows.leg_cut_off, False), began("leg"), cancel(), cancel_recorded()],
    ),
    Case(
        "cancel after the last leg",
        "running",
        "cancelled",
        second=[start(flows.last_leg), *cancelled_during("last"), began("undo first")],
    ),
    Case(
        "cancel in a fork",
        "parked",
        "cancelled",
        [start(flows.cancelled_in_fork), PARKED, cancel(), parked_at("1.0.go")],
        finish=[GO],
    ),
    Case(
        "cancel in a finally",
        "parked",
        "cancelled",
        [start(flows.cancelled_in_finally), *cancelled_during("train"), PARKED],
        finish=[GO],
    ),
    Case(
        "cancel in an except",
        "parked",
        "done",
        [start(flows.cancelled_in_except), *cancelled_during("train"), PARKED],
        finish=[GO],
    ),
]
