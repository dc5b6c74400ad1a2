"""Importing the application's modules, by dotted name or by path."""

import os
import re
import sys
import sysconfig
import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

import everystep
from everystep.errors import EverystepError
from everystep.tools.check import defined_bodies
from everystep.tools.cli.exits import Problem
from everystep.tools.presentation.text import listed

_NOT_THE_APPLICATION = (
    "<",
    os.path.dirname(everystep.__file__) + os.sep,
    *(sysconfig.get_path(name) for name in ("stdlib", "purelib")),
)
_DECORATOR = re.compile(rb"^\s*@(\w+\.)?workflow\b", re.MULTILINE)


def split(target: str) -> tuple[str, str | None]:
    """MODULE or MODULE:NAME."""
    found = re.fullmatch(r"(.+):([\w.]+)(?:\(\))?", target)
    return (found[1], found[2]) if found else (target, None)


@contextmanager
def blaming(doing: str) -> Iterator[None]:
    """Turn an exception from the application's code into one line that says where."""
    try:
        yield
    except (Problem, EverystepError):
        raise
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        own = [each for each in frames if not each.filename.startswith(_NOT_THE_APPLICATION)]
        where = f" at {own[-1].filename}:{own[-1].lineno}" if own else ""
        raise Problem(f"cannot {doing}: {type(error).__name__}{where}: {error}") from None


def load(target: str, url: str | None) -> ModuleType:
    if url:  # for an `Engine()` that the module makes
        os.environ["EVERYSTEP_URL"] = url
    _search_first(Path.cwd())
    path = Path(os.path.abspath(os.path.expanduser(target)))
    name = _name_of(path) if _is_path(target) else target
    with blaming(f"import {target}"):
        module = import_module(name)
    origin = Path(getattr(module, "__file__", None) or os.sep).resolve()
    if _is_path(target) and origin not in (each.resolve() for each in _files_for(path)):
        raise Problem(f"cannot import {target}: another module is named {name!r}. Rename the file")
    return module


def _is_path(target: str) -> bool:
    return target.endswith(".py") or os.sep in target or target == "."


def _files_for(path: Path) -> list[Path]:
    return [path] if path.suffix == ".py" else [path / "__init__.py", Path(f"{path}.py")]


def _name_of(path: Path) -> str:
    """The name that the application imports it by, since the names of its steps are stored."""
    file = next((each for each in _files_for(path) if each.is_file()), None)
    if file is None:
        raise Problem(f"there is no Python file or package at {path}")
    parts, folder = [] if file.stem == "__init__" else [file.stem], file.parent
    while (folder / "__init__.py").is_file():
        parts, folder = [folder.name, *parts], folder.parent
    _search_first(folder)
    return ".".join(parts)


def _search_first(folder: Path) -> None:
    if str(folder) not in sys.path:
        sys.path.insert(0, str(folder))


def workflow_functions(loaded: Mapping[str, ModuleType]) -> list[Callable[..., Any]]:
    """The bodies of all the workflows that importing these targets has defined."""
    if functions := defined_bodies():
        return functions
    inside = [name for each in loaded.items() for name in _submodules_with_workflows(*each)]
    move = "Name the module that does" + (f": {listed(inside)}" if inside else "")
    raise Problem(f"importing {', '.join(loaded)} defines no @workflow. {move}")


def _submodules_with_workflows(target: str, package: ModuleType) -> Iterator[str]:
    """The package's modules that seem to define workflows, as paths if `target` is a path.

    They are found by searching their text, since importing them may have effects.
    """
    for folder in vars(package).get("__path__", ()):
        for file in sorted(Path(folder).rglob("*.py")):
            parts = file.relative_to(folder).with_suffix("").parts
            with suppress(OSError):
                if all(map(str.isidentifier, parts)) and _DECORATOR.search(file.read_bytes()):
                    name = ".".join([package.__name__, *parts]).removesuffix(".__init__")
                    yield os.path.relpath(file) if _is_path(target) else name
