import dataclasses
import os
import subprocess
import sys
from collections import OrderedDict, deque
from datetime import date
from decimal import Decimal
from fractions import Fraction
from http import HTTPStatus
from ipaddress import ip_address
from pathlib import Path
from types import SimpleNamespace
from uuid import UUID, uuid4

import attrs
import pydantic
import pytest

from everystep.codec import decode, digest, encode, fine_digest, register


@dataclasses.dataclass
class Order:
    item: object = None
    lines: list = dataclasses.field(default_factory=list)
    id: UUID = dataclasses.field(default_factory=uuid4)


class Model(pydantic.BaseModel, extra="allow"):
    item: object = None
    id: UUID = pydantic.Field(default_factory=uuid4)


@attrs.frozen
class Slotted:
    item: object


class Money:
    def __init__(self, cents):
        self.cents = cents


register(Money, encode=lambda money: money.cents, decode=Money)


def fine(value):
    return fine_digest((value,), {})


@pytest.mark.parametrize(
    "args",
    [
        (),
        (5,),
        (-5, "a"),
        (2**70, "é", None, 1.5, b"a", date.min, Decimal(1), HTTPStatus.OK, Path("a")),
        ([1], {"a": 1}, object()),
    ],
)
@pytest.mark.parametrize("kwargs", [{}, {"a": {1, 2}}])
def test_where_the_sample_is_everything_the_two_digests_agree(args, kwargs):
    assert fine_digest(args, kwargs) == digest(args, kwargs) >= 0


@pytest.mark.parametrize(
    "hide",
    [
        lambda n: "x" * 501 + str(n) + "x" * 9000,
        lambda n: b"x" * 501 + bytes([n]) + b"x" * 9000,
        lambda n: 2**400 + (n << 300),
        lambda n: [0] * 40 + [n],
        lambda n: {"a": {"b": [{(n, "\ud800")}]}},
        lambda n: deque([n]),
        lambda n: OrderedDict(a=n),
        lambda n: Order([n]),
        lambda n: Order(lines=[n]),
        lambda n: [Model(item={"a": n})],
        lambda n: Model(more=[n]),
        lambda n: Model(id=UUID(int=n)),
        lambda n: Fraction(n, 7),
        lambda n: ip_address(n),
        lambda n: SimpleNamespace(a=n),
        lambda n: type("Name", (str,), {})(n),
        Slotted,
        Money,
    ],
)
def test_a_difference_anywhere_changes_the_digest(hide):
    assert fine(hide(1)) == fine(hide(1)) != fine(hide(2))
    assert -(2**31) <= fine(hide(1)) < -(2**30)
    assert fine_digest((), {"a": hide(1)}) != fine_digest((), {"a": hide(2)})


def test_every_one_of_many_arguments_counts():
    assert fine_digest((*range(40), 1), {}) != fine_digest((*range(40), 2), {})


def test_a_value_and_its_stored_copy_agree():
    value = [Order({1: (2,)}), Model(item=[date.min]), {frozenset("abc")}]
    assert fine(decode(encode(value))) == fine(value)


def test_a_class_may_move_and_gain_defaults(modules):
    head = "@dataclass\nclass Parcel:\n    n: list\n"
    more = "    note: str = ''\n    tags: dict = field(default_factory=dict)"
    old, new = modules.load("depot", head), modules.load("other", head + more)
    assert fine([old.Parcel([1])]) == fine([new.Parcel([1])])


def test_what_a_step_may_change_in_a_client_or_a_kept_object_does_not_count():
    @dataclasses.dataclass
    class Gateway:
        charges: list

        async def charge(self): ...

    assert fine(Gateway([1])) == fine(Gateway([2]))
    one, other = Order(lines=[1]), Order(lines=[2])
    assert fine_digest((one,), {}, (one,)) == fine_digest((other,), {}, (other,))


def test_a_secret_does_not_count():
    assert fine([pydantic.SecretStr("a")]) == fine([pydantic.SecretStr("b")])


def test_past_the_cap_an_argument_counts_as_its_sample_and_the_others_in_full():
    cycle, shared = [], ["x" * 64_000]
    cycle.append(cycle)
    for _ in range(60):
        shared = [shared, shared]
    assert fine_digest((cycle, shared, [[1]]), {}) != fine_digest((cycle, shared, [[2]]), {})


@pytest.mark.parametrize("seed", ["1", "2"])
def test_the_digest_never_changes_because_live_runs_hold_it(seed):
    code = """if True:
        import dataclasses, datetime, fractions
        from everystep.codec import fine_digest
        Point = dataclasses.make_dataclass("Point", ["x"])
        names = {(name, 1.5) for name in "abcdéfgh"}
        data = [names, dict.fromkeys(names), Point([datetime.date.min, fractions.Fraction(1, 3)])]
        print(fine_digest((data, 2**300), {"text": "x" * 999}))
    """
    env = {**os.environ, "PYTHONHASHSEED": seed}
    assert int(subprocess.check_output([sys.executable, "-c", code], env=env)) == -1629630432
