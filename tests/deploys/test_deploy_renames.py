"""`renamed=`, over one deploy and over several."""

import pytest

from everystep import DefinitionError
from everystep.replay.renames import Renames

pytestmark = pytest.mark.asyncio(loop_scope="module")


def named(*names, waits=1):
    """Steps that are called with their place in the list, between `waits` events."""
    calls = ", ".join(f"await a({at}, everystep_id={name!r})" for at, name in names)
    return f"got = [{calls}]\nfor _ in range({waits}): await go()\nreturn got"


@pytest.mark.parametrize(
    ("entries", "stored", "today"),
    [
        ({"x": "y"}, "x#3", "y#3"),
        ({"x": "y"}, "x.undo", "y.undo"),
        ({"x": "y"}, "f.0.x#2", "f.0.y#2"),
        ({"x": "y"}, "xx", "xx"),
        ({"x": "y"}, "x.z", "x.z"),
        ({"f": "g", "x": "y"}, "f#2.10.x", "g#2.10.y"),
        ({"f": None}, "f.0.1", None),
        ({"1": "2"}, "1.0.1", "2.0.1"),
        ({"1": "2"}, "11", "11"),
        ({"f.0.x": "x", "x": "y"}, "f.0.x", "x"),
        ({"x": "y", "y": "z"}, "x", "y"),
    ],
)
async def test_an_entry_covers_turns_undos_and_branches_and_nothing_else(entries, stored, today):
    assert Renames(entries).forward(stored) == today


async def test_two_names_can_swap(app):
    await app.start(named((1, "x"), (2, "y")))
    await app.upgrade(named((1, "y"), (2, "x")), {"x": "y", "y": "x"})
    assert await app.result() == app.effects == ["a(1)", "a(2)"]


async def test_rolling_a_swap_back_blocks_the_runs_that_started_under_it(app):
    await app.start(named((1, "y"), (2, "x")), {"x": "y", "y": "x"})
    await app.upgrade(named((1, "x"), (2, "y")))
    assert "other arguments" in await app.block()


async def test_an_old_name_can_be_put_to_new_use(app):
    await app.start(named((1, "x"), waits=2))
    await app.upgrade(named((1, "y"), (2, "x"), waits=2), {"x": "y"})
    await app.wake()
    assert await app.result() == app.effects == ["a(1)", "a(2)"]
    assert app.keys_of("a(1)") != app.keys_of("a(2)")


async def test_a_removed_name_can_be_put_to_new_use(app):
    await app.start(named((1, "x"), waits=2))
    await app.upgrade(named((2, "x"), waits=2), {"x": None})
    await app.wake()
    assert await app.result() == ["a(2)"]
    assert app.effects == ["a(1)", "a(2)"]
    assert app.keys_of("a(1)") != app.keys_of("a(2)")


async def test_a_declaration_leaves_alone_the_runs_that_started_under_it(app):
    await app.start(named((1, "x"), (2, "y"), waits=2), {"x": "y", "y": "x"})
    await app.wake()
    await app.upgrade(named((1, "x"), (2, "y"), waits=2))
    assert await app.result() == app.effects == ["a(1)", "a(2)"]


async def test_a_rollback_reads_the_old_names_again(app):
    await app.start(named((1, "x"), waits=2))
    await app.upgrade(named((1, "y"), waits=2), {"x": "y"})
    await app.upgrade(named((1, "x"), waits=2))
    assert await app.result() == app.effects == ["a(1)"]


LOOP = 'for i in range(3):\n await a(i, everystep_id="{}")\n await go()'


async def test_a_second_rename_needs_only_the_first_name(app):
    await app.start(LOOP.format("x"))
    await app.upgrade(LOOP.format("y"), {"x": "y"})
    await app.upgrade(LOOP.format("z"), {"x": "y"})
    assert await app.paste("was renamed") == {"x": "z"}
    await app.wake()
    await app.result()
    assert app.effects == ["a(0)", "a(1)", "a(2)"]


async def test_positions_can_shift_twice(app):
    rest = "await a(1)\nawait go()\nawait b(2)\nawait receive('end')"
    await app.start(rest)
    await app.upgrade(f"await c(3)\n{rest}", {"1": "2", "2": "3"})
    await app.deploy(f"await c(3)\nawait c(4)\n{rest}", {"1": "3", "2": "4"})
    await app.run.send("end")
    await app.sandbox.settle()
    await app.result()
    assert app.effects == ["a(1)", "c(3)", "b(2)", "c(4)"]


async def test_a_shift_that_was_declared_for_a_younger_run_can_be_extended(app):
    await app.start("await a(1)\nawait b(2)\nawait go()")
    await app.upgrade("await c(3)\nawait a(1)\nawait b(2)\nawait go()", {"1": "2"})
    assert await app.paste("shifted too") == {"1": "2", "2": "3"}
    await app.result()
    assert app.effects == ["a(1)", "b(2)", "c(3)"]


async def test_an_offered_declaration_keeps_the_entries_that_are_there(app):
    await app.start(named((1, "x"), (2, "y")))
    await app.upgrade(named((1, "v"), (2, "w")), {"x": "v"})
    assert await app.paste("was renamed") == {"x": "v", "y": "w"}
    assert await app.result() == app.effects


async def test_a_function_behind_computed_names_can_move(app):
    body = 'for i in (1, 2): await {}(i, everystep_id=f"page {{i}}")\nawait go()'
    await app.start(body.format("a"))
    await app.upgrade('await c(everystep_id="new")\n' + body.format("b"))
    assert await app.paste("same function") == {"shop.a": "shop.b"}
    await app.result()
    assert app.effects == ["a(1)", "a(2)", "c()"]


@pytest.mark.parametrize("entries", [{"x": ""}, {1: "x"}, {"x": 1}])
async def test_a_malformed_declaration_is_refused_at_import(app, entries):
    with pytest.raises(DefinitionError, match="renamed="):
        app.load("pass", entries)


async def test_a_race_added_before_recorded_work_still_cancels_its_loser(app):
    rest = 'await a(1, everystep_id="x")\nawait go()\nreturn "ended"'
    await app.start(rest)
    await app.upgrade(f'await race("new", receive("never"), sleep("due", 0))\n{rest}')
    assert await app.result() == "ended"


async def test_a_renamed_race_is_offered_its_new_label(app):
    body = 'await race("{}", receive("never"), sleep("due", 0))\nawait go()\nreturn "ended"'
    await app.start(body.format("month"))
    await app.upgrade('await a(everystep_id="audit")\n' + body.format("period"))
    assert await app.paste("it was renamed") == {"month": "period"}
    assert await app.result() == "ended"


SEND = """
@step(limit=Limit(1, name="send"))
async def send(what): return did("send", what)
"""
FAX, MAIL = 'await step("fax", send, "fax")\n', 'await step("mail", send, "mail")\n'


async def test_a_removed_step_gives_up_its_permit(app):
    await app.sandbox.set_limit("send", 0)
    await app.start(FAX + MAIL, rest=SEND)
    await app.deploy(MAIL, {"fax": None}, SEND)
    await app.sandbox.set_limit("send", None)
    await app.sandbox.settle()
    assert (app.effects, (await app.run.info()).status) == (["send(mail)"], "done")


async def test_a_removed_step_that_is_brought_back_asks_for_its_permit_again(app):
    await app.sandbox.set_limit("send", 0)
    await app.start(FAX + "await go()", rest=SEND)
    await app.deploy("await go()", {"fax": None}, SEND)
    await app.sandbox.set_limit("send", None)
    await app.sandbox.settle()
    await app.upgrade(FAX + "await go()", rest=SEND)
    assert (app.effects, (await app.run.info()).status) == (["send(fax)"], "done")


DAY = 86400
APPROVAL = f'return await receive("approval", timeout={DAY})'
# The code that waits for "sign-off" instead, and its declaration.
SIGN_OFFS = [
    (f'return await receive("sign-off", timeout={9 * DAY})', {"approval": "sign-off"}),
    (f'return await receive("approval", event="sign-off", timeout={9 * DAY})', None),
]


@pytest.mark.parametrize("new", SIGN_OFFS)
@pytest.mark.parametrize("name", ["sign-off", "approval"])
async def test_a_wait_whose_event_was_renamed_is_ended_by_either_name(app, new, name):
    await app.start(APPROVAL)
    assert (await app.predict(*new)).verdict == "goes_on"
    await app.deploy(*new)
    await app.run.send(name, "yes")
    await app.sandbox.settle()
    assert await app.result() == "yes"


@pytest.mark.parametrize("new", SIGN_OFFS)
async def test_a_wait_that_moves_to_another_event_keeps_its_deadline(app, new):
    await app.start(APPROVAL)
    await app.upgrade(*new)
    await app.sandbox.advance(DAY - 300)
    await app.wake()
    assert (await app.run.info()).status == "parked"
    await app.sandbox.advance(600)
    with pytest.raises(TimeoutError, match="sign-off"):
        await app.result()


async def test_a_wait_moves_back_to_its_event_with_a_rollback(app):
    await app.start(APPROVAL)
    await app.upgrade(*SIGN_OFFS[1])
    await app.run.send("approval", "yes")
    await app.sandbox.settle()
    assert (await app.run.info()).status == "parked"
    await app.upgrade(APPROVAL)
    assert await app.result() == "yes"
