"""Asking a run, and how it answers or refuses."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

import pytest
from asks_kit import Item, counter, pending, worker_for
from support.sql import execute, fetch

from everystep import (
    Cancelled,
    InvalidPayload,
    NotAnswering,
    RunCancelled,
    RunConflict,
    RunFinished,
    RunNotFound,
    StillRunning,
    UnstorableValue,
    answering,
    context,
    continue_as,
    parallel,
    race,
    receive,
    sleep,
    step,
    workflow,
)
from everystep.worker.observer import Observer


async def test_a_parked_run_answers_with_steps_and_its_own_variables(sandbox, note, done):
    @workflow
    async def basket():
        items = []

        async def add(item: Item):
            items.append(await note(item.name))
            context.current().set("size", len(items))
            return Item("+".join(items))

        async with answering("add", add):
            await receive("checkout")
        return items

    handle = await sandbox.start(basket())
    assert await handle.ask("add", {"name": "tea"}) == Item("tea")
    await sandbox.settle()
    assert (await handle.info()).status == "parked"
    assert await handle.ask("add", Item("jam")) == Item("tea+jam")
    assert await handle.get("size") == 2
    await handle.send("checkout")
    assert await handle.result() == done == ["tea", "jam"]
    assert [key for key in await handle.outcomes() if key.startswith("add.2")] == [
        *("add.2.~ask", "add.2.1", "add.2.~answer")
    ]


async def test_an_exception_or_a_misfit_reaches_the_asker_alone(sandbox):
    handle = await sandbox.start(counter())
    with pytest.raises(ValueError, match="only upwards"):
        await handle.ask("add", -1)
    with pytest.raises(InvalidPayload, match="the ask 'add' does not fit"):
        await handle.ask("add", "three")
    assert await handle.ask("add", 3) == 3


async def test_a_result_that_cannot_be_stored_is_the_askers_error(sandbox):
    @workflow
    async def flow():
        async with answering("it", lambda _: object()):
            await receive("end")

    with pytest.raises(UnstorableValue, match="the handler of 'it' returned a bad value"):
        await (await sandbox.start(flow())).ask("it")


async def test_a_repeated_id_gets_the_first_answer_even_after_the_end(sandbox):
    handle = await sandbox.start(counter())
    assert await asyncio.gather(*(handle.ask("add", 1, id="a") for _ in range(5))) == [1] * 5
    with pytest.raises(RunConflict, match="already, for 'add'"):
        await handle.ask("other", id="a")
    await handle.send("more", None)
    await handle.send("end")
    assert await handle.result() == 1
    assert await handle.ask("add", 7, id="a") == 1


async def test_a_run_that_is_in_no_such_block_says_so(sandbox, gate):
    @workflow
    async def busy():
        await step("hold", gate.pass_through)
        async with answering("add", lambda value: value):
            await receive("end")

    working = await sandbox.start(busy())
    await gate.entered.wait()
    with pytest.raises(NotAnswering, match="is in no `answering` block for 'add'"):
        await working.ask("add", 1, id="again")
    gate.opened.set()
    await sandbox.settle()
    assert await working.ask("add", 2, id="again") == 2
    with pytest.raises(NotAnswering):
        await working.ask("typo")
    await working.send("end")
    await working.result()
    with pytest.raises(NotAnswering, match="is done") as raised:
        await working.ask("add")
    assert isinstance(raised.value, RunFinished)
    with pytest.raises(RunNotFound):
        await sandbox.handle("nobody").ask("add")


async def test_asks_and_events_keep_their_order_while_no_worker_is_up(client):
    handle, asks = await client.start(counter()), []
    for number in range(1, 4):
        for _ in range(3):
            await handle.send("more", 100)
        for _ in range(2):
            asks.append(asyncio.create_task(handle.ask("add", number)))
            await pending(client, len(asks))
    await handle.send("more", None)
    asks.append(asyncio.create_task(handle.ask("add", 1)))
    await pending(client, len(asks))
    async with worker_for(client, counter):
        *answers, late = await asyncio.gather(*asks, return_exceptions=True)
    assert answers == [301, 302, 604, 606, 909, 912]
    assert type(late) is NotAnswering


async def test_an_ask_finds_the_block_that_an_earlier_event_opens(sandbox):
    @workflow
    async def flow():
        await receive("first")
        await receive("second", timeout=99)
        async with answering("it", lambda _: "open"):
            await receive("end")

    handle = await sandbox.start(flow())
    await sandbox.settle()
    await handle.send("second")
    await handle.send("first")
    assert await handle.ask("it") == "open"


async def test_many_askers_are_answered_one_at_a_time(client):
    @workflow
    async def tally():
        total = 0

        async def add(_):
            nonlocal total
            total = await step("increment", lambda value: value + 1, total)
            return total

        async with answering("add", add):
            await receive("end")

    handle = await client.start(tally())
    async with worker_for(client, tally):
        answers = await asyncio.gather(*(handle.ask("add") for _ in range(100)))
    assert sorted(answers) == list(range(1, 101))


async def test_an_ask_that_is_not_taken_in_time_is_withdrawn(client):
    handle = await client.start(counter())
    with pytest.raises(StillRunning, match="withdrawn"):
        await handle.ask("add", 100, id="a", timeout=0.02)
    async with worker_for(client, counter):
        assert await handle.ask("add", 1, id="a") == 1


async def test_the_ask_of_a_caller_that_has_gone_expires(client):
    handle = await client.start(counter())
    asking = asyncio.create_task(handle.ask("add", 100))
    await pending(client, 1)
    asking.cancel()
    await execute(client.url, f"update {client.schema}.asks set expires_at = now()")
    async with worker_for(client, counter):
        assert await handle.ask("add", 1) == 1


async def test_an_ask_that_is_withdrawn_as_it_is_being_taken_has_no_effect(client):
    handle = await client.start(counter())
    withdraw = f"delete from {client.schema}.asks"

    class Withdrawer(Observer):
        def crashes(self, run, when, write):
            if when == "before" and getattr(write, "key", "") == "add.1.~ask":
                with ThreadPoolExecutor() as pool:
                    pool.submit(asyncio.run, execute(client.url, withdraw)).result()
            return False

    asking = asyncio.create_task(handle.ask("add", 100))
    await pending(client, 1)
    asking.cancel()
    async with worker_for(client, counter, observers=[Withdrawer()]):
        while not (entries := (await handle.timeline(keys=["add.1.~ask"])).entries):
            await asyncio.sleep(0.005)
        assert entries[0].status == "cancelled"
        assert await handle.ask("add", 1) == 1


async def test_leaving_waits_for_a_handler_whose_answer_outlasts_the_askers_timeout(sandbox):
    @workflow
    async def flow():
        seen = []

        async def slow(value):
            await sleep("think", 3600)
            seen.append(value)
            return "thought"

        try:
            async with asyncio.timeout(60), answering("slow", slow):
                await receive("never")
        except TimeoutError:
            return seen

    handle = await sandbox.start(flow())
    first = asyncio.create_task(handle.ask("slow", 1, id="a"))
    while "slow.1.~ask" not in await handle.outcomes():
        await asyncio.sleep(0.005)
    with pytest.raises(StillRunning, match="ask again with id='a'"):
        await handle.ask("slow", id="a", timeout=0)
    second = asyncio.create_task(handle.ask("slow", 2))
    await pending(sandbox, 1)
    await sandbox.advance(120)
    with pytest.raises(NotAnswering):
        await second
    assert (await handle.info()).status == "parked"
    await sandbox.advance(3600)
    assert (await first, await handle.result()) == ("thought", [1])


@pytest.mark.parametrize("force", [False, True])
async def test_a_cancel_cuts_a_handler_short_and_tells_its_asker(sandbox, note, done, force):
    @workflow
    async def flow():
        async def slow(_):
            try:
                await receive("never")
            finally:
                await note("handler")

        try:
            async with answering("slow", slow):
                await asyncio.Event().wait()
        except Cancelled:
            await note("body")
            raise

    handle = await sandbox.start(flow())
    asking = asyncio.create_task(handle.ask("slow"))
    while "slow.1.~ask" not in await handle.outcomes():
        await asyncio.sleep(0.005)
    await sandbox.settle()
    await handle.cancel(force)
    with pytest.raises(RunFinished if force else RunCancelled, match="handler of 'slow'"):
        await asking
    with pytest.raises(RunCancelled):
        await handle.result()
    assert done == ([] if force else ["handler", "body"])


async def test_blocks_work_in_loops_branches_and_the_loser_of_a_race(sandbox):
    async def serve_once(name):
        asked = asyncio.Event()
        async with answering("who", lambda _: asked.set() or name):
            await asked.wait()

    @workflow
    async def flow():
        for turn in range(2):
            await serve_once(turn)
        await parallel(serve_once("a"), serve_once("b"))
        await race("last", serve_once("loser"), receive("end"))
        await receive("really")

    handle = await sandbox.start(flow())
    assert [await handle.ask("who") for _ in range(4)] == [0, 1, "a", "b"]
    await handle.send("end")
    with pytest.raises(NotAnswering):
        await handle.ask("who")


async def test_no_ask_is_refused_or_lost_across_continue_as(sandbox, database_url):
    @workflow
    async def actor(total):
        full = asyncio.Event()

        def add(_):
            nonlocal total
            total += 1
            if total % 3 == 0:
                full.set()
            return total

        async with answering("add", add):
            await full.wait()
        await continue_as(actor(total))

    handle = await sandbox.start(actor(0))
    assert sorted(await asyncio.gather(*(handle.ask("add") for _ in range(20)))) == [*range(1, 21)]
    await handle.cancel(force=True)
    await sandbox.settle()
    await sandbox.purge(0)
    assert await fetch(database_url, f"select from {sandbox.schema}.asks") == []
