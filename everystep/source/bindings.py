"""Where a function, or a module, gives each of its variables a value."""

import ast
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from typing import Literal, NamedTuple

from everystep.source.files import Def


class Binding(NamedTuple):
    """One place that gives a variable a value: an assignment, a loop, a `with` or an import."""

    how: Literal["is", "item of", "entered", "imported", "unknown"]
    node: ast.AST
    module: str = ""  # the module that an import loads, with its leading dots if relative
    name: str = ""  # the name that it imports. "." stands for the top-level package


def own_nodes(root: ast.AST) -> Iterator[ast.AST]:
    """The nodes of a function or module, without the insides of its functions and classes."""
    body = getattr(root, "body", [])
    pending: list[ast.AST] = body[::-1] if isinstance(body, list) else [body]
    while pending:
        node = pending.pop()
        yield node
        if not isinstance(node, Def | ast.ClassDef):
            pending += reversed(list(ast.iter_child_nodes(node)))


@lru_cache(maxsize=64)
def parents(root: ast.AST) -> dict[ast.AST, ast.AST]:
    return {child: node for node in ast.walk(root) for child in ast.iter_child_nodes(node)}


@lru_cache(maxsize=1024)
def bindings(root: ast.AST) -> dict[str, list[Binding]]:
    """Every binding in a function or module, by the variable's name."""
    found = defaultdict(list)
    targets: dict[ast.AST | None, Binding] = {}
    for node in own_nodes(root):
        match node:
            case ast.Assign():
                targets |= dict.fromkeys(node.targets, Binding("is", node.value))
            case ast.AnnAssign(value=ast.expr() as value) | ast.NamedExpr(value=value):
                targets[node.target] = Binding("is", value)
            case ast.AugAssign(target=ast.Name(id=name)):
                result = ast.BinOp(ast.Name(name, ast.Load()), node.op, node.value)
                targets[node.target] = Binding("is", ast.copy_location(result, node))
            case ast.For() | ast.AsyncFor() | ast.comprehension():
                targets[node.target] = Binding("item of", node.iter)
            case ast.withitem():
                targets[node.optional_vars] = Binding("entered", node.context_expr)
            case ast.Name(ctx=ast.Store()):
                found[node.id].append(targets.get(node, Binding("unknown", node)))
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
                found[node.name].append(Binding("is", node))
            case ast.Import():
                for alias in node.names:
                    variable = alias.asname or alias.name.partition(".")[0]
                    taken = "" if alias.asname else "."
                    found[variable].append(Binding("imported", node, alias.name, taken))
            case ast.ImportFrom():
                module = "." * node.level + (node.module or "")
                for alias in node.names:
                    binding = Binding("imported", node, module, alias.name)
                    found[alias.asname or alias.name].append(binding)
            case ast.ExceptHandler() | ast.MatchAs() | ast.MatchStar() if node.name:
                found[node.name].append(Binding("unknown", node))
    for name, given in found.items():
        if any(each.how == "imported" for each in given):
            found[name] = [each for each in given if not _is_fallback(each, root)] or given
    for node in ast.walk(root):
        if isinstance(node, ast.Global | ast.Nonlocal):
            for name in node.names:
                found[name].append(Binding("unknown", node))
    return dict(found)


def _is_fallback(binding: Binding, root: ast.AST) -> bool:
    """Is this binding in an `except ImportError` handler, as a fallback for an import?"""
    node: ast.AST | None = binding.node
    while node and not isinstance(node, ast.ExceptHandler):
        node = parents(root).get(node)
    caught = ast.unparse(node.type) if isinstance(node, ast.ExceptHandler) and node.type else ""
    return "ImportError" in caught or "ModuleNotFoundError" in caught
