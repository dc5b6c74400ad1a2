"""Edits to tasks and timers, under a run that has parked."""

import re

import pytest
from deploying import suggested

pytestmark = pytest.mark.asyncio(loop_scope="module")

HOUR, DAY = 3600, 86400
X, Y, NEW = 'a(1, everystep_id="x")', 'b(2, everystep_id="y")', 'c(9, everystep_id="new")'
HELPERS = """
async def group(*unnamed, **named):
    async with asyncio.TaskGroup() as tasks:
        for call in unnamed:
            tasks.create_task(call)
        for name, call in named.items():
            tasks.create_task(call, name=name)

async def within(seconds, call):
    try:
        async with asyncio.timeout(seconds):
            return await call
    except TimeoutError:
        await c("late", seconds)
"""


def lines(*calls):
    return "".join(f"await {call}\n" for call in calls)


def parked(*calls):
    return lines(*calls, "go()")


def nap(seconds):
    return f"asyncio.sleep({seconds})"


SAFE = {
    "add a task before unnamed steps": (
        parked("a(1)", "a(2)"),
        parked(f"group({NEW})", "a(1)", "a(2)"),
        ["c(9)"],
    ),
    "add a last task": (parked("group(a(1))"), parked("group(a(1), a(2))"), ["a(2)"]),
    "add a first named task": (parked("group(p=a(1))"), parked("group(o=a(2), p=a(1))"), ["a(2)"]),
    "add a named task before unnamed ones": (
        parked("group(a(1), a(2))"),
        parked("group(o=c(9))", "group(a(1), a(2))"),
        ["c(9)"],
    ),
    "add a step in a task": (
        parked(f"group({X})"),
        parked(f"group(sequence({NEW}, {X}))"),
        ["c(9)"],
    ),
    "reorder named tasks": (parked("group(p=a(1), q=a(2))"), parked("group(q=a(2), p=a(1))"), []),
    "gather in place of a group": (
        parked("group(a(1), a(2))"),
        parked("asyncio.gather(a(1), a(2))"),
        [],
    ),
    "remove a sleeping task": (
        parked(f"group({X}, {nap(0.01)})"),
        parked(f"group({X})"),
        [],
    ),
    "add a sleep": (parked("a(1)", "a(2)"), parked("a(1)", nap(0.01), "a(2)"), []),
    "add a sleep inside a timeout": (
        lines(f"within({DAY}, sequence(a(1), a(2), go()))"),
        lines(f"within({DAY}, sequence(a(1), {nap(0.01)}, a(2), go()))"),
        [],
    ),
    "remove a sleep": (parked("a(1)", nap(0.01), "a(2)"), parked("a(1)", "a(2)"), []),
    "lengthen a sleep that is over": (parked(X, nap(0.01), Y), parked(X, nap(DAY), Y), []),
    "add a long sleep before one that is over": (
        parked(X, nap(0.01), Y),
        parked(nap(DAY), X, nap(0.01), Y),
        [],
    ),
    "add a timeout": (parked("a(1)", "a(2)"), parked("within(60, a(1))", "a(2)"), []),
    "add wait_for": (parked("a(1)", "a(2)"), parked("asyncio.wait_for(a(1), 60)", "a(2)"), []),
    "remove a timeout": (parked("within(60, a(1))", "a(2)"), parked("a(1)", "a(2)"), []),
    "change a timeout": (parked("within(60, a(1))"), parked("within(5, a(1))"), []),
    "remove a timeout that is running": (lines(f"within({DAY}, go())"), parked(), []),
}


async def start(app, old):
    await app.start(old, rest=HELPERS)
    await app.sandbox.advance(1)
    return app.effects


@pytest.mark.parametrize("edit", SAFE)
async def test_a_safe_edit_goes_on_and_repeats_nothing(app, edit):
    old, new, added = SAFE[edit]
    before = await start(app, old)
    assert (await app.predict(new, rest=HELPERS)).verdict == "goes_on"
    await app.upgrade(new, rest=HELPERS)
    await app.sandbox.advance(1)
    await app.result()
    assert app.effects == before + added


def timed_out(seconds=0.01):
    return f'within({seconds}, receive("never"))'


# The old code, the new code, the reading under which the declaration is pasted, and what then runs.
UNSAFE = {
    "rename a task": (parked("group(p=a(1))"), parked("group(q=a(1))"), "renamed", []),
    "name a task": (parked("group(a(1))"), parked("group(p=a(1))"), "renamed", []),
    "take a task's name away": (parked("group(p=a(1))"), parked("group(a(1))"), "renamed", []),
    "remove a named task": (
        parked("group(p=a(1), q=b(2))"),
        parked("group(q=b(2))"),
        "removed",
        [],
    ),
    "remove the last task": (parked("group(a(1), b(2))"), parked("group(a(1))"), "removed", []),
    "remove the first task": (
        parked("group(a(1), sequence(b(2), group(b(3), b(4))))"),
        parked("group(sequence(b(2), group(b(3), b(4))))"),
        "the task '~task.1' was removed",
        [],
    ),
    "add a first task": (
        parked("group(a(1), b(2))"),
        parked("group(c(9), a(1), b(2))"),
        "a task was added before",
        ["c(9)"],
    ),
    "swap tasks": (parked("group(a(1), a(2))"), parked("group(a(2), a(1))"), "changed places", []),
    "move steps into tasks": (parked(X, Y), parked(f"group({X}, {Y})"), "renamed", []),
    "move steps out of tasks": (parked(f"group({X}, {Y})"), parked(X, Y), "renamed", []),
    "a group in place of parallel": (
        parked("parallel(a(1), a(2))"),
        parked("group(a(1), a(2))"),
        "renamed",
        [],
    ),
    "remove a timeout that fired": (
        parked(timed_out()),
        parked('c("late", 0.01)'),
        "removed",
        [],
    ),
    "take the timeout off a wait that it ended": (
        parked('within(0.01, sleep("z", 60))'),
        parked('sleep("z", 0)', 'c("late", 0.01)'),
        "begin again",
        [],
    ),
    "add a timeout before one that fired": (
        parked(X, timed_out()),
        parked(f"within(60, {X})", timed_out()),
        "added before",
        [],
    ),
}


@pytest.mark.parametrize("edit", UNSAFE)
async def test_an_unsafe_edit_blocks_and_the_offered_declaration_heals_it(app, edit):
    old, new, reading, added = UNSAFE[edit]
    before = await start(app, old)
    predicted = await app.predict(new, rest=HELPERS)
    await app.upgrade(new, rest=HELPERS)
    message = await app.block()
    assert app.effects == before
    assert predicted.verdict == "blocks"
    assert predicted.message.split("declare")[1:] == message.split("declare")[1:]
    for _ in range(1 + (edit == "move steps out of tasks")):  # which it meets one at a time
        await app.paste(reading)
    await app.result()
    assert app.effects == before + added


async def test_one_task_of_several_is_given_a_name_as_the_block_says(app):
    before = await start(app, parked("group(a(1), b(2))"))
    new = parked("group(b(2), n=a(1))")
    await app.upgrade(new, rest=HELPERS)
    message = await app.block()
    assert 'write "~n.1" in place of None' in message
    declared = suggested(message, "the task '~task.1' was removed")
    await app.deploy(new, {old: key or "~n.1" for old, key in declared.items()}, HELPERS)
    await app.result()
    assert app.effects == before


async def test_a_timeout_that_fired_keeps_its_length_until_the_change_is_accepted(app):
    before = await start(app, parked(timed_out(), "a(1)"))
    await app.upgrade(parked(timed_out(0.02), "a(1)"), rest=HELPERS)
    assert re.search("~timeout.*resume", await app.block())
    await app.run.resume()
    await app.sandbox.settle()
    await app.result()
    assert app.effects == before


# The code that parks for a day, the code that it wakes under, and the hour at which it goes on.
SLEEP, LIMIT = nap(DAY), f'within({DAY}, receive("never"))'
DEADLINES = {
    "change a sleep": (lines(X, SLEEP), lines(X, nap(9 * DAY)), 24),
    "add a sleep before": (lines(X, SLEEP), lines(nap(5), X, SLEEP), 24),
    "remove a sleep before": (lines(nap(0.01), X, SLEEP), lines(X, SLEEP), 24),
    "remove a sleep just before": (lines(nap(0.01), SLEEP), lines(SLEEP), 24),
    "remove a sleep before one yet to begin": (
        lines(nap(0.01), 'sleep("z", 7200)', SLEEP),
        lines('sleep("z", 7200)', SLEEP),
        26,
    ),
    "change the sleeps of a loop": (
        f"for i in range(3):\n await a(i)\n await asyncio.sleep({DAY} if i == 2 else 0.01)",
        f"for i in range(3):\n await a(i)\n await asyncio.sleep({9 * DAY})",
        24,
    ),
    "add a step before": (lines(SLEEP), lines(NEW, SLEEP), 24),
    **{
        f"{edit} {what}": (lines(*old, work, SLEEP), lines(*new, work, last), 24)
        for what, work in {
            "a fork": f"parallel({X}, {Y})",
            "tasks": f"asyncio.gather({X}, {Y})",
            "a fork in a task": f"group(parallel({X}))",
        }.items()
        for edit, old, new, last in [
            ("add a sleep before", [], [nap(1)], SLEEP),
            ("change a sleep, and remove one before", [nap(0.01)], [], nap(9 * DAY)),
        ]
    },
    "change a sleep beside a task": (
        f"task = asyncio.create_task(sequence({X}, {Y}))\n" + lines(SLEEP),
        f"task = asyncio.create_task(sequence({X}, {Y}))\n" + lines(nap(9 * DAY)),
        24,
    ),
    "change a sleep, and add a patch": (
        lines(X, SLEEP),
        lines('patched("p")', X, nap(9 * DAY)),
        24,
    ),
    "change a sleep, and add a first step": (lines(X, SLEEP), lines(NEW, X, nap(9 * DAY)), 24),
    "add a timeout before": (lines(X, LIMIT), lines(f"within(60, {X})", LIMIT), 24),
    "add a timeout around": (lines(LIMIT), lines(f"within({9 * DAY}, {LIMIT})"), 24),
    "remove a timeout before": (lines(f"within(60, {X})", LIMIT), lines(X, LIMIT), 24),
    "remove a timeout around": (lines(f"within({5 * HOUR}, {LIMIT})"), lines(LIMIT), 24),
    "change a timeout": (lines(LIMIT), lines(LIMIT.replace(str(DAY), str(5 * HOUR))), 6),
    "add a timeout": (lines('receive("never")'), lines(LIMIT), 25),
}


@pytest.mark.parametrize("edit", DEADLINES)
async def test_no_timer_gets_the_deadline_of_another(app, edit):
    old, new, hour = DEADLINES[edit]
    await start(app, old)
    await app.sandbox.advance(HOUR)
    assert (await app.predict(new, rest=HELPERS)).verdict == "goes_on"
    await app.deploy(new, rest=HELPERS)
    await app.wake()
    await app.sandbox.advance((hour - 1) * HOUR - 300)
    await app.wake()
    assert (await app.run.info()).status == "parked"
    await app.sandbox.advance(600)
    await app.result()
    late = [each for each in app.effects if "late" in each]
    assert late in ([], [f"c(late, {DAY})"], ["c(late, 18000)"] * (edit == "change a timeout"))
    assert len(app.effects) == len(set(app.effects))
