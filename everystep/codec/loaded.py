"""What this process has loaded, and what it could. Nothing is imported."""

import importlib.machinery
import importlib.util
import sys
from types import BuiltinFunctionType, ModuleType
from typing import Any

from everystep.codec.caches import per_class


def namespace_of(module: str) -> dict[str, Any] | None:
    """The names in a module, if it has been imported."""
    found = sys.modules.get(module)
    # Ordinary attribute access would make a lazy module import.
    is_module = issubclass(type(found), ModuleType)
    return object.__getattribute__(found, "__dict__") if is_module else None


def loaded_class(module: str, qualname: str) -> type | None:
    """The class at this place, if its module has been imported."""
    namespace: Any = namespace_of(module) or {}
    cls: type | None = None
    for part in qualname.split("."):
        member = namespace.get(part)
        if not issubclass(type(member), type):
            return None
        cls, namespace = member, vars(member)
    return cls


def could_import(module: str) -> bool:
    """Whether a module that is not loaded is there to be imported."""
    package, *parts = module.split(".")
    if not package.isidentifier():
        return False
    if (namespace := namespace_of(package)) is not None:
        path = namespace.get("__path__")
    elif package not in sys.modules and (spec := importlib.util.find_spec(package)):
        path = spec.submodule_search_locations
    else:
        return False
    for part in parts:
        if not path or not (spec := importlib.machinery.PathFinder.find_spec(part, list(path))):
            return False
        path = spec.submodule_search_locations
    return True


def derives_from(cls: type, module: str, qualname: str) -> bool:
    """Like `issubclass`, for a base in a library that may not be installed."""
    base = loaded_class(module, qualname)
    return base is not None and base in cls.__mro__


@per_class
def base_names(cls: type) -> list[str]:
    """The class and its bases as "package.Name", which outlasts a library's inner moves."""
    return [f"{str(base.__module__).partition('.')[0]}.{base.__name__}" for base in cls.__mro__]


@per_class
def native_base(cls: type) -> type:
    """The base, written in C, that decides an instance's layout."""
    while cls.__base__ and not isinstance(vars(cls).get("__new__"), BuiltinFunctionType):
        cls = cls.__base__
    return cls


def all_classes() -> list[type]:
    """Every class in the process; of those with one base, the oldest first."""
    classes: list[type] = [object]
    for base in classes:
        children: list[type] = type.__subclasses__(base)
        classes.extend(cls for cls in children if cls.__base__ is base)
    return classes
