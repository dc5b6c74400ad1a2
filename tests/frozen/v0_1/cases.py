"""The runs that 0.1.0 left."""

from datetime import UTC, date, datetime

from pydantic import SecretStr

from frozen.script import (
    Case,
    began,
    cancel,
    eventually,
    of,
    parked_at,
    release,
    resolve,
    resume,
    send,
    start,
    start_by_name,
    still,
    until,
)
from frozen.v0_1 import deploys, flows
from frozen.v0_1.shorthand import BLOCKED, DONE, FAILED, GO, PARKED, cut_off, parked
from frozen.v0_1.steps import AGES, DAY
from frozen.v0_1.unwinding import CANCELS, FORKS, SAGAS
from frozen.v0_1.values import Order, every_value

COMMIT = "cad256b"
FIRST = flows.ALL + deploys.FIRST
SECOND = flows.ALL + deploys.SECOND
TODAY = flows.ALL + deploys.TODAY

FIRST_TICK = "yearly@2020-01-01T00:00:00Z"
ORDER = {"id": 7, "due": "2020-02-29"}


@eventually
async def ticked_again(subject):
    ticks = await subject.engine.list(id_prefix="yearly@", status="done")
    return len(ticks) > 1


def in_doubt(id, frozen="blocked", ends="done", **more):
    return Case(id, frozen, ends, [start(flows.wires), began("wire")], [BLOCKED], **more)


DEADLY = [Case("crashes", "blocked", "done", [start(flows.kills), BLOCKED], finish=[resume()])]

STARTS_AND_ENDS = [
    Case("done", "done", "done", [start(flows.plain), DONE], finish=[start(flows.plain)]),
    Case(
        "cancelled",
        "cancelled",
        "cancelled",
        [start(flows.in_time), PARKED, cancel(), until("cancelled")],
    ),
    Case(
        "forced",
        "cancelled",
        "cancelled",
        [start(flows.in_time), PARKED, cancel(True), until("cancelled")],
    ),
    Case(
        "queued",
        "queued",
        "done",
        last=[start(flows.plain, priority=5)],
        finish=[start(flows.plain)],
    ),
    Case("delayed", "queued", "done", [start(flows.plain, delay=DAY)]),
    Case(
        "delayed for ages",
        "queued",
        "cancelled",
        [start(flows.plain, delay=AGES)],
        finish=[of("cut off", DONE), still("queued"), cancel()],
    ),
    Case("unserved", "queued", "done", [start(deploys.unserved)]),
    Case(
        "by name, begun",
        "parked",
        "done",
        [start_by_name("typed", ORDER), PARKED],
        finish=[start_by_name("typed", ORDER), GO],
    ),
    Case("by name, queued", "queued", "done", last=[start_by_name("typed", ORDER)], finish=[GO]),
    Case(FIRST_TICK, "done", "done", [DONE], finish=[ticked_again]),
    Case(
        "continued",
        "parked",
        "done",
        [start(flows.counts, 1, []), send("go", 1, id="one"), began("turn 2"), PARKED],
        finish=[send("go", 0, id="one"), send("go", 2), send("go", 3)],
    ),
    cut_off("cut off", flows.works, at="cut off"),
    Case(
        "transaction cut off",
        "running",
        "done",
        second=[start(flows.transacts), release("committed"), began("rolled back")],
    ),
]

WAITS = [
    parked("event", flows.waits),
    parked("event sent", flows.waits, last=[GO], finish=[]),
    parked("typed event", flows.expires, AGES, finish=[send("go", ORDER)]),
    parked("event timed out", flows.expires, DAY, finish=[]),
    parked("timer", flows.sleeps, DAY, finish=[]),
    parked("timer at a date", flows.sleeps, datetime(2021, 1, 1, tzinfo=UTC), finish=[]),
    parked(
        "long timer",
        flows.sleeps,
        AGES,
        ends="cancelled",
        finish=[of("cut off", DONE), still("parked"), cancel()],
    ),
    parked("deadline passed", flows.overdue, ends="cancelled", finish=[]),
    parked("deadline ahead", flows.in_time),
    parked("back-off", flows.retries, False, finish=[]),
    parked("last back-off", flows.retries, True, ends="failed", finish=[]),
    Case(
        "unread",
        "parked",
        "done",
        [
            start(flows.listens),
            send("news", 1, id="one"),
            send("news", Order(2, date(2020, 1, 2))),
            send("other"),
            PARKED,
        ],
        second=[PARKED],
        finish=[send("news", 0, id="one"), send("news", 3), GO],
    ),
    parked("progress", flows.publishes),
]

CHILDREN = [
    Case("parent", "parked", "done", [start(flows.parent, "waits", "shared child"), PARKED]),
    Case(
        "second parent",
        "parked",
        "done",
        [of("parent", PARKED), start(flows.parent, "waits", "shared child"), PARKED],
    ),
    Case("shared child", "parked", "done", [PARKED], finish=[GO]),
    Case(
        "family",
        "parked",
        "done",
        [start(flows.family), parked_at("all.0.late", "all.1.late", "all.2.late")],
    ),
    Case(
        "child cancelled",
        "parked",
        "done",
        [
            start(flows.outlives),
            of("cancelled child", PARKED),
            of("cancelled child", cancel()),
            parked_at("go"),
        ],
        finish=[GO],
    ),
    Case(
        "child ended unseen",
        "parked",
        "failed",
        [start(flows.parent, "waits", "forced child"), of("forced child", PARKED), PARKED],
        last=[of("forced child", cancel(True))],
    ),
]

FAILURES = [
    Case("failed", "failed", "done", [start(flows.fails), FAILED], finish=[resume()]),
    Case(
        "failed in a fork",
        "failed",
        "done",
        [start(flows.fails_in_fork), FAILED],
        finish=[resume()],
    ),
    Case(
        "failed of a child",
        "failed",
        "done",
        [start(flows.parent, "fails"), FAILED],
        finish=[resume()],
    ),
    Case("failed and undone", "failed", "failed", [start(flows.unwinds, "act"), FAILED]),
    Case("resumed", "queued", "done", [start(flows.fails), FAILED], last=[resume()]),
    Case(
        "resumed with a child",
        "queued",
        "done",
        [start(flows.parent, "fails"), FAILED],
        last=[resume()],
    ),
    Case(
        "resumed, and failed again",
        "failed",
        "done",
        [start(flows.fails), FAILED, resume(), FAILED],
        finish=[resume()],
    ),
    Case(
        "resumed and done",
        "done",
        "done",
        [start(flows.fails), FAILED, release("broken"), resume(), DONE],
    ),
    in_doubt("doubt, happened", finish=[resolve("wire", result="by hand")]),
    in_doubt("doubt, did not happen", ends="failed", finish=[resolve("wire", error="no wire")]),
    in_doubt("doubt, retried", finish=[resolve("wire", retry=True)]),
    in_doubt("doubt, resolved", "queued", last=[resolve("wire", result="by hand")]),
    cut_off(
        "doubt, unnoticed",
        flows.wires,
        at="wire",
        finish=[BLOCKED, resolve("wire", result="by hand")],
    ),
    Case(
        "doubt, timed out",
        "blocked",
        "done",
        [start(flows.wires_slowly), BLOCKED],
        finish=[resolve("1", result="by hand")],
    ),
    Case("storage", "blocked", "done", second=[start(deploys.refused), BLOCKED], finish=[resume()]),
]

LIMITS = [
    parked(
        "slot held",
        flows.exclusive,
        "a",
        finish=[
            of("cut off", DONE),
            of("slot awaited", still("queued")),
            of("slot asked for", still("queued")),
            GO,
        ],
    ),
    Case(
        "slot awaited",
        "queued",
        "done",
        [of("slot held", PARKED), start(flows.exclusive, "a")],
        finish=[GO],
    ),
    Case("slot asked for", "queued", "done", last=[start(flows.exclusive, "a")], finish=[GO]),
    Case("rate used", "done", "done", [start(flows.daily), DONE]),
    Case("rate awaited", "queued", "done", [of("rate used", DONE), start(flows.daily)]),
    cut_off("step's slot held", flows.limited, "one_at_a_time", at="limited"),
    Case(
        "step's slot awaited",
        "parked",
        "done",
        second=[
            of("step's slot held", began("limited")),
            start(flows.limited, "one_at_a_time"),
            PARKED,
        ],
    ),
    Case("step's rate used", "done", "done", [start(flows.limited, "one_a_day"), DONE]),
    Case(
        "step's rate awaited",
        "parked",
        "done",
        [of("step's rate used", DONE), start(flows.limited, "one_a_day"), PARKED],
    ),
    Case("long rate used", "done", "done", [start(flows.limited, "one_ever", "a"), DONE]),
    Case(
        "long rate awaited",
        "parked",
        "cancelled",
        [of("long rate used", DONE), start(flows.limited, "one_ever", "a"), PARKED],
        finish=[of("cut off", DONE), PARKED, cancel()],
    ),
    Case(
        "long rate asked for",
        "queued",
        "cancelled",
        last=[start(flows.limited, "one_ever", "a")],
        finish=[PARKED, cancel()],
    ),
]

DEPLOYS = [
    Case(
        "renamed",
        "parked",
        "done",
        [start(deploys.order_1), PARKED],
        [send("paid"), parked_at("go")],
        finish=[GO],
    ),
    Case(
        "not yet renamed",
        "parked",
        "done",
        [start(deploys.order_1), PARKED],
        finish=[send("paid"), GO],
    ),
    Case(
        "patched",
        "parked",
        "done",
        second=[start(deploys.order_2), PARKED],
        finish=[send("paid"), GO],
    ),
    parked("renamed in a back-off", deploys.payment_1, finish=[]),
    Case("code", "blocked", "done", [start(deploys.misfit_1), PARKED], [GO, BLOCKED]),
    Case(
        "arguments",
        "blocked",
        "done",
        [start(deploys.quote_1), PARKED],
        [GO, BLOCKED],
        finish=[resume()],
    ),
    Case(
        "arguments accepted",
        "queued",
        "done",
        [start(deploys.quote_1), PARKED],
        [GO, BLOCKED],
        [resume()],
    ),
]

VALUES = [
    Case(
        "values",
        "parked",
        "done",
        [
            start(flows.keeps_values, every_value()),
            send("read", every_value()),
            send("unread", every_value()),
            parked_at("go"),
        ],
        finish=[start(flows.keeps_values, every_value()), GO],
    ),
    Case("values returned", "done", "done", [start(flows.returns_values), DONE]),
    parked("errors", flows.keeps_errors),
    Case(
        "secrets",
        "parked",
        "done",
        [start(flows.keeps_secrets, SecretStr("given")), send("secret", SecretStr("sent")), PARKED],
        finish=[GO],
    ),
]

OTHERS = (
    STARTS_AND_ENDS
    + WAITS
    + CHILDREN
    + FAILURES
    + SAGAS
    + FORKS
    + CANCELS
    + LIMITS
    + DEPLOYS
    + VALUES
)
CASES = DEADLY + OTHERS
