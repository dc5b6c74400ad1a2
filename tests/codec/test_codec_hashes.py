import dataclasses
import enum
import functools
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from pathlib import PurePosixPath
from typing import NamedTuple
from uuid import UUID

import msgspec
import pydantic
import pytest
from asyncpg.pgproto import pgproto

from everystep.codec import digest, encode, fingerprint, qualified_name


class Size(enum.Enum):
    S = 1
    M = 2


@dataclasses.dataclass
class Point:
    x: object
    y: int = 0

    def move(self):
        pass

    def __call__(self):
        pass


class Row(NamedTuple):
    x: int


class Packet(msgspec.Struct):
    x: int


class Model(pydantic.BaseModel):
    x: int = 0


DISTINCT = [
    *(None, True, 1, 1.0, "1", b"1", 2**40, 2**70, -(2**70), float("nan"), "é", "\ud800"),
    *("x" * 1000, "x" * 1001, "x" * 999 + "y", UUID(int=1), Decimal(1), Size.S, Size.M),
    *(date.min, datetime(2024, 1, 1, tzinfo=UTC), timedelta(1), PurePosixPath("a")),
    *([1, 2], [2, 1], {1, 2}, {"a": 1}, {"a": 2}, {1: 1}),
    *(Point(1), Point(1, 2), Row(2), Packet(3), Model(x=4)),
]


def test_different_values_have_different_fingerprints():
    assert len({fingerprint(encode(value)) for value in DISTINCT}) == len(DISTINCT)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ({"a": 1, "b": {"c": 2, "d": 3}}, {"b": {"d": 3, "c": 2}, "a": 1}),
        ({1: "a", (2,): "b"}, {(2,): "b", 1: "a"}),
        (Point({0, 8}), Point({8, 0})),
        (Model(), Model(x=0)),
    ],
)
def test_equal_values_have_one_fingerprint_and_one_digest(one, other):
    assert fingerprint(encode(one)) == fingerprint(encode(other))
    assert digest((one,), {}) == digest((other,), {})


def test_different_plain_arguments_have_different_signed_digests():
    calls = [((value,), {}) for value in DISTINCT] + [((), {"a": value}) for value in DISTINCT]
    digests = {digest(*call) for call in calls}
    assert len(digests) == len(calls)
    assert all(-(2**31) <= value < 2**31 for value in digests)


def test_hashes_never_change_because_live_runs_hold_them():
    assert digest((5,), {}) == 5
    assert digest((5, 6), {}) == 628144447
    assert digest(tuple(DISTINCT[:20]), {"rest": 1}) == 45356111
    assert digest(tuple(DISTINCT[20:]), {}) == 149062095
    assert fingerprint(encode(DISTINCT)) == "27577029034e51f68e4aa0a9ab2b315a"


def test_keyword_order_does_not_matter():
    assert digest((), {"a": 1, "b": 2}) == digest((), {"b": 2, "a": 1})


def test_an_asyncpg_uuid_counts_as_a_plain_one():
    assert digest((pgproto.UUID(str(UUID(int=1))),), {}) == digest((UUID(int=1),), {})


def test_other_objects_count_as_a_constant():
    class Hostile(UUID):
        def __str__(self):
            raise RuntimeError

    others = [object(), lambda: 0, Point, list(range(1000)), Hostile(int=1)]
    assert len({digest((value,), {}) for value in others}) == 1
    assert digest(([[1]],), {}) == digest(([object()],), {})


def test_a_digest_copes_with_cycles_and_huge_arguments():
    cycle = []
    cycle.append(cycle)
    assert digest((cycle, 10**5000, *range(1000)), {}) != digest((cycle, 10**5000), {})


@pytest.mark.parametrize(
    ("target", "name"),
    [
        (Point, f"{__name__}.Point"),
        (Point(1), f"{__name__}.Point"),
        (Point(1).move, f"{__name__}.Point.move"),
        (functools.partial(functools.partial(Point.move), 1), f"{__name__}.Point.move"),
        (len, "builtins.len"),
        ([].append, "builtins.list.append"),
        (str.upper, "builtins.str.upper"),
        (datetime.now, "datetime.datetime.now"),
    ],
)
def test_any_callable_has_a_qualified_name(target, name):
    assert qualified_name(target) == name
