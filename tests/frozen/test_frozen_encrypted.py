"""Encrypting what release 0.1 stored, and rotating the keys of what 0.2 stored."""

import json
from importlib import import_module
from pathlib import Path

import pytest
from service.encrypted_flows import OLD, dump, holding

from everystep import Engine
from everystep.store.rotation import Rotation
from frozen import thaw
from frozen.test_frozen import by_branch
from frozen.v0_1 import cases
from frozen.v0_2 import schema as v0_2

EXPECTED = json.loads((Path(__file__).parent / "v0_1/expected.json").read_text())
END_OF_AN_INPUT = "],{}]"  # that has no keyword arguments


@pytest.mark.one_server("release 0.1 had one")
@pytest.mark.parametrize("moves_first", [False, True], ids=["as stored", "reencrypted"])
async def test_all_that_was_stored_reads_as_it_did_and_each_run_goes_on(
    database_url, schema, tmp_path, monkeypatch, moves_first
):
    async def reencrypt():
        async with Engine(database_url, schema=schema, workflows=[]) as client:
            assert "runs" in holding(await dump(database_url, schema), END_OF_AN_INPUT)
            assert (await Rotation(client.store.database).run()).unreadable == {}
        assert holding(await dump(database_url, schema), END_OF_AN_INPUT, '"traceback"') == []

    async def restore(*args, restore=thaw.restore):
        await restore(*args)
        if moves_first:
            await reencrypt()

    monkeypatch.setenv("EVERYSTEP_ENCRYPTION_KEYS", OLD)
    monkeypatch.setattr(thaw, "restore", restore)
    seen = await thaw.thaw(cases, database_url, schema, tmp_path)
    for id, stored in EXPECTED["stored"].items():
        # The first key ends the lease of the worker that was killed.
        requeued = {"status": "queued"} if stored["status"] == "running" else {}
        assert seen["stored"][id] == stored | requeued, id
    assert seen["schedules"] == EXPECTED["schedules"]
    for id, end in EXPECTED["ends"].items():
        assert seen["ends"][id] | {"keys": None} == end | {"keys": None}, id
    assert by_branch(seen["work"], cases.CASES) == by_branch(EXPECTED["work"], cases.CASES)
    if not moves_first:
        await reencrypt()


@pytest.mark.one_server("the dump is of one")
async def test_a_rotation_that_0_2_left_unfinished_can_be_finished(database_url, schema, tmp_path):
    release = import_module("frozen.v0_2.cases")
    expected = json.loads((Path(__file__).parent / "v0_2/expected.json").read_text())["stored"]
    options = {"schema": schema, "workflows": [], **v0_2.options("finish", tmp_path)}
    await thaw.restore(release, database_url, schema)
    thaw.restore_blobs(release, tmp_path)
    async with Engine(database_url, **options) as client:
        assert (await Rotation(client.store.database).run()).unreadable == {}
    async with Engine(database_url, **options | {"encryption_keys": [v0_2.NEW_KEY]}) as client:
        seen = (await thaw.read(release, client))["stored"]
    for id, stored in expected.items():
        if stored["status"] != "running":  # closing a key ends the lease of the killed worker
            assert seen[id] == stored, id
