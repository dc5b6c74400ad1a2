import dataclasses
import enum
import json
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Any, Literal, NewType, NotRequired, TypedDict
from uuid import UUID

import msgspec
import pydantic
import pytest

from everystep.codec import check_shape, convert, shape_of
from everystep.errors import InvalidPayload


class Size(enum.Enum):
    S = "s"


@dataclasses.dataclass
class Approval:
    amount: int
    on: date | None = None
    parts: "list[Approval]" = dataclasses.field(default_factory=list)


class Packet(msgspec.Struct, rename="upper"):
    amount: int


class Shape(TypedDict):
    amount: float
    size: NotRequired[Size]


class Model(pydantic.BaseModel):
    amount: int = pydantic.Field(ge=0)
    size: Size = Size.S
    on: list[bool] = pydantic.Field([], alias="parts")


class Forgiving(pydantic.BaseModel):
    amount: int

    @pydantic.field_validator("amount", mode="before")
    @classmethod
    def count(cls, value):
        return len(str(value))


TYPES = [
    *(None, bool, int, float, str, bytes, Decimal, UUID, date, datetime, Path, Size, Literal[1]),
    *(list[int], set[str], tuple[int, str], tuple[float, ...], dict[int, Approval], list, dict),
    *(Approval, Approval | None, Packet, Shape, Model, Forgiving, list[Model], NewType("Id", int)),
    *(pydantic.RootModel[list[int]], pydantic.PositiveInt, Annotated[int, msgspec.Meta(gt=0)]),
    Annotated[int, pydantic.BeforeValidator(len)],
]
PLAIN = [None, True, 1, 1.0, 1.5, "1", " 1_0 ", "s", "yes", "2024-01-01", b"1", Decimal(1), Size.S]
VALUES = [
    *PLAIN,
    *(str(UUID(int=1)), date.min, Approval(1), Packet(1), Model(amount=1), (1, "a"), {"a"}, {}),
    *([each] for each in PLAIN),
    *({"amount": each, "more": 1} for each in PLAIN),
    *({"amount": 1, name: each} for each in PLAIN for name in ("on", "size")),
    *({"amount": 1, "parts": [each]} for each in (*PLAIN, Approval(1), {"amount": 2})),
    *({"AMOUNT": 1}, {"1": {"amount": 1}}, [Model(amount=1)], pydantic.RootModel[list[int]]([1])),
]


@pytest.mark.parametrize("target", TYPES, ids=str)
def test_whatever_converts_passes_the_check(target):
    shape, taken = shape_of(target), 0
    for value in VALUES:
        try:
            convert(value, target)
        except InvalidPayload:
            continue
        check_shape(value, shape)
        taken += 1
    assert taken or target is datetime


@pytest.mark.parametrize(
    ("value", "target", "message"),
    [
        ({"amount": "250"}, Approval, r"value\['amount'\] should be of type integer, not string"),
        ({}, Approval, "lacks the field 'amount'"),
        (None, Approval, "of type Approval, not null"),
        ({"amount": 1, "on": "soon"}, Approval, r"\['on'\] should be of type date"),
        (Model(amount=1), Approval, "Approval"),
        ([{"amount": "much"}], list[Model], r"value\[0\]\['amount'\]"),
        ({"amount": 1, "size": "xl"}, Shape, "one of 's'"),
        ({"a": True}, dict[str, int], r"\['a'\]"),
    ],
)
def test_a_misfit_is_refused_by_its_field(value, target, message):
    with pytest.raises(InvalidPayload, match=message):
        check_shape(value, shape_of(target))


def test_a_shape_is_a_json_schema():
    shape = json.loads(shape_of(Approval))
    assert (shape["required"], shape["properties"]["amount"]) == (["amount"], {"type": "integer"})


@pytest.mark.parametrize("target", [Any, object, Path, int | Any, "Unknown"])
def test_a_type_that_cannot_be_told_has_no_shape(target):
    assert shape_of(target) is None
