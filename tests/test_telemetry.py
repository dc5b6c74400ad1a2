"""Spans, metrics and log events."""

import asyncio
import importlib
import sys
from types import SimpleNamespace

import httpx
import pytest
import structlog
from opentelemetry import baggage, trace
from opentelemetry import context as otel_context
from opentelemetry.exporter.prometheus import PrometheusMetricReader
from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from prometheus_client import make_asgi_app
from prometheus_client.parser import text_string_to_metric_families
from structlog.testing import capture_logs
from support.sql import fetchval

from everystep import (
    Engine,
    EverystepError,
    Retry,
    RunBlocked,
    child,
    context,
    once,
    receive,
    sleep,
    step,
    workflow,
)
from everystep.telemetry import OpenTelemetry
from everystep.testing import Sandbox

SECRET = "4111-1111"


@step
async def echo(value):
    return value


@step(retry=Retry(2, delay=0))
async def refuse(value):
    raise LookupError(value)


async def time_out(value):
    raise TimeoutError(value)


@workflow
async def leaf(value):
    return await echo(value, everystep_id="inner")


@workflow
async def journey(value):
    await echo(value, everystep_id="before")
    await sleep("nap", 3600)
    await child("leaf", leaf(value))
    return await echo(value, everystep_id="after")


@workflow
async def failing(value):
    await refuse(value, everystep_id="refuse")


@workflow
async def doubtful(value):
    await once("pay", time_out, value)


async def end_in_every_way(sandbox):
    await sandbox.run(leaf(SECRET), id="done")
    with pytest.raises(LookupError):
        await sandbox.run(failing(SECRET), id="failed")
    with pytest.raises(RunBlocked):
        await sandbox.run(doubtful(SECRET), id="blocked")
    await sandbox.settle()


@pytest.fixture
def tracing():
    exporter, provider = InMemorySpanExporter(), TracerProvider(shutdown_on_exit=False)
    provider.add_span_processor(SimpleSpanProcessor(exporter))

    def spans(prefix=""):
        return [span for span in exporter.get_finished_spans() if span.name.startswith(prefix)]

    return SimpleNamespace(provider=provider, tracer=provider.get_tracer("app"), spans=spans)


@pytest.fixture
async def traced(database_url, tracing):
    async with Sandbox(url=database_url, observers=[OpenTelemetry(tracing.provider)]) as sandbox:
        yield sandbox


def attribute(spans, name):
    return [span.attributes.get(name) for span in spans]


async def test_a_run_stays_in_its_requests_trace_across_parks_and_children(traced, tracing):
    with tracing.tracer.start_as_current_span("request") as request:
        await traced.start(journey(1))
    await traced.advance(3600)

    by_id = {span.context.span_id: span for span in tracing.spans()}

    def ancestors(span):
        parent = span.parent and by_id[span.parent.span_id]
        return [parent.name, *ancestors(parent)] if parent else []

    assert [(s.attributes["everystep.step.key"], ancestors(s)) for s in tracing.spans("step")] == [
        ("before", ["run journey", "request"]),
        ("inner", ["run leaf", "run journey", "request"]),
        ("after", ["run journey", "request"]),
    ]
    assert {s.context.trace_id for s in tracing.spans()} == {request.get_span_context().trace_id}
    passes = attribute(tracing.spans("run journey"), "everystep.status")
    assert (passes[0], passes[-1], passes.count("done")) == ("parked", "done", 1)


async def test_a_run_that_no_request_started_keeps_to_one_trace(traced, tracing):
    await traced.start(journey(1))
    await traced.advance(3600)
    assert len({span.context.trace_id for span in tracing.spans()}) == 1


async def test_a_trace_goes_from_a_client_through_two_workers(database_url, schema, tracing):
    @workflow
    async def relay():
        await echo(1)
        context.current().publish("waiting")
        await echo(await receive("go"))

    def engine(*workflows):
        observers = [OpenTelemetry(tracing.provider)]
        return Engine(database_url, schema=schema, workflows=workflows, observers=observers)

    async with engine() as client:
        with tracing.tracer.start_as_current_span("request") as request:
            handle = await client.start(relay())
        with tracing.tracer.start_as_current_span("startup"):
            async with engine(relay):
                async for _ in handle.watch():
                    break
            await handle.send("go")
            async with engine(relay):
                await handle.result()
    traces = [span.context.trace_id for span in tracing.spans("step")]
    assert traces == [request.get_span_context().trace_id] * 2


async def test_what_a_step_calls_is_traced_under_it_also_in_a_thread(traced, tracing):
    def query():
        tracing.tracer.start_span("query").end()

    async def query_on_the_loop():
        query()

    @workflow
    async def flow():
        await step("thread", query)
        await step("loop", query_on_the_loop)

    await traced.run(flow())
    first, second = (span.context.span_id for span in tracing.spans("step"))
    assert [span.parent.span_id for span in tracing.spans("query")] == [first, second]


async def test_an_unsampled_request_stays_unsampled(traced, tracing):
    @workflow
    async def flow():
        await sleep("nap", 3600)
        await step("query", lambda: tracing.tracer.start_span("query").end())

    with trace.use_span(trace.NonRecordingSpan(trace.SpanContext(1, 1, is_remote=True))):
        handle = await traced.start(flow())
    await traced.advance(3600)
    assert ((await handle.info()).status, tracing.spans()) == ("done", [])


async def test_failures_show_their_type_and_nothing_shows_a_payload(traced, tracing):
    token = otel_context.attach(baggage.set_baggage("card", SECRET))
    with tracing.tracer.start_as_current_span("request"):
        await end_in_every_way(traced)
    otel_context.detach(token)

    failed = [span for span in tracing.spans() if not span.status.is_ok]
    assert [(span.name.split()[0], span.attributes["error.type"]) for span in failed] == [
        ("step", "LookupError"),
        ("step", "LookupError"),
        ("run", "LookupError"),
        ("step", "TimeoutError"),
        ("run", "RunBlocked"),
    ]
    assert attribute(failed[:2], "everystep.step.attempt") == [1, 2]
    stored = await fetchval(traced.url, f"select string_agg(trace, '') from {traced.schema}.runs")
    assert SECRET not in stored + "".join(span.to_json() for span in tracing.spans())


async def test_an_interrupted_pass_ends_its_span(traced, tracing):
    began = asyncio.Event()

    async def hang():
        began.set()
        await asyncio.Event().wait()

    @workflow
    async def flow():
        await step("hang", hang)

    handle = await traced.start(flow())
    await began.wait()
    await handle.cancel(force=True)
    await traced.settle()
    assert attribute(tracing.spans("run"), "everystep.status") == ["lost"]


async def test_prometheus_can_scrape_runs_steps_queue_delay_and_blocks(database_url):
    meters = MeterProvider(metric_readers=[PrometheusMetricReader()], shutdown_on_exit=False)
    endpoint = make_asgi_app()
    observers = [OpenTelemetry(meter_provider=meters)]
    try:
        async with Sandbox(url=database_url, observers=observers) as sandbox:
            await end_in_every_way(sandbox)
            await sandbox.start(journey(SECRET))
            await sandbox.advance(3600)
            async with Engine(database_url, schema=sandbox.schema, workflows=[]) as client:
                await client.start_by_name("late")
            await sandbox.advance(1000)

            @workflow
            async def late():
                pass

            await sandbox.restart([late])
            await sandbox.settle()
        async with httpx.AsyncClient(transport=httpx.ASGITransport(endpoint)) as prometheus:
            page = (await prometheus.get("http://worker/metrics")).text
    finally:
        meters.shutdown()

    samples = [each for family in text_string_to_metric_families(page) for each in family.samples]

    def total(name, **labels):
        wanted = {f"everystep_{label}": value for label, value in labels.items()}.items()
        found = [s for s in samples if s.name == f"everystep_{name}" and wanted <= s.labels.items()]
        assert found, f"no {name} with {labels}"
        return sum(each.value for each in found)

    assert total("run_duration_seconds_count", workflow="leaf", status="done") == 2
    assert total("run_duration_seconds_count", workflow="journey") == 1
    assert total("run_duration_seconds_count", workflow="failing", status="failed") == 1
    assert total("step_duration_seconds_count", workflow="journey", status="done") == 2
    assert total("step_duration_seconds_count", status="retrying") == 1
    assert total("step_duration_seconds_count", step=f"{__name__}.refuse", status="failed") == 1
    assert 1000 <= total("run_queue_delay_seconds_sum", workflow="late") < 2000
    assert total("run_queue_delay_seconds_sum", workflow="journey") < 1000
    assert total("runs_blocked_total", workflow="doubtful", block_reason="doubt") == 1
    assert total("runs_active") == 0
    assert SECRET not in page


async def test_without_an_sdk_it_changes_nothing(database_url):
    async with Sandbox(url=database_url, observers=[OpenTelemetry()]) as sandbox:
        assert await sandbox.run(leaf(7)) == 7


def test_without_the_extra_the_import_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "opentelemetry", None)
    monkeypatch.delitem(sys.modules, "everystep.telemetry")
    with pytest.raises(EverystepError, match="'otel' extra"):
        importlib.import_module("everystep.telemetry")


async def test_log_events_have_stable_names_and_no_payloads(database_url):
    with capture_logs() as logs:
        async with Sandbox(url=database_url, lease=60) as sandbox:
            await end_in_every_way(sandbox)
    assert [(log["event"], log.get("run_id"), log.get("step_id")) for log in logs] == [
        ("worker.started", None, None),
        ("step.retrying", "failed", "refuse"),
        ("step.failed", "failed", "refuse"),
        ("run.failed", "failed", None),
        ("step.failed", "blocked", "pay"),
        ("run.blocked", "blocked", None),
        ("worker.stopped", None, None),
    ]
    assert SECRET not in repr(logs)


async def test_a_steps_own_log_lines_carry_its_run_and_key_and_not_the_requests(sandbox):
    async def bound_on_the_loop():
        return structlog.contextvars.get_contextvars()

    @workflow
    async def flow():
        in_thread = await step("thread", structlog.contextvars.get_contextvars)
        return in_thread, await step("loop", bound_on_the_loop)

    with structlog.contextvars.bound_contextvars(user="someone"):
        assert await sandbox.run(flow(), id="run") == (
            {"run_id": "run", "step_id": "thread"},
            {"run_id": "run", "step_id": "loop"},
        )
        assert structlog.contextvars.get_contextvars() == {"user": "someone"}
