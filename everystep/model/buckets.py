"""The names of buckets. What comes before the first slash is the limit that a bucket belongs to."""

_NAMED = "limit "


def of_name(name: str) -> str:
    """What the buckets of a named limit belong to."""
    return _NAMED + name.replace("%", "%25").replace("/", "%2F")


def name_in(owner: str) -> str | None:
    """The reverse of `of_name`. None for the limits of one definition."""
    if not owner.startswith(_NAMED):
        return None
    return owner.removeprefix(_NAMED).replace("%2F", "/").replace("%25", "%")
