"""Versions of one application module, as real source files, and a run that lives through them."""

import ast
import importlib.util
import re
import sys
import textwrap
from pathlib import Path

from everystep.check import check_live

MODULE = "shop"
PRELUDE = """\
import asyncio, dataclasses
from everystep import *

def did(name, *args):
    now = context.current()
    effect = f"{name}({', '.join(map(str, args))})"
    now.resources.append((now.run_id, effect, now.idempotency_key))
    return effect

@step
async def a(*args): return did("a", *args)
@step
async def b(*args): return did("b", *args)
@step
async def c(*args): return did("c", *args)
@step
async def fail(*args): raise ValueError(did("fail", *args))
@step(retry=Retry(9, delay=3600, factor=1))
async def flaky(*args): raise ValueError(did("flaky", *args))
@workflow
async def kid(*args): return await a("kid", *args)

def go(): return receive("go")
"""


def source(body: str, renamed=None, rest: str = "") -> str:
    body = textwrap.indent(textwrap.dedent(body), "    ")
    head = f"@workflow(renamed={renamed!r})\nasync def flow():"
    return f"{PRELUDE}{textwrap.dedent(rest)}\n{head}\n{body}\n"


def suggested(message: str, condition: str) -> dict:
    """The declaration that a block offers for one reading, exactly as it would be pasted."""
    found = re.search(rf"{condition}[^{{]*?, declare renamed=(\{{.*?\}})\.", message)
    assert found, message
    return ast.literal_eval(found[1])


class App:
    def __init__(self, sandbox, folder: Path) -> None:
        self.sandbox, self.folder = sandbox, folder
        self.log = sandbox.resources = []
        self.has_source = True
        self._versions = 0

    def load(self, body: str, renamed=None, rest: str = ""):
        self._versions += 1
        self._last = body, rest
        path = self.folder / str(self._versions) / f"{MODULE}.py"
        spec = importlib.util.spec_from_file_location(MODULE, path)
        sys.modules[MODULE] = module = importlib.util.module_from_spec(spec)
        text = source(body, renamed, rest)
        if self.has_source:
            path.parent.mkdir()
            path.write_text(text)
        exec(compile(text, str(path) if self.has_source else "<cell>", "exec"), vars(module))
        self.module = module
        return module.flow

    async def start(self, body: str, renamed=None, rest: str = "") -> None:
        await self.deploy(body, renamed, rest)
        self.run = await self.sandbox.start(self.module.flow())
        await self.sandbox.settle()

    async def deploy(self, body: str, renamed=None, rest: str = "") -> None:
        await self.sandbox.restart([self.load(body, renamed, rest)])
        await self.sandbox.settle()

    async def wake(self) -> None:
        await self.run.send("go")
        await self.sandbox.settle()

    async def upgrade(self, body: str, renamed=None, rest: str = "") -> None:
        await self.deploy(body, renamed, rest)
        await self.wake()

    async def paste(self, condition: str) -> dict:
        """Deploy the same code again, with the declaration that the block offers."""
        declaration = suggested(await self.block(), condition)
        body, rest = self._last
        await self.deploy(body, declaration, rest)
        return declaration

    async def predict(self, body: str, renamed=None, rest: str = ""):
        (group,) = await check_live(self.sandbox, [self.load(body, renamed, rest)])
        return group

    async def block(self) -> str:
        info = await self.run.info()
        assert info.status == "blocked", (info.status, info.error, self.effects)
        return info.error["message"]

    async def result(self):
        return await self.run.result(timeout=0)

    async def clear(self) -> None:
        """End every run, and forget the effects."""
        for run in await self.sandbox.list(status=["queued", "running", "parked", "blocked"]):
            await self.sandbox.handle(run.id).cancel(force=True)
        self.log.clear()

    @property
    def effects(self) -> list[str]:
        return [effect for _, effect, _ in self.log]

    def keys_of(self, effect: str) -> set[str]:
        return {key for _, each, key in self.log if each == effect}
