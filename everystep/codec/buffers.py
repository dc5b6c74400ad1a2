"""Large values. Their binary parts travel beside the JSON, and are copied as seldom as can be."""

import io
import itertools
from collections.abc import Callable, Sequence
from typing import NamedTuple, Self

from everystep.codec.codec import TAG_MARK

# With blob storage, a value larger than `MAX_INLINE` goes there, and may be up to `MAX_LARGE`.
MAX_INLINE = 256 * 2**10
MAX_LARGE = 2**30
# To copy the arrays of a larger value would stall the event loop, so a body gets them read-only.
MAX_COPIED = 64 * 2**20
# A shorter binary part stays in the JSON, as base64.
MIN_BUFFER = 2**10

# The tags of `{"$": tag, "v": index of a buffer}`: for bytes, and for the data of an array.
BUFFER, VIEW = "buffer", "view"

_serials = itertools.count()  # so that no two large values compare equal


class LargeValue(str):
    """A value's JSON, with the buffers that it refers to. Only blob storage can hold it.

    It is a `str` so that it can go wherever an encoded value does, and its `len` is its whole size.
    Its text is only a placeholder: the tag mark sends it to the decoder's slow path, and the NUL
    makes Postgres refuse it if it is ever stored by mistake.
    """

    json: bytes
    buffers: Sequence[bytes]
    _size: int

    def __new__(cls, json: bytes, buffers: Sequence[bytes]) -> Self:
        self = super().__new__(cls, f"{TAG_MARK}\0large value {next(_serials)}")
        self.json, self.buffers = json, buffers
        self._size = len(json) + sum(map(len, buffers))
        return self

    def __len__(self) -> int:
        return self._size


def parts_of(text: str) -> tuple[str | bytes, Sequence[bytes]]:
    """The JSON and the buffers of any encoded value."""
    return (text.json, text.buffers) if type(text) is LargeValue else (text, ())


class Binary(NamedTuple):
    """Data that is not read until the whole value is known to be within its limit."""

    size: int
    read: Callable[[], bytes]


def filled(size: int, fill: Callable[[memoryview], object]) -> bytes:
    """New bytes that `fill` writes in place, where `bytes(a_bytearray)` would be a copy."""
    stream = io.BytesIO(bytes(size))
    with stream.getbuffer() as view:
        fill(view)
    return stream.getvalue()
