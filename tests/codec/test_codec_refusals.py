import contextlib
import dataclasses
from collections import defaultdict

import pytest

from everystep.codec import decode, encode, encode_input, preview, register
from everystep.errors import UndecodableValue, UnstorableValue

LIMIT = 16 * 1024 * 1024


@dataclasses.dataclass
class Holder:
    item: object


@dataclasses.dataclass
class DictWithFields(dict):
    n: int = 0


def refusal(value):
    with pytest.raises(UnstorableValue) as caught:
        encode(value)
    return str(caught.value)


def test_a_refusal_names_the_path_and_the_type():
    message = refusal({"rows": [0, Holder({1: (object(),)})]})
    assert "value['rows'][1].item[1][0]: this object is not a storable type" in message


def test_an_unstorable_key_is_named_as_a_key():
    assert "value.keys(): this object" in refusal({object(): 1})


@pytest.mark.parametrize("base", [str, int, float, bytes, list, dict, tuple, set])
def test_a_subclass_of_a_builtin_is_refused_rather_than_changed(base):
    assert "Custom" in refusal([type("Custom", (base,), {})()])


@pytest.mark.parametrize(
    "value",
    [Holder, DictWithFields(), defaultdict(lambda: 1)],
)
def test_what_would_not_come_back_whole_is_refused(value):
    assert refusal(value)


def test_a_cycle_is_named_where_it_closes():
    holder = Holder([])
    holder.item.append(holder)
    assert refusal(holder).endswith(f"value.item[0]: this {__name__}.Holder contains itself")


@pytest.mark.parametrize(
    "wrap", [lambda v: [v], lambda v: (v,), lambda v: {"k": v}, lambda v: {1: v}, Holder]
)
def test_a_hundred_levels_are_stored_and_no_more(wrap):
    value = 0
    for _ in range(100):
        value = wrap(value)
    assert decode(encode(value)) == value
    assert "more than 100 deep" in refusal(wrap(value))


def test_the_size_limit_is_exact_and_in_bytes():
    assert len(encode("x" * (LIMIT - 2))) == LIMIT
    assert "16 MiB" in refusal("x" * (LIMIT - 1))
    assert "16 MiB" in refusal("é" * (LIMIT // 2))
    assert "16 MiB" in refusal(bytes(LIMIT))


def test_shared_parts_that_would_fill_the_memory_are_refused():
    value = "x" * 1000
    for _ in range(60):
        value = [value, value]
    assert "16 MiB" in refusal(value)


@pytest.mark.parametrize("broken", [lambda _: 1 / 0, lambda value: value])
def test_a_broken_registered_encoder_is_a_refusal(broken):
    class Odd:
        pass

    register(Odd, encode=broken, decode=Odd)
    assert "Odd" in refusal(Odd())


@pytest.mark.parametrize("text", ["", "{", '{"$":"new","v":1}', '{"$":"date","v":"x"}', '{"$":[]}'])
def test_damaged_text_is_undecodable_but_can_be_previewed(text):
    with pytest.raises(UndecodableValue):
        decode(text)
    preview(text)


def test_bytes_that_are_too_large_as_base64_are_named_as_bytes():
    message = refusal({"scan": bytes(13_000_000)})
    assert "value['scan']: this bytes of 13,000,000 bytes, which is a third longer" in message


def test_a_refusal_gives_the_move_that_fits_the_value():
    async def fetch(): ...

    with contextlib.closing(fetch()) as coroutine:
        assert "await it" in refusal([coroutine])
    assert "list()" in refusal({}.keys())


def test_an_input_is_stored_as_the_list_of_its_arguments():
    assert encode_input((1, (2,)), {"c": 3}, ["a"]) == encode([[1, (2,)], {"c": 3}])


@pytest.mark.parametrize(
    ("args", "kwargs", "names", "message"),
    [
        ((1, [Holder(object())]), {}, ["a", "rows"], r"the argument rows\[0\]\.item: this object"),
        ((1, object()), {}, ["a"], r"the argument args\[1\]:"),
        ((), {"scan": bytes(13_000_000)}, [], "the argument scan: this bytes"),
        (("x" * 9_000_000, "x" * 8_000_000), {}, ["a", "b"], "together.*The largest is a,"),
        ((object(), 1), {}, ["self", "a"], "this workflow is a method"),
    ],
    ids=range(5),
)
def test_the_refusal_of_an_input_names_the_parameter(args, kwargs, names, message):
    with pytest.raises(UnstorableValue, match=message):
        encode_input(args, kwargs, names)
