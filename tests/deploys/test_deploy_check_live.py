"""`check_live` says what a deploy would do, and does nothing."""

import pytest
from support.sql import fetchval

from everystep.check import check_live

pytestmark = pytest.mark.asyncio(loop_scope="module")

OLD = 'await a(1)\nawait b(everystep_id="x")\nawait go()'


async def test_it_executes_and_writes_nothing(app):
    await app.start(OLD)
    schema = app.sandbox.schema
    state = f"select r::text || (select count(*) from {schema}.records) from {schema}.runs r"
    before = await fetchval(app.sandbox.url, state)
    assert (await app.predict('await c(everystep_id="new")\n' + OLD)).verdict == "goes_on"
    assert await fetchval(app.sandbox.url, state) == before
    assert app.effects == ["a(1)", "b()"]


async def test_it_groups_runs_by_verdict_and_reports_progress(app):
    await app.start("await go()\n" + OLD.replace("go()", "receive('end')"))
    await app.wake()
    early = [await app.sandbox.start(app.module.flow()) for _ in range(3)]
    await app.sandbox.start_by_name("elsewhere")
    await app.sandbox.settle()
    new = app.load("await go()\n" + OLD.replace('"x"', '"y"').replace("go()", "receive('end')"))
    progress = []
    groups = await check_live(app.sandbox, [new], on_progress=lambda *at: progress.append(at))
    assert [(g.verdict, g.runs) for g in groups] == [("blocks", 1), ("unserved", 1), ("goes_on", 3)]
    assert groups[0].examples == [app.run.id]
    assert set(groups[2].examples) == {run.id for run in early}
    assert progress[-1] == (5, 5)


async def test_it_sees_a_block_that_lies_beyond_an_added_step(app):
    await app.start(OLD)
    group = await app.predict('await c(everystep_id="new")\n' + OLD.replace("a(1)", "a(2)"))
    assert group.verdict == "blocks"


async def test_it_is_uncertain_where_an_added_steps_result_decides(app):
    await app.start(OLD)
    for test in "if", "if not":
        group = await app.predict(f'{test} await c(everystep_id="new"): return\n' + OLD)
        assert group.verdict == "uncertain"


NEW = 'await c(everystep_id="new")'
NAMES = """
import enum, json
Risk = enum.Enum("Risk", "LOW HIGH")
HELD = {"high", "severe"}
def is_held(level): return level in HELD
"""


@pytest.mark.parametrize(
    "test",
    [
        'x == "high"',
        "x != 200",
        '"high" == x',
        "x == Risk.HIGH",
        "x is Risk.HIGH",
        "x is False",
        'x in ("high", "severe")',
        'x in {"high", "severe"}',
        "x not in HELD",
        "is_held(x)",
        'x and "error" in x',
        'x and x < "2030"',
        '(x or "z") >= "2030"',
        "isinstance(x, int) and x > 500",
    ],
)
async def test_it_is_uncertain_where_a_comparison_of_that_result_decides(app, test):
    await app.start(OLD)
    group = await app.predict(f"x = {NEW}\nif {test}: return\n{OLD}", rest=NAMES)
    assert group.verdict == "uncertain"


@pytest.mark.parametrize(
    "added",
    [
        f'if {NEW} == "high": await c(everystep_id="alert")',
        f'while {NEW} == "pending": await sleep("nap", 1)',
        f"json.dumps({NEW})",
        f'await c({NEW}, everystep_id="next")',
    ],
)
async def test_it_is_certain_where_every_result_leads_to_the_same(app, added):
    await app.start(OLD)
    assert (await app.predict(f"{added}\n{OLD}", rest=NAMES)).verdict == "goes_on"
    edited = OLD.replace("a(1)", "a(2)")
    assert (await app.predict(f"{added}\n{edited}", rest=NAMES)).verdict == "blocks"


async def test_it_takes_a_step_at_its_word_that_it_returns_none(app):
    await app.start(OLD)
    rest = "@step\nasync def audit() -> None: ..."
    group = await app.predict('if await audit(everystep_id="new"): return\n' + OLD, rest=rest)
    assert group.verdict == "goes_on"


async def test_a_failed_undo_needs_an_operator_whatever_the_code(app):
    body = 'async with saga() as s:\n await s.run("x", a(), undo=fail())\n 1 / 0'
    await app.start(body)
    await app.sandbox.advance(3600)
    assert (await app.predict(body)).verdict == "needs_operator"
