import pytest

from everystep.errors import DefinitionError
from everystep.source import check_body, name_problem, outline
from everystep.tools.lint import findings


def refusal(check, function):
    with pytest.raises(DefinitionError) as caught:
        check(function)
    return [finding.code for finding in caught.value.findings]


@pytest.mark.parametrize(
    "name", [None, 3, b"a", "", "12", "a#2", "a.undo", "a.end", "a\0", "a\ud800", "é" * 501]
)
def test_names_that_could_collide_or_not_be_stored_are_refused(name):
    assert name_problem(name)


@pytest.mark.parametrize(
    "name", ["a", "page 2", "https://a.example/#top", "1.2.3", "a#", "undo", "a#2\n", "é" * 500]
)
def test_ordinary_names_are_accepted(name):
    assert name_problem(name) is None


@pytest.mark.any_import
@pytest.mark.parametrize(
    ("code", "body"),
    [
        ("ES101", "await sleep(x, 1)"),
        ("ES101", "await sleep(5)"),
        ("ES101", "await nap(f'wait {x}', 1)"),
        ("ES101", "await es.receive(x)"),
        ("ES101", "await once(x, charge)"),
        ("ES101", "await race(charge(), refund())"),
        ("ES101", "await child(other())"),
        ("ES101", "if await patched(x): pass"),
        ("ES101", "async with es.saga() as s: await s.run(x, charge())"),
        ("ES101", "from everystep import sleep as doze\nawait doze(x, 1)"),
        ("ES101", "import everystep\nawait everystep.sleep(x, 1)"),
        ("ES101", "wait = sleep\nawait wait(x, 1)"),
        ("ES102", "await step('', charge)"),
        ("ES102", "await step(7, charge)"),
        ("ES102", "await charge(everystep_id='7')"),
        ("ES102", "await parallel(charge(), everystep_id='a#2')"),
        ("ES102", "await sleep('a.undo', 1)"),
        ("ES103", "await sleep('a', 1); await receive('a')"),
        ("ES103", "await parallel(nap('a', 1), es.sleep('a', 1))"),
        ("ES103", "async def inner(): await sleep('a', 1)\nawait inner(); await sleep('a', 1)"),
        ("ES104", "await step('a', charge); await refund(everystep_id='a')"),
        ("ES104", "await step('a', charge); await sleep('a', 1)"),
        ("ES104", "await (step('a', charge) if x else step('a', refund))"),
        ("ES104", "await sequence(step('a', charge), sequence(step('a', charge)))"),
        ("ES104", "await parallel(sequence(step('a', charge), step('a', charge)))"),
        ("ES104", "await parallel(charge(), everystep_id='a'); await step('a', charge)"),
    ],
)
def test_a_breach_in_the_body_is_refused(flow, first_check, code, body):
    assert refusal(first_check, flow(body)) == [code]


@pytest.mark.any_import
@pytest.mark.parametrize(
    "body",
    [
        "for _ in x: await sleep('a', 1); await step('b', charge)",
        "await parallel(*[child('a', other(n)) for n in x])",
        "await parallel(step('a', charge), step('a', charge)); await step('a', charge)",
        "await race('r', step('a', charge), step('a', charge))",
        "a = step('a', charge); b = step('a', charge); await parallel(a, b)",
        "await parallel(sequence(step('a', charge)), sequence(step('a', charge)))",
        "await step(x, charge); await step(x, charge)",
        "await charge(everystep_id=None); await charge(everystep_id=None)",
        "await receive('a', event='e'); await receive('b', event='e')",
        "await asyncio.sleep(x)",
        "sleep = x\nawait sleep(x)",
        "[await sleep(x) for sleep in x]",
        "await x.run(x); await x.sleep(1)",
        "await step('a', lambda: sleep(x, 1))",
        "async def inner(): await step('a', charge)\nawait inner(); await inner()",
        "async def inner(n): await inner(n); await sleep('a', 1)\nawait inner(x)",
        "def unused(): return sleep('a', 1)\nawait sleep('a', 1)",
        "@step\nasync def inner(): await step('a', charge)\nawait inner(); await step('a', charge)",
        "name = 'a'\nawait step(name, charge)\nname = 'b'\nawait step(name, charge)",
        "await defined_later(everystep_id='a'); await defined_later(everystep_id='a')",
    ],
)
def test_a_valid_body_is_accepted(flow, body):
    function = flow(body)
    check_body(function)
    outline(function)


@pytest.mark.any_import
def test_a_duplicate_label_is_refused_before_any_run(load):
    with pytest.raises(DefinitionError, match="ES103"):
        module = load("@workflow\nasync def f(): await sleep('leg', 1); await sleep('leg', 1)")
        outline(module.f.__wrapped__)


def test_a_duplicate_raises_at_import_and_names_both_places(load, tmp_path):
    with pytest.raises(DefinitionError) as caught:
        load("@workflow\nasync def f():\n await nap('a', 1)\n await es.receive('a')", "twice")
    path = tmp_path / "twice.py"
    lines = [n for n, line in enumerate(path.read_text().splitlines(), 1) if "'a'" in line]
    assert all(f"{path}:{line}" in str(caught.value) for line in lines)
    assert str(caught.value.findings[0]).startswith(f"{path}:{lines[1]}:8: ES103 ")


def test_a_global_that_the_import_has_yet_to_settle_is_not_trusted(load):
    load("""
        NAME = ""
        def configure():
            global NAME
            NAME = "pay"
        @workflow
        async def flow(x):
            await sleep(x)
            await step(NAME, charge)
        async def sleep(x): ...
    """)


def test_operations_are_found_through_a_closure(load):
    module = load("""
        def make(wait):
            async def flow(x): await wait(x, 1)
            return flow
    """)
    assert refusal(check_body, module.make(module.sleep)) == ["ES101"]


HELPERS = """
    async def pause(): await sleep("a", 1)
    async def pay(): await step("pay", charge)
    async def named(name): await step(name, charge)
    async def leg(s, label): await s.run(label, charge())
    def build(): return step("pay", charge)
    class Shop:
        async def buy(self): await self.wait()
        async def wait(self): await sleep("a", 1)
    shop = Shop()
    def logged(function):
        @functools.wraps(function)
        async def wrapper(*args): return await function(*args)
        return wrapper
    @logged
    async def decorated(): await sleep("a", 1)
"""


@pytest.mark.any_import
@pytest.mark.parametrize(
    ("code", "body"),
    [
        ("ES101", "async with saga() as s: await leg(s, 'a')"),
        ("ES102", "await named('12')"),
        ("ES103", "await parallel(pause()); await receive('a')"),
        ("ES103", "await shop.buy(); await pause()"),
        ("ES103", "await Shop().buy(); await pause()"),
        ("ES103", "await decorated(); await pause()"),
        ("ES104", "await pay(); await step('pay', charge)"),
        ("ES104", "await build(); await pay()"),
        ("ES104", "await functools.partial(named, 'pay')(); await pay()"),
    ],
)
def test_a_breach_across_helpers_is_refused_at_engine_start(flow, code, body):
    function = flow(body, HELPERS)
    check_body(function)
    assert refusal(outline, function) == [code]


@pytest.mark.any_import
@pytest.mark.parametrize(
    "body",
    [
        "await pause(); await pause(); await pay(); await pay()",
        "await parallel(pay(), build()); await step('pay', charge)",
        "await named('a'); await named('a')",
        "await step('b', pause); await once('c', pause); await sleep('a', 1)",
        "await charge(pause); await sleep('a', 1)",
    ],
)
def test_valid_use_of_helpers_is_accepted(flow, body):
    outline(flow(body, HELPERS))


def test_a_decorated_body_is_checked(load):
    module = load(HELPERS + "    @logged\n    async def flow(x): await sleep(x, 1)")
    assert refusal(check_body, module.flow) == refusal(outline, module.flow) == ["ES101"]


def test_a_reloaded_file_is_read_again(load):
    load("@workflow\nasync def f(): await nap('a', 1); await nap('b', 1)", "edited")
    with pytest.raises(DefinitionError):
        load("@workflow\nasync def f(): await nap('a', 1); await nap('a', 1)", "edited")


def test_a_file_edited_since_the_import_is_not_believed(load, tmp_path):
    module = load("async def f(): await nap('a', 1); await nap('b', 1)", "stale")
    path = tmp_path / "stale.py"
    path.write_text(path.read_text().replace("'b'", "'a'"))
    check_body(module.f)
    assert outline(module.f).has_name("b", "")


def test_a_body_whose_asserts_pytest_rewrote_is_still_checked():
    from everystep import sleep

    async def flow(x):
        assert x == 1
        await sleep(x, 1)

    assert refusal(check_body, flow) == ["ES101"]


def test_no_user_code_runs(flow):
    function = flow(
        "await lazy.thing(lazy, lazy[0]); await lazy(); await step(lazy, lazy)\n"
        "for each in lazy: await step(f'{each}{lazy}{real.name}', real.name)",
        """
        class Lazy:
            def fail(self, *args): raise SystemExit("ran")
            __getattribute__ = __getitem__ = __iter__ = __bool__ = __eq__ = __hash__ = fail
        class Real:
            name = property(Lazy.fail)
        lazy, real = Lazy(), Real()
        """,
    )
    check_body(function)
    outline(function)
    assert findings([function]) == []
