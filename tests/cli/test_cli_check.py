import asyncio
import json
import signal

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


def test_a_warning_fails_only_a_strict_check(run, tmp_path):
    (tmp_path / "shop.py").write_text(FLOW.format("time.time()"))
    lenient = run("check", "shop", EVERYSTEP_URL="")
    assert lenient.returncode == 0
    assert lenient.stdout.startswith("shop.py:14:5: ES204 ")
    assert run("check", "shop", "--strict").returncode == 1


def test_errors_found_at_import_or_in_helpers_are_findings(run, tmp_path):
    for line, code in (
        ('await sleep("paid", 1)', "ES103"),
        ('await helper(); await sleep("pause", 2); await asyncio.sleep(1)', "ES105"),
    ):
        (tmp_path / "shop.py").write_text(FLOW.format(line))
        result = run("check", "shop.py", "--json")
        codes = {each["code"] for each in json.loads(result.stdout)["findings"]}
        assert (result.returncode, codes) == (1, {"ES103", code})


def test_a_path_is_imported_under_its_dotted_name(run, tmp_path):
    (package := tmp_path / "src" / "shop").mkdir(parents=True)
    (package / "__init__.py").touch()
    (package / "flows.py").write_text(FLOW.format("pass") + "assert __name__ == 'shop.flows'")
    assert run("check", "src/shop/flows.py").returncode == 0


def test_a_module_that_cannot_be_used_gets_one_line(run, tmp_path):
    (tmp_path / "typo.py").write_text("\nundefined")
    (tmp_path / "empty.py").touch()
    (tmp_path / "os.py").touch()
    for module, words in (
        ("typo", "typo.py:2: name 'undefined'"),
        ("empty", "defines no @workflow"),
        ("./os.py", "another module is named 'os'"),
    ):
        result = run("check", module)
        assert (result.returncode, result.stderr.count("\n")) == (2, 1)
        assert words in result.stderr


async def test_a_live_check_fails_on_a_rename_that_would_block_runs(run, launch, client, tmp_path):
    (shop := tmp_path / "shop.py").write_text(FLOW.format('await step("pack", pack)'))
    worker = launch("worker", "shop")
    handle = await client.start_by_name("order", id="order-1")
    while (await handle.info()).status != "parked":
        await asyncio.sleep(0.02)
    worker.send_signal(signal.SIGTERM)
    same = run("check", "shop", "--live")
    assert (same.returncode, same.stdout) == (0, "order: 1 run would go on\n")

    shop.write_text(FLOW.format('await step("pack-parcel", pack)'))
    renamed = run("check", "shop", "--live")
    assert renamed.returncode == 1
    assert all(words in renamed.stdout for words in ("1 run would block", "renamed=", "order-1"))
    assert (await handle.info()).status == "parked"
