import asyncio
import importlib
import json
import sys

import pytest

from everystep import Engine
from everystep.replay import workflows

FLOW = """
import asyncio, time
from everystep import receive, sleep, step, workflow
print("imported")

@step
async def pack(): ...

async def helper():
    await sleep("pause", 1)

@workflow
async def order():
    {}
    await receive("paid")
"""


@pytest.fixture
def write(tmp_path, monkeypatch):
    """`write(name, code)` adds a module, and forgets the workflows that were defined before."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)

    def write(name, code):
        monkeypatch.setattr(workflows, "_defined", {})
        (file := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        file.write_text(code)
        importlib.invalidate_caches()

    yield write
    for name in [name for name in sys.modules if name.startswith("shop")]:
        del sys.modules[name]


async def test_a_warning_fails_only_a_strict_check(cli, write):
    write("shop.py", FLOW.format("time.time()"))
    lenient = await cli("check", "shop", EVERYSTEP_URL=None)
    assert lenient.exit_code == 0
    assert lenient.stdout.startswith("shop.py:14:5: ES204 ")
    assert (await cli("check", "shop", "--strict")).exit_code == 1


@pytest.mark.parametrize("live", [[], ["--live"]])
@pytest.mark.parametrize(
    ("line", "codes"),
    [
        ('await sleep("paid", 1)', {"ES103"}),
        (
            'await helper(); await sleep("pause", 2); await asyncio.to_thread(id)',
            {"ES103", "ES105"},
        ),
    ],
)
async def test_errors_at_import_or_in_helpers_are_findings(cli, client, write, line, codes, live):
    write("shop.py", FLOW.format(line))
    result = await cli("check", "shop.py", "--json", *live)
    report = json.loads(result.stdout)
    assert sorted(each["code"] for each in report["findings"]) == sorted(codes)
    assert (result.exit_code, report["live"]) == (1, None)


async def test_a_breach_in_a_module_that_only_a_body_imports_is_a_finding(cli, write):
    write("shop_more.py", FLOW.format('await sleep("paid", 1)'))
    write("shop.py", FLOW.format("import shop_more; await shop_more.helper()"))
    result = await cli("check", "shop")
    assert (result.exit_code, result.stdout[:25]) == (1, "shop_more.py:15:11: ES103")


async def test_a_path_is_imported_under_its_dotted_name(cli, write):
    write("src/shop/__init__.py", "")
    write("src/shop/flows.py", FLOW.format("pass") + "assert __name__ == 'shop.flows'")
    assert (await cli("check", "src/shop/flows.py")).exit_code == 0


@pytest.mark.parametrize(
    ("file", "code", "words"),
    [
        ("shop.py", "\nundefined", "shop.py:2: name 'undefined'"),
        ("shop.py", "def", "(shop.py, line 1)"),
        ("shop.py", "", "defines no @workflow"),
        ("os.py", "", "another module is named 'os'"),
    ],
)
async def test_a_module_that_cannot_be_used_gets_one_line(cli, write, file, code, words):
    write(file, code)
    result = await cli("check", file)
    assert (result.exit_code, result.stderr.count("\n")) == (2, 1)
    assert words in result.stderr


@pytest.mark.parametrize("command", ["check", "worker"])
@pytest.mark.parametrize(
    ("target", "names"),
    [("shop", "shop.flows, shop.more"), ("./shop", "shop/flows.py, shop/more/__init__.py")],
)
def test_a_package_without_workflows_names_its_submodules(run, write, command, target, names):
    for name in "__init__", "models":
        write(f"shop/{name}.py", "")
    for name in "flows", "more/__init__":
        write(f"shop/{name}.py", FLOW.format("pass"))
    result = run(command, target)
    assert (result.returncode, result.stderr.count("\n")) == (2, 1)
    assert result.stderr.endswith(f"Name the module that does: {names}\n")


async def test_a_workflow_without_source_is_not_passed_as_clean(cli, write):
    write("shop.py", f"exec({FLOW.format('pass')!r})")
    result = await cli("check", "shop")
    assert "ES208 `order` was not checked" in result.stdout
    assert (result.exit_code, "No findings" in result.stderr) == (0, False)
    assert (await cli("check", "shop", "--strict")).exit_code == 1


async def test_a_live_check_fails_on_a_rename_that_would_block_runs(cli, client, write):
    write("shop.py", FLOW.format('await step("pack", pack)'))
    order = importlib.import_module("shop").order
    async with Engine(client.url, schema=client.schema, workflows=[order]):
        handle = await client.start(order(), id="order-1")
        while (await handle.info()).status != "parked":
            await asyncio.sleep(0.01)
    same = await cli("check", "shop", "--live")
    assert (same.exit_code, same.stdout) == (0, "order: 1 run would go on\n")

    write("shop_v2.py", FLOW.format('await step("pack-parcel", pack)'))
    renamed = await cli("check", "shop_v2", "--live")
    assert renamed.exit_code == 1
    assert all(words in renamed.stdout for words in ("1 run would block", "renamed=", "order-1"))
    assert "No findings" not in renamed.stderr
    assert renamed.output.endswith("1 unfinished run. The source itself has no findings.\n")
    assert (await handle.info()).status == "parked"


def test_the_demos_workflows_have_no_finding(run):
    result = run("check", "everystep.tools.cli.demo.trips", "--strict")
    assert (result.returncode, result.stdout) == (0, "")
