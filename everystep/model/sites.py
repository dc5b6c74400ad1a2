"""Places in users' code. Kept as a bytecode offset, because finding the line is slow."""

from itertools import islice
from types import CodeType

Site = tuple[CodeType, int]


def position(site: Site) -> tuple[int | None, ...]:
    """The site's line, end line, column and end column."""
    code, offset = site
    return next(islice(code.co_positions(), offset // 2, None))


def where(site: Site) -> str:
    return f"{site[0].co_filename}:{position(site)[0]}"


def same_place(one: Site, other: Site) -> bool:
    """Offsets can differ for one place: `finally` is compiled twice, and hot calls are inlined."""
    return one[0] is other[0] and (one[1] == other[1] or position(one) == position(other))
