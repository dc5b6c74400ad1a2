"""Agents whose processes die, or are not the ones that began them."""

import asyncio
import os
import sys
from collections import Counter, defaultdict
from pathlib import Path

import doomed
import pytest
from examples import FLOWS
from pydantic_ai import DeferredToolResults
from scripted import durable, scripted
from support.ledger import Ledger
from support.workers import Workers, until

from everystep import Engine, workflow
from everystep.pydantic_ai import resolve_external_event

HERE = Path(__file__).parent
ROOT = HERE.parents[1]


async def read(handle):
    """By step: its text as a reader puts it together, as it is kept, and with nothing dropped."""
    texts, kept, everything, executions = {}, {}, defaultdict(str), {}
    async for each in handle.watch():
        if executions.get(each.step_id) != each.execution:
            executions[each.step_id], texts[each.step_id] = each.execution, ""
        texts[each.step_id] += each.value.get("delta", "")
        everything[each.step_id] += each.value.get("delta", "")
        kept[each.step_id] = each.value.get("text")
    return texts, kept, everything


@pytest.mark.slow
async def test_a_kill_at_any_commit_repeats_no_finished_call_and_leaves_clean_text(
    database_url, schema, tmp_path
):
    async with Engine(database_url, schema=schema, workflows=[]) as client:
        handles = [await client.start(flow()) for flow in doomed.FLOWS]
        readers = asyncio.gather(*map(read, handles))
        killer = await asyncio.create_subprocess_exec(
            *(sys.executable, doomed.__file__, database_url, schema, str(tmp_path)),
            env=os.environ | {"PYTHONPATH": os.pathsep.join([str(HERE.parent), str(ROOT)])},
        )
        assert await killer.wait() == 0
        finished = [(each.id, key) for each in handles for key in await each.outcomes()]
        assert len(await handles[-1].outcomes()) == 6, "the points do not cover the run"

        async with Engine(database_url, schema=schema, workflows=doomed.FLOWS, resources=tmp_path):
            results = [await each.result(timeout=60) for each in handles]
        streams = await readers

    starts = Counter(map(tuple, Ledger(tmp_path).read()))
    assert {starts[each] for each in finished} == {1}
    assert max(starts.values()) == 2, "no kill cut a step off"
    for result, (texts, kept, _) in zip(results, streams, strict=True):
        assert result.endswith(" 1 4 9 16") and texts["bot.model#2"] == result
        assert texts == kept
    assert sum(texts != everything for texts, _, everything in streams) >= 2


async def test_streaming_leaves_the_handler_its_events_and_a_late_reader_the_text(sandbox):
    firsts = []

    async def handler(ctx, events):
        firsts.append(type(await anext(aiter(events))).__name__)

    agent = durable(scripted(), stream=True, event_stream_handler=handler)

    @workflow
    async def flow():
        return (await agent.run("go")).output

    handle = await sandbox.start(flow())
    assert (await handle.result(), firsts) == ("Done:", ["PartStartEvent"])
    assert [each.value async for each in handle.watch()] == [{"text": "Done:"}]
    assert (await durable(scripted(), stream=True).run("outside a run")).output == "Done:"


@pytest.mark.slow
async def test_a_fresh_process_finishes_each_frameworks_example(
    database_url, schema, tmp_path, monkeypatch
):
    monkeypatch.setenv("LANGSMITH_TRACING", "false")
    monkeypatch.setenv("PYTHONHASHSEED", "7")  # for the worker

    async def all_parked():
        return len(await engine.list(status="parked")) == len(FLOWS)

    async with Engine(database_url, schema=schema, workflows=FLOWS) as engine:
        ids = [(await engine.start(flow("order-7 order-8"))).id for flow in FLOWS]
        await until(all_parked)
    async with Engine(database_url, schema=schema, workflows=[]) as client:
        first, *others = handles = [client.handle(id) for id in ids]
        before = [await each.outcomes() for each in handles]
        token = (await first.info()).progress["token"]
        await resolve_external_event(client, token, DeferredToolResults(approvals={"refund": True}))
        for handle in others:
            await handle.send("refund-order-7", True)
        with Workers(
            "frameworks.examples:FLOWS", tmp_path, url=database_url, schema=schema
        ) as workers:
            workers.spawn()
            results = {await each.result(timeout=90) for each in handles}
        assert results == {"order-7 arrived broken; order-8 arrived broken; refunded order-7"}
        for handle, earlier in zip(handles, before, strict=True):
            added = (await handle.outcomes()).keys() - earlier.keys()
            assert len(earlier) >= 4 and len(added) <= 4, added
