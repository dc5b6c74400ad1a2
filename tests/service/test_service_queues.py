"""`@workflow(queue=...)` and `Engine(queues=...)`. Each engine's `resources` is its name."""

import pytest
from service_kit import results
from structlog.testing import capture_logs
from support.runs import reaches

from everystep import Engine, child, context, continue_as, receive, step, workflow
from everystep.testing import Sandbox
from everystep.worker.upkeep import Upkeep


@step
async def whose():
    return context.current().resources


@workflow(queue="gpu")
async def render():
    return await whose()


@workflow
async def film():
    before = await whose()
    return before, await child("frame", render()), await whose()


@workflow
async def hand_on():
    await continue_as(render())


FLOWS = render, film, hand_on


async def test_only_engines_of_its_queue_take_a_run_however_it_starts(open_engine):
    web = await open_engine(*FLOWS, resources="web")
    gpu = await open_engine(*FLOWS, resources="gpu", queues=["gpu"])
    for engine in web, gpu:
        handles = [await engine.start(call) for call in (render(), film(), hand_on())]
        handles.append(await engine.start_by_name("render"))
        assert await results(handles) == ["gpu", ("web", "gpu", "web"), "gpu", "gpu"]
    assert [each.queues for each in await web.workers()] == [["default"], ["gpu"]]


async def test_a_queue_without_a_worker_is_reported_until_it_has_one(open_engine):
    async def queues():
        return [(e.name, e.workflows, e.workers, e.queued) for e in await client.queues()]

    client = await open_engine()
    handles = [await client.start(render())]
    assert await queues() == [("gpu", ["render"], 0, 1)]
    handles.append(await client.start_by_name("render"))
    await open_engine(*FLOWS)
    with capture_logs() as logs:
        await Upkeep(client.store, None, lambda: None).report_unserved()
    [log] = [each for each in logs if each["event"] == "queue.unserved"]
    assert (log["queue"], log["runs"]) == ("gpu", 2)
    assert await queues() == [("default", ["film", "hand_on"], 1, 0), ("gpu", ["render"], 0, 2)]
    assert (await client.overview()).unserved == {"render": 2}
    assert not (await handles[0].info()).served
    await open_engine(*FLOWS, queues=["gpu", "idle"])
    await results(handles)
    assert (await queues())[1:] == [("gpu", ["render"], 1, 0), ("idle", [], 1, 0)]


async def test_a_deploy_that_changes_the_queue_moves_live_runs(open_engine, database_url, schema):
    def release(queue):
        @workflow(queue=queue)
        async def train():
            await receive("go")
            return await whose()

        return train

    old, new = release("default"), release("gpu")
    async with Engine(database_url, schema=schema, workflows=[old]) as engine:
        await reaches(await engine.start(old(), id="run"), "parked")
    web = await open_engine(new, resources="web")
    await web.handle("run").send("go")
    await reaches(web.handle("run"), "queued")
    assert [each.name for each in await web.queues() if each.unserved] == ["gpu"]
    await open_engine(new, resources="gpu", queues=["gpu"])
    assert await web.handle("run").result(60) == "gpu"


async def test_a_sandbox_serves_every_queue_unless_it_is_told_which(sandbox, database_url):
    assert await sandbox.run(film()) == (None, None, None)
    async with Sandbox({render: "stub"}, url=database_url, queues=["default"]) as narrow:
        await narrow.start(film())
        await narrow.settle()
        assert [run.status for run in await narrow.list()] == ["queued", "parked"]


def test_mistaken_queues_are_refused():
    for queues, words in ("gpu", "a list of names"), ([], "at least one"), ([""], "not be empty"):
        with pytest.raises((TypeError, ValueError), match=words):
            Engine("embedded:", queues=queues)
    with pytest.raises(TypeError, match="a queue's name must be a str"):
        workflow(queue=["gpu"])(render.__wrapped__)
