"""One call in a workflow's code, and what it means to everystep."""

import ast
from dataclasses import dataclass
from functools import cached_property
from types import FunctionType
from typing import Literal, Self

from everystep.source.advice import Finding
from everystep.source.files import Source, source_of
from everystep.source.frames import LEG, Expr, Frame, bound, origin
from everystep.source.objects import LABELLED, is_a, mark, operation, unwrap
from everystep.source.patterns import Pattern, patterns

# What the code does with a call's value. "entered": it is used in `async with`. "handed": it is
# passed to asyncio or anyio, which will await it. "mapped": it is one of many that `map` makes.
# "returned": an `async def` returns it without awaiting it. "dropped": nothing uses it.
Use = Literal["awaited", "entered", "handed", "mapped", "returned", "dropped", ""]


def finding(frame: Frame, node: ast.expr | ast.stmt, code: str, message: str) -> Finding:
    where = (frame.file, node.lineno, node.col_offset + 1)
    return Finding(*where, code, "error" if code < "ES200" else "warning", message)


@dataclass(eq=False)
class Place:
    """One call in the source, with one of the options for what it calls."""

    node: ast.Call
    frame: Frame
    callee: object
    scope: object = None  # shared by the calls that are certain to be awaited in one scope
    certain: bool = False  # `callee` is the only option, as was each helper that led here
    use: Use = ""
    is_leg: bool = False  # it is a saga's leg, so the key is the leg's label and not its own name

    @classmethod
    def at(cls, node: ast.Call, frame: Frame) -> Self:
        """A call on its own, with the first option for its callee."""
        return cls(node, frame, frame.options(node.func)[0])

    @cached_property
    def kind(self) -> str | None:
        """An operation's name, "s.run", "@step" or "@workflow". None for any other call."""
        callee = bound(self.callee).function
        if callee is LEG:
            return "s.run"
        if marked := mark(callee):
            return f"@{marked.kind}"
        if is_a(callee, Expr):
            for decorator in getattr(callee.node, "decorator_list", [])[:1]:
                used = callee.frame.options(getattr(decorator, "func", decorator))
                if operation(used[0]) == "step":
                    return "@step"
        kind = operation(callee)
        # With no function after a name, `step(...)` is the decorator.
        return None if kind == "step" and len(self.node.args) < 2 else kind

    @cached_property
    def library(self) -> str:
        """The dotted name of the library function called here. Empty for any other callee."""
        return "" if self.kind or self.frame.enter(self.callee) else origin(self.callee)

    def argument(self, position: int | None, keyword: str) -> ast.expr | None:
        if position is not None and position < len(self.node.args):
            return self.node.args[position]
        return next((each.value for each in self.node.keywords if each.arg == keyword), None)

    @cached_property
    def name_node(self) -> ast.expr | None:
        """The expression that gives this call its label or name, if it has one."""
        if self.kind in LABELLED or self.kind == "step":
            return self.argument(0, "label")
        if self.kind is None and self.argument(None, "undo") and self.text.endswith(".run"):
            return self.argument(0, "label")  # probably a saga that the analysis could not trace
        given = self.argument(None, "everystep_id")
        helper = self.frame.enter(self.callee) if given else None
        return None if helper and "everystep_id" in helper.parameters else given

    @cached_property
    def names(self) -> list[Pattern]:
        return patterns(self.name_node, self.frame) if self.name_node else []

    @property
    def unnamed(self) -> bool:
        """Is this certainly a step or a fork without a name, and so keyed by position?"""
        if self.kind not in ("@step", "parallel") or self.is_leg:
            return False
        if self.name_node:
            return all(option is None for option in self.frame.options(self.name_node))
        return all(keyword.arg for keyword in self.node.keywords)

    @cached_property
    def steps(self) -> list[object]:
        """What may run as a step here, still decorated if it is a `@step`."""
        if self.kind in ("step", "once") and (given := self.argument(1, "fn")):
            return self.frame.options(given)
        return [self.callee] if self.kind == "@step" else []

    @property
    def function(self) -> FunctionType | None:
        """The one loaded function that runs as a step here, if that is known."""
        value = bound(self.steps[0]).function if len(self.steps) == 1 else None
        value = marked.function if (marked := mark(value)) else value
        return value if is_a(value, FunctionType) else None

    @property
    def returns(self) -> ast.expr | None:
        """The result's annotation, as written. Evaluating it could run code, or fail."""
        callee = self.function or bound(self.callee).function
        callee = unwrap(marked.function if (marked := mark(callee)) else callee)
        found = source_of(callee) if is_a(callee, FunctionType) else callee
        if is_a(found, Source) or is_a(found, Expr):
            return getattr(found.node, "returns", None)
        return None

    @property
    def where(self) -> str:
        return f"{self.frame.file}:{self.node.lineno}"

    @property
    def text(self) -> str:
        """The callee as the source spells it."""
        return ast.unparse(self.node.func)

    def finding(self, code: str, message: str) -> Finding:
        return finding(self.frame, self.node, code, message)
