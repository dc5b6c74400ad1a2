import ast
import gc
import inspect
import re
import subprocess
import sys
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from opentelemetry.sdk.trace import TracerProvider
from support.sql import fetchval

from everystep import (
    Client,
    DatabaseError,
    Engine,
    EverystepError,
    Handle,
    RunBlocked,
    RunCancelled,
    RunConflict,
    RunNotFound,
    StillRunning,
    context,
    step,
    workflow,
)
from everystep.sync import SyncHandle
from everystep.sync import client as module
from everystep.telemetry import OpenTelemetry
from sync.sync_flows import Order, echo, fail, listen

FACES = [(Client, Engine), (SyncHandle, Handle)]


def methods(cls):
    found = inspect.getmembers(cls, inspect.isfunction)
    return {name: each for name, each in found if name[0] != "_" and name != "wait_closed"}


def client_threads():
    return {each for each in threading.enumerate() if each.name == "everystep-client"}


@pytest.fixture
def live(database_url, served):
    with Client(database_url, schema=served) as client:
        yield client


@pytest.mark.parametrize(("face", "source"), FACES)
def test_every_method_has_a_blocking_form_with_its_parameters(face, source):
    for name, method in methods(source).items():
        blocking = getattr(face, name)
        assert not inspect.iscoroutinefunction(blocking)
        assert inspect.signature(blocking).parameters == inspect.signature(method).parameters


@pytest.mark.parametrize(("face", "source"), FACES)
def test_every_method_is_declared_for_type_checkers(face, source):
    """If this fails, add a line under `if TYPE_CHECKING` in everystep/sync/client.py."""
    nodes = list(ast.walk(ast.parse(inspect.getsource(face))))
    declared = {node.name for node in nodes if isinstance(node, ast.FunctionDef)}
    declared |= {ast.unparse(node.targets[0]) for node in nodes if isinstance(node, ast.Assign)}
    assert set(methods(source)) - declared == set()


@pytest.mark.slow
def test_type_checkers_see_results_and_nothing_to_await(tmp_path):
    lines = [
        "from typing import assert_type",
        "from everystep import Client, workflow",
        "from everystep.sync import SyncHandle",
        "@workflow",
        "async def double(n: int) -> int: return 2 * n",
        "client = Client(schema='jobs', pool_size=2)",
        "handle = assert_type(client.start(double(1), id='a'), SyncHandle[int])",
        "assert_type(handle.result(timeout=1), int)",
        "assert_type(client.run(double(1)), int)",
        "assert_type(next(handle.watch()).seq, int)",
        "client.start(double(1), id=1)",
        "Client(shema='jobs')",
        *(f"reveal_type(client.{name})" for name in methods(Engine)),
        *(f"reveal_type(handle.{name})" for name in methods(Handle)),
    ]
    (program := tmp_path / "program.py").write_text("\n".join(lines))
    command = [sys.executable, "-m", "mypy", "--strict", program]
    root = Path(module.__file__).parents[2]
    output = subprocess.run(command, cwd=root, capture_output=True, text=True).stdout
    errors = re.findall(r"program\.py:(\d+): error: .*\[([\w-]+)\]", output)
    assert errors == [("11", "arg-type"), ("12", "call-arg")], output
    assert not re.findall(r"\) -> .*(?:Coroutine|Awaitable|AsyncIterator|\.Handle\[).*", output)


def test_a_run_is_started_watched_sent_to_and_awaited(live):
    handle = live.start(listen(), id="talk")
    values = handle.watch()
    assert next(values).value == "listening"
    with pytest.raises(StillRunning):
        handle.result(timeout=0)
    handle.send("word", Order(7))
    assert [each.value for each in values] == [Order(7)]
    assert handle.result() == live.handle("talk").info().result == Order(7)
    assert [run.id for run in live.list(id_prefix="talk")] == ["talk"]


def test_errors_are_those_of_the_engine(live):
    with pytest.raises(LookupError, match="no such order"):
        live.run(fail())
    assert live.run(echo(1), id="taken") == 1
    with pytest.raises(RunConflict):
        live.start(echo(2), id="taken")
    with pytest.raises(RunNotFound):
        live.handle("nobody").cancel()
    with pytest.raises(TypeError, match="unexpected keyword argument 'prio'"):
        live.start_by_name("echo", prio=1)
    (handle := live.start_by_name("listen")).cancel()
    with pytest.raises(RunCancelled):
        handle.result()


def test_threads_share_one_client_from_its_first_call(live):
    before = client_threads()
    with ThreadPoolExecutor(16) as pool:
        assert list(pool.map(lambda n: live.run(echo(n)), range(100))) == list(range(100))
    assert len(client_threads() - before) == 1


def test_closing_ends_the_calls_under_way_and_a_later_call_connects_again(live):
    handle = live.start(listen())
    values = handle.watch()
    next(values)
    with ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(next, values)
        live.close()
        with pytest.raises(EverystepError, match="closed"):
            waiting.result()
    handle.send("word", "again")
    assert handle.result() == "again"


def test_a_client_that_connects_again_lets_go_of_its_old_engine(live):
    with live:
        live.count()
        old = weakref.ref(live._thread.engine)
    live.count()
    gc.collect()
    assert old() is None


def test_a_dropped_client_leaves_no_thread(database_url, schema):
    before = client_threads()
    handle = Client(database_url, schema=schema).start(echo(1))
    gc.collect()
    assert handle.info().status == "queued"
    [thread] = client_threads() - before
    del handle
    gc.collect()
    thread.join(60)
    assert not thread.is_alive()


@pytest.mark.one_server("it needs a schema that has not been set up")
def test_a_client_that_could_not_open_tries_again(client):
    with Client(client.url, schema=client.schema, migrate=False) as early:
        with pytest.raises(DatabaseError, match="migrate"):
            early.list()
        client.start(echo(1))
        assert len(early.list()) == 1


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"workflows": [echo]}, TypeError, "serves nothing, so it takes no workflows="),
        ({"schema": "a b"}, ValueError, "a schema's name"),
        ({"shema": "jobs"}, TypeError, "shema"),
    ],
)
def test_bad_options_are_refused_before_any_call(database_url, options, error, message):
    with pytest.raises(error, match=message):
        Client(database_url, **options)


@step
def start_from_a_thread():
    return context.current().resources.start(echo(1), id="inner").id


async def test_a_body_that_uses_a_client_blocks_and_goes_on_once_a_step_does(sandbox):
    @workflow(name="starter")
    async def wrong():
        return context.current().resources.start(echo(1), id="inner").id

    @workflow(name="starter")
    async def right():
        return await start_from_a_thread()

    with Client(sandbox.url, schema=sandbox.schema) as sandbox.resources:
        handle = await sandbox.start(wrong())
        with pytest.raises(RunBlocked, match=r"may not use a Client\. Use child, spawn"):
            await handle.result()
        assert [run.id for run in await sandbox.list()] == [handle.id]
        await sandbox.restart([right, echo])
        await sandbox.settle()
        assert await handle.result() == "inner"
        assert await sandbox.handle("inner").result() == 1


async def test_an_observer_sees_the_callers_context(database_url, schema):
    provider = TracerProvider(shutdown_on_exit=False)
    with (
        Client(database_url, schema=schema, observers=[OpenTelemetry(provider)]) as traced,
        provider.get_tracer("web").start_as_current_span("request") as span,
    ):
        traced.start(echo(1))
    stored = await fetchval(database_url, f"select trace from {schema}.runs")
    assert f"{span.get_span_context().trace_id:032x}" in stored
