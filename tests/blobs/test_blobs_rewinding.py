"""A rewind copies references, whose blobs may be replaced before it commits."""

import blob_kit as kit
import pytest
from blob_kit import large, new_key

from everystep.store.database import Database
from everystep.store.rewinds import Rewinds
from everystep.store.rotation import Rotation


def after_planning(monkeypatch, interfere):
    originals = {name: getattr(Rewinds, name) for name in ("apply", "copy")}

    def late(name):
        async def commit(*args):
            for each in originals.items():
                monkeypatch.setattr(Rewinds, *each)
            await interfere()
            return await originals[name](*args)

        return commit

    for name in originals:
        monkeypatch.setattr(Rewinds, name, late(name))


def before_the_statement(monkeypatch, interfere):
    fetchval = Database.fetchval

    async def late(database, name, *args):
        if name in ("rewind", "insert_copy"):
            monkeypatch.setattr(Database, "fetchval", fetchval)
            await interfere()
        return await fetchval(database, name, *args)

    monkeypatch.setattr(Database, "fetchval", late)


@pytest.mark.parametrize("into", [None, "copy"])
@pytest.mark.parametrize("when", [after_planning, before_the_statement])
async def test_a_rewind_keeps_values_that_are_reencrypted_under_it(
    new_engine, storage, monkeypatch, when, into
):
    keys = [new_key()]
    async with new_engine() as engine:
        await (handle := await engine.start(kit.relay(), id="one")).send("value", large())
        await handle.result()
    async with new_engine(workflows=[], encryption_keys=keys) as client:
        when(monkeypatch, Rotation(client.store.database).run)
        rewound = await client.handle("one").rewind("value", into=into)
        async with new_engine(encryption_keys=keys):
            assert await rewound.result() == large()
        for id in {"one", rewound.id}:
            await client.handle(id).delete()
        await kit.sweep(client)
        assert storage.names() == []
