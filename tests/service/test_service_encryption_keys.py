"""Giving encryption keys to an engine or a sandbox, and the cipher that uses them."""

import sys

import pytest
from service.encrypted_flows import (
    MARK,
    NEW,
    OLD,
    WORKFLOWS,
    dump,
    holding,
    id_of,
    sealed_waiter,
)

from everystep import (
    Engine,
    EverystepError,
)
from everystep.store import cipher
from everystep.store.keys import keys_from
from everystep.testing import Sandbox


def test_no_change_of_one_character_goes_unnoticed_and_no_two_ciphertexts_are_alike(monkeypatch):
    monkeypatch.setattr(cipher, "_USES", 2)
    sealer, reader = cipher.Cipher(keys_from([OLD])), cipher.Cipher(keys_from([NEW, OLD]))
    for text, owner in ('"é"', "run a"), ("1", "result a"), (f"@{'0' * 32}{{}}", "run a"):
        stored = sealer.seal(text, owner, 7)
        assert reader.open(stored, owner) == (text, "7")
        assert reader.open(stored, owner + "b") is None
        for at, was in enumerate(stored):
            for new in {"", "é", "=", "A", "B", chr(ord(was) + 1)} - {was}:
                assert reader.open(stored[:at] + new + stored[at + 1 :], owner) is None
    sealed = [sealer.seal("1", "run a") for _ in range(9)]
    assert len(set(sealed)) == 9
    assert len({each[:25] for each in sealed}) > 2, "a derived key is used only so often"


async def test_a_sandbox_works_with_keys_through_a_crash(database_url):
    async with Sandbox(url=database_url, workflows=WORKFLOWS, encryption_keys=[OLD]) as sandbox:
        handle = await sandbox.start(sealed_waiter(MARK))
        await sandbox.settle()
        await handle.send("go", MARK)
        assert await handle.result() == [MARK, MARK]
        assert holding(await dump(database_url, sandbox.schema), MARK) == []


@pytest.mark.parametrize(
    ("given", "problem"),
    [
        (OLD, "takes a list"),
        ([None], "key 1 of encryption_keys is a NoneType"),
        ([OLD, ""], "key 2 of encryption_keys has 0 bytes"),
        ([OLD[:-4]], "has 30 bytes"),
        ([f"{OLD},{NEW}"], "is not base64"),
    ],
    ids=range(5),
)
def test_a_bad_key_is_refused_and_not_quoted(given, problem):
    with pytest.raises((TypeError, ValueError), match=problem) as raised:
        Engine("embedded:", encryption_keys=given)
    assert OLD[:20] not in str(raised.value)


def test_keys_come_from_the_environment_and_need_the_extra(monkeypatch):
    monkeypatch.setenv("EVERYSTEP_ENCRYPTION_KEYS", f"{NEW}, {OLD}\n")
    assert [key.id for key in keys_from(None)] == [id_of(NEW), id_of(OLD)]
    monkeypatch.setitem(sys.modules, "cryptography", None)
    with pytest.raises(EverystepError, match="'encryption' extra"):
        Engine("embedded:")
    Engine("embedded:", encryption_keys=[])
