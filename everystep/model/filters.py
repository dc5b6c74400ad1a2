"""Which runs a listing, a count or an action on many runs is about."""

from datetime import datetime

from msgspec import Struct


class RunFilter(Struct, frozen=True):
    """A run must meet every condition. A time span includes its start, but not its end."""

    statuses: list[str] | None
    workflow: str | None
    id_prefix: str
    parent: str | None
    created_from: datetime | None
    created_to: datetime | None
    ended_from: datetime | None
    ended_to: datetime | None
    tags: str | None  # as JSON
