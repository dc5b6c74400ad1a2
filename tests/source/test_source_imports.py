import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from spelling import WAYS

from everystep.errors import DefinitionError
from everystep.source import check_body, outline
from everystep.tools.lint import findings

HERE = Path(__file__).parent


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.slow
def test_the_rules_and_findings_hold_under_each_way_of_importing(way, tmp_path):
    """The process is a fresh one, where nothing has yet asked everystep for its lazy exports."""
    alone = ["-c", os.devnull, "--confcutdir", HERE, "--basetemp", tmp_path, "-pno:cacheprovider"]
    quick = ["-q", "--tb=line", "--assert=plain", "-pno:logging", "-Werror", "-omarkers=slow"]
    command = [sys.executable, "-m", "pytest", *alone, *quick, "-m", "any_import", HERE]
    env = os.environ | {"WAY_OF_IMPORTING": way, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    ran = subprocess.run(command, env=env, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stdout + ran.stderr
    assert int(re.search(r"(\d+) passed", ran.stdout)[1]) > 250


@pytest.mark.parametrize(
    "body",
    [
        "import everystep, everystep.testing\nawait everystep.sleep(x, 1)",
        "await importlib.import_module('everystep').sleep(x, 1)",
        "await getattr(es, 'sleep')(x, 1)",
        "try: from everystep import sleep\nexcept ImportError: sleep = None\nawait sleep(x, 1)",
        "await Kit.wait(x, 1)",
        "await slotted.wait(x, 1)",
    ],
)
def test_an_operation_is_known_by_rarer_ways_too(flow, body):
    rest = """
        import importlib
        class Kit: wait = es.sleep
        class Slotted: __slots__ = ["wait"]
        slotted = Slotted()
        slotted.wait = es.sleep
    """
    with pytest.raises(DefinitionError, match="ES101"):
        check_body(flow(body, rest))


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Add a module that nothing has imported, in a folder of the author's or of a library."""

    def write(name, text, folder="own"):
        (tmp_path / folder).mkdir(exist_ok=True)
        (tmp_path / folder / f"{name}.py").write_text(text)
        monkeypatch.syspath_prepend(tmp_path / folder)
        monkeypatch.setitem(sys.modules, name, None)  # so that it is forgotten afterwards
        del sys.modules[name]

    return write


def test_a_helper_that_the_body_imports_is_loaded_to_serve_and_not_to_define(flow, write):
    write("billing", "import everystep\nasync def pay(): await everystep.step('pay', print)")
    function = flow("from billing import pay\nawait pay()")
    check_body(function)
    assert "billing" not in sys.modules
    assert outline(function).has_name("pay", "")


def test_a_library_that_the_body_imports_is_loaded_only_to_check(flow, write):
    write("heavy", "from time import time as stamp", "site-packages")
    function = flow("import heavy\nheavy.stamp()")
    outline(function)
    assert "heavy" not in sys.modules
    assert [each.code for each in findings([function])] == ["ES204"]


@pytest.mark.parametrize("text", ["import not_installed", "raise SystemExit", "def"])
def test_a_module_that_cannot_be_imported_is_passed_over(flow, write, text):
    write("optional", text)
    function = flow("if x:\n import optional\n optional.go()\nawait sleep('a', 1)")
    assert outline(function).has_name("a", "")
    assert findings([function]) == []


def test_a_library_that_gets_its_operations_second_hand_is_read(flow, write):
    write("base", "from everystep import sleep as wait", "site-packages")
    write("addon", "from base import wait\nasync def pause(): await wait('a', 1)", "site-packages")
    with pytest.raises(DefinitionError, match="ES103"):
        outline(flow("await addon.pause(); await receive('a')", "import addon"))
