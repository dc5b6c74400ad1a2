import asyncio
import os
import subprocess
import sys
from contextlib import ExitStack, suppress

import psutil
import pytest
from click.testing import CliRunner
from structlog.testing import capture_logs

from everystep.tools.cli import logs, main


@pytest.fixture
def env(database_url, schema):
    return {"EVERYSTEP_URL": database_url, "EVERYSTEP_SCHEMA": schema}


@pytest.fixture
def cli(env, monkeypatch):
    """`await cli("list", "--json")` runs a command in this process, on a thread."""
    monkeypatch.setattr(logs, "configure", lambda *_: None)

    async def invoke(*args, input=None, **variables):
        runner = CliRunner(env=env | variables, catch_exceptions=False)
        return await asyncio.to_thread(runner.invoke, main, args, input=input)

    with capture_logs():
        yield invoke


@pytest.fixture
def launch(env, tmp_path, tmp_path_factory):
    """`launch("worker", "app")` starts a real process in `tmp_path`, in a group of its own."""
    if sys.dont_write_bytecode:  # then compiling would be most of each process's work
        cache = tmp_path_factory.getbasetemp() / "bytecode"
        env = env | {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": str(cache)}

    def end(process):
        if process.poll() is None:
            for each in [*psutil.Process(process.pid).children(), process]:
                with suppress(psutil.NoSuchProcess):
                    each.kill()

    with ExitStack() as stack:

        def start(*args, stdout=subprocess.PIPE, **variables):
            process = subprocess.Popen(
                [sys.executable, "-m", "everystep", *args],
                cwd=tmp_path,
                env=os.environ | env | variables,
                stdin=subprocess.DEVNULL,
                stdout=stdout,
                stderr=subprocess.PIPE,
                text=True,
                start_new_session=True,
            )
            stack.enter_context(process)
            stack.callback(end, process)
            return process

        yield start


@pytest.fixture
def run(launch):
    """`launch`, to its end."""

    def complete(*args, **options):
        process = launch(*args, **options)
        stdout, stderr = process.communicate()
        return subprocess.CompletedProcess(args, process.returncode, stdout, stderr)

    return complete
