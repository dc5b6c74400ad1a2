import dataclasses
import enum
import functools
import ipaddress
import json
import random
import re
from collections import Counter, OrderedDict, defaultdict, deque
from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Decimal
from fractions import Fraction
from pathlib import Path, PureWindowsPath
from typing import Any, Generic, NamedTuple, TypeVar
from uuid import UUID
from zoneinfo import ZoneInfo

import msgspec
import pydantic
import pytest
from asyncpg.pgproto import pgproto

from everystep.codec import decode, encode, fingerprint, register

T = TypeVar("T")
PARIS = ZoneInfo("Europe/Paris")


class Color(enum.Enum):
    RED = object()
    BLUE = (1, 2)


class Level(enum.IntEnum):
    LOW = 1


class Mode(enum.IntFlag):
    READ = 1
    WRITE = 2


class Pair(NamedTuple):
    left: Any
    right: Any = None


@dataclasses.dataclass(frozen=True, slots=True)
class Frozen:
    item: Any


@dataclasses.dataclass
class Box(Generic[T]):
    item: T


class Packet(msgspec.Struct, frozen=True, kw_only=True, rename="camel"):
    the_item: Any


class Model(pydantic.BaseModel):
    item: Any


class Page(pydantic.BaseModel, Generic[T]):
    items: list[T]


HASHABLE = [
    *(None, True, False, 0, -1, 2**63 - 1, 2**63, -(2**63) - 1, 10**30),
    *(0.0, -0.0, 1.0, 1e300, 5e-324, float("inf"), float("-inf"), 1 - 2j),
    *("", "$", '"$"', '{"$":"set"}', "v", "\0", "é☃😀", "\ud800", "\ud83d\ude00", "\\u \udfff é"),
    *(b"", b"\0\xff", Decimal("1.10"), Fraction(1, 3), UUID(int=7), range(1, 9, 2)),
    *(date.min, time(1, 2, 3, 4), time(1, tzinfo=PARIS), timedelta.max, timedelta(microseconds=-1)),
    datetime.max,
    datetime(2024, 1, 1, fold=1),
    datetime(2024, 1, 1, tzinfo=UTC),
    datetime(2024, 1, 1, tzinfo=timezone(timedelta(hours=-3), "BRT")),
    datetime(2024, 10, 27, 2, 30, tzinfo=PARIS),
    datetime(2024, 10, 27, 2, 30, tzinfo=PARIS, fold=1),
    datetime(2024, 3, 31, 2, 30, tzinfo=PARIS),
    *(PARIS, Path("/a/\udcff"), PureWindowsPath("C:/a"), re.compile("a+", re.I), msgspec.UNSET),
    *(ipaddress.ip_address("::1"), ipaddress.ip_network("192.0.2.0/24")),
    *(Color.RED, Color.BLUE, Level.LOW, Mode(0), Mode.READ, Mode.READ | Mode.WRITE, Mode(9)),
]


def assert_same(got, want):
    assert type(got) is type(want)
    assert got == want
    if isinstance(want, dict):
        assert_same(list(got.items()), list(want.items()))
    elif isinstance(want, set | frozenset):
        twins = {item: item for item in got}
        for item in want:
            assert_same(twins[item], item)
    elif isinstance(want, list | tuple | deque):
        for pair in zip(got, want, strict=True):
            assert_same(*pair)
    elif isinstance(want, Box | Frozen | Model):
        assert_same(got.item, want.item)
    elif isinstance(want, Packet):
        assert_same(got.the_item, want.the_item)
    else:
        assert repr(got) == repr(want)


def round_trip(value):
    text = encode(value)
    assert b"\0" not in text.encode()
    json.loads(text, parse_constant=pytest.fail)
    return decode(text)


def random_value(rng, depth, hashable=False):
    if depth == 0 or rng.random() < 0.2:
        return rng.choice(HASHABLE)

    def one(hashable=hashable):
        return random_value(rng, depth - 1, hashable)

    def some(hashable=hashable):
        return [one(hashable) for _ in range(rng.randrange(4))]

    makers = [
        lambda: tuple(some()),
        lambda: frozenset(some(True)),
        lambda: Pair(one(), one()),
        lambda: Frozen(one()),
        lambda: Packet(the_item=one()),
    ]
    if not hashable:
        makers += [
            some,
            lambda: set(some(True)),
            lambda: deque(some()),
            lambda: {key: one() for key in some(True)},
            lambda: {key: one() for key in rng.sample(["a", "é", "v", "$", "\ud800"], 3)},
            lambda: Box(one()),
            lambda: Model(item=one()),
        ]
    return rng.choice(makers)()


def test_random_nested_values_come_back_equal_and_of_the_same_types():
    rng = random.Random(1)
    for _ in range(1500):
        value = random_value(rng, 4)
        back = round_trip(value)
        assert_same(back, value)
        assert fingerprint(encode(back)) == fingerprint(encode(value))


@pytest.mark.parametrize(
    "value",
    [
        *HASHABLE,
        bytearray(b"ab"),
        OrderedDict(b=1, a=2),
        Counter("aab"),
        {"$": "tuple", "v": [1]},
        Box[int](1),
        Page[int](items=[1]),
        pydantic.RootModel[list[int]]([1]),
    ],
    ids=lambda value: type(value).__name__,
)
def test_each_type_comes_back(value):
    assert_same(round_trip(value), value)


def test_plain_json_is_stored_as_it_is():
    assert encode({"b": [1, 2.5, None], "a": "é"}) == '{"b":[1,2.5,null],"a":"é"}'


def test_other_values_are_stored_readably():
    assert json.loads(encode(Box(date(2024, 1, 2)))) == {
        "$": f"{__name__}:Box",
        "v": {"item": {"$": "date", "v": "2024-01-02"}},
    }


def test_encoding_leaves_the_value_untouched():
    value = {"a": [(1,)], "b": {"c": b"", 1: 2}}
    encode(value)
    assert value == {"a": [(1,)], "b": {"c": b"", 1: 2}}


def test_nan_and_integers_too_long_to_print_come_back():
    nan, huge = round_trip([float("nan"), -(10**5000)])
    assert nan != nan
    assert huge == -(10**5000)


def test_collections_keep_their_settings():
    groups, recent = round_trip([defaultdict(list, a=[1]), deque([1], maxlen=2)])
    assert (groups["a"], groups["b"], recent.maxlen) == ([1], [], 2)


def test_an_asyncpg_uuid_comes_back_as_a_plain_one():
    assert_same(round_trip(pgproto.UUID(str(UUID(int=7)))), UUID(int=7))


def test_an_enum_member_made_on_demand_comes_back():
    class Open(enum.Enum):
        KNOWN = 1

        @classmethod
        def _missing_(cls, value):
            member = object.__new__(cls)
            member._name_, member._value_ = "OTHER", value
            return member

    assert round_trip(Open(5)).value == 5


def test_local_classes_of_one_name_are_kept_apart():
    def make():
        @dataclasses.dataclass
        class Local:
            n: int

        return Local(1)

    values = [make(), make()]
    assert round_trip(values) == values


@pytest.mark.parametrize("slots", [False, True])
def test_a_dataclass_does_not_run_post_init_again(slots):
    @dataclasses.dataclass(slots=slots)
    class Price:
        cents: int
        label: str = dataclasses.field(init=False)

        def __post_init__(self):
            self.cents *= 100
            self.label = "set"

    assert round_trip(Price(2)) == Price(2)


@pytest.mark.parametrize("options", [{}, {"frozen": True}, {"gc": False}, {"dict": True}])
def test_a_struct_does_not_run_post_init_again(options):
    class Price(msgspec.Struct, **options):
        cents: int

        def __post_init__(self):
            msgspec.structs.force_setattr(self, "cents", self.cents * 100)

    assert round_trip(Price(2)) == Price(2)


def test_a_named_tuple_does_not_run_its_constructor_again():
    class Doubled(Pair):
        def __new__(cls, n):
            return super().__new__(cls, n * 2)

    assert round_trip(Doubled(2)) == Doubled(2)


def test_attributes_beside_the_fields_are_kept_but_caches_are_not():
    @dataclasses.dataclass
    class Account:
        seed: dataclasses.InitVar[int]

        def __post_init__(self, seed):
            self.token = seed + 1

        @functools.cached_property
        def client(self):
            return object()

    account = Account(1)
    assert account.client
    assert vars(round_trip(account)) == {"token": 2}


def test_pydantic_does_not_validate_again():
    class Price(pydantic.BaseModel, frozen=True):
        cents: int = pydantic.Field(alias="euros")
        scale = pydantic.field_validator("cents")(lambda cents: cents * 100)

    @pydantic.dataclasses.dataclass
    class Fee:
        cents: int
        scale = pydantic.field_validator("cents")(lambda cents: cents * 100)

    assert round_trip([Price(euros=2), Fee(2)]) == [Price(euros=2), Fee(2)]


def test_a_model_keeps_its_extras_private_attributes_and_set_fields():
    class Loose(pydantic.BaseModel, extra="allow"):
        a: int = 1
        b: int = 2
        _seen: set = pydantic.PrivateAttr(default_factory=set)

    model = Loose(b=2, **{"$": (3,)})
    model._seen.add("x")
    back = round_trip(model)
    assert back == model
    assert back.model_dump(exclude_unset=True) == {"b": 2, "$": (3,)}
    assert back._seen == {"x"}


def test_pydantic_field_types_come_back():
    class Settings(pydantic.BaseModel):
        site: pydantic.HttpUrl = "https://example.com/a?b=1"
        dsn: pydantic.PostgresDsn = "postgres://u:p@a.example,b.example/db"
        size: pydantic.ByteSize = "1KiB"
        at: pydantic.AwareDatetime = "2024-01-01T00:00:00+02:00"
        model_config = pydantic.ConfigDict(validate_default=True)

    back = round_trip(Settings())
    assert back == Settings()
    assert back.model_dump_json() == Settings().model_dump_json()


def test_a_registered_class_comes_back():
    class Money:
        def __init__(self, amount):
            self.amount = amount

    register(Money, encode=lambda money: money.amount, decode=Money)
    [back] = round_trip([Money(Decimal("1.5"))])
    assert (type(back), back.amount) == (Money, Decimal("1.5"))


def test_a_standard_type_cannot_be_registered():
    with pytest.raises(ValueError, match="already storable"):
        register(tuple, encode=list, decode=tuple)


def test_large_values_come_back():
    value = ["x" * 10_000_000, [Frozen(n) for n in range(20_000)]]
    assert decode(encode(value)) == value
