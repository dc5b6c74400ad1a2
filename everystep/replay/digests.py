"""The checksum of a call's arguments that is stored with its records.

The low 30 bits are the plain part: a checksum of the plain arguments, in which any change counts.
The bits above are the deep part: a checksum of all data at any depth. Deep data may differ
harmlessly, in a message's id say, so that part counts only where a loop over a set may have changed
its order.
"""

from typing import Any

from everystep import codec

_BITS = 30
_PLAIN = (1 << _BITS) - 1


def digest_of(args: tuple[Any, ...], kwargs: dict[str, Any], keep: tuple[Any, ...] = ()) -> int:
    """The stored digest. `fine_digest` is negative if the plain checksum would miss some data."""
    deep = codec.fine_digest(args, kwargs, keep)
    return deep if deep >= 0 else combined(codec.digest(args, kwargs), deep)


def combined(plain: int, deep: int) -> int:
    """Pack both parts into one number. If they are equal, only the plain one is kept."""
    return plain if plain == deep else plain | ((deep & _PLAIN) or 1) << _BITS


def plain_part(digest: int) -> int:
    return digest & _PLAIN


def is_small_number(digest: int) -> bool:
    """Is this the digest of one small int? A lone int is its own digest.

    Small ints recur by chance, so finding the same one at another key proves nothing.
    """
    return digest < 2**16


def differs_deeply(recorded: int, digest: int) -> bool:
    """Do the digests differ? Always False for a record with no deep part, as in release 0.1."""
    return recorded != digest and recorded > _PLAIN
