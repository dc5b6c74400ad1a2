"""`answering`, and the operations from one run to another."""

import pytest

from everystep.errors import DefinitionError
from everystep.source import outline
from everystep.tools.lint import findings

REST = """
    async def fine(value, more=1): await step("verify", charge)
    async def bare(): ...
    async def greedy(value, other): ...
    async def timed(value): return time.time()
"""


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("async with answering('it', fine): await step('verify', charge)", []),
        ("async with answering('it', lambda *_: 1): pass", []),
        ("async with answering('it', bare): pass", ["ES108"]),
        ("async with answering('it', lambda: 1): pass", ["ES108"]),
        ("def inner(): ...\nasync with answering('it', inner): pass", ["ES108"]),
        ("async with answering('it', greedy): pass", ["ES108"]),
        ("async with answering('it', fine(1)): pass", ["ES108"]),
        ("async with answering('it', timed): pass", ["ES204"]),
        ("async with answering('it', fine): await charge()", ["ES205"]),
        ("await send(x, 'event')\nawait cancel(x)", []),
        ("send(x, 'event')", ["ES107"]),
        ("cancel(x)", ["ES107"]),
        ("answering('it', fine)", ["ES107"]),
        ("await answering('it', fine)", ["ES107"]),
    ],
)
def test_mistakes_are_found(flow, body, expected):
    assert sorted(each.code for each in findings([flow(body, REST)])) == expected


@pytest.mark.parametrize(
    ("body", "code"),
    [
        ("async with answering(x, fine): pass", "ES101"),
        ("async with answering('it', fine): await receive('it')", "ES103"),
    ],
)
def test_its_label_keeps_the_rules(flow, body, code):
    with pytest.raises(DefinitionError, match=code):
        outline(flow(body, REST))


def test_the_names_in_a_handler_are_part_of_the_code(flow):
    found = outline(flow("async with answering('it', fine): pass", REST))
    assert found.has_literal("it") and found.has_literal("verify")
