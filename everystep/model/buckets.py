"""The names of buckets. A bucket is one allowance of a limit, and is named `owner/key`."""

_NAMED = "limit "


def of_name(name: str) -> str:
    """The owner part of the bucket names of the limit with this name."""
    return _NAMED + _without_slashes(name)


def of_schedule(name: str) -> str:
    """The bucket, of one permit, that keeps a schedule's runs from overlapping."""
    return f"schedule {_without_slashes(name)}/"


def _without_slashes(name: str) -> str:
    return name.replace("%", "%25").replace("/", "%2F")


def name_in(owner: str) -> str | None:
    """The reverse of `of_name`. None for a limit that has no name."""
    if not owner.startswith(_NAMED):
        return None
    return owner.removeprefix(_NAMED).replace("%2F", "/").replace("%25", "%")
