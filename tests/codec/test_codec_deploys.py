import os
import subprocess
import sys
from datetime import date

import pytest

from everystep.codec import (
    decode,
    decode_error,
    digest,
    encode,
    encode_error,
    fingerprint,
    preview,
)
from everystep.errors import UndecodableValue

HEADS = {
    "dataclass": "@dataclass\nclass Consignment:",
    "slots": "@dataclass(slots=True, frozen=True)\nclass Consignment:",
    "struct": "class Consignment(msgspec.Struct):",
    "tuple": "class Consignment(typing.NamedTuple):",
    "model": "class Consignment(pydantic.BaseModel):",
    "pydantic dataclass": "@pydantic.dataclasses.dataclass\nclass Consignment:",
}
FACTORIES = {
    "dataclass": "field",
    "struct": "msgspec.field",
    "model": "pydantic.Field",
    "pydantic dataclass": "pydantic.Field",
}
each_kind = pytest.mark.parametrize("kind", HEADS)


@pytest.fixture
def deploy(modules):
    def deploy(kind, *fields, module="depot"):
        modules.unload()
        return modules.load(module, "\n    ".join([HEADS[kind], *fields])).Consignment

    return deploy


def run_python(*args, cwd, seed="0"):
    env = {**os.environ, "PYTHONHASHSEED": seed}
    command = [sys.executable, *args]
    return subprocess.check_output(command, cwd=cwd, env=env, text=True).splitlines()


@each_kind
def test_a_class_may_move_and_gain_a_default(deploy, kind):
    old = deploy(kind, "n: int")(n=1)
    text, summed = encode(old), digest((old,), {})
    new = deploy(kind, "n: int", "note: str = 'none'", module="elsewhere")(n=1)
    assert decode(text) == new
    assert type(decode(text)) is type(new)
    assert digest((new,), {}) == summed


@pytest.mark.parametrize("kind", FACTORIES)
def test_a_class_may_gain_a_default_factory(deploy, kind):
    old = deploy(kind, "n: int")(n=1)
    text, summed = encode(old), digest((old,), {})
    added = f"serial: int = {FACTORIES[kind]}(default_factory=iter(range(9)).__next__)"
    parcel = deploy(kind, "n: int", added)
    assert decode(text).serial == 0
    assert digest((parcel(n=1),), {}) == summed


def test_a_model_may_gain_a_private_attribute(deploy):
    text = encode(deploy("model", "n: int")(n=1))
    parcel = deploy("model", "n: int", "_tries: int = 3", "_later: int")
    assert decode(text) == parcel(n=1)


@each_kind
def test_fields_may_be_reordered(deploy, kind):
    text = encode(deploy(kind, "a: int", "b: int")(a=1, b=2))
    parcel = deploy(kind, "b: int", "a: int")
    assert decode(text) == parcel(a=1, b=2)


@each_kind
@pytest.mark.parametrize(
    ("fields", "cause"), [(["n: int", "m: int"], "'m' was not stored"), (["m: int = 0"], "'n'")]
)
def test_a_class_that_no_longer_fits_is_named_with_the_cause(deploy, kind, fields, cause):
    text = encode(deploy(kind, "n: int")(n=1))
    deploy(kind, *fields)
    with pytest.raises(UndecodableValue, match=rf"depot\.Consignment.*{cause}"):
        decode(text)
    assert preview(text) == {"n": 1}


def test_a_fingerprint_ignores_the_module_of_a_class(deploy):
    before = fingerprint(encode(deploy("dataclass", "n: int")(1)))
    assert fingerprint(encode(deploy("dataclass", "n: int", module="other")(1))) == before


def test_an_ambiguous_move_is_not_guessed(deploy, modules):
    text = encode(deploy("dataclass", "n: int")(1))
    deploy("dataclass", "n: int", module="north")
    modules.load("south", "@dataclass\nclass Consignment: n: int")
    with pytest.raises(UndecodableValue, match="north, south"):
        decode(text)


def test_a_class_is_found_as_soon_as_it_is_loaded(deploy, modules):
    text = encode(deploy("dataclass", "n: int")(1))
    modules.load("depot", "")
    with pytest.raises(UndecodableValue, match="not loaded"):
        decode(text)
    parcel = deploy("dataclass", "n: int", module="other")
    assert decode(text) == parcel(1)


def test_enum_members_may_be_reordered_but_not_removed(modules):
    source = "Size = enum.Flag('Size', {!r}, module=__name__)"
    size = modules.load("depot", source.format("S M L")).Size
    text = encode([size.S, size.S | size.M])
    size = modules.load("depot", source.format("L M S")).Size
    assert decode(text) == [size.S, size.S | size.M]
    modules.load("depot", source.format("L M"))
    with pytest.raises(UndecodableValue, match="member 'S'"):
        decode(text)


def test_stored_data_causes_no_import(tmp_path, monkeypatch, modules):
    (tmp_path / "unloaded.py").write_text("raise SystemExit")
    monkeypatch.syspath_prepend(tmp_path)
    modules.load("lazy", "def __getattr__(name): raise SystemExit")
    for module in ("unloaded", "lazy"):
        with pytest.raises(UndecodableValue, match="not loaded"):
            decode(f'{{"$":"{module}:Consignment","v":{{}}}}')


def test_a_class_that_is_not_storable_is_never_called():
    with pytest.raises(UndecodableValue, match="storable"):
        decode('{"$":"builtins:slice","v":5}')


def test_a_preview_shows_unknown_classes_as_plain_data(deploy, modules):
    parcel = deploy("slots", "n: object")
    text = encode([parcel(date.min), {parcel(1)}, {parcel(2): 3}])
    modules.unload()
    assert preview(text) == [{"n": date.min}, [{"n": 1}], [[{"n": 2}, 3]]]


def test_a_preview_hides_a_secret_whose_class_is_unknown():
    assert preview('{"$":"gone:Password","v":"hunter2","secret":true}') == "**********"


def test_an_error_class_may_move(modules):
    source = "class Jammed(KeyError): pass"
    text = encode_error(modules.load("depot", source).Jammed("k"))
    modules.unload()
    moved = modules.load("other", source).Jammed
    assert type(decode_error(text)) is moved


def test_an_error_whose_class_is_gone_is_its_nearest_base_and_stays_itself_in_store(modules):
    jammed = modules.load("depot", "class Jammed(ConnectionError): pass").Jammed
    text = encode_error(jammed("stuck"))
    modules.unload()
    modules.load("unrelated", "class Jammed(ValueError): pass")
    error = decode_error(text)
    assert (type(error), str(error)) == (ConnectionError, "stuck")
    assert encode_error(error) == text


SCRIPT = """
import sys, typing, pydantic
from dataclasses import dataclass
from everystep.codec import decode, digest, encode, fingerprint, qualified_name

@dataclass
class Consignment:
    n: int

class Page(pydantic.BaseModel, typing.Generic[typing.AnyStr]):
    item: typing.AnyStr

def local():
    @dataclass(slots=True)
    class Local:
        n: int
    return Local

def main():
    names = set("abcdefgh")
    cls = local()
    if sys.argv[1:]:
        assert decode(sys.argv[1]) == [Consignment(1), cls(2), Page(item="a")]
    print(encode([Consignment(1), cls(2), Page[str](item="a")]))
    print(qualified_name(main), fingerprint(encode(names)), digest((names, Consignment(1)), {}))

if __name__ == "__main__":
    main()
"""


@pytest.mark.slow
def test_a_script_and_its_imported_module_agree_in_every_process(tmp_path):
    (tmp_path / "shop").mkdir()
    (tmp_path / "shop/__init__.py").touch()
    (tmp_path / "shop/app.py").write_text(SCRIPT)
    text, facts = run_python("shop/app.py", cwd=tmp_path)
    assert facts.startswith("shop.app.main ")
    imported = run_python("-c", "import shop.app; shop.app.main()", text, cwd=tmp_path, seed="1")
    assert imported[1] == facts
    assert run_python("-m", "shop.app", imported[0], cwd=tmp_path, seed="2")[1] == facts


def test_pydantic_is_never_imported(tmp_path):
    code = (
        "import sys; from everystep.codec import *;"
        "decode(encode((1,))); convert([1], set[int]); decode_error(encode_error(OSError()));"
        "print('pydantic' in sys.modules)"
    )
    assert run_python("-c", code, cwd=tmp_path) == ["False"]
