"""Telling the database how large this code makes each named limit.

Runs and steps that older code queued then go by the new size too.
"""

from collections.abc import Iterable

from everystep.model.policies import Limit
from everystep.replay.definitions import WorkflowSpec
from everystep.replay.limits import named_limits
from everystep.store.limits import LimitSizes
from everystep.worker.catalog import Catalog


class LimitDeclarer:
    def __init__(self, sizes: LimitSizes, catalog: Catalog) -> None:
        self._sizes = sizes
        self._catalog = catalog
        self._code: object = None  # the workflows and limits, as last seen
        self._declared: dict[str, Limit] = {}

    async def declare_changes(self) -> None:
        """Declare each new size once, so that the worker which started last sets it."""
        if not named_limits:
            return
        specs, defined = list(self._catalog.specs.values()), list(named_limits.values())
        if (specs, defined) == self._code:
            return
        wanted = _undisputed(defined) | _smallest(specs)
        if changed := {name: it for name, it in wanted.items() if it != self._declared.get(name)}:
            await self._sizes.declare(changed)
        self._code, self._declared = (specs, defined), wanted


def _smallest(specs: Iterable[WorkflowSpec]) -> dict[str, Limit]:
    """By name, the smallest limit on these workflows and on the steps in their source."""
    found = (it for spec in specs for each in (spec, *spec.outline.steps) for it in each.limits)
    return {limit.name: limit for limit in sorted(found, key=lambda it: -it.n) if limit.name}


def _undisputed(defined: list[Limit]) -> dict[str, Limit]:
    """The named limits whose definitions all agree on a size.

    This covers steps that a body reaches in a way that its source does not show.
    """
    found = {limit.name: limit for limit in defined if limit.name}
    disputed = {limit.name for limit in defined if limit.n != found[str(limit.name)].n}
    return {name: limit for name, limit in found.items() if name not in disputed}
