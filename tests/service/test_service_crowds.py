"""Thousands of callers who watch or wait at once."""

import asyncio
from collections import Counter

import pytest
from service_kit import PATIENCE, published
from support.workers import until

from everystep import RunNotFound, StillRunning, context, receive, workflow
from everystep.store.database import Database

CROWD = 10_000


@workflow
async def relay(count):
    for _ in range(count):
        context.current().publish(await receive("word"))
    return "over"


@workflow
async def chatter(count, size):
    for n in range(count):
        context.current().publish(f"{n:{size}}")


@pytest.fixture
def reads(monkeypatch):
    """The size of each reply to a caller's statement, in characters."""

    async def counted(self, *args, fetch=Database.fetch):
        rows = await fetch(self, *args)
        sizes.append(sum(len(each) for row in rows for each in row if isinstance(each, str)))
        return rows

    sizes = []
    monkeypatch.setattr(Database, "fetch", counted)
    return sizes


class Turns:
    """Counts callers by the turn of the event loop in which they wake."""

    def __init__(self):
        self.woken = Counter()
        self._turn = 0

    def note(self):
        if not self.woken[self._turn]:
            asyncio.get_running_loop().call_soon(setattr, self, "_turn", self._turn + 1)
        self.woken[self._turn] += 1


async def test_a_crowd_on_one_run_shares_its_reads_and_wakes_a_few_at_a_time(open_engine, reads):
    async def watch():
        async for progress in handle.watch():
            turns.note()
            seen[progress.value] += 1

    async def wait():
        result = await handle.result()
        turns.note()
        seen[result] += 1

    turns, seen = Turns(), Counter()
    handle = await (await open_engine(relay)).start(relay(2))
    crowd = asyncio.gather(*(each() for each in (watch, wait) for _ in range(CROWD)))
    await handle.send("word", "first")
    await until(lambda: seen["first"] == CROWD)
    await handle.send("word", "second")
    await crowd
    assert seen == {"first": CROWD, "second": CROWD, "over": CROWD}
    assert len(reads) < CROWD / 10
    assert max(turns.woken.values()) <= 200


async def test_a_crowd_on_many_runs_shares_its_reads_also_as_it_times_out(open_engine, reads):
    client = await open_engine()
    handles = await asyncio.gather(*(client.start(relay(1)) for _ in range(CROWD // 5)))
    watchers = asyncio.gather(*map(published, handles))
    waiters = (handle.result(0.01) for handle in handles)
    ends = await asyncio.gather(*waiters, return_exceptions=True)
    assert {type(end) for end in ends} == {StillRunning}
    assert len(reads) < len(handles) / 10
    watchers.cancel()
    await asyncio.gather(watchers, return_exceptions=True)


async def test_watchers_at_any_cursor_get_exactly_what_follows_it(open_engine, reads):
    engine = await open_engine(chatter)
    small, big = await engine.start(chatter(250, 1)), await engine.start(chatter(12, 100_000))
    await asyncio.gather(small.result(PATIENCE), big.result(PATIENCE))
    cursors = [(small, 250, after) for after in (-1, 0, 1, 99, 100, 101, 249, 250, 999)]
    cursors += [(big, 12, after) for after in (0, 5, 11, 12)]
    *found, unknown, wrong = await asyncio.gather(
        *(published(handle, after) for handle, _, after in cursors),
        published(engine.handle("unknown")),
        published(small, 2**70),
        return_exceptions=True,
    )
    for values, (_, count, after) in zip(found, cursors, strict=True):
        assert list(map(int, values)) == list(range(max(after, 0), count))
    assert (type(unknown), type(wrong)) == (RunNotFound, ValueError)
    assert max(reads) < 500_000
