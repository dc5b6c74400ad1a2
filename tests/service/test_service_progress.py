"""`publish` and `watch`."""

import asyncio
import threading

import pytest
from service_kit import Tally, published
from support.runs import reaches

from everystep import (
    Retry,
    RunNotFound,
    UnstorableValue,
    child,
    context,
    continue_as,
    parallel,
    receive,
    sleep,
    step,
    workflow,
)


def publish(value):
    context.current().publish(value)


@step
async def say(*words):
    for word in words:
        publish(word)


@step
async def quiet():
    pass


@workflow
async def count_to(n):
    await say(*range(n), everystep_id="count")


@workflow
async def chatty():
    publish("begun")
    publish("really")
    await quiet()
    publish("stepped")
    await sleep("nap", 60)
    publish("slept")
    await parallel(quiet(), quiet())
    publish("forked")
    await child("count", count_to(0))
    try:
        await sleep("rest", 60)
    finally:
        publish("ended")


CHATTER = ["begun", "really", "stepped", "slept", "forked", "ended"]


async def test_another_engine_sees_progress_while_the_step_still_runs(open_engine):
    seen = asyncio.Event()

    @step
    async def work():
        publish("half")
        await seen.wait()
        publish("all")

    @workflow
    async def flow():
        await work(everystep_id="work")

    await open_engine(flow)
    news = (await (await open_engine()).start(flow())).watch()
    first = await anext(news)
    assert (first.seq, first.value, first.step_id, first.attempt) == (1, "half", "work", 1)
    seen.set()
    assert [each.value async for each in news] == ["all"]


@pytest.mark.parametrize("after", [0, 1, 2400, 2500, 9999])
async def test_a_cursor_gives_exactly_the_rest(sandbox, after):
    handle = await sandbox.start(count_to(2500))
    assert await published(handle, after) == list(range(after, 2500))


async def test_threads_publish_in_order_and_before_the_outcome(sandbox):
    @step
    def work():
        current = context.current()

        def count(name):
            for n in range(50):
                current.publish((name, n))

        helper = threading.Thread(target=count, args=["helper"])
        helper.start()
        count("own")
        helper.join()

    @workflow
    async def flow():
        await work()
        publish(("body", 0))

    *counts, last = await published(await sandbox.start(flow()))
    assert last == ("body", 0)
    for name in "own", "helper":
        assert [n for who, n in counts if who == name] == list(range(50))


async def test_replay_neither_repeats_nor_loses_what_a_body_publishes(sandbox):
    await sandbox.crash_everywhere(chatty)
    runs = await sandbox.list(workflow=chatty)
    assert [await published(sandbox.handle(run.id)) for run in runs] == [CHATTER] * 3


async def test_each_attempt_is_marked(sandbox):
    @step(retry=Retry(2, delay=0))
    async def flaky():
        publish("trying")
        return 1 // (context.current().attempt - 1)

    @workflow
    async def flow():
        await flaky()

    assert [each.attempt async for each in (await sandbox.start(flow())).watch()] == [1, 2]


async def test_a_watch_carries_on_across_continue_as(sandbox):
    @workflow
    async def lap(n):
        publish(f"body {n}")
        await say(f"step {n}")
        if n < 2:
            await continue_as(lap(n + 1))

    news = [(each.seq, each.value) async for each in (await sandbox.start(lap(0))).watch()]
    assert news == list(enumerate((f"{w} {n}" for n in range(3) for w in ("body", "step")), 1))


async def test_a_resumed_run_publishes_again(sandbox):
    tally = Tally()

    @step
    async def flaky():
        return 1 // (tally.next() - 1)

    @workflow
    async def flow():
        publish("begun")
        try:
            await flaky()
        except ZeroDivisionError:
            publish("failed")
            raise
        publish("worked")

    handle = await sandbox.start(flow())
    await reaches(handle, "failed")
    await handle.resume()
    assert await published(handle) == ["begun", "failed", "worked"]


async def test_a_watch_ends_when_its_run_is_cancelled(sandbox):
    @workflow
    async def flow():
        publish("waiting")
        await receive("never")

    handle = await sandbox.start(flow())
    async for each in handle.watch():
        assert (await handle.info()).progress == each.value == "waiting"
        await handle.cancel()
    assert (await handle.info()).status == "cancelled"


async def test_an_unstorable_value_fails_the_step_that_publishes_it(sandbox):
    @workflow
    async def flow():
        await say(object())

    with pytest.raises(UnstorableValue):
        await sandbox.run(flow())


async def test_watching_an_unknown_run_is_an_error(sandbox):
    with pytest.raises(RunNotFound):
        await published(sandbox.handle("nobody"))


@pytest.mark.parametrize("turns", range(4))
async def test_a_watcher_that_is_cancelled_just_as_news_comes_stops(sandbox, turns):
    @workflow
    async def quiet():
        await receive("never")

    handle = await sandbox.start(quiet())
    await sandbox.settle()
    watcher = asyncio.ensure_future(anext(handle.watch()))
    await asyncio.sleep(0.1)
    sandbox._open_link().waiters.changed(handle.id)
    for _ in range(turns):
        await asyncio.sleep(0)
    watcher.cancel()
    await asyncio.wait([watcher], timeout=3)
    assert watcher.cancelled()
