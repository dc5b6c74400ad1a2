"""Walks a body and the helpers that it reaches, and notes each call with its scope."""

import ast
from collections import Counter
from collections.abc import Callable
from types import FunctionType

from everystep.source.bindings import bindings
from everystep.source.files import Def, source_of
from everystep.source.frames import MAX_VISITS, Expr, Frame, bound
from everystep.source.imports import Importer, Purpose
from everystep.source.objects import is_a, is_helper, package, unwrap
from everystep.source.places import Place, Use
from everystep.source.tasks import KEEPS_SCOPE, TAKES_CALLS, TAKES_FUNCTION, implied_call

_LEG = object()  # the scope of a call that is a saga's leg or undo


class Walk:
    """A workflow's calls. A call's scope is known only if the source shows who awaits it.

    Any other call, such as a branch, a task or one kept in a variable, gets a scope of its own,
    where it collides with nothing.
    """

    def __init__(self, root: Frame | None = None, *, helpers: bool = True) -> None:
        self.places: list[Place] = []
        self.frames: list[Frame] = []
        self.sourceless: list[FunctionType] = []
        self._helpers = helpers
        self._visits: Counter[tuple[Def, FunctionType]] = Counter()
        self._operations = 0
        self._legs: set[ast.AST] = set()
        if root:
            self._function(root, object(), certain=True)
        for place in self.places:
            place.is_leg = place.scope is _LEG or place.node in self._legs

    def _function(self, frame: Frame, scope: object, certain: bool) -> None:
        key, before = (frame.node, frame.function), self._operations
        if self._visits[key] >= MAX_VISITS:
            return
        self._visits[key] += 1
        self.frames.append(frame)

        def visit(node: ast.AST, into: object = None, use: Use = "") -> None:
            match node:
                case ast.Await():
                    visit(node.value, scope, "awaited")
                case ast.Expr():
                    visit(node.value, None, "dropped")
                case ast.Return(value=ast.expr() as value):
                    if isinstance(frame.node, ast.FunctionDef):
                        visit(value, scope)
                    else:
                        visit(value, None, "returned")
                case ast.AsyncWith():
                    for item in node.items:
                        visit(item.context_expr, None, "entered")
                    for statement in node.body:
                        visit(statement)
                case ast.IfExp():
                    visit(node.test)
                    visit(node.body, into, use)
                    visit(node.orelse, into, use)
                case ast.Starred() | ast.List() | ast.Tuple() | ast.Set() if use == "handed":
                    for child in ast.iter_child_nodes(node):
                        visit(child, None, use)
                case ast.ListComp() | ast.SetComp() | ast.GeneratorExp() if use == "handed":
                    visit(node.elt, None, use)
                    for loop in node.generators:
                        visit(loop)
                case ast.Call():
                    self._call(node, frame, into, use, certain, visit)
                case _ if not isinstance(node, Def | ast.ClassDef):
                    for child in ast.iter_child_nodes(node):
                        visit(child)

        if isinstance(frame.node, ast.Lambda):
            visit(frame.node.body, scope)
        else:
            for statement in frame.node.body:
                visit(statement)
        # A helper with no operations is revisited only a few times, since ordinary code can be
        # vast.
        if self._operations == before:
            self._visits[key] += MAX_VISITS // 5

    def _call(
        self,
        node: ast.Call,
        frame: Frame,
        into: object,
        use: Use,
        certain: bool,
        visit: Callable[..., None],
    ) -> None:
        """Note a call, and visit its arguments and the helpers that it runs.

        `into` is the scope in which the call is awaited, or None if that is unknown.
        """
        callees = frame.options(node.func)
        alone = certain and len(callees) == 1
        places = [Place(node, frame, each, into or object(), alone, use) for each in callees]
        first = places[0]
        self.places += places
        self._operations += any(place.kind or place.name_node for place in places)
        visit(node.func)
        if node.args and TAKES_FUNCTION.fullmatch(first.library):
            certain = certain and all(TAKES_FUNCTION.fullmatch(each.library) for each in places)
            self._call(implied_call(node), frame, None, "handed", certain, visit)
        else:
            for argument in node.args:
                self._argument(argument, first, visit)
        for keyword in node.keywords:
            self._argument(keyword.value, first, visit)
        for place in places:
            if place.kind is None:
                self._follow(place.callee, frame, node, place.scope, alone)
        if first.kind == "s.run" and (undo := first.argument(2, "undo")):
            for each in frame.options(undo):
                self._follow(each, frame, None, _LEG, alone)
        elif first.kind == "answering" and (handler := first.argument(1, "handler")):
            for each in frame.options(handler):
                self._follow(each, frame, None, object(), alone)
        elif node.args and first.library in ("builtins.map", "itertools.starmap"):
            for each in frame.options(node.args[0]):
                self.places.append(Place(node, frame, each, use=use or "mapped"))
                self._follow(each, frame, None, object(), certain=False)

    def _argument(self, node: ast.expr, taker: Place, visit: Callable[..., None]) -> None:
        """Visit an argument of the call `taker`, in the scope in which `taker` would await it."""
        if taker.kind == "s.run":
            visit(node, _LEG)
            self._legs.update(each.node for each in taker.frame.options(node) if is_a(each, Expr))
        else:
            in_place = taker.kind == "sequence" or taker.library == KEEPS_SCOPE
            handed = node in taker.node.args and TAKES_CALLS.fullmatch(taker.library)
            visit(node, taker.scope if in_place else None, "handed" if handed else "")

    def _follow(
        self, callee: object, caller: Frame, call: ast.Call | None, scope: object, certain: bool
    ) -> None:
        """Walk into `callee` if it is a helper, or note it if it is a helper without source."""
        function = unwrap(bound(callee).function, caller.home)
        if not (self._helpers or is_a(function, Expr)):
            return
        if frame := caller.enter(callee, call):
            self._function(frame, scope, certain)
        elif is_helper(function, caller.home) and not source_of(function):
            self.sourceless.append(function)


def walk(function: object, purpose: Purpose) -> Walk:
    """Walk a workflow. While its module is being imported, only the body itself can be read."""
    importing = purpose == "define"
    body = unwrap(function)
    if not is_a(body, FunctionType):
        return Walk()
    home = package(body)
    if not importing and is_helper(decorated := unwrap(function, home), home):
        body = decorated
    if not (source := source_of(body)):
        empty = Walk()
        empty.sourceless.append(body)
        return empty
    root = Frame(source.node, body, Importer(home, purpose))
    if importing:
        root.unsettled = frozenset(
            name
            for name, found in bindings(source.module).items()
            for each in found
            if each.how == "unknown" or getattr(each.node, "lineno", 0) > source.node.lineno
        )
    return Walk(root, helpers=not importing)
