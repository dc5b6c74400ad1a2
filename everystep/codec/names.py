"""Names for functions and classes that are the same in every process."""

import functools
import sys
from pathlib import Path
from typing import Any

MAIN_MODULES = ("__main__", "__mp_main__")


def qualified_name(function_or_class: object) -> str:
    """Return "module.qualname". A partial has its function's name, an object its class's."""
    target: Any = function_or_class
    while isinstance(target, functools.partial):
        target = target.func
    if not isinstance(getattr(target, "__qualname__", None), str):
        target = type(target)
    module = getattr(target, "__module__", None)
    if module is None:
        # A method written in C knows only the class or the object that it belongs to.
        owner = getattr(target, "__objclass__", None) or getattr(target, "__self__", None)
        module = (owner if isinstance(owner, type) else type(owner)).__module__
    return f"{importable_name(module)}.{target.__qualname__}"


def type_name(cls: type) -> str:
    """A class as a traceback spells it: with its module, unless it is built in."""
    return qualified_name(cls).removeprefix("builtins.")


def importable_name(module: str) -> str:
    """The name that a module has when it is imported, even if it was run as a script."""
    if module not in MAIN_MODULES:
        return module
    main = sys.modules.get(module)
    spec = getattr(main, "__spec__", None)
    if spec is not None and spec.name not in MAIN_MODULES:
        return str(spec.name)
    file = getattr(main, "__file__", None)
    return _script_name(file) if file else "__main__"


@functools.cache
def _script_name(file: str) -> str:
    path = Path(file).absolute()
    parts = [path.stem]
    for folder in path.parents:
        if not (folder / "__init__.py").is_file():
            break
        parts.append(folder.name)
    return ".".join(reversed(parts))
