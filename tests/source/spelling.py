"""Rewrites a test's module, so that it gets what it uses by one particular way of importing."""

import ast
from typing import NamedTuple

import everystep

LIBRARIES = "anyio asyncio contextlib datetime functools os pathlib random re time uuid"


class Way(NamedTuple):
    """Templates, in which `{m}` is a module, `{n}` a name in it, and `{p}` the test's package."""

    statement: str
    use: str
    kit: str = ""  # a line of the package's own module `kit`
    inside: bool = False  # the statement is in each function, and not at the top
    late: bool = False  # it takes the application's own code to tell, so `@workflow` cannot
    libraries: bool = True  # other modules are imported this way too


_EXPORT = "from {m} import {n} as {m}_{n}"
_LAZY = (
    "import importlib\n"
    "def __getattr__(name):\n"
    "    if name.startswith('_'): raise AttributeError(name)\n"
    "    module, _, name = name.partition('_')\n"
    "    return getattr(importlib.import_module(module), name)"
)
WAYS = {
    "import": Way("import {m}", "{m}.{n}"),
    "import as": Way("import {m} as my_{m}", "my_{m}.{n}"),
    "from import star": Way("from {m} import *", "{n}", libraries=False),
    "from import as": Way(_EXPORT, "{m}_{n}"),
    "re-exported names": Way("import {p}.kit", "{p}.kit.{m}_{n}", _EXPORT),
    "a re-exported module": Way("from .kit import *", "my_{m}.{n}", "import {m} as my_{m}"),
    "lazy re-exports": Way("from . import kit", "kit.{m}_{n}", _LAZY, late=True),
    "import inside": Way("import {m}", "{m}.{n}", inside=True),
    "from import inside": Way(_EXPORT, "{m}_{n}", inside=True),
    "re-exports inside": Way(
        "from .kit import {m}_{n}", "{m}_{n}", _EXPORT, inside=True, late=True
    ),
}


def respell(text, way, package):
    """The module's new text, and that of its `kit`."""
    tree = ast.parse(text)
    speller = _Speller(way, package, _bound_in(tree))
    tree = speller.visit(tree)
    head = [f"import {name}" for name in LIBRARIES.split() if not way.libraries]
    return "\n".join([*head, *speller.top, ast.unparse(tree)]), "\n".join(speller.kit)


def _bound_in(tree):
    """Names that the text gives a meaning of its own."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            yield node.id
        elif isinstance(node, ast.alias):
            yield node.asname or node.name
        elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            yield node.name


class _Speller(ast.NodeTransformer):
    def __init__(self, way, package, bound):
        self.way, self.package, self.bound = way, package, set(bound)
        self.top, self.kit, self.local = {}, {}, None

    def visit_Name(self, node):
        name = {"nap": "sleep"}.get(node.id, node.id)
        is_ours = name in everystep.__all__ and node.id not in self.bound
        return self._spell("everystep", name) if is_ours else node

    def visit_Attribute(self, node):
        owner = getattr(node.value, "id", None)
        if owner == "es":
            return self._spell("everystep", node.attr)
        if self.way.libraries and owner in LIBRARIES.split():
            return self._spell(owner, node.attr)
        return self.generic_visit(node)

    def visit_FunctionDef(self, node):
        if self.local is not None or not self.way.inside:
            return self.generic_visit(node)
        body, node.body = node.body, []
        self.generic_visit(node)
        self.local = {}
        body = [self.visit(statement) for statement in body]
        node.body = ast.parse("\n".join(self.local)).body + body
        self.local = None
        return node

    visit_AsyncFunctionDef = visit_FunctionDef

    def _spell(self, module, name):
        way = self.way
        if way.inside and self.local is None:  # such as a decorator
            way = WAYS["import as"]
        statement, use, kit = (each.format(m=module, n=name, p=self.package) for each in way[:3])
        (self.top if self.local is None else self.local)[statement] = None
        self.kit[kit] = None
        return ast.parse(use, mode="eval").body
