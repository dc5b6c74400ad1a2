"""Whether an error leaves it unknown if the step had its effect."""

import re

from everystep.codec.error_parts import origin_of
from everystep.errors import UnstorableValue

# Libraries' timeouts share no base class, only a way of naming them.
_TIMEOUT = re.compile("Time[Oo]ut|Timed[Oo]ut|DeadlineExceeded")


def leaves_doubt(error: BaseException) -> bool:
    """Look through causes and groups. `from None` hides a timeout, but does not undo it."""
    queue, seen = [error], {id(error)}
    for current in queue:
        origin = origin_of(current)
        if (
            (origin is not None and origin.doubt)
            or isinstance(current, UnstorableValue)
            or any(_TIMEOUT.search(cls.__name__) for cls in type(current).__mro__)
        ):
            return True
        members = current.exceptions if isinstance(current, BaseExceptionGroup) else ()
        for linked in (current.__cause__, current.__context__, *members):
            if linked is not None and id(linked) not in seen:
                seen.add(id(linked))
                queue.append(linked)
    return False
