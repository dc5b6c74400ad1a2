import dataclasses
import re
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Any, Literal, TypedDict
from uuid import UUID

import msgspec
import pydantic
import pytest

from everystep.codec import convert, decode, encode
from everystep.errors import InvalidPayload


class Model(pydantic.BaseModel):
    n: int


class Strict(pydantic.BaseModel, strict=True):
    at: datetime


class Packet(msgspec.Struct):
    n: int


class Shape(TypedDict):
    n: int


@dataclasses.dataclass
class Yes:
    by: str


@dataclasses.dataclass
class No:
    why: str


@dataclasses.dataclass
class Mixed:
    model: Model
    path: Path


@dataclasses.dataclass
class Vote:
    answer: Yes | No


NEW_YEAR = datetime(2024, 1, 1, tzinfo=UTC)


@pytest.mark.parametrize(
    ("data", "target", "expected"),
    [
        ({"by": "a"}, Yes, Yes("a")),
        ({"n": 1}, Packet, Packet(1)),
        ({"n": 1}, Shape, {"n": 1}),
        ([{"n": 1}, Model(n=2)], list[Model], [Model(n=1), Model(n=2)]),
        ([{"n": 1}], Sequence[Packet], [Packet(1)]),
        ({"1": {"n": 1}}, dict[int, Model], {1: Model(n=1)}),
        ([1, "1.5"], tuple[int, Decimal], (1, Decimal("1.5"))),
        ([1, 2], tuple[int, ...], (1, 2)),
        ({"why": "b"}, Yes | No | None, No("b")),
        (None, Model | None, None),
        (None, None, None),
        ({"answer": {"why": "b"}}, Vote, Vote(No("b"))),
        ({"model": {"n": 1}, "path": "/a"}, Mixed, Mixed(Model(n=1), Path("/a"))),
        ("2024-01-01T00:00:00Z", datetime, NEW_YEAR),
        ({"at": "2024-01-01T00:00:00Z"}, Strict, Strict(at=NEW_YEAR)),
        (str(UUID(int=1)), UUID, UUID(int=1)),
        (1, float, 1.0),
        ("a", Literal["a"], "a"),
        ({"why": "b"}, Annotated[Yes | No, "a remark"], No("b")),
    ],
)
def test_plain_data_becomes_the_type(data, target, expected):
    converted = convert(data, target)
    assert (type(converted), converted) == (type(expected), expected)


@pytest.mark.parametrize("value", [Yes("a"), Model(n=1), Packet(1), NEW_YEAR, object()])
def test_a_value_of_the_type_passes_untouched(value):
    assert convert(value, type(value)) is value
    assert convert(value, str | type(value)) is value
    assert convert(value, Any) is value


@pytest.mark.parametrize(
    ("data", "target", "cause"),
    [
        ({}, Yes, "by"),
        ([{"n": 1}, {"n": "x"}], list[Model], r"at \[1\].*validation error"),
        ({}, Yes | No, "by.*why"),
        (True, int, "bool"),
        ("1", int, "str"),
        ("ab", list[str], "str"),
        ([1], tuple[int, int], "2 items"),
        (No("b"), Yes, "No"),
        (0, Annotated[int, msgspec.Meta(gt=0)], ">= 1"),
        (0, pydantic.PositiveInt, "greater than 0"),
        (1, Path, "str"),
        ("ab", deque[str], "str"),
        (deque(["a"]), deque[int], r"at \[0\]"),
        ({"a": "b"}, Counter[str], r"at \['a'\]"),
        ([1], OrderedDict[str, int], "list"),
        ("(", re.Pattern[str], "unterminated"),
        ([{"n": "x"}], Iterable[Model], "not a valid"),
    ],
)
def test_a_misfit_is_an_invalid_payload_with_its_cause(data, target, cause):
    with pytest.raises(InvalidPayload, match=cause) as caught:
        convert(data, target)
    assert caught.value.__cause__


def record(kind, name, **fields):
    if kind == "model":
        return pydantic.create_model(name, **{key: (hint, ...) for key, hint in fields.items()})
    if kind == "struct":
        return msgspec.defstruct(name, list(fields.items()))
    if kind == "typed dict":
        return TypedDict(name, fields)
    return dataclasses.make_dataclass(name, fields.items())


@pytest.mark.parametrize("kind", ["model", "dataclass", "struct", "typed dict"])
def test_a_union_takes_the_member_that_drops_the_fewest_keys(kind):
    yes, no = record(kind, "Yes", by=str), record(kind, "No", by=str, why=str)
    data = {"by": "ana", "why": "fraud"}
    assert convert(data, yes | no) == convert(data | {"at": 1}, yes | no) == no(**data)
    assert convert([data], list[yes] | list[no]) == [no(**data)]
    assert convert({"1": data}, dict[int, yes] | dict[int, no]) == {1: no(**data)}
    first, second = record(kind, "First", vote=yes), record(kind, "Second", vote=no)
    assert convert({"vote": data}, first | second) == second(vote=no(**data))
    twin = record(kind, "Twin", by=str)
    assert convert(data, yes | twin) == convert(data, yes | dict[str, Any]) == yes(by="ana")
    assert convert({"at": 1}, yes | dict[str, Any]) == {"at": 1}


class Aliased(pydantic.BaseModel):
    by: str
    why: str = pydantic.Field(validation_alias=pydantic.AliasChoices("cause", "whyNot"))


class Renamed(msgspec.Struct, rename="camel"):
    by: str
    why_not: str


class Open(pydantic.BaseModel, extra="allow"):
    by: str


@pytest.mark.parametrize("member", [Aliased, Renamed, Open, pydantic.RootModel[Aliased]])
def test_a_key_that_is_kept_under_another_name_is_not_dropped(member):
    assert type(convert({"by": "ana", "whyNot": "fraud"}, Yes | member)) is member


@pytest.mark.parametrize(
    ("data", "target", "expected"),
    [
        ({"a": 2}, Counter[str], Counter("aa")),
        ({"a": 2}, Counter, Counter("aa")),
        ([{"by": "a"}], deque[Yes], deque([Yes("a")])),
        ([1], deque, deque([1])),
        (deque([{"by": "a"}], 3), deque[Yes], deque([Yes("a")], 3)),
        ({"2": {"by": "a"}}, OrderedDict[int, Yes], OrderedDict({2: Yes("a")})),
        ({"a": [1]}, defaultdict[str, list], defaultdict(list, a=[1])),
        ({"a": [1]}, defaultdict[str, set[int]], defaultdict(set, a={1})),
        ({"a": {"by": "a"}}, defaultdict[str, Yes], defaultdict(None, a=Yes("a"))),
        (defaultdict(int, a=1.5), defaultdict[str, float], defaultdict(int, a=1.5)),
        ("a+", re.Pattern[str], re.compile("a+")),
    ],
)
def test_a_generic_standard_type_is_taken_as_it_is_or_as_plain_data(data, target, expected):
    holder = record("dataclass", "Holder", item=target)
    for given in data, expected:
        for converted in convert(given, target), convert({"item": given}, holder).item:
            assert repr(decode(encode(converted))) == repr(expected)
