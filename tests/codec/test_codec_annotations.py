import functools
import importlib
import sys
import textwrap
from decimal import Decimal
from typing import Annotated, Any, Literal

import pytest

from everystep.codec import annotation, check_shape, convert, decode, encode, shape_of, signature
from everystep.errors import InvalidPayload

MODELS = """
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple, TypedDict
import msgspec
if TYPE_CHECKING:
    from decimal import Decimal
    from absent import Gone

@dataclass
class Order:
    price: Decimal
    other: Gone | None = None

class Packet(msgspec.Struct):
    price: Decimal

class Row(NamedTuple):
    price: Decimal

class Shape(TypedDict):
    price: Decimal
"""
FLOWS = """
import typing
from typing import Annotated, Literal
if typing.TYPE_CHECKING:
    from .models import Order
    from . import models as m
    from absent import Gone
    Orders = list[Order]

def ship(a: Order, b: dict[str, Gone], c: m.Row, d: Orders, e: Gone[int], f: int, g) -> Order: ...
def mixed(a: list["Order"], b: Annotated[Order, "x"], c: Literal["Order"], d: Order | None): ...

class Depot:
    def __call__(self, a: Order): ...
"""
LAZY = pytest.param("", marks=pytest.mark.skipif(sys.version_info < (3, 14), reason="from 3.14"))


@pytest.fixture(params=["from __future__ import annotations", LAZY], ids=["text", "lazy"])
def flows(request, tmp_path, monkeypatch):
    (tmp_path / "typed").mkdir()
    for name, source in {"__init__": "", "models": MODELS, "flows": FLOWS}.items():
        (tmp_path / f"typed/{name}.py").write_text(request.param + textwrap.dedent(source))
    monkeypatch.syspath_prepend(tmp_path)
    yield importlib.import_module("typed.flows")
    for name in ("typed", "typed.flows", "typed.models"):
        sys.modules.pop(name, None)


def test_a_signature_evaluates_nothing(flows):
    assert list(signature(flows.ship).parameters) == list("abcdefg")
    assert "typed.models" not in sys.modules


def test_a_name_imported_for_type_checkers_is_resolved_and_the_rest_is_any(flows):
    found = [annotation(flows.ship, name) for name in (*"abcdefg", "return")]
    models = sys.modules["typed.models"]
    order = models.Order
    assert found == [order, dict[str, Any], models.Row, list[order], Any, int, Any, order]
    assert [annotation(flows.mixed, name) for name in "abcd"] == [
        list[order],
        Annotated[order, "x"],
        Literal["Order"],
        order | None,
    ]


def test_partials_methods_and_wrappers_are_seen_through(flows):
    wrapper = functools.wraps(flows.ship)(lambda *args: None)
    for each in (functools.partial(wrapper), flows.Depot(), flows.Depot().__call__):
        assert annotation(each, "a").__name__ == "Order"
    assert annotation(flows.Depot, "return") is flows.Depot


@pytest.mark.parametrize("name", ["Order", "Packet", "Row", "Shape"])
def test_a_record_whose_own_annotations_are_not_defined_converts(flows, name):
    cls = getattr(importlib.import_module("typed.models"), name)
    converted = convert([{"price": "1.5"} if name != "Row" else ["1.5"]], list[cls])
    assert converted == [cls(price=Decimal("1.5"))] == decode(encode(converted))
    with pytest.raises(InvalidPayload, match="price"):
        convert({}, cls)
    if name != "Row":
        with pytest.raises(InvalidPayload, match="price"):
            check_shape({"price": "much"}, shape_of(cls))


def test_an_alias_that_names_itself_ends(modules):
    module = modules.load("depot", "Tree = list['Tree']\ndef walk(tree: 'Tree'): ...")
    assert annotation(module.walk, "tree") == list[Any]
