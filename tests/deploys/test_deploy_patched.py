"""`patched` is False exactly where a run had already been."""

import pytest

from everystep.model.records import DONE, Record
from everystep.replay.interpreter import Interpreter
from everystep.replay.replay import Facts

pytestmark = pytest.mark.asyncio(loop_scope="module")


async def test_it_is_false_behind_a_run_and_true_ahead_of_it(app):
    await app.start("await a()\nawait go()")
    new = 'x = await patched("x")\nawait a()\ny = await patched("y")\nawait go()\n'
    await app.upgrade(new + 'return x, y, await patched("z")')
    assert await app.result() == (False, False, True)


async def test_a_new_run_takes_the_new_path(app):
    await app.start('await (b() if await patched("p") else a())\nawait go()')
    await app.wake()
    assert app.effects == ["b()"]


async def test_an_old_run_keeps_to_the_old_path_on_every_replay(app):
    await app.start("await a()\nfor _ in range(3): await go()")
    await app.upgrade('await (b() if await patched("p") else a())\nfor _ in range(3): await go()')
    await app.wake()
    await app.wake()
    await app.result()
    assert app.effects == ["a()"]


async def test_each_turn_of_a_loop_has_its_own_answer(app):
    await app.start("for _ in range(4): await go()")
    await app.wake()
    new = 'got = []\nfor _ in range(4):\n got.append(await patched("p"))\n await go()\nreturn got'
    await app.upgrade(new)
    await app.wake()
    await app.wake()
    assert await app.result() == [False, False, True, True]


BRANCH = """
    async def branch(n):
        await receive("first", event=f"first {{n}}")
        answer = {}
        await receive("second")
        return answer
"""


async def test_a_sibling_that_is_further_on_does_not_answer_for_a_branch(app):
    body = 'return await parallel(branch(0), branch(1), everystep_id="f")'
    await app.start(body, rest=BRANCH.format("None"))
    await app.run.send("first 1")
    await app.sandbox.settle()
    await app.deploy(body, rest=BRANCH.format('await patched("p")'))
    for event in "first 0", "second", "second":
        await app.run.send(event)
    await app.sandbox.settle()
    assert await app.result() == (True, False)


async def test_the_end_of_a_branch_was_passed_if_the_fork_was(app):
    body = 'got = await parallel(sequence(a(){}), everystep_id="f")\nawait go()\nreturn got'
    await app.start(body.format(""))
    await app.upgrade(body.format(', patched("p")'))
    assert await app.result() == (("a()", False),)


async def test_it_does_not_change_who_won_a_race(app):
    race = 'race("r", sequence({0}receive("no")), sequence({1}a()))'
    body = f"won = await {race}\nawait go()\nreturn won"
    await app.start(body.format("", ""))
    await app.upgrade(body.format('patched("p"), ', 'patched("q"), '))
    assert await app.result() == (1, (False, "a()"))


@pytest.mark.parametrize("first", ["await a()", 'await patched("p")\nawait a()'])
async def test_it_can_be_deleted_without_a_declaration(app, first):
    waits = "\nfor _ in range(2): await go()"
    await app.start(first + waits)
    await app.upgrade('await patched("p")\nawait a()' + waits)
    await app.upgrade("await a()" + waits)
    await app.result()


async def test_it_protects_a_change_to_a_saga_that_has_begun_to_undo(app):
    body = 'async with saga() as s:\n await s.run("x", a(), undo=flaky())\n {}\n await fail()'
    await app.start(body.format("pass"))
    await app.deploy(body.format('if await patched("p"): await s.run("y", b(), undo=c())'))
    await app.sandbox.advance(3600)
    assert set(app.effects) == {"a()", "fail()", "flaky()"}
    assert (await app.run.info()).status == "parked"


@pytest.mark.parametrize("wait", ["asyncio.sleep(86400)", "asyncio.gather(asyncio.sleep(86400))"])
async def test_a_run_that_sleeps_beyond_it_has_passed_it(app, wait):
    await app.start(f"await a()\nawait {wait}")
    new = f'await a()\nx = await patched("x")\nawait {wait}\nreturn x, await patched("y")'
    await app.deploy(new)
    await app.sandbox.advance(86400)
    assert await app.result() == (False, True)


@pytest.mark.parametrize("mend", ["resume", "rewind"])
async def test_the_timeout_of_a_step_that_is_to_run_again_does_not_answer(app, mend):
    rest = "@step\nasync def broken(): raise ValueError('no')\n"
    old = "await asyncio.wait_for(broken(), 100)"
    await app.start(f"await a()\n{old}", rest=rest)
    await app.deploy(f'await a()\nif await patched("fix"): return "fixed"\n{old}', rest=rest)
    await (app.run.resume() if mend == "resume" else app.run.rewind("2"))
    await app.sandbox.settle()
    assert await app.result() == "fixed"


async def test_a_sleep_that_was_removed_does_not_answer_for_later_code(app):
    await app.start("await asyncio.sleep(1)\nawait go()")
    await app.sandbox.advance(2)
    await app.upgrade('await go()\nreturn await patched("p")')
    assert await app.result() is True


async def test_the_end_of_a_task_was_passed_if_its_creator_went_on(app):
    body = "got = await asyncio.gather(sequence(a(){}))\nawait go()\nreturn got"
    await app.start(body.format(""))
    await app.upgrade(body.format(', patched("p")'))
    assert await app.result() == [("a()", False)]


@pytest.mark.parametrize(
    ("in_task", "in_body", "order"),
    [
        ("b()", 'sequence(a(), patched("p"))', ["1", "~task.1.1"]),
        ('sequence(a(), patched("p"))', "b()", ["~task.1.1", "1"]),
    ],
)
async def test_a_crash_before_its_answer_commits_leaves_it_true(app, in_task, in_body, order):
    flow = app.load(f"task = asyncio.create_task({in_task})\nawait {in_body}\nawait task")
    facts = Facts("run", "history", flow.__everystep__, "[[], {}]")
    first = Interpreter(facts, [])
    asked = {each.key: each for each in first.advance()}
    first.close()
    history = [
        Record(seq, key, DONE, asked[key].name, asked[key].digest, "null")
        for seq, key in enumerate(order, 1)
    ]
    second = Interpreter(facts, history)
    answers = [each.action.value for each in second.advance()]
    second.close()
    assert answers == ["true"]
