import json

import httpx
from service.encrypted_flows import (
    MARK,
    NEW,
    OLD,
    WORKFLOWS,
    id_of,
    sealed_bug,
    sealed_failure,
    sealed_load,
)
from support.runs import reaches

from everystep import Engine
from everystep.dashboard import create_app

KEYS = "EVERYSTEP_ENCRYPTION_KEYS"
STATUSES = {"parked": sealed_load, "failed": sealed_failure, "blocked": sealed_bug}


async def fill(url, schema, *keys):
    async with Engine(url, schema=schema, workflows=WORKFLOWS, encryption_keys=keys) as engine:
        for status, flow in STATUSES.items():
            await reaches(await engine.start(flow(MARK), id=status), status)


async def test_show_reads_values_with_the_keys_and_says_why_not_without(cli, database_url, schema):
    await fill(database_url, schema, OLD)
    commands = [["show", id, *json] for id in STATUSES for json in ([], ["--json"])]
    for command in *commands, ["show", "parked", "1"], ["show", "failed", "1"], ["list", "--json"]:
        keyed, keyless = await cli(*command, **{KEYS: OLD}), await cli(*command)
        assert (keyed.exit_code, keyless.exit_code) == (0, 0), command
        assert MARK in keyed.output, command
        assert "encrypted, and this process has no keys" in keyless.output, command
    refused = await cli("get", "parked", "value", **{KEYS: NEW})
    assert refused.exit_code != 0
    assert f"lacks the key {id_of(OLD)}" in refused.output


async def test_the_dashboard_does_the_same(database_url, schema):
    await fill(database_url, schema, OLD)
    for keys, shown in ([OLD], MARK), ([], "encrypted, and this process has no keys"):
        async with Engine(
            database_url, schema=schema, workflows=[], encryption_keys=keys
        ) as engine:
            transport = httpx.ASGITransport(create_app(engine, authorize=lambda request: True))
            async with httpx.AsyncClient(transport=transport, base_url="http://app.test") as web:
                pages = [f"/run?id={id}" for id in STATUSES]
                for page in *pages, "/key?id=parked&key=1", "/key?id=failed&key=1":
                    response = await web.get(page)
                    assert (response.status_code, shown in response.text) == (200, True), page
                download = await web.get("/download?id=parked&part=input")
                assert (download.status_code == 200, shown in download.text) == (bool(keys), True)


async def test_keygen_makes_a_key_that_reencrypt_takes(cli, database_url, schema):
    await fill(database_url, schema)
    key, another = [(await cli("keygen")).stdout for _ in range(2)]
    assert key != another
    assert "needs encryption keys" in (await cli("reencrypt")).output
    first = await cli("reencrypt", **{KEYS: key})
    assert first.exit_code == 0
    assert f"to the key {id_of(key)}.\nThe schema needs no other key" in first.stdout
    again = await cli("reencrypt", "--json", **{KEYS: key})
    assert json.loads(again.stdout)["moved"] == 0
    assert "key 2 of EVERYSTEP_ENC" in (await cli("list", **{KEYS: f"{key},x"})).output
