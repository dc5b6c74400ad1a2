"""References to classes, and finding a class again among those loaded. Nothing is imported.

A reference is "module:qualname". A class that cannot be reached by that name, such as one defined
in a function, may have namesakes, so it also gets a serial number: "module:f.<locals>.Point#3".
"""

import itertools
import sys
import time
from collections.abc import Callable
from types import BuiltinFunctionType, ModuleType
from weakref import WeakKeyDictionary, WeakValueDictionary

from everystep.codec.names import MAIN_MODULES, importable_name

# An application's class never moves into one of these, whatever names they share with it.
_FOREIGN_PACKAGES = sys.stdlib_module_names | {"everystep"}
_SEARCH_SECONDS = 1.0
_MAX_SEARCHES = 1024

_serials = itertools.count(1)
_references: WeakKeyDictionary[type, str] = WeakKeyDictionary()
_numbered: WeakValueDictionary[str, type] = WeakValueDictionary()
# A class defined in a step must outlive that step, but one per name is enough to keep.
_newest: dict[str, type] = {}
_searches: dict[tuple[str, bool], tuple[float, list[type]]] = {}
_searched_modules: list[ModuleType] = []


def reference_to(cls: type) -> str:
    module = importable_name(cls.__module__)
    name = f"{module}:{cls.__qualname__}"
    if _class_at(module, cls.__qualname__) is cls:
        return name
    if cls not in _references:
        _references[cls] = f"{name}#{next(_serials)}"
        _numbered[_references[cls]] = _newest[name] = cls
    return _references[cls]


def bare_name(reference: str) -> str:
    """What stays of a reference wherever the class is defined."""
    return reference.partition(":")[2].partition("#")[0].partition("[")[0]


def find_class(reference: str, plausible: Callable[[type], object]) -> type:
    """Return the class, or raise `LookupError`. One that has moved must be `plausible`."""
    name, numbered, _ = reference.partition("#")
    module, _, qualname = name.partition(":")
    found = _numbered.get(reference) if numbered else None
    found = found or _class_at(module, qualname) or _newest.get(name)
    if found is not None:
        return found

    namesakes = [cls for cls in _namesakes(qualname, bool(numbered)) if plausible(cls)]
    if unmoved := [cls for cls in namesakes if importable_name(cls.__module__) == module]:
        return unmoved[-1]
    moved = [cls for cls in namesakes if _package(cls.__module__) == _package(module)] or [
        cls for cls in namesakes if _package(cls.__module__) not in _FOREIGN_PACKAGES
    ]
    modules = sorted({importable_name(cls.__module__) for cls in moved})
    if len(modules) == 1:
        return moved[-1]
    if modules:
        raise LookupError(f"it is not in {module}, and is ambiguous between {', '.join(modules)}")
    if "[" in qualname:
        # pydantic makes `Page[int]` on first use, which this process may not have reached.
        return find_class(name.partition("[")[0] + numbered, plausible)
    raise LookupError("the class is not loaded; import the module that defines it")


def loaded_class(module: str, qualname: str) -> type | None:
    """The class at this place, if its module has been imported."""
    found = sys.modules.get(module)
    if not issubclass(type(found), ModuleType):
        return None
    # Ordinary attribute access would make a lazy module import.
    namespace = object.__getattribute__(found, "__dict__")
    cls: type | None = None
    for part in qualname.split("."):
        member = namespace.get(part)
        if not issubclass(type(member), type):
            return None
        cls, namespace = member, vars(member)
    return cls


def derives_from(cls: type, module: str, qualname: str) -> bool:
    """Like `issubclass`, for a base in a library that may not be installed."""
    base = loaded_class(module, qualname)
    return base is not None and base in cls.__mro__


def native_base(cls: type) -> type:
    """The base, written in C, that decides an instance's layout."""
    while cls.__base__ and not isinstance(vars(cls).get("__new__"), BuiltinFunctionType):
        cls = cls.__base__
    return cls


def _package(module: str) -> str:
    return importable_name(module).partition(".")[0]


def _class_at(module: str, qualname: str) -> type | None:
    for main in MAIN_MODULES:
        if (cls := loaded_class(main, qualname)) and importable_name(main) == module:
            return cls
    return loaded_class(module, qualname)


def _namesakes(qualname: str, hidden: bool) -> list[type]:
    """Loaded classes of this name. A search is reused briefly, unless the modules change."""
    modules, now = list(sys.modules.values()), time.monotonic()
    if modules != _searched_modules or len(_searches) >= _MAX_SEARCHES:
        _searches.clear()
        _searched_modules[:] = modules
    expires, found = _searches.get((qualname, hidden), (now, []))
    if now < expires:
        return found
    if hidden:
        found = [cls for cls in _all_classes() if cls.__qualname__ == qualname]
    else:
        found = [
            cls
            for module in list(sys.modules)
            if (cls := loaded_class(module, qualname)) and cls.__qualname__ == qualname
        ]
    _searches[qualname, hidden] = (now + _SEARCH_SECONDS, found)
    return found


def _all_classes() -> list[type]:
    """Every class in the process; of those with one base, the oldest first."""
    classes: list[type] = [object]
    for base in classes:
        children: list[type] = type.__subclasses__(base)
        classes.extend(cls for cls in children if cls.__base__ is base)
    return classes
