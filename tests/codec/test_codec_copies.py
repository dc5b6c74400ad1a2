import array
import dataclasses
import threading
from collections import Counter, OrderedDict, UserDict, defaultdict, deque
from types import SimpleNamespace
from typing import NamedTuple

import attrs
import httpx
import msgspec
import numpy
import pydantic
import pytest

from everystep.codec import isolate, register


@dataclasses.dataclass
class Box:
    item: object

    def __post_init__(self):
        self.item = [*self.item, "initialized"] if self.item == ["new"] else self.item


@dataclasses.dataclass(frozen=True, slots=True)
class Sealed:
    item: object


class Packet(msgspec.Struct, frozen=True):
    item: object


class Model(pydantic.BaseModel, extra="allow"):
    item: object
    other: int = 0
    _seen: list = pydantic.PrivateAttr(default_factory=list)


class Row(NamedTuple):
    item: object


@attrs.frozen
class Slotted:
    item: object


class Upper(dict):
    def __setitem__(self, key, value):
        raise AssertionError("a subclass's own code ran")


class Money:
    def __init__(self, item):
        self.item = item


register(Money, encode=lambda money: money.item, decode=Money)


def copied(value, **options):
    [result], _ = isolate((value,), {}, **options)
    return result


def by_key(make):
    return lambda item: make({"k": item}), lambda held: held["k"]


def by_index(make):
    return lambda item: make([item]), lambda held: held[0]


def by_name(make):
    return lambda item: make(item=item), lambda held: held.item


HOLDERS = [
    *map(by_index, (list, tuple, deque, type("Stack", (list,), {}))),
    *map(by_key, (dict, OrderedDict, Counter, UserDict, Upper, lambda d: defaultdict(list, d))),
    *map(by_name, (Box, Sealed, Packet, Model, Row, Slotted, SimpleNamespace, Money)),
]


@pytest.mark.parametrize(("wrap", "unwrap"), HOLDERS)
def test_a_change_deep_inside_a_copy_leaves_the_original_alone(wrap, unwrap):
    original = wrap({"cents": [1000]})
    copy = copied(original)
    assert type(copy) is type(original)
    assert unwrap(copy) == {"cents": [1000]}
    unwrap(copy)["cents"].append(500)
    assert unwrap(original) == {"cents": [1000]}


@pytest.mark.parametrize(("wrap", "unwrap"), HOLDERS)
def test_a_client_inside_data_passes_as_it_is(wrap, unwrap):
    client = threading.Lock()
    assert unwrap(copied(wrap(client))) is client


@pytest.mark.parametrize(
    "value", [{1}, bytearray(b"a"), array.array("i", [1]), numpy.array([1])], ids=type
)
def test_flat_data_is_copied(value):
    copy = isolate((), {"value": value})[1]["value"]
    assert copy == value and type(copy) is type(value) and copy is not value


def test_an_array_shares_no_memory_and_no_objects():
    numbers, objects = numpy.zeros((2, 2)), numpy.array([{}, None], dtype=object)
    copied(numbers)[0, 0] = 1
    copied(objects)[0]["a"] = 1
    assert (numbers.sum(), objects[0]) == (0, {})


def test_a_container_keeps_its_settings():
    assert copied(deque([1], maxlen=3)).maxlen == 3
    assert copied(defaultdict(list))["new"] == []


def test_a_model_keeps_its_extras_its_private_state_and_what_was_set():
    model = Model(item=1, more=[2])
    copy = copied(model)
    assert copy == model and copy.model_fields_set == {"item", "more"}
    copy.more.append(3), copy._seen.append(4)
    copy.other = 5
    assert (model.more, model._seen, model.model_fields_set) == ([2], [], {"item", "more"})


def test_no_constructor_runs_again():
    box = Box([])
    box.item.append("new")
    assert copied(box).item == ["new"]


def test_shared_parts_and_cycles_stay_so():
    @dataclasses.dataclass(eq=False)
    class Node:
        links: list

    node = Node([])
    pair = (node, node.links)
    node.links.append(pair)
    (first, ranks), named = isolate((pair, {node: 1}), {"node": node})
    assert named["node"] is first[0] is not node
    assert first[1] is first[0].links and first[1][0] is first
    assert ranks[first[0]] == 1


@pytest.mark.parametrize("wrap", [lambda v: [v], lambda v: (v,), lambda v: {"k": v}, Sealed])
def test_very_deep_data_is_copied(wrap):
    value = []
    for _ in range(5000):
        value = wrap(value)
    assert copied(value) is not value


def test_scalars_are_returned_as_they_came():
    args, kwargs = (1, "a", None), {"b": 2.0}
    result = isolate(args, kwargs)
    assert result[0] is args and result[1] is kwargs


def test_kept_objects_pass_as_they_are_wherever_they_occur():
    resources = {"cache": []}
    assert copied([Box(resources)], keep=(resources,))[0].item is resources


def test_a_client_that_is_itself_a_record_passes_as_it_is():
    from pydantic_ai.models.test import TestModel

    @dataclasses.dataclass
    class Gateway:
        charges: list

        async def charge(self): ...

    class Api(pydantic.BaseModel):
        _http: object = None

        def get(self): ...

    api = Api()
    with httpx.Client() as api._http:
        for client in (Gateway([]), api, TestModel()):
            assert copied(client) is client


def test_a_record_of_dependencies_is_copied_around_its_client():
    @dataclasses.dataclass
    class Deps:
        http: httpx.Client
        cart: dict

    with httpx.Client() as http:
        deps = Deps(http, {"cents": 1})
        copy = copied(deps)
    assert copy.http is http and copy.cart == deps.cart and copy.cart is not deps.cart


def test_a_row_that_an_orm_tracks_passes_as_it_is():
    from sqlalchemy import orm

    class Base(orm.MappedAsDataclass, orm.DeclarativeBase): ...

    class User(Base):
        __tablename__ = "users"
        id: orm.Mapped[int] = orm.mapped_column(primary_key=True)

    user = User(id=1)
    assert copied(user) is user
