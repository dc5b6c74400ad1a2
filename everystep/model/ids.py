"""Run ids, and the ids derived from a history."""

import os
import time
import uuid
from hashlib import blake2b

MAX_ID_BYTES = 255


def new_id() -> str:
    """A random id that starts with the time, so that new rows land together in an index."""
    return f"{time.time_ns() // 1_000_000:012x}{os.urandom(10).hex()}"


def derived_id(history: str, key: str) -> str:
    """An id that is unique to one key of one history, and the same on every pass."""
    return blake2b(f"{history}/{key}".encode(), digest_size=16).hexdigest()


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
