"""Checking for drift costs the same for each outcome, however long the history."""

import cProfile

import pytest

from everystep import codec
from everystep.model.records import DONE, Record
from everystep.replay.replay import Facts
from everystep.replay.workflows import spec_of
from everystep.tools.check import _judge

pytestmark = pytest.mark.asyncio(loop_scope="module")

X, NEW = 'a(i, everystep_id="x")', 'a(-1, everystep_id="new")'
LOOP = "for i in range({size}): await sequence(%s)"
FAN = 'await parallel(*(sequence(%s) for i in range({size})), everystep_id="f", limit=50)'


def turn(i):
    return f"x#{i + 1}" if i else "x"


# The new code, and the key of the old code's step number `i`.
EDITS = {
    "loop": (LOOP % f"{NEW}, {X}", turn),
    "unnamed loop": (LOOP % f"{NEW}, a(i)", lambda i: str(i + 1)),
    "patched loop": (LOOP % f'patched("p"), {X}', turn),
    "computed names": (LOOP % f'{NEW}, a(i, everystep_id=f"x {{{{i}}}}")', lambda i: f"x {i}"),
    "fan-out": (FAN % f"{NEW}, {X}", lambda i: f"f.{i}.x"),
    "half-done fan-out": (FAN % f"{NEW}, {X}", lambda i: i % 2 and f"f.{i}.x"),
    "half-done unnamed fan-out": (FAN % f"{NEW}, a(i)", lambda i: i % 2 and f"f.{i}.1"),
}


def replay(app, edit, size):
    body, key = EDITS[edit]
    facts = Facts("run", "history", spec_of(app.load(body.format(size=size))), "[[],{}]")
    records = [
        Record(i + 1, key(i), DONE, "shop.a", codec.digest((i,), {}), "null")
        for i in range(size)
        if key(i)
    ]
    facts.workflow.outline  # noqa: B018 - read the source now
    return lambda: _judge(facts, records)


@pytest.mark.parametrize("edit", EDITS)
async def test_four_times_the_history_takes_four_times_the_calls(app, edit):
    calls = []
    for size in 200, 800:
        profile = cProfile.Profile()
        assert profile.runcall(replay(app, edit, size)) == ("goes_on", "")
        calls.append(sum(entry.callcount for entry in profile.getstats()))
    assert calls[1] < 5 * calls[0]
