"""Run ids, and the ids derived from a history."""

import os
import re
import time
import uuid
from hashlib import blake2b, md5

MAX_ID_BYTES = 255
SLOTS = 256
_PLACED = "c1c1c1"
_NAMES_ITS_SLOT = re.compile("[0-9a-f]{32}").fullmatch


def new_id() -> str:
    """A random id that starts with the time, so that new rows land together in an index."""
    return f"{time.time_ns() // 1_000_000:012x}{os.urandom(10).hex()}"


def derived_id(history: str, key: str) -> str:
    """An id that is unique to one key of one history, and the same on every pass."""
    return blake2b(f"{history}/{key}".encode(), digest_size=16).hexdigest()


def slot_of(id: str) -> int:
    """The id's slot: ids with the same slot are in the same shard of a cluster.

    store/cluster/spread.sql has the same rule.
    """
    if _NAMES_ITS_SLOT(id):
        return int(id[-2:], 16)
    return md5(id.encode(), usedforsecurity=False).digest()[0]


def in_slot(made_up: str, slot: int) -> str:
    """Change a generated id so that it falls in this slot, and mark it for `is_placed`."""
    return f"{made_up[:12]}{_PLACED}{made_up[18:30]}{slot % SLOTS:02x}"


def is_placed(id: str) -> bool:
    """Did this history begin on a cluster? Then its id is in its run's slot.

    Only such a history chooses the slots of its children. One that began on a single server must
    not, since the id that a key gives a child must never change.
    """
    return id.startswith(_PLACED, 12)


def idempotency_key(history: str, key: str) -> str:
    return str(uuid.UUID(derived_id(history, key), version=4))


def check_id(text: str, what: str) -> str:
    """Refuse an id or name that Postgres could not store as it is."""
    if not isinstance(text, str):
        raise TypeError(f"{what} must be a str, not {type(text).__name__}: use str(...)")
    if not text:
        raise ValueError(f"{what} must not be empty")
    try:
        size = len(text.encode())
    except UnicodeEncodeError:
        raise ValueError(f"{what} must not hold a lone surrogate: {text[:60]!r}") from None
    if size > MAX_ID_BYTES:
        raise ValueError(f"{what} is {size:,} bytes long; the limit is {MAX_ID_BYTES}")
    if "\0" in text:
        raise ValueError(f"{what} must not hold a NUL character: {text[:60]!r}")
    return text
