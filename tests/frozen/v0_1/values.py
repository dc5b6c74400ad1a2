"""A value of every type that 0.1 stores."""

import enum
import ipaddress
import re
from collections import Counter, OrderedDict, defaultdict, deque
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Decimal
from fractions import Fraction
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import Generic, NamedTuple, TypeVar
from uuid import UUID
from zoneinfo import ZoneInfo

import httpx
import msgspec
import pydantic

from everystep import register

T = TypeVar("T")


class Colour(enum.Enum):
    RED = "red"


class Access(enum.Flag):
    READ = 1
    WRITE = 2


class Size(enum.IntEnum):
    LARGE = 3


class Point(NamedTuple):
    x: int
    y: int


@dataclass(frozen=True)
class Order:
    id: int
    due: date


class Parcel(msgspec.Struct):
    order: Order
    note: str | msgspec.UnsetType = msgspec.UNSET


class Customer(pydantic.BaseModel, extra="allow"):
    name: str
    since: date | None = None


class Page(pydantic.BaseModel, Generic[T]):
    items: list[T]
    _cursor: int = 0

    def __repr__(self):
        return f"{super().__repr__()} at {self._cursor}, given {sorted(self.model_fields_set)}"


class Tags(pydantic.RootModel[list[str]]):
    pass


def _local_class():
    @dataclass
    class Local:
        number: int

    return Local


LOCAL = _local_class()


class Login(pydantic.BaseModel):
    user: str
    password: pydantic.SecretStr


class Money:
    def __init__(self, cents):
        self.cents = cents

    def __repr__(self):
        return f"Money({self.cents})"


register(Money, encode=lambda money: money.cents, decode=Money)


class Declined(Exception):
    def __init__(self, *, code):
        super().__init__(f"declined with code {code}")
        self.code = code


def every_value():
    """Each has a repr that shows its type and all of its state, whatever the hash seed."""
    paris = ZoneInfo("Europe/Paris")
    order = Order(7, date(2020, 2, 29))
    page = Page[int](items=[1])
    page._cursor = 9
    return [
        *(None, True, -1, 2**64, 2**2001, 1.5, -0.0, 1e300, float("nan"), float("-inf")),
        *("", 'it\'s \\ "é😀"\n', "nul \0", "lone \ud800", b"\0\xff", bytearray(b"ab")),
        *([1, [2]], (1, (2,)), {1, 2}, frozenset({3}), range(1, 9, 2)),
        *({"b": 1, "a": 2}, {1: "int", (2, 3): "tuple", None: "none"}, {"$": "tuple", "$t": 1}),
        *(deque([1], maxlen=2), OrderedDict(b=1, a=2), Counter("aab"), defaultdict(list, a=[1])),
        datetime(2020, 1, 2, 3, 4, 5, 6),
        datetime(2020, 1, 2, tzinfo=UTC),
        datetime(2020, 10, 25, 2, 30, tzinfo=paris, fold=1),
        datetime(2020, 1, 2, tzinfo=timezone(timedelta(hours=-5), "EST")),
        *(time(1, 2, tzinfo=UTC), date(2020, 1, 2), timedelta(-1, 2, 3), paris),
        *(UUID(int=5), Decimal("1.50"), Fraction(1, 3), 1 + 2j, re.compile("a+", re.IGNORECASE)),
        *(Path("a/b"), PurePosixPath("/a"), PureWindowsPath("C:/a")),
        *map(ipaddress.ip_address, ["192.0.2.1", "2001:db8::1"]),
        *map(ipaddress.ip_network, ["192.0.2.0/24", "2001:db8::/32"]),
        *map(ipaddress.ip_interface, ["192.0.2.1/24", "2001:db8::1/32"]),
        *(Colour.RED, Access.READ | Access.WRITE, Size.LARGE, Point(1, 2), order, Parcel(order)),
        *(Customer(name="Ana", since=date(2019, 1, 1), tier=2), Money(500)),
        *(page, Tags(["a"]), LOCAL(1), pydantic.ByteSize(1024)),
        pydantic.HttpUrl("https://example.com/a?b=1"),
        pydantic.PostgresDsn("postgresql://db1,db2/shop"),
        pydantic.NameEmail("Ana", "ana@example.com"),
    ]


def other_arguments():
    """What a step may be given, and so has a digest, though it has no steady repr or no codec."""
    return [{"a", "b", "c"}, object(), print, Order, lambda: 1, [object(), 1], "long" * 10_000]


def http_error():
    request = httpx.Request("GET", "https://example.com/orders")
    response = httpx.Response(429, headers={"retry-after": "7"}, text="slow", request=request)
    return httpx.HTTPStatusError("too many", request=request, response=response)


def every_error():
    chained = RuntimeError("the outer one")
    chained.__cause__ = TimeoutError("the inner one")
    return [
        Declined(code=51),
        KeyError("sku"),
        FileNotFoundError(2, "No such file", "orders.csv"),
        UnicodeDecodeError("utf-8", b"\xff", 0, 1, "invalid start byte"),
        ExceptionGroup("several", [ValueError("one"), Declined(code=5)]),
        chained,
        SystemExit(3),
    ]
