"""Signatures and annotations, also where an annotation names something that is not defined."""

import ast
import functools
import inspect
import sys
import types
import typing
from contextlib import suppress
from typing import Annotated, Any, ForwardRef, Literal, Union, get_args, get_origin

if sys.version_info >= (3, 14):
    from annotationlib import Format

    _AS_TEXT: dict[str, Any] = {"format": Format.STRING}
    _SIGNATURE_AS_TEXT: dict[str, Any] = {"annotation_format": Format.STRING}
else:
    _AS_TEXT: dict[str, Any] = {}
    _SIGNATURE_AS_TEXT: dict[str, Any] = {}


def signature(function: Any) -> inspect.Signature:
    """`inspect.signature`, without evaluating annotations. Read those with `annotation`."""
    return inspect.signature(function, **_SIGNATURE_AS_TEXT)


def annotation(function: Any, name: str) -> Any:
    """The type of a parameter, or of "return", with `Any` for each part that cannot be resolved.

    What is imported only under `TYPE_CHECKING` is imported now, so that the answer is the same in
    every process. So do not call this while the function's module is still being imported.
    """
    target = _innermost(function)
    if isinstance(target, type):
        if name == "return":
            return target
        target = inspect.getattr_static(target, "__init__")
    written = _written(target)
    return _Scope.of(target).resolve(written[name]) if name in written else Any


def field_types(cls: type) -> dict[str, Any]:
    """The annotations of a class and of its bases, resolved as by `annotation`."""
    return {
        name: _Scope.of(base).resolve(hint)
        for base in reversed(cls.__mro__)
        for name, hint in _written(base).items()
        if not name.startswith("__")
    }


def _innermost(function: Any) -> Any:
    function = inspect.unwrap(function)
    if isinstance(function, functools.partial):
        return _innermost(function.func)
    if isinstance(function, types.MethodType):
        return _innermost(function.__func__)
    if inspect.isroutine(function) or isinstance(function, type) or not callable(function):
        return function
    return _innermost(type(function).__call__)


def _written(owner: Any) -> dict[str, Any]:
    # From Python 3.14, reading annotations evaluates them, and one that fails spoils them all.
    for options in ({}, _AS_TEXT):
        with suppress(Exception):
            return inspect.get_annotations(owner, **options)
    return {}


class _Scope:
    """The names that an annotation can see. `eval` takes it as a mapping of local names."""

    def __init__(self, module: dict[str, Any], nearer: dict[str, Any]) -> None:
        self._module = module
        self._nearer = nearer
        self._resolving: list[object] = []

    @classmethod
    def of(cls, owner: Any) -> "_Scope":
        module = sys.modules.get(getattr(owner, "__module__", ""))
        nearer = {each.__name__: each for each in getattr(owner, "__type_params__", ())}
        if isinstance(owner, type):
            nearer[owner.__name__] = owner
            nearer |= {k: v for k, v in vars(owner).items() if isinstance(v, type)}
        for function in (owner, getattr(owner, "__annotate__", None)):
            for index, cell in enumerate(getattr(function, "__closure__", None) or ()):
                with suppress(ValueError):  # the variable has no value yet
                    nearer[function.__code__.co_freevars[index]] = cell.cell_contents  # type: ignore[union-attr]
        return cls(getattr(owner, "__globals__", vars(module) if module else {}), nearer)

    def __getitem__(self, name: str) -> Any:
        for names in (self._nearer, self._module):
            if name in names:
                return names[name]
        statement = _for_type_checkers(self._module.get("__name__", ""))[name]
        if isinstance(statement, ast.expr):
            return self.resolve(ast.unparse(statement))
        made = {"__package__": self._module.get("__package__"), "__name__": name}
        exec(ast.unparse(statement), made)
        return made[name]

    def resolve(self, hint: Any) -> Any:
        if isinstance(hint, ForwardRef):
            hint = hint.__forward_arg__
        # An alias may name itself.
        if any(hint is each or (type(hint) is str and hint == each) for each in self._resolving):
            return Any
        self._resolving.append(hint)
        try:
            return self._resolve(hint)
        except Exception:
            return Any
        finally:
            self._resolving.pop()

    def _resolve(self, hint: Any) -> Any:
        if isinstance(hint, str):
            return self.resolve(self._evaluate(ast.parse(hint.strip(), mode="eval").body))
        if type(hint).__name__ == "TypeAliasType":
            return self.resolve(hint.__value__)
        origin, args = get_origin(hint), get_args(hint)
        if origin is Literal or not args:
            return hint
        if origin is Annotated:
            return Annotated[self.resolve(args[0]), *args[1:]]
        resolved = tuple(map(self.resolve, args))
        if all(new is old for new, old in zip(resolved, args, strict=True)):
            return hint
        origin = Union if origin is types.UnionType else origin
        return origin[resolved if len(resolved) > 1 else resolved[0]]

    def _evaluate(self, node: ast.expr) -> Any:
        """The value of an expression, or else as much of it as can be had."""
        with suppress(Exception):
            return eval(ast.unparse(node), self._module, typing.cast(Any, self))
        with suppress(Exception):
            if isinstance(node, ast.Subscript):
                return self._evaluate(node.value)[self._evaluate(node.slice)]
            if isinstance(node, ast.Tuple):
                return tuple(map(self._evaluate, node.elts))
            if isinstance(node, ast.BinOp):
                return Union[self._evaluate(node.left), self._evaluate(node.right)]  # noqa: UP007
        return Any


def _for_type_checkers(module: str) -> dict[str, ast.stmt | ast.expr]:
    try:
        return _guarded_names(inspect.getsource(sys.modules[module]))
    except (KeyError, OSError, SyntaxError, TypeError):
        return {}


@functools.lru_cache(maxsize=64)
def _guarded_names(source: str) -> dict[str, ast.stmt | ast.expr]:
    """The import or the expression that gives each name under `if TYPE_CHECKING:`."""
    names: dict[str, ast.stmt | ast.expr] = {}
    for block in ast.parse(source).body:
        if not (isinstance(block, ast.If) and ast.unparse(block.test).endswith("TYPE_CHECKING")):
            continue
        for node in ast.walk(ast.Module(block.body, [])):
            match node:
                case ast.Import(aliases):
                    for alias in aliases:
                        names[alias.asname or alias.name.partition(".")[0]] = ast.Import([alias])
                case ast.ImportFrom(module, aliases, level):
                    for alias in aliases:
                        names[alias.asname or alias.name] = ast.ImportFrom(module, [alias], level)
                case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), _, value):
                    if value is not None:
                        names[name] = value
    return names
