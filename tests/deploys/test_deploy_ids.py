"""Idempotency keys and child ids outlive renames, and never collide."""

import pytest

pytestmark = pytest.mark.asyncio(loop_scope="module")
HOUR = 3600


async def test_a_retrying_step_keeps_its_idempotency_key_across_a_rename(app):
    await app.start('await flaky(everystep_id="x")')
    await app.deploy('await parallel(flaky(everystep_id="y"), everystep_id="f")', {"x": "f.0.y"})
    await app.sandbox.advance(2 * HOUR)
    assert len(app.effects) > 1
    assert len(app.keys_of("flaky()")) == 1


async def test_a_step_that_left_no_record_keeps_its_key_across_a_rename(app):
    rest = """
        import asyncio
        began = asyncio.Event()
        @step
        async def hang():
            did("a")
            began.set()
            await asyncio.Event().wait()
    """
    await app.deploy('await hang(everystep_id="x")', rest=rest)
    app.run = await app.sandbox.start(app.module.flow())
    await app.module.began.wait()
    await app.deploy('await a(everystep_id="y")', {"x": "y"})
    assert app.effects == ["a()", "a()"]
    assert len(app.keys_of("a()")) == 1


async def test_keys_stay_and_stay_apart_when_a_declaration_is_dropped(app):
    await app.start('await flaky(everystep_id="y")', {"x": "y"})
    await app.deploy('await a(everystep_id="x")\nawait flaky(everystep_id="y")')
    await app.sandbox.advance(2 * HOUR)
    assert app.effects[:3] == ["flaky()", "a()", "flaky()"]
    assert len(app.keys_of("flaky()")) == 1
    assert app.keys_of("a()") != app.keys_of("flaky()")


async def test_a_rollback_keeps_the_key_of_a_retrying_step(app):
    old = 'await parallel(flaky(everystep_id="x"), go(), everystep_id="f")'
    await app.start(old)
    await app.upgrade(old.replace('"x"', '"y"'), {"x": "y"})
    await app.deploy(old)
    await app.sandbox.advance(2 * HOUR)
    assert len(app.effects) > 1
    assert len(app.keys_of("flaky()")) == 1


async def test_a_step_added_at_a_shifted_position_has_a_key_of_its_own(app):
    await app.start("await a()\nawait go()")
    await app.upgrade("await b()\nawait a()\nawait go()\nawait c()", {"1": "2"})
    assert len({key for *_, key in app.log}) == len(app.effects) == 3


async def test_a_renamed_child_is_still_awaited_and_its_old_label_starts_another(app):
    slow = "@workflow\nasync def slow(n):\n await sleep('nap', 3600)\n return await a(n)"
    await app.start('return await child("x", slow(1))', rest=slow)
    first = (await app.run.info()).children["x"]
    new = 'return await child("y", slow(1)), await child("x", slow(2))'
    await app.deploy(new, {"x": "y"}, slow)
    await app.sandbox.advance(3 * HOUR)
    assert await app.result() == ("a(1)", "a(2)")
    assert app.effects == ["a(1)", "a(2)"]
    assert app.log[0][0] == first != app.log[1][0]
