"""Modules, and their members, that a function names but that may not be loaded yet.

An import inside a function, or a module's lazy export, has no value until it is loaded. Loading
runs the module's code, so what may be loaded depends on why the source is being read.
"""

import sys
from contextlib import suppress
from dataclasses import dataclass
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType
from typing import Literal

from everystep.errors import DefinitionError
from everystep.source.objects import attribute, installed, is_a

# "define": `@workflow` is being applied, and the application is only half imported.
# "serve": an engine is about to run the workflow. It needs the helpers, but no library.
# "check": `everystep check` looks at all that the body calls.
Purpose = Literal["define", "serve", "check"]

_ALWAYS = ("everystep", "anyio")


@dataclass(frozen=True)
class Importer:
    """Loads the modules that `purpose` allows. Its methods give None for what they cannot find."""

    home: str  # the workflow's top-level package
    purpose: Purpose

    def module(self, name: str) -> object | None:
        if name not in sys.modules and self._may_load(name):
            try:
                import_module(name)
            except DefinitionError:
                raise
            except (Exception, SystemExit):  # the body may never get there, or may handle it
                return None
        return sys.modules.get(name)

    def member(self, holder: object, name: str) -> object | None:
        found: object = attribute(holder, name)
        is_lazy = found is None and is_a(holder, ModuleType)
        if is_lazy and self._may_load(str(attribute(holder, "__name__"))):
            with suppress(Exception):
                return getattr(holder, name)  # type: ignore[no-any-return]
        return found

    def imported(self, module: str, name: str) -> object | None:
        """What `from module import name` gives."""
        found = self.member(self.module(module), name)
        return self.module(f"{module}.{name}") if found is None else found

    def _may_load(self, module: str) -> bool:
        package = module.partition(".")[0]
        if package in _ALWAYS or self.purpose == "check":
            return True
        return self.purpose == "serve" and (package == self.home or _is_application_code(package))


def _is_application_code(package: str) -> bool:
    """Is this package neither in the standard library nor installed in site-packages?"""
    try:
        spec = None if package in sys.stdlib_module_names else find_spec(package)
    except ValueError:  # a script, or a module that was made by hand
        return False
    places = [spec.origin, *(spec.submodule_search_locations or ())] if spec else []
    return any(place and not installed(place) for place in places)
