import asyncio
import re

from support.workers import until

from everystep import Engine, context, step, workflow


async def test_show_has_a_running_step_with_its_key_and_heartbeat(cli, database_url, schema):
    keys = []

    async def export():
        keys.append(context.current().idempotency_key)
        context.current().heartbeat("begun")
        await asyncio.Event().wait()

    @workflow
    async def backup():
        await step("export-all", export)

    async with Engine(database_url, schema=schema, workflows=[backup], drain_timeout=0) as engine:
        handle = await engine.start(backup(), id="backup")

        async def is_shown():
            return (await handle.timeline()).entries

        await until(is_shown)
        run = (await cli("show", "backup")).stdout
        key = (await cli("show", "backup", "export-all")).stdout
    assert re.search(r"export-all +export +running +\S+( \S+)? +1 +last heartbeat", run), run
    assert f"export-all: {keys[0]}" in run
    assert f"Idempotency key: {keys[0]}" in key
    assert "Attempt 1: running, began" in key
