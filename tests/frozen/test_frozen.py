import asyncio
import json
import re
import secrets
from collections import defaultdict
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace

import pytest
from support.distributed import distribute_schema
from support.sql import execute

from frozen.thaw import thaw
from frozen.world import Work

HERE = Path(__file__).parent


@pytest.fixture(scope="module", params=[None, distribute_schema], ids=["plain", "distributed"])
def distribute(request):
    return request.param


@pytest.fixture(scope="module", params=sorted(each.parent.name for each in HERE.glob("*/dump.sql")))
def thawed(request, distribute, tmp_path_factory):
    """What today's code made of a release's dump, beside what that release made of it."""
    release = import_module(f"frozen.{request.param}.cases")
    schema, folder = f"test_{secrets.token_hex(6)}", tmp_path_factory.mktemp("world")
    fixture = request.getfixturevalue
    url = fixture("citus").url if distribute else fixture("database_url")
    with asyncio.Runner(loop_factory=asyncio.new_event_loop) as runner:
        try:
            seen = runner.run(thaw(release, url, schema, folder, distribute))
        finally:
            runner.run(execute(url, f"DROP SCHEMA IF EXISTS {schema} CASCADE"))
    expected = json.loads((HERE / request.param / "expected.json").read_text())
    return SimpleNamespace(cases=release.CASES, seen=seen, expected=expected)


def by_branch(rows, cases):
    """Work in the order in which it began, where that order is certain."""
    optional = {(case.id, what) for case in cases for what in case.optional}
    branches = defaultdict(list)
    for work in map(Work._make, rows):
        if (work.run, work.what) not in optional:
            branch = (
                work.what if work.run == "a new run" else re.match(r"(.*\.\d+\.)?", work.key)[0]
            )
            branches[work.run, branch].append((work.key, work.what, work.attempt))
    return dict(branches)


def test_all_that_was_stored_reads_as_it_did(thawed):
    seen, expected = thawed.seen, thawed.expected
    assert seen["stored"].keys() == expected["stored"].keys()
    for id, stored in expected["stored"].items():
        assert seen["stored"][id] == stored, id
    assert seen["schedules"] == expected["schedules"]
    assert seen.get("others") == expected.get("others")
    for case in thawed.cases:
        assert seen["stored"][case.id]["status"] == case.frozen, case.id


def test_each_run_reaches_its_right_end(thawed):
    for case in thawed.cases:
        assert thawed.seen["ends"][case.id]["status"] == case.ends, case.id
    lenient = {case.id for case in thawed.cases if case.optional}
    for id, end in thawed.expected["ends"].items():
        seen = thawed.seen["ends"][id]
        if id in lenient:
            seen = seen | {"keys": [key for key in seen["keys"] if key in end["keys"]]}
        assert seen == end, id


def test_the_work_that_was_left_is_done_once_and_in_order(thawed):
    seen, expected = thawed.seen["work"], thawed.expected["work"]
    assert by_branch(seen, thawed.cases) == by_branch(expected, thawed.cases)


def test_no_step_with_a_result_runs_again(thawed):
    before = {tuple(row[:3]) for row in thawed.expected["work before"]}
    again = [row for row in thawed.seen["work"] if tuple(row[:3]) in before]
    assert again, "the kill cut some steps off"
    for run, key, *_ in again:
        timeline = thawed.expected["stored"][run]["timeline"]
        assert not any(entry.startswith(f"{key}: step done") for entry in timeline), (run, key)


def test_steps_get_the_idempotency_keys_that_the_release_gave(thawed):
    rows = thawed.expected["work before"] + thawed.expected["work"]
    given = {tuple(row[:3]): row[-1] for row in rows if row[-1]}
    seen = {tuple(row[:3]): row[-1] for row in thawed.seen["work"] if tuple(row[:3]) in given}
    assert seen == {step: given[step] for step in seen}
    assert len(seen) > len(thawed.cases)
