"""Code from a REPL or a notebook has no source. The same rules hold, checked while it runs."""

import pytest

pytestmark = pytest.mark.asyncio(loop_scope="module")


@pytest.fixture(autouse=True)
def no_source(app):
    app.has_source = False


async def test_an_added_step_goes_on(app):
    old = 'await a(everystep_id="x")\nawait go()'
    await app.start(old)
    await app.upgrade('await a(everystep_id="new")\n' + old)
    await app.result()
    assert app.effects == ["a()", "a()"]


async def test_a_rename_blocks_until_it_is_declared(app):
    await app.start('await a(everystep_id="x")\nawait go()')
    await app.upgrade('await a(everystep_id="y")\nawait go()')
    assert await app.paste("was renamed") == {"x": "y"}
    await app.result()
    assert app.effects == ["a()"]


async def test_naming_a_step_blocks(app):
    await app.start("await a(1)\nawait go()")
    await app.upgrade('await a(2, everystep_id="x")\nawait go()')
    await app.block()
    assert app.effects == ["a(1)"]


@pytest.mark.parametrize(
    ("body", "said"),
    [
        ('await sleep("x", 0)\nawait parallel(sleep("x", 0))', "label 'x' is also used"),
        ('await sleep("nap %d" % len([]), 0)', "must be a string literal"),
        ('await a(everystep_id="x")\nawait b(everystep_id="x")', "name 'x' is also used"),
        ('await a(everystep_id="")', "it is empty"),
        ('await a(everystep_id="12")', "all digits"),
        ('await a(everystep_id="x#2")', "like a generated key"),
        ('await parallel(a(), everystep_id="f")\nawait b(everystep_id="f.0.1")', "collide"),
    ],
)
async def test_a_broken_rule_blocks_the_run_with_its_line(app, body, said):
    await app.start(body)
    message = await app.block()
    assert said in message
    assert message.startswith("<cell>:")
    assert "b()" not in app.effects


async def test_one_place_may_be_reached_many_times(app):
    await app.start('for _ in (1, 2): await parallel(*(sleep("x", 0) for _ in (1, 2)))')
    await app.result()
