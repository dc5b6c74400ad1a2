import importlib.util
import sys
import textwrap
import uuid

import pytest

from everystep.replay import workflows

PRELUDE = """\
import asyncio, contextlib, datetime, functools, os, pathlib, random, re, time, uuid
import everystep as es
from everystep import *
from everystep import sleep as nap

@step
async def charge(*args) -> int: ...
@step
async def refund(*args) -> None: ...
@step
async def summarize(*args) -> str: ...
@workflow
async def other(*args): ...
"""


@pytest.fixture
def load(tmp_path, monkeypatch):
    """Import text as a module, after some common imports and steps."""
    monkeypatch.setattr(workflows, "_defined", {})
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def load(text, name=None):
        name = name or f"app_{uuid.uuid4().hex}"
        path = tmp_path / f"{name}.py"
        path.write_text(PRELUDE + textwrap.dedent(text))
        spec = importlib.util.spec_from_file_location(name, path)
        module = importlib.util.module_from_spec(spec)
        monkeypatch.setitem(sys.modules, name, module)
        spec.loader.exec_module(module)
        return module

    return load


@pytest.fixture
def flow(load):
    """An undecorated `flow(x)` with this body, in a module that also has `rest`."""

    def flow(body, rest=""):
        body = textwrap.indent(textwrap.dedent(body), "    ")
        return load(f"{textwrap.dedent(rest)}\nasync def flow(x):\n{body}").flow

    return flow
