"""The checksum of a call's arguments that is stored with its records.

Its low bits sum the plain arguments, and any change in those counts. The bits above sum all data
at any depth. Deep data may well differ harmlessly, in a message's id say, so they count only
where a loop over a set may have changed its order.
"""

from typing import Any

from everystep import codec

_BITS = 30
_PLAIN = (1 << _BITS) - 1


def digest_of(args: tuple[Any, ...], kwargs: dict[str, Any], keep: tuple[Any, ...] = ()) -> int:
    deep = codec.fine_digest(args, kwargs, keep)
    return deep if deep >= 0 else combined(codec.digest(args, kwargs), deep)


def combined(plain: int, deep: int) -> int:
    return plain if plain == deep else plain | ((deep & _PLAIN) or 1) << _BITS


def plain_part(digest: int) -> int:
    return digest & _PLAIN


def is_small_number(digest: int) -> bool:
    """A lone int is its own digest. Small ones recur by chance, and keep their order in a set."""
    return digest < 2**16


def differs_deeply(recorded: int, digest: int) -> bool:
    """A record of format 1 has no deep part, and so cannot tell."""
    return recorded != digest and recorded > _PLAIN
