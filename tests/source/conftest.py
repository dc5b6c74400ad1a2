import importlib.util
import os
import sys
import textwrap
import uuid
from types import ModuleType

import pytest
from spelling import LIBRARIES, WAYS, respell

import everystep
from everystep.replay import workflows
from everystep.source import check_body, outline

WAY = WAYS.get(os.environ.get("WAY_OF_IMPORTING"))
EAGER = set(vars(everystep))

IMPORTS = f"""\
import {", ".join(LIBRARIES.split())}
import everystep as es
from everystep import *
from everystep import sleep as nap
"""
STEPS = """
@step
async def charge(*args) -> int: ...
@step
async def refund(*args) -> None: ...
@step
async def summarize(*args) -> str: ...
@workflow
async def other(*args): ...
"""


def pytest_configure(config):
    config.addinivalue_line("markers", "any_import: is run again under each way of importing")


@pytest.fixture
def load(tmp_path, monkeypatch):
    """Import text as a module, after some common imports and steps."""
    monkeypatch.setattr(workflows, "_defined", {})
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def load(text, name=None):
        name = name or f"app_{uuid.uuid4().hex}"
        path = tmp_path / f"{name}.py"
        text = STEPS + textwrap.dedent(text)
        if WAY:
            text, kit = respell(text, WAY, package=name)
            (tmp_path / "kit.py").write_text(kit)
            sys.modules[name] = ModuleType(name)
            sys.modules[name].__path__ = [str(tmp_path)]
            name += ".flows"
        path.write_text(text if WAY else IMPORTS + text)
        spec = importlib.util.spec_from_file_location(name, path)
        module = importlib.util.module_from_spec(spec)
        monkeypatch.setitem(sys.modules, name, module)
        spec.loader.exec_module(module)
        for export in set(everystep.__all__) - EAGER if WAY else ():
            vars(everystep).pop(export, None)  # as if no earlier test had used it
        return module

    return load


@pytest.fixture
def flow(load):
    """An undecorated `flow(x)` with this body, in a module that also has `rest`."""

    def flow(body, rest=""):
        body = textwrap.indent(textwrap.dedent(body), "    ")
        return load(f"{textwrap.dedent(rest)}\nasync def flow(x):\n{body}").flow

    return flow


@pytest.fixture
def first_check():
    """The earliest check that can see a breach in the body itself."""
    return outline if WAY and WAY.late else check_body
