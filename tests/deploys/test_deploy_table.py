"""A run parks under one version of its code, and wakes under another."""

import pytest

from everystep import RunCancelled

pytestmark = pytest.mark.asyncio(loop_scope="module")

X, Y, Z = 'a(1, everystep_id="x")', 'b(2, everystep_id="y")', 'c(3, everystep_id="z")'
NEW = 'c(9, everystep_id="new")'


def lines(*calls):
    return "".join(f"await {call}\n" for call in (*calls, "go()"))


def fork(*branches, name="f"):
    return f"parallel({', '.join(branches)}, everystep_id={name!r})"


def fan(branch):
    return fork(f"*({branch} for i in range(3))")


SAFE = {
    "add before": (lines(X, Y), lines(NEW, X, Y), ["c(9)"]),
    "add between unnamed": (lines("a(1)", "a(2)"), lines("a(1)", NEW, "a(2)"), ["c(9)"]),
    "add an identical call": (lines(X), lines('a(1, everystep_id="w")', X), ["a(1)"]),
    "add other arguments": (lines("a(1)"), lines('a(2, everystep_id="w")', "a(1)"), ["a(2)"]),
    "add a branch": (lines(fork(X)), lines(fork(X, NEW)), ["c(9)"]),
    "add a wait": (lines(X), lines('sleep("nap", 0)', X), []),
    "add in a fan-out": (
        lines(fan('a(i, everystep_id="x")')),
        lines(fan(f'sequence({NEW}, a(i, everystep_id="x"))')),
        ["c(9)"] * 3,
    ),
    "add before computed names": (
        'for i in (1, 2): await step(f"page {i}", lambda: did("page", i))\nawait go()',
        'await step("new", lambda: did("new"))\n'
        'for i in (1, 2): await step(f"page {i}", lambda: did("page", i))\nawait go()',
        ["new()"],
    ),
    "add before a dotted name": (
        lines('a(1, everystep_id="v1.2.3")'),
        lines('a(2, everystep_id="new")', 'a(1, everystep_id="v1.2.3")'),
        ["a(2)"],
    ),
    "reorder": (lines(X, Y, Z), lines(Z, X, Y), []),
    "reorder forks": (lines(fork(X), Y), lines(Y, fork(X)), []),
    "edit arguments": (lines(X), lines('a(5, everystep_id="x")'), []),
    "change the function": (lines(X), lines('b(1, everystep_id="x")'), []),
    "remove what is ahead": (lines(X) + f"await {Y}", lines(X), []),
}


@pytest.mark.parametrize("edit", SAFE)
async def test_a_safe_edit_goes_on_and_repeats_nothing(app, edit):
    old, new, added = SAFE[edit]
    await app.start(old)
    before = app.effects
    assert (await app.predict(new)).verdict == "goes_on"
    await app.upgrade(new)
    await app.result()
    assert app.effects == before + added


def loop(call):
    return f"for i in range(3): await {call}\nawait go()"


# The old code, the new code, and the reading under which the block's declaration is pasted.
UNSAFE = {
    "rename": (lines(X, Y), lines(X.replace("x", "w"), Y), "was renamed"),
    "rename two": (lines(X, Y), lines(X.replace("x", "w"), Y.replace('"y', '"v')), "was renamed"),
    "rename with its function": (lines(X), lines('b(1, everystep_id="w")'), "was renamed"),
    "rename a loop's name": (loop(X), loop(X.replace("x", "w")), "was renamed"),
    "rename a fork": (lines(fork(X, "b(2)")), lines(fork(X, "b(2)", name="g")), "was renamed"),
    "rename in a fan-out": (lines(fan(X)), lines(fan(X.replace("x", "w"))), "was renamed"),
    "rename a wait": (lines('sleep("nap", 0)'), lines('sleep("doze", 0)'), "was renamed"),
    "rename a child": (lines('child("k", kid())'), lines('child("j", kid())'), "was renamed"),
    "rename a race": (lines(f'race("r", {X})'), lines(f'race("s", {X})'), "was renamed"),
    "rename one of two uses": (
        lines(X, fork('b(7, everystep_id="x")')),
        lines(X.replace("x", "w"), fork('b(7, everystep_id="x")')),
        "moved or renamed",
    ),
    "compute a name otherwise": (
        loop('a(i, everystep_id=f"page {i}")'),
        loop('a(i, everystep_id=f"sheet {i}")'),
        "was renamed",
    ),
    "take a name away": (lines(X), lines("a(1)"), "was renamed"),
    "remove": (lines(X, Y), lines(Y), "was removed"),
    "remove two": (lines(X, Y, Z), lines(Y), "was removed"),
    "remove a fork": (lines(fork(X, "b(2)"), Z), lines(Z), "was removed"),
    "move into a fork": (lines(X, Y), lines(fork(X, Y)), "moved or renamed"),
    "move a sequence in": (lines(X, Y), lines(fork(f"sequence({X}, {Y})")), "moved or renamed"),
    "move out of a fork": (lines(fork(X, Y)), lines(fork(X), Y), "moved or renamed"),
    "move a fork in": (lines(fork(X, Y)), lines(fork(fork(X, Y), name="g")), "moved or renamed"),
    "swap branches": (lines(fork(X, Y)), lines(fork(Y, X)), "moved or renamed"),
    "wrap an unnamed step": (
        lines("a(1)", "b(2)", "c(3)"),
        lines(fork("a(1)"), "b(2)", "c(3)"),
        "moved or renamed",
    ),
    "name a step": (lines("a(1)", "b(2)", "c(3)"), lines(X, "b(2)", "c(3)"), "moved or renamed"),
    "name and edit": (lines("a(5)", "b(2)"), lines(X, "b(2)"), "moved or renamed"),
    "name a fork": (lines(f"parallel({X})", "b(2)"), lines(fork(X), "b(2)"), "moved or renamed"),
    "another function": (lines("a(1)", "a(2)"), lines("b(1)", "b(2)"), "same function"),
    "another function in a branch": (
        lines(fork(X)),
        lines(fork('b(1, everystep_id="x")')),
        "same function",
    ),
    "another function in a loop": (loop(X), loop('b(1, everystep_id="x")'), "same function"),
    "remove an unnamed step": (lines("a(1)", "b(2)", "c(3)"), lines("b(2)", "c(3)"), "removed"),
    "remove one of a kind": (lines("a(1)", "a(2)", "a(3)"), lines("a(3)"), "removed"),
    "swap unnamed steps": (lines("a(1)", "b(2)"), lines("b(2)", "a(1)"), "changed places"),
    "swap unnamed branches": (
        lines(fork("a(1)", "a(2)")),
        lines(fork("a(2)", "a(1)")),
        "changed places",
    ),
    "shorten a loop": (loop(X), loop(X).replace("3", "2"), "was removed"),
    "return early": (lines(X, Y), f"await {X}\nawait go()\nif False: await {Y}", "was removed"),
}


@pytest.mark.parametrize("edit", UNSAFE)
async def test_an_unsafe_edit_blocks_and_the_offered_declaration_heals_it(app, edit):
    old, new, reading = UNSAFE[edit]
    await app.start(old)
    before = app.effects
    predicted = await app.predict(new)
    await app.upgrade(new)
    message = await app.block()
    assert "the run recorded" in message
    assert predicted.verdict == "blocks"
    assert predicted.message.split("declare")[1:] == message.split("declare")[1:]
    await app.paste(reading)
    await app.result()
    assert app.effects == before


@pytest.mark.parametrize(
    ("old", "new", "reading"),
    [
        (lines("a(1)", "b(2)"), lines("c(9)", "a(1)", "b(2)"), "added before"),
        (lines("a(1)", "b(2)"), lines("c(9)", "b(2)"), "replaces"),
        (lines('sleep("x", 0)'), lines('c(9, everystep_id="x")'), "replaces"),
        (lines(X, Y), lines(NEW, X, Y.replace('"y', '"w')), "was renamed"),
        (lines(fork(X)), lines('c(9, everystep_id="x")', fork(X)), None),
    ],
)
async def test_only_the_new_step_runs_once_the_edit_is_declared(app, old, new, reading):
    await app.start(old)
    before = app.effects
    await app.upgrade(new)
    if reading:
        assert app.effects == before
        await app.paste(reading)
    await app.result()
    assert app.effects == [*before, "c(9)"]


async def test_a_step_that_moves_and_gets_other_arguments_is_not_repeated(app):
    await app.start(lines(X))
    await app.upgrade(lines(fork('a(5, everystep_id="x")')))
    assert await app.paste("moved or renamed") == {"x": "f.0.x"}
    await app.run.resume()
    await app.sandbox.settle()
    await app.result()
    assert app.effects == ["a(1)"]


async def test_a_call_that_only_looks_moved_can_be_vouched_for(app):
    await app.start(lines("a(1)"))
    await app.upgrade(lines(X, "a(1)"))
    assert await app.paste("has both") == {"1": "1"}
    await app.result()
    assert app.effects == ["a(1)", "a(1)"]


async def test_a_block_names_the_record_the_request_and_its_line(app):
    await app.start(lines(X))
    await app.upgrade(lines(X.replace("x", "w")))
    message = await app.block()
    line = app.module.flow.__wrapped__.__code__.co_firstlineno + 2
    assert "recorded 'x' (shop.a)" in message
    assert f"asks for 'w' (shop.a, at {app.module.__file__}:{line})" in message
    assert 'declare renamed={"x": "w"}' in message
    assert 'declare renamed={"x": None}' in message


@pytest.mark.parametrize(
    "shape",
    [lambda n: lines(f"a({n})"), lambda n: lines(fork(f'a({n}, everystep_id="x")')),
     lambda n: loop(f'a(i * {n}, everystep_id="x")')],
)  # fmt: skip
async def test_resume_accepts_other_arguments_at_a_position(app, shape):
    await app.start(shape(1))
    before = app.effects
    await app.upgrade(shape(2))
    assert "other arguments" in await app.block()
    await app.run.resume()
    await app.sandbox.settle()
    await app.result()
    assert app.effects == before


async def test_resume_does_not_accept_another_function(app):
    await app.start(lines("a(1)"))
    await app.upgrade(lines("b(1)"))
    await app.run.resume()
    await app.sandbox.settle()
    assert "shop.b" in await app.block()


async def test_a_loops_first_turn_never_hands_on_another_items_result(app):
    await app.start('for i in (1, 2): await a(i, everystep_id="x")\nawait go()')
    await app.upgrade(
        'for i in (2, 1): await b(i, await a(i, everystep_id="x"), everystep_id="y")\nawait go()'
    )
    await app.block()
    assert app.effects == ["a(1)", "a(2)"]


ORDER = """
    @dataclasses.dataclass
    class Order:
        size: int
        {}
    @step
    async def make(): return Order(1)
"""
MAKE = 'order = await make(everystep_id="make")\nawait go()\nreturn order'


async def test_a_class_may_gain_a_field_with_a_default(app):
    await app.start(MAKE, rest=ORDER.format(""))
    await app.upgrade(MAKE, rest=ORDER.format("colour: str = 'red'"))
    assert await app.result() == app.module.Order(1, "red")


async def test_a_class_may_move_to_another_module(app):
    await app.start(MAKE, rest=ORDER.format("__module__ = 'shop_models'"))
    await app.upgrade(MAKE, rest=ORDER.format(""))
    assert (await app.result()).size == 1


async def test_a_value_that_no_longer_decodes_blocks_until_a_fix(app):
    await app.start(MAKE, rest=ORDER.format(""))
    await app.upgrade(MAKE, rest=ORDER.format("colour: str"))
    assert "colour" in await app.block()
    await app.deploy(MAKE, rest=ORDER.format("colour: str = 'red'"))
    assert (await app.result()).colour == "red"


@pytest.mark.parametrize(
    ("slip", "said"),
    [
        ("1 / 0", "raised ZeroDivisionError"),
        ("return", "returned"),
        ("await continue_as(kid())", "called continue_as"),
    ],
)
async def test_code_that_ends_short_of_the_history_blocks_until_a_rollback(app, slip, said):
    await app.start(lines(X, Y))
    await app.upgrade(f"await {X}\n{slip}\n{lines(Y)}")
    assert f"the code {said}" in await app.block()
    await app.deploy(lines(X, Y))
    await app.result()
    assert app.effects == ["a(1)", "b(2)"]


async def test_a_cleanup_step_does_not_run_for_an_error_that_the_deploy_brought(app):
    body = "try:\n await {}\n {}\n await {}\n await go()\nfinally:\n await {}"
    await app.start(body.format(X, "pass", Y, Z))
    await app.upgrade(body.format(X, "1 / 0", Y, Z))
    assert "Nothing was undone" in await app.block()
    assert app.effects == ["a(1)", "b(2)"]


async def test_a_run_of_an_unknown_workflow_stays_queued_and_is_reported(app):
    app.run = await app.sandbox.start_by_name("late")
    await app.sandbox.settle()
    info = await app.run.info()
    assert (info.status, info.served) == ("queued", False)
    app.load("pass", rest="@workflow\nasync def late(): return 5")
    await app.sandbox.restart([app.module.late])
    await app.sandbox.settle()
    assert await app.result() == 5


SAGA = """
async with saga() as s:
    await s.run("{first}", a(1), undo=c("undo a"))
    {middle}
    await s.run("two", b(2), undo=c("undo b"))
    await go()
    await fail()
"""


def legs(first="one", middle="pass"):
    return SAGA.format(first=first, middle=middle)


async def test_a_saga_undoes_nothing_when_new_code_raises_early(app):
    await app.start(legs())
    await app.upgrade(legs(middle="1 / 0"))
    await app.block()
    assert app.effects == ["a(1)", "b(2)"]
    await app.deploy(legs())
    assert app.effects[2:] == ["fail()", "c(undo b)", "c(undo a)"]


async def test_an_added_leg_is_undone_in_its_place(app):
    await app.start(legs())
    await app.upgrade(legs(middle='await s.run("new", a(9), undo=c("undo new"))'))
    assert app.effects[2:] == ["a(9)", "fail()", "c(undo b)", "c(undo new)", "c(undo a)"]


async def test_an_added_leg_that_fails_blocks_rather_than_undo_half(app):
    await app.start(legs())
    await app.upgrade(legs(middle='await s.run("new", fail(9))'))
    assert "'two'" in await app.block()
    assert app.effects[2:] == ["fail(9)"]


async def test_a_renamed_leg_is_undone_once(app):
    await app.start(legs())
    await app.upgrade(legs(first="uno"))
    assert await app.paste("was renamed") == {"one": "uno"}
    assert app.effects[2:] == ["fail()", "c(undo b)", "c(undo a)"]


@pytest.mark.parametrize("leg", ["a(1)", "b(2)"])
@pytest.mark.parametrize("cancels", [False, True])
async def test_a_leg_whose_call_was_edited_is_undone(app, leg, cancels):
    await app.start(legs())
    await app.deploy(legs().replace(leg, "a(7)"))
    await (app.run.cancel() if cancels else app.wake())
    await app.sandbox.settle()
    with pytest.raises(RunCancelled if cancels else ValueError):
        await app.result()
    assert app.effects[-2:] == ["c(undo b)", "c(undo a)"]


async def test_a_cancel_waits_until_a_blocked_run_is_healed(app):
    await app.start(legs())
    await app.deploy(legs(first="uno"))
    await app.run.cancel()
    await app.sandbox.settle()
    await app.paste("was renamed")
    with pytest.raises(RunCancelled):
        await app.result()
    assert app.effects[2:] == ["c(undo b)", "c(undo a)"]


async def test_a_cancel_undoes_the_legs_recorded_beyond_an_added_step(app):
    await app.start(legs())
    await app.deploy(legs(middle=f"await {NEW}"))
    await app.run.cancel()
    await app.sandbox.settle()
    assert app.effects[2:] == ["c(9)", "c(undo b)", "c(undo a)"]


async def test_a_sleep_keeps_its_deadline_when_its_length_is_edited(app):
    await app.start('await sleep("nap", 86400)')
    await app.deploy(f'await {NEW}\nawait sleep("nap", 86400 * 30)')
    await app.sandbox.advance(86400)
    await app.result()


async def test_a_child_is_edited_while_its_parent_waits(app):
    inner = "@workflow\nasync def inner():\n await {}\n await sleep('nap', 3600)\n return 5"
    body = 'return await child("k", inner())'
    app.load(body, rest=inner.format(X))
    await app.sandbox.restart([app.module.flow, app.module.inner])
    app.run = await app.sandbox.start(app.module.flow())
    await app.sandbox.settle()
    for call, status in (X.replace("x", "w"), "parked"), (f"sequence({NEW}, {X})", "done"):
        app.load(body, rest=inner.format(call))
        await app.sandbox.restart([app.module.inner])
        await app.sandbox.advance(3600)
        assert (await app.run.info()).status == status
    assert app.effects == ["a(1)", "c(9)"]


async def test_a_step_added_to_the_winning_branch_does_not_make_it_lose(app):
    await app.start(f'won = await race("r", {X}, receive("never"))\nawait go()\nreturn won[0]')
    new = (
        f'won = await race("r", sequence({NEW}, {X}), receive("never"))\nawait go()\nreturn won[0]'
    )
    await app.upgrade(new)
    assert await app.result() == 0
