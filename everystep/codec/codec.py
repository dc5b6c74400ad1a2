"""The stored form of what JSON lacks: `{"$": tag, "v": payload}`.

The tag is a word for a standard type, and a reference (it has a colon) for any other class.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

TAG = "$"
PAYLOAD = "v"
# Text without this holds plain JSON, and needs no walk.
TAG_MARK = f'"{TAG}"'


@dataclass(frozen=True, slots=True)
class Codec:
    """Turns one type into a simpler storable value, and back."""

    tag: str
    dump: Callable[[Any], Any]
    load: Callable[..., Any]
    # Further members of the tagged object, which `load` gets as keywords.
    extras: Callable[[Any], dict[str, Any] | None] | None = None
    # The payload's keys are attribute names, which is how an error spells the path.
    has_fields: bool = False
    # The payload must never be stored in clear.
    secret: bool = False
    # In place of a `dump` whose payload is opaque, so that credentials in an error can be found.
    dump_for_masking: Callable[[Any], Any] | None = None
