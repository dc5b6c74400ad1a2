"""Finds the syntax tree of a loaded function, provided that its file still matches it."""

import ast
import tokenize
import warnings
from collections.abc import Iterator
from functools import lru_cache
from types import CodeType, FunctionType
from typing import NamedTuple

Def = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda


class Source(NamedTuple):
    node: Def
    module: ast.Module


# Once matched, a function keeps its source, whatever happens to the file afterwards.
_matched: dict[tuple[str, CodeType], Source] = {}


def source_of(function: FunctionType) -> Source | None:
    """The function's syntax tree. None if it has no file, or the file has changed since import."""
    code = function.__code__
    key = (code.co_filename, code)
    if key not in _matched:
        functions = _parse(code.co_filename, read(code.co_filename))
        compiled, source = functions.get((code.co_name, code.co_firstlineno), (None, None))
        if compiled is None or source is None:
            return None
        # pytest rewrites asserts, which changes the bytecode and adds constants.
        rewritten = "@pytest_ar" in function.__globals__ and strings(compiled) <= strings(code)
        if compiled != code and not rewritten:
            return None
        _matched[key] = source
    return _matched[key]


def read(file: str) -> str:
    try:
        with tokenize.open(file) as stream:
            return stream.read()
    except (OSError, SyntaxError, ValueError):
        return ""


def nested(code: CodeType) -> Iterator[CodeType]:
    """This code object and all those inside it."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from nested(constant)


def strings(code: CodeType) -> set[str]:
    """Every string constant in this code, including those in nested functions and tuples."""
    constants = [constant for inner in nested(code) for constant in inner.co_consts]
    constants += [item for each in constants if isinstance(each, tuple) for item in each]
    return {constant for constant in constants if isinstance(constant, str)}


@lru_cache(maxsize=64)
def _parse(file: str, text: str) -> dict[tuple[str, int], tuple[CodeType | None, Source]]:
    """The file's functions, by name and first line, each with its compiled code and its tree."""
    try:
        with warnings.catch_warnings(action="ignore"):  # the import has already shown them
            module = ast.parse(text, file)
            compiled = compile(module, file, "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, True)
    except (SyntaxError, ValueError, RecursionError):
        return {}
    codes = {(code.co_name, code.co_firstlineno): code for code in nested(compiled)}
    functions: dict[tuple[str, int], tuple[CodeType | None, Source]] = {}
    for node in ast.walk(module):
        if isinstance(node, Def):
            first = getattr(node, "decorator_list", None) or [node]
            key = (getattr(node, "name", "<lambda>"), first[0].lineno)
            # Two lambdas on one line cannot be told apart.
            functions[key] = (None if key in functions else codes.get(key), Source(node, module))
    return functions
