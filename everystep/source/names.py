"""Which strings may name a step, a fork or a label."""

from everystep.model.keys import MAX_KEY_BYTES, Key


def name_problem(name: object) -> str | None:
    """Why this name or label is refused, as a clause that starts with "it", or None."""
    if not isinstance(name, str):
        return f"it must be a str, not {type(name).__name__}"
    if not name:
        return "it is empty"
    if name.isdigit():
        return "it is all digits, like the key of an unnamed step"
    if ending := Key(name).ending:
        return f"it ends in {ending!r}, like a generated key"
    if "\0" in name:
        return "it holds a NUL character"
    try:
        size = len(name.encode())
    except UnicodeEncodeError:
        return "it holds a lone surrogate"
    if size > MAX_KEY_BYTES:
        return f"it is {size:,} bytes long, over the limit of {MAX_KEY_BYTES:,}"
    return None
