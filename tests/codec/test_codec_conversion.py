import dataclasses
from collections.abc import Sequence
from datetime import UTC, datetime
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Any, Literal, TypedDict
from uuid import UUID

import msgspec
import pydantic
import pytest

from everystep.codec import convert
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
    ],
)
def test_a_misfit_is_an_invalid_payload_with_its_cause(data, target, cause):
    with pytest.raises(InvalidPayload, match=cause) as caught:
        convert(data, target)
    assert caught.value.__cause__
