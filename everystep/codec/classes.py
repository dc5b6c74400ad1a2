"""References to classes, and finding a class again among those loaded, without a guess.

A reference is "module:qualname". Where that may name more than one class, a mark follows a "#":

- "script" or "imported": a script that is also imported by name has each of its classes twice.
- Any other mark is for a class that its name does not lead to, such as one made in a function. It
  means something only to the process that wrote it, and ends in "+" if there were namesakes.
"""

import inspect
import os
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from types import FrameType, ModuleType
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary, WeakSet, WeakValueDictionary

from everystep.codec.loaded import all_classes, could_import, loaded_class, namespace_of
from everystep.codec.names import importable_name

_SCRIPT, _IMPORTED, _HAD_NAMESAKES = "script", "imported", "+"
# An application's class never moves into one of these, whatever names they share with it.
_FOREIGN_PACKAGES = sys.stdlib_module_names | {"everystep"}
_SEARCH_SECONDS = 1.0
_MAX_SEARCHES = 1024

_references: WeakKeyDictionary[type, str] = WeakKeyDictionary()
_marked: WeakValueDictionary[str, type] = WeakValueDictionary()
# A class defined in a step must outlive that step, but one per name is enough to keep.
_newest: dict[str, type] = {}
_stand_ins: WeakSet[type] = WeakSet()
_searches: dict[tuple[str, bool], tuple[float, list[type]]] = {}
_searched_modules: list[ModuleType] = []
_frame_sources: list[Callable[[], Iterable[FrameType]]] = []


class OutOfReach(LookupError):
    """The class is not loaded, and no code here can name it without importing its module."""


class Reference(NamedTuple):
    module: str
    qualname: str
    mark: str

    @classmethod
    def parse(cls, text: str) -> "Reference":
        name, _, mark = text.partition("#")
        module, _, qualname = name.partition(":")
        return cls(module, qualname, mark)

    @property
    def is_by_name(self) -> bool:
        """Whether the name led to the class when this was written."""
        return self.mark in ("", _SCRIPT, _IMPORTED)

    @property
    def maker(self) -> str:
        """The qualified name of the function that defines the class, or else ""."""
        return self.qualname.rpartition(".<locals>.")[0]


def reference_to(cls: type) -> str:
    module = importable_name(cls.__module__)
    name = f"{module}:{cls.__qualname__}"
    if loaded_class(cls.__module__, cls.__qualname__) is cls:
        if module != cls.__module__:
            return f"{name}#{_SCRIPT}"
        return f"{name}#{_IMPORTED}" if _is_script(module) else name
    if cls not in _references:
        siblings: list[type] = type.__subclasses__(cls.__base__ or object)
        here = [
            each for each in _named(cls.__qualname__, siblings) if each.__module__ == cls.__module__
        ]
        _references[cls] = f"{name}#c{os.urandom(5).hex()}{_HAD_NAMESAKES * (len(here) > 1)}"
        _marked[_references[cls]] = _newest[name] = cls
    return _references[cls]


def bare_name(reference: str) -> str:
    """What stays of a reference wherever the class is defined."""
    return Reference.parse(reference).qualname.partition("[")[0]


def stand_in_class(module: str, qualname: str, bases: list[type], members: dict[str, Any]) -> Any:
    """Make a class that goes by another's name, and that no search finds."""
    names = {"__module__": module, "__qualname__": qualname}
    cls = type(qualname.rpartition(".")[2], tuple(bases), names | members)
    _stand_ins.add(cls)
    return cls


def is_stand_in(cls: type) -> bool:
    return cls in _stand_ins


def copies_of(reference: Reference) -> list[type]:
    """The classes at the place referred to: the script's first, and then the imported one."""
    modules = ["__main__"] * _is_script(reference.module) + [reference.module]
    found = dict.fromkeys(loaded_class(module, reference.qualname) for module in modules)
    copies = [cls for cls in found if cls is not None]
    # Version 0.1 marked the imported copy with a number.
    return copies if reference.is_by_name or (reference.mark.isdigit() and copies[1:]) else []


def find_class(text: str, plausible: Callable[[type], object]) -> type:
    """Return the class, or raise `LookupError`. One that has moved must be `plausible`."""
    reference = Reference.parse(text)
    if copies := copies_of(reference):
        if len(copies) > 1 and not reference.mark:
            raise LookupError(
                f"{reference.module} runs as a script and is also imported, so it has the class "
                "twice; start the worker from another file, or with `everystep worker`"
            )
        return copies[0 if reference.mark == _SCRIPT else -1]
    if not reference.is_by_name and (cls := _in_running_code(reference) or _marked.get(text)):
        return cls
    try:
        return _search(reference, plausible)
    except LookupError:
        if "[" not in reference.qualname:
            raise
    # pydantic makes `Page[int]` on first use, which this process may not have reached.
    mark = f"#{reference.mark}" if reference.maker or reference.is_by_name else ""
    return find_class(f"{reference.module}:{bare_name(text)}{mark}", plausible)


def _search(reference: Reference, plausible: Callable[[type], object]) -> type:
    """Find a class that is not where the reference says, if only one class can be meant."""
    module, package = reference.module, _package(reference.module)
    is_loaded = namespace_of(module) is not None or _is_script(module)
    if not is_loaded and reference.mark != _SCRIPT and could_import(module):
        # It has not moved, whatever else has its name. A lazy package may import it at any time.
        is_lazy = "__getattr__" in (namespace_of(package) or ())
        raise (LookupError if is_lazy else OutOfReach)(f"the class is not loaded; import {module}")

    namesakes = [cls for cls in _namesakes(reference) if plausible(cls)]
    found = (
        [cls for cls in namesakes if importable_name(cls.__module__) == module]
        or [cls for cls in namesakes if _package(cls.__module__) == package]
        or [cls for cls in namesakes if _package(cls.__module__) not in _FOREIGN_PACKAGES]
    )
    if len(found) == 1 and not reference.mark.endswith(_HAD_NAMESAKES):
        return found[0]
    if len(modules := sorted({cls.__module__ for cls in found})) > 1:
        raise LookupError(f"it is not in {module}, and is ambiguous between {', '.join(modules)}")
    if found or (is_loaded and not reference.is_by_name):
        raise LookupError(
            "the class is made on demand, and this process has not made it, or cannot tell it from "
            "others of its name; define it once, at the top level of a module"
        )
    is_gone = is_loaded or (package in sys.modules and not could_import(module))
    raise (LookupError if is_gone else OutOfReach)(
        "the class is not loaded; import the module that defines it, or put the class back"
    )


def add_frame_source(source: Callable[[], Iterable[FrameType]]) -> None:
    """Register a source of frames that enclose the running code, but are not on its stack.

    Such are the frames of the task that created the running one.
    """
    _frame_sources.append(source)


def _enclosing_frames() -> Iterator[FrameType]:
    frame = inspect.currentframe()
    while frame:
        yield frame
        frame = frame.f_back
    for source in _frame_sources:
        yield from source()


def _in_running_code(reference: Reference) -> type | None:
    """Find a class among the local variables of the running body that defined it.

    Such a body makes a new class on each pass, and knows only that one.
    """
    maker = reference.maker
    for frame in _enclosing_frames() if maker else ():
        code = frame.f_code
        if code.co_qualname == maker and code.co_flags & inspect.CO_COROUTINE:
            cls = frame.f_locals.get(reference.qualname.rpartition(".")[2])
            if isinstance(cls, type) and importable_name(cls.__module__) == reference.module:
                return cls if cls.__qualname__ == reference.qualname else None
    return None


def _is_script(module: str) -> bool:
    return module != "__main__" and importable_name("__main__") == module


def _package(module: str) -> str:
    return importable_name(module).partition(".")[0]


def _named(qualname: str, classes: list[type]) -> list[type]:
    """Each class of this name once. `dataclass(slots=True)` leaves behind one that it replaced."""
    named = [cls for cls in classes if cls.__qualname__ == qualname and cls not in _stand_ins]
    return list({id(vars(cls).get("__dataclass_fields__", cls)): cls for cls in named}.values())


def _namesakes(reference: Reference) -> list[type]:
    """Loaded classes of this name. A search is reused briefly, unless the modules change."""
    modules, now = list(sys.modules.values()), time.monotonic()
    if modules != _searched_modules or len(_searches) >= _MAX_SEARCHES:
        _searches.clear()
        _searched_modules[:] = modules
    key = reference.qualname, reference.is_by_name
    expires, found = _searches.get(key, (now, []))
    if now < expires:
        return found
    if reference.is_by_name:
        found = [cls for name in list(sys.modules) if (cls := loaded_class(name, key[0]))]
    else:
        found = all_classes()
    found = _named(reference.qualname, found)
    _searches[key] = (now + _SEARCH_SECONDS, found)
    return found
