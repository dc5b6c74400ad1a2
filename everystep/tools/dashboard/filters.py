"""The filters that the address of a list of runs stands for."""

from collections.abc import Mapping
from typing import Any

from everystep.tools.dashboard.tags import read_tags
from everystep.tools.presentation.times import read_moment

_FILTERS = "q", "status", "workflow", "tags", "parent", "from", "to"
_SPANS = {"": ("newer_than", "older_than"), "ended": ("ended_within", "ended_before")}


def fields_of(query: Mapping[str, str]) -> dict[str, str]:
    """The filter fields of a query, without the spaces that pasted text may bring."""
    given = {name: query.get(name, "") for name in (*_FILTERS, "by", "count")}
    return {name: text if name == "parent" else text.strip() for name, text in given.items()}


def is_filtered(fields: Mapping[str, str]) -> bool:
    return any(fields[name] for name in _FILTERS)


def filters_of(fields: Mapping[str, str]) -> Any:
    """The fields as the filters that `engine.list` takes."""
    if fields["by"] not in _SPANS:
        raise ValueError(f"runs are filtered by when they started or ended, not {fields['by']!r}")
    filters: dict[str, Any] = {
        name: fields[name] or None for name in ("status", "workflow", "parent")
    }
    for name, text in zip(_SPANS[fields["by"]], (fields["from"], fields["to"]), strict=True):
        filters[name] = read_moment(text, needs_unit=True) if text else None
    return filters | {"id_prefix": fields["q"], "tags": read_tags(fields["tags"])}
