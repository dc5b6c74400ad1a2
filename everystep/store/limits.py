"""The sizes of named limits, and what holds and awaits each limit."""

from collections.abc import Mapping
from datetime import timedelta

import msgspec

from everystep.model import buckets
from everystep.model.policies import Limit, positive_seconds
from everystep.store.database import Database
from everystep.views import LimitInfo


class LimitSizes:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def declare(self, limits: Mapping[str, Limit]) -> None:
        """One at a time, so that no limit's lock is held during the wait for another's."""
        for name, limit in limits.items():
            period = positive_seconds(limit.per, "Limit's per")
            await self._database.retry("declare_limit", buckets.of_name(name), limit.n, period)

    async def override(self, name: str, key: str, size: int | None) -> None:
        """Set or, with None, remove an operator's size. An empty key stands for all keys."""
        await self._database.fetch("override_limit", buckets.of_name(name), key, size)

    async def all(self) -> list[LimitInfo]:
        found = []
        for row in await self._database.fetch("all_limits"):
            name, declared = buckets.name_in(row["name"]), row["declared"]
            overrides: dict[str, int] = msgspec.json.decode(row["overrides"] or "{}")
            override = overrides.pop("", None)
            info = LimitInfo(
                name=name or row["name"],
                named=name is not None,
                n=declared if override is None else override,
                per=row["period"] and timedelta(seconds=row["period"]),
                declared=declared,
                override=override,
                key_overrides=overrides,
                in_use=row["in_use"],
                waiting=row["waiting"],
            )
            found.append(info)
        return sorted(found, key=lambda each: (not each.named, each.name))
