"""A stored error or value finds its own class again, or none: never a namesake."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from codec_servers import aws_client

from everystep.codec import decode, decode_error, encode, encode_error, restore_error
from everystep.errors import UndecodableValue

FACTORY = """
def make():
    @dataclass
    class Jammed(KeyError): ...
    @dataclass
    class Parcel: ...
    return Jammed, Parcel
"""


def from_another_process(text):
    return re.sub(r"#c[0-9a-f]+", "#c0", text)


def test_namesakes_are_told_apart_only_by_the_process_that_made_them(modules):
    make = modules.load("twins", FACTORY).make
    for jammed, parcel in (make(), make()):
        error, value = encode_error(jammed()), encode(parcel())
        assert (type(restore_error(error)), type(decode(value))) == (jammed, parcel)
        with pytest.raises(UndecodableValue, match=r"Jammed.*others of its name"):
            restore_error(from_another_process(error))
        with pytest.raises(UndecodableValue, match=r"Parcel.*others of its name"):
            decode(from_another_process(value))
        assert type(decode_error(from_another_process(error))) is KeyError


def test_the_only_class_that_a_function_has_made_is_found(modules):
    jammed, _ = modules.load("single", FACTORY).make()
    assert type(restore_error(from_another_process(encode_error(jammed())))) is jammed


def test_an_error_whose_class_may_yet_be_made_is_not_restored(modules):
    jammed, _ = modules.load("maker", FACTORY).make()
    text = from_another_process(encode_error(jammed())).replace("Jammed", "Stuck")
    with pytest.raises(UndecodableValue, match="made on demand"):
        restore_error(text)


def test_an_error_defined_in_the_call_that_failed_needs_no_class():
    def step():
        class Jammed(KeyError): ...

        raise Jammed

    for _ in range(2):
        with pytest.raises(KeyError) as caught:
            step()
    back = restore_error(from_another_process(encode_error(caught.value)))
    assert isinstance(back, KeyError) and type(back).__name__ == "Jammed"


async def test_a_body_that_defines_its_error_class_gets_the_one_of_this_pass():
    async def body(stored):
        class Jammed(Exception): ...

        stored = stored or encode_error(Jammed())
        assert type(restore_error(stored)) is Jammed
        return stored

    await body(await body(None))


def test_an_error_whose_class_was_renamed_is_not_restored(modules):
    text = encode_error(ExceptionGroup("", [modules.load("depot", "class A(KeyError): ...").A()]))
    modules.load("depot", "class B(KeyError): ...")
    with pytest.raises(UndecodableValue, match=r"depot\.A.*put the class back"):
        restore_error(text)


def test_an_error_of_another_service_has_its_name_and_each_base_that_is_loaded(modules):
    text = encode_error(modules.load("depot", "class Jammed(KeyError, OSError): ...").Jammed("k"))
    modules.unload()
    back = restore_error(text)
    assert isinstance(back, KeyError) and isinstance(back, OSError)
    assert (type(back).__name__, encode_error(back)) == ("Jammed", text)


def test_a_class_whose_module_is_only_not_imported_has_not_moved(modules, tmp_path, monkeypatch):
    source = "class Jammed(KeyError): ...\n@dataclass\nclass Parcel: ..."
    billing = modules.load("billing", source)
    error, value = encode_error(billing.Jammed()), encode(billing.Parcel())
    modules.unload()
    (tmp_path / "billing.py").touch()
    monkeypatch.syspath_prepend(tmp_path)
    shipping = modules.load("shipping", source)
    assert not isinstance(restore_error(error), shipping.Jammed)
    with pytest.raises(UndecodableValue, match="import billing"):
        decode(value)


def test_an_attribute_that_no_longer_decodes_says_so_when_it_is_read(modules):
    error = KeyError()
    error.parcel = modules.load("depot", "@dataclass\nclass Parcel: n: int").Parcel(1)
    text = encode_error(error)
    modules.load("depot", "@dataclass\nclass Parcel: m: int")
    with pytest.raises(UndecodableValue, match=r"parcel cannot be read.*'n'"):
        getattr(restore_error(text), "parcel", None)


def test_an_aws_error_matches_its_own_service_in_every_session_and_no_other(only_loopback):
    clients = []

    def not_found(service):
        clients.append(aws_client(service, "http://127.0.0.1:1"))
        return clients[-1].exceptions.ResourceNotFoundException

    table, stream = not_found("dynamodb"), not_found("kinesis")
    text = encode_error(table({}, "GetItem"))
    back = restore_error(text)
    assert isinstance(back, table) and not isinstance(back, stream)
    assert isinstance(back, not_found("dynamodb")) and not isinstance(back, not_found("kinesis"))
    with pytest.raises(UndecodableValue, match="without its service"):
        restore_error(text.replace("#DynamoDBExceptions", "#1"))


SHOP = """
import asyncio, functools, json, sys
from dataclasses import dataclass
from codec_servers import aws_client, with_requests, with_stripe
from everystep import Engine, receive, step, workflow

URL, SCHEMA, HTTP, PHASE = sys.argv[1:]
seen = {}

class Declined(Exception): ...

@dataclass
class Parcel: ...

@functools.cache
def s3():
    return aws_client("s3", HTTP + "/404")

def fetch():
    s3().get_object(Bucket="bucket", Key="key")

def decline():
    import shop
    raise shop.Declined

def pack():
    import shop
    return [Parcel(), shop.Parcel()]

async def handle(case):
    if case == "on demand":
        try:
            await step("fetch", fetch)
        except s3().exceptions.NoSuchBucket:
            return "no bucket"
        except s3().exceptions.NoSuchKey:
            return "no key"
    elif case == "twice":
        try:
            await step("decline", decline)
        except Declined:
            import shop
            return [type(p) for p in await step("pack", pack)] == [Parcel, shop.Parcel]
    elif case == "imported in the step":
        try:
            await step("call", with_requests, HTTP + "/429", 30)
        except OSError as error:
            return [error.response.status_code, error.response.json()["error"]["code"]]
    else:
        import stripe
        try:
            await step("charge", with_stripe, HTTP + "/402", 30)
        except stripe.CardError as error:
            return error.error.decline_code

async def body(case):
    try:
        seen[case] = await handle(case)
    except Exception as error:
        seen[case] = repr(error)
    await receive("go")
    return seen[case]

async def main():
    shop = workflow(name="shop")(body)
    cases = ["on demand", "twice", "imported in the step", "lazy"]
    async with Engine(URL, schema=SCHEMA, workflows=[shop]) as engine:
        for case in cases:
            handle = await engine.start(shop(case), id=case)
            if PHASE == "replay":
                await handle.send("go")
                await handle.result()
            while case not in seen:
                await asyncio.sleep(0.01)
    print(json.dumps(seen))

if __name__ == "__main__":
    asyncio.run(main())
"""


@pytest.mark.slow
def test_the_same_handlers_run_in_a_new_process(database_url, schema, http, tmp_path):
    (tmp_path / "shop.py").write_text(SHOP)
    paths = os.pathsep.join([str(Path(__file__).parent), *sys.path])

    def run(phase, server):
        command = [sys.executable, "shop.py", database_url, schema, server, phase]
        env = {**os.environ, "PYTHONPATH": paths}
        return json.loads(subprocess.check_output(command, cwd=tmp_path, env=env, timeout=90))

    expected = {
        "on demand": "no key",
        "twice": True,
        "imported in the step": [429, "declined"],
        "lazy": "poor",
    }
    assert run("first", http) == expected
    # A step that ran again would now fail in another way.
    assert run("replay", f"{http}/drop") == expected


def test_a_value_is_not_given_to_either_copy_of_a_script_by_a_guess(tmp_path):
    script = """if True:
        import dataclasses
        from everystep.codec import decode

        @dataclasses.dataclass
        class Parcel: ...

        if __name__ == "__main__":
            import shop
            decode('{"$":"shop:Parcel","v":{}}')
    """
    (tmp_path / "shop.py").write_text(script)
    ended = subprocess.run([sys.executable, tmp_path / "shop.py"], capture_output=True, text=True)
    assert "runs as a script and is also imported" in ended.stderr
