"""`context.current()`: the run and the step that the calling code is part of."""

from everystep.replay.context import Context, current

__all__ = ["Context", "current"]
