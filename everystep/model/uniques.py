"""`unique=`, `debounce=` and `max_wait=`, as a start gives them."""

from msgspec import Struct

from everystep.model.ids import check_id
from everystep.model.policies import Duration, seconds


class Unique(Struct, frozen=True):
    value: str
    debounce: float | None = None
    max_wait: float | None = None


def unique_from(
    value: str | None, debounce: Duration | None, max_wait: Duration | None, **others: object
) -> Unique | None:
    """Validate the options of a start. `others` are those that cannot go with `debounce=`."""
    if max_wait is not None and debounce is None:
        raise ValueError("max_wait= bounds a debounce, so give debounce= too")
    if value is None and debounce is not None:
        raise ValueError('debounce= needs unique=, to say which starts go together: unique="doc-7"')
    if value is None:
        return None
    check_id(value, "unique=")
    if debounce is None:
        return Unique(value)
    for name in (name for name, given in others.items() if given is not None):
        raise ValueError(f"a debounce chooses the run and its time itself, so leave {name}= out")
    limit = None if max_wait is None else seconds(max_wait, "max_wait")
    return Unique(value, seconds(debounce, "debounce"), limit)
