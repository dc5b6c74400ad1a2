"""Limits that are not shared as their author seems to think."""

import inspect
from collections.abc import Iterable, Iterator
from typing import Any

from everystep.model.policies import Limit, positive_seconds
from everystep.source.advice import Finding


def wrongly_shared(definitions: Iterable[Any]) -> Iterator[Finding]:
    """Report each definition that shares a limit wrongly with one defined before it."""
    first_users: dict[object, tuple[Any, Limit]] = {}
    for definition in sorted(set(definitions), key=_line_of):
        for limit in definition.limits:
            first, model = first_users.setdefault(limit.name or id(limit), (definition, limit))
            if first is definition:
                continue
            if not limit.name:
                message = (
                    f"`{first.name}` has this Limit too, but each gets an allowance of its own: "
                    'to share one, write Limit(..., name="...")'
                )
                yield Finding(*_line_of(definition), 1, "ES210", "warning", message)
            elif _terms(limit) != _terms(model):
                message = (
                    f"`{first.name}` gives the limit {limit.name!r} another n, per or by: define "
                    "it once, or give each its own name"
                )
                yield Finding(*_line_of(definition), 1, "ES211", "warning", message)


def _terms(limit: Limit) -> tuple[int, float | None, bool]:
    return limit.n, positive_seconds(limit.per, "Limit's per"), limit.by is None


def _line_of(definition: Any) -> tuple[str, int]:
    code = getattr(inspect.unwrap(definition.function), "__code__", None)
    return (code.co_filename, code.co_firstlineno) if code else (definition.name, 1)
