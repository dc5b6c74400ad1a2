"""Which runs a listing, a count or an action on many runs is about."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any, TypedDict

from msgspec import Struct

from everystep.model.policies import Duration
from everystep.views import Status

Moment = Duration | datetime  # a duration means that long ago


class Filters(TypedDict, total=False):
    """As callers give them. A run matches if it passes them all."""

    status: Status | Iterable[Status] | None
    workflow: Any
    id_prefix: str
    parent: str | None
    newer_than: Moment | None
    older_than: Moment | None
    ended_within: Moment | None
    ended_before: Moment | None


class RunFilter(Struct, frozen=True):
    """Checked, with its times fixed. A span includes its start, and not its end."""

    statuses: list[str] | None
    workflow: str | None
    id_prefix: str
    parent: str | None
    created_from: datetime | None
    created_to: datetime | None
    ended_from: datetime | None
    ended_to: datetime | None
