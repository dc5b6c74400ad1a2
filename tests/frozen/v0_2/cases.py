"""The runs that 0.2.0 left. The first stage stores in clear, and the others are encrypted."""

from datetime import UTC, datetime

from pydantic import SecretStr

from everystep import RunNotFound
from frozen.script import (
    Case,
    began,
    cancel,
    of,
    parked_at,
    recorded,
    release,
    resolve,
    resume,
    send,
    start,
    still,
    until,
)
from frozen.v0_1.shorthand import BLOCKED, DONE, FAILED, GO, PARKED, parked
from frozen.v0_1.steps import AGES, DAY
from frozen.v0_1.values import Declined
from frozen.v0_2 import agents, flows
from frozen.v0_2.actions import (
    ask,
    beating,
    comes_to,
    engine,
    gives,
    handle,
    leave_ask,
    past_its_missed_ticks,
    published,
    took_turns,
)
from frozen.v0_2.values import Samples, every_value, scan

COMMIT = "db4b8b5"
FIRST = SECOND = TODAY = [*flows.ALL, agents.supports]

LATER = of("tasks cut off", DONE)  # by then the worker has seen to what was due

TASKS = [
    parked("lock held", flows.takes_turns, finish=[]),
    parked("timeout due", flows.times_out, finish=[]),
    parked("anyio", flows.pipes, finish=[]),
    Case(
        "timeout fired",
        "parked",
        "done",
        [start(flows.timed_a_step_out), began("slow"), parked_at("go")],
        finish=[GO],
    ),
    Case("clock", "parked", "done", [start(flows.tells_time), parked_at("go")], finish=[GO]),
    Case(
        "tasks cut off",
        "running",
        "done",
        second=[start(flows.gathers), began("slow"), recorded("~task.2.1")],
    ),
]

ASKS = [
    Case(
        "asks answered",
        "parked",
        "done",
        [start(flows.counts), ask(1, "clear"), gives(ask(-1, "declined"), Declined)],
        [ask(2, "encrypted"), PARKED],
        finish=[
            gives(ask(9, "clear"), 1),
            gives(ask(9, "declined"), Declined),
            gives(ask(9, "encrypted"), 3),
            gives(ask(4, "new"), 7),
            GO,
        ],
    ),
    Case(
        "ask taken",
        "parked",
        "done",
        [start(flows.counts), leave_ask(100, "large"), parked_at("go", "add.1.approval")],
        finish=[send("approval"), gives(ask(9, "large"), 100), GO],
    ),
    parked(
        "ask pending",
        flows.counts,
        last=[leave_ask(2, "early")],
        finish=[comes_to(handle("get", "total"), 2), gives(ask(9, "early"), 2), GO],
    ),
]


def deposit(amount, id):
    def action(subject):
        return subject.engine.deliver(flows.account(), "deposit", amount, unique="ana", id=id)

    return action


def debounced(text, unique, quiet):
    def action(subject):
        return subject.engine.start(flows.indexes(text), unique=unique, debounce=quiet)

    return action


TALK = [
    Case(
        "state and tags",
        "parked",
        "done",
        [start(flows.keeps_state, tags={"shop": "north"}), of("heir", PARKED), PARKED],
        finish=[of("heir", GO), DONE, gives(handle("get", "stage"), "set by a step")],
    ),
    Case(
        "held events",
        "done",
        "done",
        [start(flows.echoes), DONE, of("late", send("go", "expired", hold=DAY))],
        last=[of("late", send("go", "held", hold=AGES))],
        finish=[
            of("late", start(flows.waits)),
            of("late", gives(handle("result"), ("before", "held", "after"))),
        ],
    ),
    parked("told", flows.waits),
    Case("dismissed", "cancelled", "cancelled", [start(flows.waits), until("cancelled")]),
    Case(
        "tells others",
        "parked",
        "done",
        [of("told", PARKED), of("dismissed", PARKED), start(flows.tells_others), parked_at("go")],
        finish=[GO],
    ),
    Case(
        "unique",
        "parked",
        "done",
        [start(flows.indexes, "slow", unique="taken"), PARKED],
        finish=[gives(debounced("another", "taken", None), "unique"), GO],
    ),
    Case(
        "debounce ahead",
        "done",
        "done",
        [start(flows.indexes, "earlier", unique="quiet"), DONE, debounced("draft", "quiet", DAY)],
        [debounced("last edit", "quiet", DAY)],
    ),
    Case(
        "debounce behind",
        "parked",
        "done",
        [start(flows.indexes, "slow", unique="busy"), PARKED, debounced("edit", "busy", 1)],
        finish=[GO],
    ),
    Case(
        "actor",
        "parked",
        "done",
        [
            start(flows.account, unique="ana"),
            *(deposit(amount, f"payment {amount}") for amount in (1, 2, 4)),
            comes_to(handle("get", "balance"), 7),
            PARKED,
        ],
        last=[deposit(8, "payment 8")],
        finish=[deposit(1, "payment 1"), deposit(8, "payment 8"), deposit(0, "the end")],
    ),
]

LONG_STEPS = [
    Case("checkpoint", "running", "done", second=[start(flows.exports), beating]),
    parked("checkpoint in a back-off", flows.exports, True, finish=[]),
    Case(
        "interrupted",
        "parked",
        "cancelled",
        [start(flows.cleans_up), beating, cancel(), parked_at("go")],
        finish=[GO],
    ),
    Case(
        "stream",
        "running",
        "done",
        second=[start(flows.streams), release("ended"), published("open 1")],
    ),
]


def fair(id, tenant, after, finish=()):
    first = [of(after, until("queued", "parked")), start(flows.takes_fair_turns, tenant)]
    return Case(id, "queued", "done", first, finish=finish)


CAPACITY = [
    Case(
        "key paused",
        "parked",
        "done",
        [
            engine("set_limit", "api", 5),
            engine("set_limit", "api", 0, key="eu"),
            start(flows.calls, "eu"),
            PARKED,
        ],
        finish=[
            LATER,
            PARKED,
            of("run's key paused", still("queued")),
            engine("set_limit", "api", None, key="eu"),
        ],
    ),
    Case(
        "run's key paused",
        "queued",
        "done",
        [of("key paused", PARKED), start(flows.is_limited, "eu")],
    ),
    Case("key not paused", "queued", "done", last=[start(flows.calls, "us")]),
    parked("fair slot held", flows.takes_fair_turns, None),
    Case(
        "large 1",
        "queued",
        "done",
        [of("fair slot held", PARKED), start(flows.takes_fair_turns, "large")],
    ),
    fair("large 2", "large", "large 1", [DONE, took_turns("large 1", "small", "large 2")]),
    fair("small", "small", "large 2"),
    Case("other queue", "queued", "done", [start(flows.renders, "large")]),
]

YEARS = datetime(2018, 1, 1, tzinfo=UTC), datetime(2019, 1, 1, tzinfo=UTC)


def tick(name, year):
    return f"{name}@{year}-01-01T00:00:00Z"


def yearly(name, pauses=False, **options):
    def action(subject):
        return subject.engine.schedule(name, flows.ticks(pauses), cron="@yearly", **options)

    return action


SCHEDULES = [
    Case(
        tick("paused", 2019),
        "done",
        "done",
        [
            yearly("paused"),
            engine("pause_schedule", "paused"),
            engine("backfill", "paused", *YEARS),
            DONE,
            of(tick("paused", 2018), DONE),
        ],
        last=[of(tick("paused", 2018), handle("delete"))],
        finish=[
            past_its_missed_ticks("caught up"),
            gives(engine("backfill", "paused", *YEARS), []),
            gives(engine("count", id_prefix="paused@"), 1),
        ],
    ),
    Case(
        tick("waiting", 2018),
        "parked",
        "done",
        [yearly("waiting", True, overlap="wait"), engine("backfill", "waiting", *YEARS), PARKED],
        finish=[LATER, of(tick("waiting", 2019), still("queued")), GO],
    ),
    Case(tick("waiting", 2019), "queued", "done", finish=[GO]),
    Case(
        "skipping",
        "parked",
        "done",
        [yearly("skips", True, overlap="skip"), engine("trigger", "skips", id="skipping"), PARKED],
        finish=[past_its_missed_ticks("skips"), gives(engine("count", id_prefix="skips@"), 0), GO],
    ),
    Case(
        "triggered",
        "queued",
        "done",
        second=[yearly("caught up", catch_up=AGES)],
        last=[engine("trigger", "caught up", id="triggered")],
        finish=[of(tick("caught up", 2021), DONE)],
    ),
]

AGENTS = [
    Case(
        "agent in a turn",
        "running",
        "done",
        second=[start(agents.supports), began("weigh"), recorded("support.tool.look_up")],
        finish=[agents.approve],
    ),
    Case(
        "agent awaits approval",
        "parked",
        "done",
        [start(agents.supports), release("weigh"), began("ask a person"), PARKED],
        finish=[agents.approve],
    ),
]

INVOICED = [start(flows.invoices), send("paid", 1), GO, DONE]

REPAIRS = [
    Case("rewound and done", "done", "done", INVOICED, [handle("rewind", "tax"), DONE]),
    Case("rewound", "queued", "done", INVOICED, last=[handle("rewind", "paid")]),
    Case("to be rewound", "done", "done", INVOICED, finish=[handle("rewind", "go")]),
    Case("original", "done", "done", INVOICED, last=[handle("rewind", "tax", into="copy")]),
    Case("copy", "queued", "done"),
    Case(
        "state overwritten",
        "done",
        "done",
        [start(flows.overwrites_state), DONE],
        finish=[handle("rewind", "broken"), DONE, gives(handle("get", "stage"), "continued")],
    ),
    Case(
        "resumed",
        "failed",
        "done",
        [start(flows.fails), FAILED],
        [resume(), FAILED],
        finish=[resume()],
    ),
    Case(
        "resolved",
        "parked",
        "done",
        [start(flows.wires), BLOCKED, resolve("wire", result="by hand"), PARKED],
        finish=[GO],
    ),
    Case(
        "blocked",
        "blocked",
        "done",
        second=[start(flows.wires), BLOCKED],
        finish=[resolve("wire", result="by hand"), GO],
    ),
    Case(
        "deleted another",
        "done",
        "done",
        [start(flows.echoes), DONE, *(of("deleted", each) for each in INVOICED)],
        last=[of("deleted", handle("delete"))],
        finish=[of("deleted", gives(handle("info"), RunNotFound))],
    ),
]

SAMPLES = start(flows.keeps_samples, Samples(every_value()))
SECRETS = start(flows.keeps_secrets, SecretStr("given"))

PAYLOADS = [
    Case("types", "parked", "done", [SAMPLES, PARKED], finish=[SAMPLES, GO]),
    Case("types encrypted", "parked", "done", second=[SAMPLES, PARKED], finish=[SAMPLES, GO]),
    Case(
        "secrets",
        "parked",
        "done",
        second=[SECRETS, PARKED],
        last=[send("go", SecretStr("sent"))],
        finish=[SECRETS],
    ),
    Case(
        "newest key",
        "queued",
        "done",
        last=[start(flows.echoes, "new")],
        finish=[start(flows.echoes, "new")],
    ),
    Case(
        "blobs",
        "parked",
        "done",
        [start(flows.keeps_scans, scan(1)), send("unread", scan(3)), parked_at("go")],
        finish=[start(flows.keeps_scans, scan(1)), GO],
    ),
    Case("blob returned", "done", "done", [start(flows.echoes, scan(4)), DONE]),
    Case(
        "blob encrypted",
        "parked",
        "done",
        second=[start(flows.keeps_scans, None), PARKED],
        finish=[GO, send("unread")],
    ),
]

DEADLY = []
OTHERS = CASES = (
    TASKS + ASKS + TALK + LONG_STEPS + CAPACITY + SCHEDULES + AGENTS + REPAIRS + PAYLOADS
)
