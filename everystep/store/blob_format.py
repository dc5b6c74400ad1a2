"""A large value as a blob, and the reference that a row holds in its place.

@<id, 32><JSON of `Reference`>

The id is all that SQL reads: "c" for a blob in clear or else "e", 23 random hex digits, and the
value's size in 8.

A blob begins with the sizes of its pieces, as 64-bit numbers. The pieces follow: the JSON, and then
each buffer. The whole is cut into parts, which are stored as the objects `<id>.0`, `<id>.1` and so
on. With encryption, each part is encrypted with AES-256-GCM, with its number as the nonce. The key
is random, and is kept in the reference, which is itself encrypted like any payload. So changing the
schema's keys rewrites no blob.
"""

import io
import os
import struct
import time
from collections import deque
from collections.abc import Iterator
from typing import Any
from zlib import crc32

import msgspec
from msgspec import Struct

from everystep.codec import LargeValue
from everystep.store.envelopes import BLOB, split_blob

IN_CLEAR = "c"
PART = 4 * 2**20
_COPIED_AT_ONCE = 2**19


class Reference(Struct, omit_defaults=True):
    pieces: int
    checksum: int = 0  # of a blob in clear
    key: bytes | None = None
    id: str = ""
    # Of a run's input. No two references are equal, so this is what tells that two inputs are.
    fingerprint: str | None = None

    @classmethod
    def new(cls, value: LargeValue, encrypts: bool, fingerprint: str | None) -> "Reference":
        id = f"{'e' if encrypts else IN_CLEAR}{os.urandom(12).hex()[1:]}{len(value):08x}"
        return cls(1 + len(value.buffers), 0, os.urandom(32) if encrypts else None, id, fingerprint)

    @classmethod
    def parse(cls, text: str) -> "Reference":
        rest = msgspec.json.decode(split_blob(text)[1], type=cls)
        return msgspec.structs.replace(rest, id=blob_id(text))

    def text(self) -> str:
        return BLOB + self.id + msgspec.json.encode(msgspec.structs.replace(self, id="")).decode()

    @property
    def parts(self) -> int:
        return -(-(int(self.id[-8:], 16) + 8 * self.pieces) // PART)


def is_reference(text: str) -> bool:
    return text[:1] == BLOB


def blob_id(reference: str) -> str:
    """It can be read whether or not the reference is encrypted."""
    return split_blob(reference)[0][1:]


def is_in_clear(text: str) -> bool:
    """Whether it refers to a blob that is not encrypted."""
    return text.startswith(BLOB + IN_CLEAR)


def part_name(id: str, number: int) -> str:
    return f"{id}.{number}"


def _aes(key: bytes) -> Any:
    from cryptography.hazmat.primitives.ciphers.aead import AESGCM  # it needs the extra

    return AESGCM(key)


def cut(value: LargeValue, reference: Reference) -> Iterator[bytes | memoryview]:
    """Yield the parts to store. The reference's checksum is complete only after the last."""
    for number, part in enumerate(_slices(value)):
        if reference.key:
            yield _aes(reference.key).encrypt(number.to_bytes(12), part, None)
        else:
            reference.checksum = crc32(part, reference.checksum)
            yield part


def _slices(value: LargeValue) -> Iterator[bytes | memoryview]:
    pieces = [value.json, *value.buffers]
    gathered: list[memoryview] = []
    room = PART
    for piece in struct.pack(f"<{len(pieces)}Q", *map(len, pieces)), *pieces:
        rest = memoryview(piece)
        while rest:
            gathered.append(taken := rest[:room])
            rest, room = rest[room:], room - len(taken)
            if not room:
                yield b"".join(gathered) if gathered[1:] else taken
                gathered, room = [], PART
    if gathered:
        yield b"".join(gathered)


class Damaged(Exception):
    """The blob is not what was written."""


class Assembly:
    """Puts a value together from its parts, in their order, in little more than its own size."""

    def __init__(self, reference: Reference) -> None:
        self._reference = reference
        self._added = self._checksum = 0
        self._sizes = deque([8 * reference.pieces])  # the sizes of the pieces still to complete
        self._pieces: list[bytes] = []
        self._begun = io.BytesIO()  # it grows in place, and gives its bytes without a copy

    def add(self, part: memoryview) -> None:
        if key := self._reference.key:
            try:
                part = memoryview(_aes(key).decrypt(self._added.to_bytes(12), part, None))
            except Exception:
                raise Damaged from None
        else:
            self._checksum = crc32(part, self._checksum)
        self._added += 1
        while part:
            if not self._sizes:
                raise Damaged
            size = min(self._sizes[0] - self._begun.tell(), _COPIED_AT_ONCE)
            self._begun.write(part[:size])
            part = part[size:]
            if size == _COPIED_AT_ONCE:
                time.sleep(0)  # a copy holds the GIL, which the event loop may be waiting for
            if self._begun.tell() == self._sizes[0]:
                self._end_piece()

    def _end_piece(self) -> None:
        self._sizes.popleft()
        self._pieces.append(piece := self._begun.getvalue())
        self._begun = io.BytesIO()
        if len(self._pieces) == 1:
            self._sizes.extend(struct.unpack(f"<{self._reference.pieces}Q", piece))

    def value(self) -> LargeValue:
        if self._sizes or self._checksum != self._reference.checksum:
            raise Damaged
        return LargeValue(self._pieces[1], self._pieces[2:])
