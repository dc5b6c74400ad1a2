"""Which strings may name a step, a fork or a label."""

import re

MAX_BYTES = 1000
_GENERATED_ENDING = re.compile(r"(#\d+|\.undo|\.end)\Z")


def name_problem(name: object) -> str | None:
    """Why this name or label is refused, as a clause that starts with "it", or None."""
    if not isinstance(name, str):
        return f"it must be a str, not {type(name).__name__}"
    if not name:
        return "it is empty"
    if name.isdigit():
        return "it is all digits, like the key of an unnamed step"
    if ending := _GENERATED_ENDING.search(name):
        return f"it ends in {ending[0]!r}, like a generated key"
    if "\0" in name:
        return "it holds a NUL character"
    try:
        size = len(name.encode())
    except UnicodeEncodeError:
        return "it holds a lone surrogate"
    return (
        f"it is {size:,} bytes long, over the limit of {MAX_BYTES:,}" if size > MAX_BYTES else None
    )
