"""The class to rebuild a stored error as, so that the same `except` clauses match on each pass."""

from contextlib import suppress

from everystep.codec.adapters.aws import service_error_class, service_reference
from everystep.codec.classes import (
    OutOfReach,
    Reference,
    bare_name,
    copies_of,
    find_class,
    is_stand_in,
    reference_to,
    stand_in_class,
)
from everystep.codec.error_parts import clip
from everystep.errors import UndecodableValue


def lineage(cls: type[BaseException]) -> list[str]:
    """References to the class, and then to its bases from the nearest."""
    bases = [base for base in cls.__mro__ if issubclass(base, Exception) and not is_stand_in(base)]
    return [clip(service_reference(base) or reference_to(base), 1000) for base in bases]


def nearest_class(references: list[str]) -> type[Exception]:
    """The error's own class or, if that is not loaded, one derived from those bases that are."""
    bases, _ = _find_bases(references)
    with suppress(Exception):
        return _combine(references, bases)
    return bases[0]


def same_class(references: list[str], traceback: str) -> type[Exception]:
    """A class that every `except` clause treats like the original, or `UndecodableValue`."""
    bases, missing = _find_bases(references)
    for reference, problem in missing.items():
        # No clause can name a class that was defined inside the call that failed.
        is_private = reference.maker and f", in {reference.maker.rpartition('.')[2]}\n" in traceback
        if not is_private and not isinstance(problem, OutOfReach):
            raise _cannot_rebuild(reference, problem)
    try:
        return _combine(references, bases, keep_name=bool(missing))
    except Exception as problem:
        raise _cannot_rebuild(Reference.parse(references[0]), problem) from problem


def _cannot_rebuild(reference: Reference, problem: Exception) -> UndecodableValue:
    name = f"{reference.module}.{reference.qualname}"
    return UndecodableValue(f"cannot rebuild a stored {name}: {problem}")


def _find_bases(
    references: list[str],
) -> tuple[list[type[Exception]], dict[Reference, LookupError]]:
    """The fewest loaded classes that cover the lineage, and why any others are missing."""
    found: list[type] = []
    missing: dict[Reference, LookupError] = {}
    for index, text in enumerate(references):
        reference = Reference.parse(text)
        # A script that is also imported has two copies, and a handler may name either.
        classes = copies_of(reference)
        is_covered = any(base.__qualname__ == bare_name(text) for c in found for base in c.__mro__)
        if not classes and not is_covered and (missing or not found):
            try:
                classes = [_find(reference, references[index:])]
            except LookupError as problem:
                missing[reference] = problem
        found += [cls for cls in classes if not any(cls in each.__mro__ for each in found)]
    return [cls for cls in found if issubclass(cls, Exception)] or [Exception], missing


def _find(reference: Reference, lineage: list[str]) -> type:
    # Libraries reuse each other's error names, so a namesake must also have the same bases.
    bases = set(map(bare_name, lineage))
    return service_error_class(reference) or find_class(
        lineage[0], lambda cls: bases <= {base.__qualname__ for base in cls.__mro__}
    )


def _combine(
    references: list[str], bases: list[type[Exception]], *, keep_name: bool = False
) -> type[Exception]:
    if len(bases) == 1 and not keep_name:
        return bases[0]
    module, qualname, _ = Reference.parse(references[0])
    cls: type[Exception] = stand_in_class(module, qualname, list(bases), {})
    return cls
