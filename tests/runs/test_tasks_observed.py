"""Tasks and their timers, as the timeline, traces and the test kit see them."""

import asyncio

from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from everystep import step, workflow
from everystep.telemetry import OpenTelemetry
from everystep.testing import Sandbox

DAY = 86400


@step
async def pack(item):
    return item


async def pack_later(item):
    await asyncio.sleep(DAY)
    return await pack(item)


@workflow
async def order():
    async with asyncio.timeout(3 * DAY), asyncio.TaskGroup() as group:
        tasks = group.create_task(pack(1)), group.create_task(pack_later(2), name="late")
    return [task.result() for task in tasks]


async def test_the_timeline_shows_each_task_as_a_branch_with_its_timers(sandbox):
    async def entries():
        found = (await run.timeline()).entries
        return {each.key: (each.branch, each.operation, each.name, each.status) for each in found}

    run = await sandbox.start(order())
    await sandbox.advance(DAY - 60)
    assert await entries() == {
        "~task.1.1": ("~task.1", "step", f"{__name__}.pack", "done"),
        "~timeout": ("", "timer", "timeout", "waiting"),
        "~late.1.~sleep": ("~late.1", "timer", "sleep", "waiting"),
    }
    await sandbox.advance(120)
    assert await run.result(timeout=0) == [1, 2]
    assert (await entries())["~timeout"][3] == "cancelled"


async def test_crash_everywhere_jumps_over_the_timers_of_tasks(sandbox):
    report = await sandbox.crash_everywhere(order)
    assert (report.result, report.repeated) == ([1, 2], {"~task.1.1", "~late.1.1"})


async def test_a_tasks_step_is_a_span_of_its_run(database_url):
    provider, spans = TracerProvider(), InMemorySpanExporter()
    provider.add_span_processor(SimpleSpanProcessor(spans))
    async with Sandbox(url=database_url, observers=[OpenTelemetry(provider)]) as sandbox:
        await sandbox.start(order())
        await sandbox.advance(2 * DAY)
    found = spans.get_finished_spans()
    passes = {each.context.span_id for each in found if each.name.startswith("run")}
    steps = [each for each in found if each.name.startswith("step")]
    assert [each.attributes["everystep.step.key"] for each in steps] == ["~task.1.1", "~late.1.1"]
    assert {each.parent.span_id for each in steps} <= passes
