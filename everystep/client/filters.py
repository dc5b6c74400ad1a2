"""Checking the filters that a caller gives."""

from collections.abc import Iterable, Mapping
from datetime import datetime, timedelta
from typing import Any, TypedDict

import msgspec

from everystep.model import ids, tags
from everystep.model.filters import RunFilter
from everystep.model.policies import Duration, seconds
from everystep.replay import workflows
from everystep.store.store import Store
from everystep.views import STATUSES, Status

Moment = Duration | datetime  # a duration means that long ago


class Filters(TypedDict, total=False):
    """The filters of `list` and `count`, as callers give them."""

    status: Status | Iterable[Status] | None
    workflow: Any
    id_prefix: str
    parent: str | None
    newer_than: Moment | None
    older_than: Moment | None
    ended_within: Moment | None
    ended_before: Moment | None
    tags: Mapping[str, str] | None


async def run_filter(store: Store, given: Filters) -> RunFilter:
    """Check the filters, and turn durations into times, counting back on the database's clock."""
    if unknown := sorted(given.keys() - Filters.__annotations__.keys()):
        raise TypeError(f"{unknown[0]!r} is not a filter. Use {', '.join(Filters.__annotations__)}")
    statuses, workflow = _statuses(given.get("status")), _workflow(given.get("workflow"))
    prefix, parent = given.get("id_prefix") or "", given.get("parent")
    wanted = tags.checked_tags(given.get("tags"))
    bounds = [
        _bound(given.get("newer_than"), "newer_than"),
        _bound(given.get("older_than"), "older_than"),
        _bound(given.get("ended_within"), "ended_within"),
        _bound(given.get("ended_before"), "ended_before"),
    ]
    now = await store.now() if any(isinstance(b, timedelta) for b in bounds) else datetime.min
    created_from, created_to, ended_from, ended_to = (
        now - bound if isinstance(bound, timedelta) else bound for bound in bounds
    )
    return RunFilter(
        statuses,
        workflow,
        prefix and ids.check_id(prefix, "an id's prefix"),
        None if parent is None else ids.check_id(parent, "a parent's id"),
        created_from,
        created_to,
        ended_from,
        ended_to,
        msgspec.json.encode(wanted).decode() if wanted else None,
    )


def _statuses(given: Any) -> list[str] | None:
    if given is None:
        return None
    statuses = [given] if isinstance(given, str) else [*given]
    for each in statuses:
        if each not in STATUSES:
            raise ValueError(f"{each!r} is not a status. Use {', '.join(STATUSES)}")
    return statuses


def _workflow(given: Any) -> str | None:
    if given is None:
        return None
    name = given if isinstance(given, str) else workflows.spec_of(given).name
    return ids.check_id(name, "a workflow's name")


def _bound(moment: Moment | None, what: str) -> datetime | timedelta | None:
    if not isinstance(moment, datetime):
        return None if moment is None else timedelta(seconds=seconds(moment, what))
    if moment.utcoffset() is None:
        raise ValueError(f"{what} needs a datetime with a time zone, and {moment} has none")
    return moment
