import os
import subprocess
import sys

import pytest

import everystep
from everystep.source import check_body, outline
from everystep.tools.lint import findings

REST = """
    import enum
    NAME, PREFIX = "pay", "page"
    REGIONS = ["eu", "us"]
    class Names(enum.StrEnum):
        PAY = "pay"
    def page(n): return f"page {n}"
    def prefixed(prefix, n): return prefix + " " + str(n)
    async def named(name="fallback"): await charge(everystep_id=name)
    async def forward(**options): await charge(**options)
    async def run_as(name, function): await step(name, function)
    async def pay(*args): await step("pay", charge)
    async def leg(s, call): await s.run("pay", call)
    @contextlib.asynccontextmanager
    async def booking():
        async with saga() as s: yield s
    HANDLERS = {"card": pay, "free": named}
"""


@pytest.fixture
def read(flow):
    def read(body):
        function = flow(body, REST)
        return outline(function), f"{function.__module__}.charge"

    return read


@pytest.mark.any_import
@pytest.mark.parametrize(
    "body",
    [
        "await step('pay', refund)",
        "await refund(everystep_id='pay')",
        "await parallel(refund(), everystep_id='pay')",
        "await es.sleep('pay', 1)",
        "await step(NAME, refund)",
        "await step(Names.PAY, refund)",
        "await step('pay' if x else 'skip', refund)",
        "for name in ('pay', 'ship'): await step(name, refund)",
        "await named('pay')",
        "await named(name='pay')",
        "await forward(everystep_id='pay')",
        "await HANDLERS[x]()",
        "await parallel(*map(pay, x))",
        "await x.method(everystep_id='pay')",
        "async with saga() as s: await leg(s, refund())",
        "async with booking() as s: await s.run('pay', refund())",
        "await x.legs.run('pay', refund(), undo=refund)",
    ],
)
def test_a_literal_name_is_in_the_code_whatever_its_function(read, body):
    found, charge = read(body)
    assert found.has_name("pay", "moved.function")
    assert not found.has_name("paid", charge)


@pytest.mark.parametrize(
    "body",
    [
        "await charge('pay')",
        "await receive('wait', event='pay')",
        "await step('other', pay)",
        "await step('other', lambda: step('pay', charge))",
        "await named('other')",
        "await HANDLERS['free']()",
        "print('pay')",
    ],
)
def test_a_string_that_is_not_used_as_a_name_does_not_count(read, body):
    found, charge = read(body)
    assert not found.has_name("pay", charge)


@pytest.mark.parametrize(
    "name",
    [
        "f'page {x}'",
        "f'{PREFIX} {x:03}'",
        "'page ' + str(x)",
        "'page %d' % x",
        "'page {}'.format(x)",
        "'{0} {n}'.format(PREFIX, n=x)",
        "' '.join(['page', x])",
        "page(x)",
        "prefixed('page', x)",
    ],
)
@pytest.mark.parametrize("call", ["step({}, charge)", "run_as({}, charge)", "named({})"])
def test_a_pattern_vouches_only_for_its_own_function(read, name, call):
    found, charge = read("await " + call.format(name))
    assert found.has_name("page 3", charge)
    assert not found.has_name("sheet 3", charge)
    assert not found.has_name("page 3", "app.refund")
    assert not found.has_name("page 3", "")


@pytest.mark.parametrize("template", ["{{{}}} {}", "{{{0}}} {1}"])
def test_a_literal_brace_is_no_field_of_a_format(read, template):
    found, charge = read(f"await step({template!r}.format('a', 'b'), charge)")
    assert found.has_name("{a} b", charge)
    assert not found.has_name("{b} c", charge)


@pytest.mark.parametrize("name", ["'{:>{}} {}'.format(x, '1', 'b')", "'{.real} {}'.format(x, 'b')"])
def test_a_format_with_a_nested_or_dotted_field_fits_its_name(read, name):
    found, charge = read(f"await step({name}, charge)")
    assert found.has_name("3 b", charge)


def test_a_pattern_needs_a_known_function_or_some_text(read):
    found, charge = read("await step(x, charge); await step(f'{x}-{x}', x)")
    assert found.has_name("anything", charge)
    assert not found.has_name("a-b", "app.refund")
    found, charge = read("await step(f'page {x}', x); await step(x, lambda: 1)")
    assert found.has_name("page 1", charge)
    assert not found.has_name("other", charge.replace("charge", "flow.<locals>.<lambda>"))


def test_a_fork_pattern_vouches_only_for_forks(read):
    found, charge = read("await parallel(charge(), everystep_id=f'batch {x}')")
    assert found.has_name("batch 1", "") and found.has_name("batch 1", "everystep:parallel")
    assert not found.has_name("batch 1", "everystep:sleep")
    assert not found.has_name("batch 1", charge)


def test_a_name_from_a_constant_list_goes_when_its_item_goes(read):
    found, charge = read("for region in REGIONS: await step(f'deploy {region}', charge)")
    assert found.has_name("deploy eu", charge)
    assert not found.has_name("deploy asia", charge)


@pytest.mark.skipif(sys.version_info < (3, 14), reason="placeholders are new in Python 3.14")
def test_a_placeholder_in_a_partial_takes_the_next_argument(read):
    found, _ = read("await functools.partial(run_as, functools.Placeholder, charge)('pay')")
    assert found.has_name("pay", "moved.function")


def test_a_nested_step_function_is_known_by_its_qualified_name(read):
    found, charge = read("def fetch(): ...\nawait step(x, fetch)")
    assert found.has_name("any", charge.replace("charge", "flow.<locals>.fetch"))


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("await charge()", True),
        ("await parallel(*[charge(n) for n in x])", True),
        ("await parallel(*map(charge, x))", True),
        ("await named(None)", True),
        ("await named('a')", False),
        ("await refund()", False),
        ("await step('a', charge)", False),
        ("await step('a', lambda: charge())", False),
        ("async with saga() as s: await s.run('a', charge(), undo=charge())", False),
        ("async with saga() as s: await s.run('a', refund(), undo=lambda r: charge(r))", False),
        ("async with saga() as s: await leg(s, charge())", False),
    ],
)
def test_unnamed_calls(read, body, expected):
    found, charge = read(body)
    assert found.has_unnamed(charge) is expected


def test_without_source_the_string_constants_stand_in():
    space = {"es": everystep}
    exec(
        "async def helper(): await es.sleep('nap', 1)\n"
        "async def flow(x): await es.sleep(x, 1); await es.step('pay', x); await helper()",
        space,
    )
    check_body(space["flow"])
    found = outline(space["flow"])
    assert found.has_name("pay", "f") and found.has_name("nap", "")
    assert not found.has_name("gone", "f")
    assert [each.code for each in findings([space["flow"]])] == ["ES208"]
    exec("async def helper(): await es.sleep('nap', 2)", space)
    assert outline(space["flow"]).version != found.version


def test_helpers_that_multiply_are_read_in_bounded_time(flow):
    chain = "".join(f"def h{n}(a): return h{n + 1}(a) or h{n + 1}(a)\n" for n in range(40))
    function = flow("await h0(x); await step(h0(x), charge); await sleep('a', 1)", chain)
    assert outline(function).has_name("a", "")


@pytest.mark.parametrize("prefix", ["", "shop."])
def test_the_version_follows_the_code_and_not_the_process(tmp_path, prefix):
    def version(folder, limit):
        home = tmp_path / folder / prefix.rstrip(".")
        home.mkdir(parents=True)
        (home / "settings.py").write_text(f"LIMIT = {limit}")
        (home / "app.py").write_text(
            f"import {prefix}settings\nasync def flow(x): return x in {{'a', 'b', 'c', 'd'}}"
        )
        script = f"from {prefix}app import flow; import everystep.source as s"
        command = [sys.executable, "-c", f"{script}; print(s.outline(flow).version)"]
        root = os.path.dirname(everystep.__path__[0])
        env = os.environ | {"PYTHONHASHSEED": str(ord(folder)), "PYTHONPATH": root}
        return subprocess.check_output(command, cwd=tmp_path / folder, env=env)

    assert version("a", 1) == version("b", 1) != version("c", 2)
