import asyncio
import json
import os
import signal
import subprocess
import sys
from contextlib import suppress

import httpx
import psutil
import pytest

from everystep import Engine
from everystep.views import STATUSES

APP = """
import logging, os, time
from everystep import Engine, context, step, workflow

SCHEMA = os.environ["EVERYSTEP_SCHEMA"]

@step
def hold():
    logging.getLogger("app").warning("holding\\x1b[2J")
    while not os.path.exists("release"):
        time.sleep(0.01)

@workflow
async def slow():
    await step("hold", hold)

@workflow
async def resources():
    return context.current().resources

engine = Engine(schema=SCHEMA, resources="an engine")

async def factory():
    return Engine(schema=SCHEMA, resources="a factory")

async def lifespan():
    async with Engine(schema=SCHEMA, resources="a lifespan") as opened:
        yield opened
"""


@pytest.fixture(autouse=True)
def app(tmp_path):
    (tmp_path / "app.py").write_text(APP)


def read_until(stream, words):
    for line in stream:
        if words in line:
            return line
    pytest.fail(f"the process ended without saying {words!r}")


def next_pid(process):
    return json.loads(read_until(process.stderr, "process.serving"))["pid"]


def alive(processes):
    found = []
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            found += [process] if process.status() != psutil.STATUS_ZOMBIE else []
    return found


async def all_end(processes):
    while alive(processes):
        await asyncio.sleep(0.02)


@pytest.mark.parametrize("options", [[], ["--processes=1"]])
async def test_a_signal_lets_the_started_step_finish(launch, client, tmp_path, options):
    worker = launch("worker", "app.py", "--log-format=json", *options)
    handle = await client.start_by_name("slow")
    assert json.loads(read_until(worker.stderr, "holding"))["run_id"] == handle.id
    os.killpg(worker.pid, signal.SIGTERM)
    read_until(worker.stderr, "process.draining")
    (tmp_path / "release").touch()
    assert (worker.wait(), worker.stdout.read()) == (0, "")
    assert (await handle.outcomes())["hold"]["status"] == "done"
    assert await client.workers() == []


@pytest.mark.parametrize("options", [[], ["--processes=1"]])
async def test_a_second_signal_stops_at_once(launch, client, options):
    worker = launch("worker", "app", "--drain-timeout=1h", *options)
    handle = await client.start_by_name("slow")
    assert "holding\\x1b[2J" in read_until(worker.stderr, "holding")
    children = psutil.Process(worker.pid).children()
    while worker.poll() is None:
        worker.send_signal(signal.SIGINT)
        await asyncio.sleep(0.15)
    assert worker.returncode in (130, -signal.SIGINT)
    assert not alive(children)
    assert await handle.outcomes() == {}


FORKING = """
import multiprocessing, time
from everystep import step, workflow

def start_and_terminate():
    process = multiprocessing.get_context("fork").Process(target=time.sleep, args=[30])
    process.start()
    process.terminate()
    process.join()
    return process.exitcode

@step
async def on_the_loop():
    return start_and_terminate()

@workflow
async def forking():
    return [await step("in-a-thread", start_and_terminate), await on_the_loop()]
"""


@pytest.mark.parametrize("options", [[], ["--processes=1"]])
async def test_a_process_that_a_step_forks_can_be_terminated(launch, client, tmp_path, options):
    (tmp_path / "forks.py").write_text(FORKING)
    worker = launch("worker", "forks.py", *options)
    handle = await client.start_by_name("forking")
    assert await handle.result(timeout=120) == [-signal.SIGTERM] * 2
    worker.terminate()
    assert worker.wait() == 0


@pytest.mark.slow
async def test_a_dead_process_is_replaced_and_none_outlives_its_parent(launch, schema, tmp_path):
    url = f"embedded:{tmp_path}/db"
    parent = launch("worker", "app", "-p2", "--log-format=json", "--retention=7d", "--url", url)
    first, second = next_pid(parent), next_pid(parent)
    os.kill(first, signal.SIGKILL)
    third = next_pid(parent)
    async with Engine(url, schema=schema, workflows=[], migrate=False) as engine:
        assert {second, third} <= {each.pid for each in await engine.workers()}
        family = psutil.Process(parent.pid).children()
        parent.kill()
        await all_end(family)
        assert not {second, third} & {each.pid for each in await engine.workers()}


@pytest.mark.parametrize(
    ("name", "result"),
    [("engine", "an engine"), ("factory", "a factory"), ("lifespan", "a lifespan")],
)
async def test_a_worker_serves_with_the_applications_own_engine(launch, client, name, result):
    worker = launch("worker", f"app:{name}")
    assert await (await client.start_by_name("resources")).result() == result
    assert "workflows=['resources', 'slow']" in read_until(worker.stderr, "process.serving")
    worker.terminate()
    assert worker.wait() == 0


@pytest.mark.parametrize(
    ("args", "words"),
    [
        (["missing", "--processes=3"], "No module named 'missing'"),
        (["app:slow"], "neither an Engine"),
        (["app:engine", "--concurrency=5"], "pass concurrency="),
        (["app:engine", "--schema=other"], "another schema"),
    ],
)
def test_a_worker_that_cannot_start_says_why_once(run, args, words):
    result = run("worker", *args)
    assert (result.returncode, result.stderr.count("\n")) == (2, 1)
    assert words in result.stderr


def test_a_closed_pipe_is_quiet(run):
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer) as closed:
        result = run("migrate", stdout=closed)
    assert (result.returncode, result.stderr) == (141, "")


def test_help_loads_neither_the_engine_nor_any_command():
    command = [sys.executable, "-X", "importtime", "-m", "everystep", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "Exit status" in result.stdout
    assert not [name for name in ("asyncio", "msgspec", "structlog") if name in result.stderr]


@pytest.mark.slow
def test_the_demo_ends_by_itself(run):
    result = run("demo", EVERYSTEP_URL="not used")
    assert (result.returncode, result.stderr) == (0, "")


@pytest.mark.slow
def test_the_demo_tells_its_story_and_then_shows_a_run_in_each_state(launch):
    demo = launch("demo", "--dashboard")
    told = ""
    while "The dashboard is at" not in told:
        told += read_until(demo.stdout, "")
    assert told.count("with SIGKILL") == 2
    assert "Undone, newest first: outbound, then hotel." in told
    assert "No finished step ran twice." in told
    assert set(STATUSES) <= set(told.partition("More runs")[2].split())
    page = httpx.get(told.split()[-1], follow_redirects=True, trust_env=False)
    assert "refund-lisbon" in page.text
    family = psutil.Process(demo.pid).children(recursive=True)
    os.killpg(demo.pid, signal.SIGINT)
    assert (demo.wait(), demo.stderr.read(), alive(family)) == (0, "", [])


@pytest.mark.slow
async def test_an_interrupted_demo_leaves_nothing_behind(launch, tmp_path):
    (scratch := tmp_path / "tmp").mkdir()
    demo = launch("demo", TMPDIR=str(scratch))
    read_until(demo.stdout, "is up")
    (lock,) = scratch.glob("*/data/postmaster.pid")
    postgres = psutil.Process(int(lock.read_text().split()[0]))
    family = psutil.Process(demo.pid).children(recursive=True)
    os.killpg(demo.pid, signal.SIGINT)
    assert (demo.wait(), demo.stderr.read()) == (130, "")
    assert not alive(family)
    assert not list(scratch.iterdir())
    await all_end([postgres])
