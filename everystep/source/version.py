"""A hash of the code that a workflow's replay depends on."""

import hashlib
import os
import sys
from collections.abc import Iterable, Iterator
from types import CodeType, FunctionType, ModuleType

from everystep.source.files import read
from everystep.source.objects import installed, is_a, package

# A digest lasts as long as the module's spec, which a reload replaces: an edit on disk alone
# does not change the code that this process runs.
_digests: dict[str, tuple[object, str]] = {}


def version(functions: list[FunctionType], names: Iterable[str]) -> str:
    """Hash the functions, of which the first is the body, with the names and nearby modules.

    File paths are left out, so that different machines get the same hash.
    """
    parts = {_stable(function.__code__) for function in functions}
    parts.update(names, _nearby_modules(functions[0]) if functions else ())
    return _digest(ascii(sorted(parts)))


def _digest(text: str) -> str:
    return hashlib.blake2b(text.encode(errors="replace"), digest_size=8).hexdigest()


def _stable(value: object) -> str:
    """A constant's text, free of addresses and of the order that hashing gives a set."""
    if isinstance(value, CodeType):
        variables = (value.co_names, value.co_varnames, value.co_freevars)
        return _stable((value.co_code, value.co_exceptiontable, value.co_consts, variables))
    if isinstance(value, tuple):
        return f"({','.join(map(_stable, value))})"
    if isinstance(value, frozenset):
        return f"{{{','.join(sorted(map(_stable, value)))}}}"
    return hex(value) if type(value) is int else ascii(value)


def _nearby_modules(body: FunctionType) -> Iterator[str]:
    """Digests of the loaded modules in the body's top-level package, or in its script's folder."""
    own = body.__globals__.get("__file__") or ""
    home = (body.__globals__.get("__package__") or "").partition(".")[0]
    folder = os.path.dirname(os.path.abspath(own)) + os.sep
    if not home and (not own or installed(own)):
        home = package(body)
    for name, module in sys.modules.copy().items():
        # Plain attribute access would load a lazy module.
        space = object.__getattribute__(module, "__dict__") if is_a(module, ModuleType) else {}
        if not isinstance(file := space.get("__file__"), str):
            continue
        if home:
            near = (space.get("__package__") or name).partition(".")[0] == home
        else:
            near = file == own or (file.startswith(folder) and not installed(file))
        if near:
            spec = space.get("__spec__")
            if file not in _digests or _digests[file][0] is not spec:
                _digests[file] = (spec, _digest(read(file)))
            yield _digests[file][1]
