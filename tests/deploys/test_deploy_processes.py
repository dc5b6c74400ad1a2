"""A rolling deploy: worker processes with old and new code serve the same runs."""

import contextlib

import pytest
from support.workers import Workers, until

from everystep import Engine

APP = """
from everystep import *

@step
async def work(what):
    with open({log!r}, "a") as log:
        log.write(f"{{context.current().run_id}}/{{what}}\\n")
    return what

@workflow(renamed={renamed})
async def flow():
    {added}
    done = []
    for turn in range(3):
        done.append(await step({name!r}, work, turn))
        await receive("go")
    return done

WORKFLOWS = [flow]
"""
VERSIONS = {
    "old": {"name": "charge", "renamed": None, "added": "pass"},
    "new": {"name": "bill", "renamed": {"charge": "bill"}, "added": 'await step("x", work, "x")'},
}


@pytest.mark.slow
async def test_no_run_is_stranded_while_old_and_new_workers_serve_side_by_side(
    database_url, schema, tmp_path
):
    log = tmp_path / "effects"
    for version, fields in VERSIONS.items():
        (tmp_path / version).mkdir()
        (tmp_path / version / "shop.py").write_text(APP.format(log=str(log), **fields))

    async def start(version):
        with contextlib.chdir(tmp_path / version):
            worker = workers.spawn()
        return await worker.ready()

    async def count(*statuses):
        return len(await client.list(status=statuses))

    async def all_have_taken(turn):
        ended = {line for line in log.read_text().split() if line.endswith(f"/{turn}")}
        return len(ended) == len(runs) == await count("parked")

    async def wake_all():
        for run in runs:
            await run.send("go")

    log.touch()
    options = {"url": database_url, "schema": schema}
    async with Engine(workflows=[], **options) as client:
        with Workers("shop:WORKFLOWS", tmp_path, **options) as workers:
            old = await start("old")
            runs = [await client.start_by_name("flow", id=f"run-{n}") for n in range(12)]
            await until(lambda: all_have_taken(0))

            new = await start("new")
            await wake_all()
            await until(lambda: all_have_taken(1))

            # Whatever the old worker won above, it now meets a run that only new code has seen.
            old.terminate()
            await old.exited()
            runs.append(await client.start_by_name("flow", id="young"))
            await runs[-1].send("go")
            await until(lambda: all_have_taken(1))
            new.terminate()
            await new.exited()
            await start("old")
            await wake_all()
            await until(lambda: count("blocked"))

            await start("new")
            await wake_all()

            async def all_done():
                return await count("done") == len(runs)

            await until(all_done)
        assert [await run.result() for run in runs] == [[0, 1, 2]] * len(runs)
    effects = log.read_text().split()
    assert len(effects) == len(set(effects))
