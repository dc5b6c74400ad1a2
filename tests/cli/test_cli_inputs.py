import json
import math
from collections import deque, namedtuple
from dataclasses import dataclass
from datetime import date, timedelta
from decimal import Decimal
from enum import Enum
from pathlib import Path

import click
import pydantic
import pytest

from everystep.tools.cli.inputs import Duration, read_arguments, read_value
from everystep.tools.cli.output import table
from everystep.tools.presentation.values import plain


@pytest.mark.parametrize(
    ("text", "seconds"),
    [
        ("90s", 90),
        ("15m", 900),
        ("1h30m", 5400),
        ("1h 30min", 5400),
        ("1 hour and 30 minutes", 5400),
        ("1.5H", 5400),
        ("7d", 604800),
        (" 2 weeks ", 1209600),
        ("250ms", 0.25),
        ("PT15M", 900),
        ("30", 30),
    ],
)
def test_a_duration_reads_as_people_type_it(text, seconds):
    assert Duration()(text) == seconds


@pytest.mark.parametrize(
    "text", ["", "soon", "-5m", "-PT5M", "1h30", "1M", "1 month", "1,5h", "nan"]
)
def test_an_unclear_duration_is_refused(text):
    with pytest.raises(click.BadParameter):
        Duration()(text)


def test_a_duration_that_deletes_runs_needs_its_unit():
    with pytest.raises(click.BadParameter, match="30d"):
        Duration(needs_unit=True)("30")


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ('{"a": [1, null]}', {"a": [1, None]}),
        ("42", 42),
        ('"42"', "42"),
        ("007", "007"),
        ("false", False),
        ("web-1", "web-1"),
        ("it's fine", "it's fine"),
        ("2027-01-02", "2027-01-02"),
        ('"@ana"', "@ana"),
        ("", ""),
    ],
)
def test_a_value_is_json_or_else_a_string(text, value):
    assert read_value(text) == value


@pytest.mark.parametrize(
    "text",
    [
        "{'a': 1}",
        "{a:1}",
        " [1, 2,]",
        '"open',
        "'{\"a\": 1}'",
        "\u201ca\u201d",
        "False",
        "[" * 10**5,
    ],
    ids=lambda text: text[:12],
)
def test_malformed_json_never_becomes_a_string(text):
    with pytest.raises(click.UsageError, match="not JSON"):
        read_value(text)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_reads_as_windows_saves_it(tmp_path, encoding):
    (file := tmp_path / "in.json").write_bytes('{\r\n"city": "Malmö"\r\n}\r\n'.encode(encoding))
    assert read_value(f"@{file}") == {"city": "Malmö"}


@pytest.mark.parametrize("content", [None, b"", b"words", b'"Malm\xf6"'])
def test_a_missing_or_malformed_file_is_named(tmp_path, content):
    if content is not None:
        (tmp_path / "in.json").write_bytes(content)
    with pytest.raises(click.UsageError, match=r"in\.json"):
        read_value(f"@{tmp_path}/in.json")


def test_only_a_name_before_the_equals_sign_makes_a_keyword():
    texts = "n=3", "https://example.com/?a=b", '"a=b"', '{"k": "x=y"}'
    assert read_arguments(texts) == (["https://example.com/?a=b", "a=b", {"k": "x=y"}], {"n": 3})


def test_every_kind_of_stored_value_prints_as_strict_json():
    @dataclass
    class Order:
        total: Decimal

    value = {(1, 2): {math.nan}, None: b"hi", date(2027, 1, 2): Order(Decimal("1.10"))}
    assert plain(value) == {"[1, 2]": ["NaN"], "null": "aGk=", "2027-01-02": {"total": "1.10"}}
    json.dumps(plain([10**5000, namedtuple("Point", "x")(math.inf), 1j]), allow_nan=False)


def test_a_model_and_a_deque_become_json_and_not_their_text():
    class Line(pydantic.BaseModel, extra="allow"):
        price: Decimal

    lines = deque([Line(price=Decimal("1.10"), note="gift")])
    assert plain(lines) == [{"price": "1.10", "note": "gift"}]


@pytest.mark.parametrize("value", [Decimal("0.2"), timedelta(1), Path("/a"), (1j,), math.inf, "a"])
def test_an_enum_prints_as_its_value_does(value):
    member = Enum("Choice", {"ONE": value}).ONE
    assert plain({member: member}) == plain({value: value})


def test_columns_line_up_after_wide_characters(capsys):
    table(["A", "B"], [["東京", "x"], ["Oslo", "y"]])
    assert capsys.readouterr().out == "A     B\n東京  x\nOslo  y\n"


@pytest.mark.parametrize("text", ["6M2d", "1M 15d", "2w 6M", "1M2H", "1M and 3 days"])
def test_a_duration_that_may_mean_months_is_refused(text):
    with pytest.raises(click.BadParameter, match="minutes or months"):
        Duration()(text)


def test_a_capital_m_beside_hours_or_seconds_is_minutes():
    assert [Duration()(text) for text in ("1H30M", "5M30S")] == [5400, 330]


@pytest.mark.parametrize("number", ["12e345", "-1e999", "1e-400", "NaN", "-Infinity"])
def test_a_number_that_a_float_cannot_hold_is_refused_by_name(number, tmp_path):
    (tmp_path / "in.json").write_text(nested := f'{{"commit": {number}}}')
    for text in number, nested, f"@{tmp_path}/in.json":
        with pytest.raises(click.UsageError, match=f"{number} is not a number"):
            read_value(text)


def test_text_that_only_begins_like_such_a_number_is_a_string():
    assert [read_value(text) for text in ("12e345f", "NaNa", "0e9")] == ["12e345f", "NaNa", 0]
