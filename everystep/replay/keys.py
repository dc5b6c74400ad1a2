"""Taking stored keys apart. Names may hold dots, so the code's outline settles what is a fork."""

import re
from collections.abc import Iterator
from functools import lru_cache

from everystep.replay.branch import BRANCH_INDEX
from everystep.source import Outline

_SUFFIXES = re.compile(r"(#\d+)?(\.undo|\.end)?$", re.ASCII)


def bare(name: str) -> str:
    """Without its turn, and without a saga's suffix."""
    return _SUFFIXES.sub("", name, count=1) if "#" in name or "." in name else name


def splits(key: str) -> Iterator[tuple[str, str]]:
    """Each way to read a key as a fork and the rest."""
    for dot in BRANCH_INDEX.finditer(key):
        yield key[: dot.start()], key[key.index(".", dot.end()) + 1 :]


def has_fork(outline: Outline, name: str) -> bool:
    return name.isdigit() or outline.has_name(bare(name), "")


@lru_cache(maxsize=4096)  # the runs of one workflow have much the same keys
def is_in_code(outline: Outline, key: str, function: str) -> bool:
    """Could this code still make the key? A position always could."""
    own = bare(key)
    if own.isdigit() or outline.has_name(own, function):
        return True
    return any(
        has_fork(outline, fork) and is_in_code(outline, rest, function)
        for fork, rest in splits(key)
    )


def parts(outline: Outline, key: str, function: str) -> list[str]:
    """The forks around a key, outermost first, and then its own name or position."""
    if "." not in key or outline.has_literal(bare(key)) or not (ways := list(splits(key))):
        return [key]
    known = [way for way in ways if has_fork(outline, way[0])]
    if not known and outline.has_name(bare(key), function):
        return [key]
    fork, rest = (known or ways)[0]
    return [fork, *parts(outline, rest, function)]


def scope_and_name(outline: Outline, key: str, function: str) -> tuple[str, str]:
    last = parts(outline, key, function)[-1]
    return key.removesuffix(last), bare(last)
