"""Reading stored keys by today's code. Names may hold dots, so its outline says what is a fork."""

from functools import lru_cache

from everystep.model.keys import ANSWER_PART, ASK_PART, GENERATED, Key
from everystep.source import Outline


def has_fork(outline: Outline, name: str) -> bool:
    """Could the code still have a fork, or a group of tasks, with this name?"""
    return name.isdigit() or name.startswith(GENERATED) or outline.has_name(Key(name).bare, "")


@lru_cache(maxsize=4096)  # the runs of one workflow have much the same keys
def is_in_code(outline: Outline, key: str, function: str) -> bool:
    """Could this code still make the key? A position always could."""
    own = Key(key).bare
    if own.isdigit() or own in (ASK_PART, ANSWER_PART) or outline.has_name(own, function):
        return True
    return any(
        has_fork(outline, fork) and is_in_code(outline, rest, function)
        for fork, _, rest in Key(key).splits()
    )


def parts(outline: Outline, key: str, function: str) -> list[str]:
    """The forks around a key, outermost first, and then its own name or position."""
    if "." not in key or outline.has_literal(Key(key).bare):
        return [key]
    ways = list(Key(key).splits())
    known = [way for way in ways if has_fork(outline, way[0])]
    if not ways or (not known and outline.has_name(Key(key).bare, function)):
        return [key]
    fork, _, rest = (known or ways)[0]
    return [fork, *parts(outline, rest, function)]


def scope_and_name(outline: Outline, key: str, function: str) -> tuple[str, str]:
    """Split a key into its scope's prefix and its own name or position, without the turn."""
    last = parts(outline, key, function)[-1]
    return key.removesuffix(last), Key(last).bare
