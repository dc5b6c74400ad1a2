"""Works out what an expression may stand for, through variables, arguments and helpers.

The answer is a list of options: the values that the expression might have. Each is a loaded object
or one of the stand-ins below. If there is only one option, the value is certain.
"""

from __future__ import annotations

import ast
import builtins
import functools
from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property, partial
from importlib import import_module
from importlib.util import resolve_name
from itertools import takewhile
from types import FunctionType, MethodType
from typing import Any

from everystep.source.bindings import Binding, bindings, own_nodes
from everystep.source.files import Def, source_of
from everystep.source.imports import Importer
from everystep.source.objects import (
    attribute,
    closure,
    dotted,
    is_a,
    is_helper,
    operation,
    unwrap,
)

SAGA = object()  # stands for the value of `saga()`
LEG = object()  # stands for a saga's `run` method
MAX_DEPTH = 16
# Visits to one helper. If each helper calls the next twice, the number grows exponentially.
MAX_VISITS = 300
MAX_OPTIONS = 256
_PLACEHOLDER = getattr(functools, "Placeholder", object())  # new in Python 3.14


@dataclass(frozen=True)
class Expr:
    """Stands for an expression whose value is unknown, or for a function defined in another."""

    node: ast.AST
    frame: Frame


@dataclass(eq=False)
class Instance:
    """Stands for some instance of a known class."""

    of: type


@dataclass(eq=False)
class Bound:
    """A method or a `partial`: a function that already has the options for some arguments."""

    function: object
    given: list[list[object]]
    keywords: dict[str, list[object]] = field(default_factory=dict)


@dataclass(eq=False)
class Frame:
    """One function, as reached by one call."""

    node: Def
    function: FunctionType  # the loaded function that `node` defines, or is nested in
    importer: Importer
    parent: Frame | None = None
    callers: tuple[Def, ...] = ()
    # globals that the module, still being imported, assigns later
    unsettled: frozenset[str] = frozenset()
    arguments: dict[str, list[object]] = field(default_factory=dict)
    _evaluated: Counter[Def] = field(default_factory=Counter)  # shared by a workflow's frames
    _known: dict[ast.AST, list[object]] = field(default_factory=dict)

    @property
    def home(self) -> str:
        return self.importer.home

    @property
    def file(self) -> str:
        return self.function.__code__.co_filename

    @property
    def parameters(self) -> dict[str, ast.arg]:
        return {a.arg: a for a in ast.iter_child_nodes(self.node.args) if isinstance(a, ast.arg)}

    def options(self, node: ast.AST) -> list[object]:
        """The values that the expression might have. The list is never empty."""
        if node not in self._known:
            self._known[node] = [Expr(node, self)]  # in case it refers to itself
            if 0 < len(found := self._options(node)) <= MAX_OPTIONS:
                self._known[node] = found
        return self._known[node]

    def enter(self, callee: object, call: ast.Call | None = None) -> Frame | None:
        """The frame of a helper that has source, with what is known of the call's arguments."""
        known = bound(callee)
        callee = unwrap(known.function, self.home)
        if is_a(callee, Expr) and isinstance(callee.node, Def):
            if getattr(callee.node, "decorator_list", None):
                return None
            frame = Frame(callee.node, callee.frame.function, self.importer, callee.frame)
        elif is_helper(callee, self.home) and (source := source_of(callee)):
            frame = Frame(source.node, callee, self.importer)
        else:
            return None
        frame.callers, frame._evaluated = (*self.callers, self.node), self._evaluated
        # One decorator's wrapper can front several helpers, so a repeat may not be recursion.
        if frame.callers.count(frame.node) > 2 or len(frame.callers) > MAX_DEPTH:
            return None
        if call:
            frame._bind(self._applied(known, call.args, call.keywords), call)
        return frame

    def _applied(self, to: Bound, args: list[ast.expr], keywords: list[ast.keyword]) -> Bound:
        """`to`, with the arguments of one more call or `partial` added."""
        plain = takewhile(lambda argument: not isinstance(argument, ast.Starred), args)
        named = {each.arg: self.options(each.value) for each in keywords if each.arg}
        more = map(self.options, plain)
        given = [next(more, each) if each[0] is _PLACEHOLDER else each for each in to.given]
        return Bound(to.function, [*given, *more], to.keywords | named)

    def _bind(self, known: Bound, call: ast.Call) -> None:
        """Match the call's arguments, and the defaults that apply, to this frame's parameters."""
        spec = self.node.args
        positional = [*spec.posonlyargs, *spec.args]
        arguments = {p.arg: value for p, value in zip(positional, known.given, strict=False)}
        self.arguments = arguments | known.keywords
        if all(k.arg for k in call.keywords) and ast.Starred not in map(type, call.args):
            defaults = [
                *zip(positional[::-1], spec.defaults[::-1], strict=False),
                *zip(spec.kwonlyargs, spec.kw_defaults, strict=True),
            ]
            outside = self.parent or self
            self.arguments = {p.arg: outside.options(d) for p, d in defaults if d} | self.arguments

    def _options(self, node: ast.AST) -> list[object]:
        unknown = Expr(node, self)
        match node:
            case ast.Constant():
                return [node.value]
            case ast.Name():
                return self._variable(node.id)
            case ast.Attribute():
                return [self._member(base, node.attr, unknown) for base in self.options(node.value)]
            case ast.IfExp():
                return self.options(node.body) + self.options(node.orelse)
            case ast.BoolOp():
                either = [option for value in node.values for option in self.options(value)]
                return [option for option in either if option is not None]
            case ast.NamedExpr():
                return self.options(node.value)
            case ast.Subscript() if not isinstance(node.slice, ast.Slice):
                return self._items(node.value, self.options(node.slice))
            case ast.Call():
                return [r for f in self.options(node.func) for r in self._results(f, node)]
        return []

    def _variable(self, name: str) -> list[object]:
        """The options for a name, looked up as Python would: local, enclosing, global, built-in."""
        given = bindings(self.node).get(name, ())
        found = [option for each in given for option in self._bound_by(each)]
        if all(each.how == "imported" for each in given):  # one thing, imported twice, is certain
            found = list({id(each): each for each in found}.values())
        if parameter := self.parameters.get(name):
            return found + (self.arguments.get(name) or self._annotated(parameter))
        if found:
            return found
        if self.parent:
            return self.parent._variable(name)
        if name in self.function.__code__.co_freevars:
            spaces = [closure(self.function)]
        else:
            spaces = [] if name in self.unsettled else [self.function.__globals__, vars(builtins)]
        return [space[name] for space in spaces if name in space][:1]

    def _annotated(self, parameter: ast.arg) -> list[object]:
        """The options for a parameter whose argument is unknown, going by its annotation.

        The annotated class is never the only option, since a subclass may be passed.
        """
        kinds = self.options(parameter.annotation) if parameter.annotation else []
        return [Expr(parameter, self), *(Instance(k) for k in kinds if is_a(k, type))]

    def _bound_by(self, binding: Binding) -> list[object]:
        unknown = Expr(binding.node, self)
        match binding.how:
            case "is":
                return self.options(binding.node)
            case "item of":
                return self._items(binding.node, None) or [Expr(ast.Pass(), self)]
            case "entered":
                entered = self.options(binding.node)
                return entered if all(o is SAGA for o in entered) else [*entered, unknown]
            case "imported":
                found = self._imported(binding)
                return [unknown if found is None else found]
        return [unknown]

    def _imported(self, binding: Binding) -> object | None:
        try:
            module = resolve_name(binding.module, self.function.__globals__.get("__package__"))
        except ImportError:
            return None
        if binding.name not in ("", "."):
            return self.importer.imported(module, binding.name)
        loaded = self.importer.module(module)
        return self.importer.module(module.partition(".")[0]) if binding.name else loaded

    def _items(self, node: ast.AST, keys: list[object] | None) -> list[object]:
        """What a container gives when indexed by one of `keys`, or when looped over."""
        found: list[object] = []
        for each in self.options(node):
            box: Any = each
            items: list[object] = []
            if type(box) is dict and keys is None:
                items = list(box)
            elif type(box) is dict and keys:
                exact = all(type(key) is str and key in box for key in keys)
                items = [box[key] for key in keys] if exact else list(box.values())
            elif any(type(box) is kind for kind in (tuple, list, set, frozenset)):
                items = list(box)
            elif is_a(box, Expr):
                parts = getattr(box.node, "elts", [])
                if isinstance(box.node, ast.Dict):
                    parts = box.node.values if keys else filter(None, box.node.keys)
                items = [option for part in parts for option in box.frame.options(part)]
            if not items:
                return []
            found += items
        # A container can change at run time, so even its only item is not certain. Listing that
        # item twice says so.
        return found * 2 if len(found) == 1 else found

    def _results(self, callee: object, call: ast.Call) -> list[object]:
        """The values that calling `callee` might return."""
        if operation(callee) == "saga":
            return [SAGA]
        if callee is partial and call.args:
            functions = self.options(call.args[0])
            return [self._applied(bound(f), call.args[1:], call.keywords) for f in functions]
        match [self.options(argument) for argument in call.args if callee is import_module]:
            case [[name]] if is_a(name, str) and (module := self.importer.module(name)) is not None:
                return [module]
        match [self.options(argument) for argument in call.args if callee is getattr]:
            case [owners, [name]] if is_a(name, str):
                return [self._member(owner, name, Expr(call, self)) for owner in owners]
        if is_a(callee, type) and callee.__module__ != "builtins":
            return [Instance(callee)]
        if (frame := self.enter(callee, call)) and self._evaluated[frame.node] < MAX_VISITS:
            self._evaluated[frame.node] += 1
            if isinstance(frame.node, ast.Lambda):
                return frame.options(frame.node.body)
            gives = ast.Yield if isinstance(frame.node, ast.AsyncFunctionDef) else ast.Return
            values = [n.value for n in own_nodes(frame.node) if isinstance(n, gives) and n.value]
            if values and frame.node not in frame.callers:
                return [option for value in values for option in frame.options(value)]
        return [Expr(call, self)]

    def _member(self, base: object, name: str, unknown: Expr) -> object:
        """The value of `base.name`, or `unknown` if only running code could tell."""
        if base is SAGA:
            return LEG if name == "run" else unknown
        if is_a(base, Expr) or is_a(base, Bound) or is_a(base, str):
            return unknown
        holder = base.of if is_a(base, Instance) else base
        member = self.importer.member(holder, name)
        if is_a(member, staticmethod):
            return member.__func__
        if is_a(member, classmethod):
            return Bound(member.__func__, [[holder if is_a(holder, type) else type(holder)]])
        if is_a(member, FunctionType):
            if dotted(member) == "everystep.Saga.run":
                return LEG
            is_method = holder is not base or member is attribute(type(base), name)
            return Bound(member, [[base]]) if is_method else member
        # What `__init__` will assign is not known, and a descriptor's value would take a call.
        computed = is_a(member, property) or is_a(member, cached_property)
        return unknown if member is None or holder is not base or computed else member


def bound(callee: object) -> Bound:
    """Split any callee into the underlying function and the arguments that it already has."""
    if is_a(callee, MethodType):
        return Bound(callee.__func__, [[callee.__self__]])
    if is_a(callee, partial):
        inner = bound(callee.func)
        given = [*inner.given, *([value] for value in callee.args)]
        return Bound(inner.function, given, {k: [v] for k, v in callee.keywords.items()})
    return callee if is_a(callee, Bound) else Bound(callee, [])


def origin(callee: object, depth: int = 0) -> str:
    """A callee's dotted name or, if it has none, the expression that leads to it.

    An example is `asyncio.get_running_loop().run_in_executor`. If the start of the expression is
    unknown, it is left empty.
    """
    value = unwrap(bound(callee).function)
    if is_a(value, Instance):
        return f"{dotted(value.of)}()"
    if not is_a(value, Expr):
        return dotted(value) or f"{dotted(type(value))}()"
    if depth < MAX_DEPTH:
        match value.node:
            case ast.Attribute(value=owner, attr=name):
                return f"{origin(value.frame.options(owner)[0], depth + 1)}.{name}"
            case ast.Call(func=function):
                return f"{origin(value.frame.options(function)[0], depth + 1)}()"
    return ""
