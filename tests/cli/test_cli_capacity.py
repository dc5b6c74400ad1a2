import json

from support.workers import until

from everystep import Engine, Limit, workflow


@workflow(limit=Limit(2, by=lambda shop: shop, name="shops"))
async def restock(shop):
    return shop


async def test_a_limit_is_paused_listed_and_reset(cli, client):
    paused = await cli("set-limit", "shops", "0")
    assert paused.stdout == "Paused shops.\n"
    assert "No worker has had a limit named 'shops'" in paused.stderr
    async with Engine(client.url, schema=client.schema, workflows=[restock]) as engine:
        handle = await engine.start(restock("oslo"))
        assert (await cli("set-limit", "shops", "7", "--key", "rome")).stderr == ""

        async def waiting():
            return [e for e in json.loads((await cli("limits", "--json")).stdout) if e["waiting"]]

        assert [each["name"] for each in await until(waiting)] == ["shops"]
        listed = " ".join((await cli("limits")).stdout.split())
        assert 'shops paused 0 1 all: 0 (the code says 2), "rome": 7' in listed
        assert (await cli("set-limit", "shops")).exit_code == 2
        assert (await cli("set-limit", "shops", "0", "--key", "null")).exit_code == 2
        await cli("set-limit", "shops", "--reset")
        assert await handle.result(60) == "oslo"


async def test_a_worker_serves_the_queues_that_it_is_given(cli, client, launch, tmp_path):
    app = "from everystep import workflow\n" + "".join(
        f"@workflow(queue={name!r})\nasync def on_{name}(): ...\n"
        for name in ("gpu", "mail", "tpu")
    )
    (tmp_path / "app.py").write_text(app)
    launch("worker", "app", "--processes", "1", "--queue", "gpu", "--queue", "mail")
    handles = [await client.start_by_name(f"on_{name}") for name in ("tpu", "gpu", "mail")]
    for handle in handles[1:]:
        await handle.result(60)
    for command in "workers", "queues":
        assert "`everystep worker --queue tpu MODULE`" in (listed := await cli(command)).stderr
    assert "mail 1 0 0 on_mail tpu 0 1 0 on_tpu" in " ".join(listed.stdout.split())


async def test_a_schedule_is_paused_triggered_backfilled_and_resumed(cli, client):
    await client.schedule("daily", restock("oslo"), cron="@daily", overlap="skip")
    assert (await cli("pause-schedule", "daily")).stdout == "Paused daily.\n"
    assert (await cli("trigger", "daily")).stdout.startswith("daily@")
    filled = await cli("backfill", "daily", "2025-01-01", "2025-01-02 12:00")
    assert filled.stdout.split() == [f"daily@2025-01-0{day}T00:00:00Z" for day in (1, 2)]
    assert len(json.loads((await cli("backfill", "daily", "3d", "--json")).stdout)) == 3
    assert (await cli("schedules")).stdout.split()[-3:] == ["paused", "skip", "6"]
    await cli("resume-schedule", "daily")
    assert [each.paused for each in await client.schedules()] == [False]
    assert (await cli("trigger", "nightly")).exit_code == 3
