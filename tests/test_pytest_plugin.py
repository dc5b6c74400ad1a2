"""The `sandbox` fixture, as another project's tests get it."""

import os
import subprocess
import sys

import pytest

TESTS = """
import pytest
from everystep import workflow

@workflow
async def double(n):
    return 2 * n

@pytest.fixture
def anyio_backend():
    return "asyncio"

@pytest.mark.parametrize("n", [pytest.param(n, marks=mark) for n, mark in enumerate([MARKS])])
async def test_doubling(sandbox, n):
    assert await sandbox.run(double(n)) == 2 * n
    assert len(await sandbox.list()) == 1
"""
SCOPES = [f"pytest.mark.asyncio(loop_scope={each!r})" for each in ("function", "module", "session")]
PLAIN = ["pytest.mark.asyncio"] * 2


@pytest.mark.parametrize(
    ("options", "source"),
    [
        (
            ["-o", "asyncio_default_test_loop_scope=session"],
            TESTS.replace("MARKS", ", ".join(PLAIN)),
        ),
        (
            ["-o", "asyncio_default_fixture_loop_scope=session"],
            TESTS.replace("MARKS", ", ".join(SCOPES)),
        ),
        ([], TESTS.replace("MARKS", "()") + "pytestmark = pytest.mark.anyio"),
    ],
    ids=["one loop for all tests", "a loop for each test's mark", "anyio's loop"],
)
@pytest.mark.slow
def test_the_sandbox_opens_on_the_loop_of_its_test(tmp_path, database_url, options, source):
    (tmp_path / "test_theirs.py").write_text(source)
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", *options],
        cwd=tmp_path,
        env={**os.environ, "EVERYSTEP_TEST_URL": database_url},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout
