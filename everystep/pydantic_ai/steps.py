"""Running one piece of an agent's work as a step."""

from collections.abc import Awaitable, Callable
from typing import Any

from pydantic_ai._enqueue import _UNIT_BODIES_RUN_HERE
from pydantic_ai._utils import _disable_threads
from pydantic_ai.durable_exec import durable_unit_scope

from everystep.ops.step_calls import StepCall
from everystep.pydantic_ai.options import applied
from everystep.replay.definitions import StepSpec

_LimitKey = Callable[[Callable[..., object]], object]


class _Work:
    """A step's work, wrapped so that the engine neither copies it nor takes its digest.

    Otherwise it would do both to the whole conversation on each turn.
    """

    __slots__ = ("limit_key", "perform")

    def __init__(self, perform: Callable[[], Awaitable[object]], limit_key: _LimitKey) -> None:
        self.perform = perform
        self.limit_key = limit_key


async def _perform(work: _Work, *identity: object) -> object:
    # A step has a copy of the body's context variables, and these two are for the body alone.
    _disable_threads.set(False)
    # What a tool emits must come with its result, and so at the same point of every pass.
    _UNIT_BODIES_RUN_HERE.set(None)
    with durable_unit_scope():
        return await work.perform()


def _limit_by(by: Callable[..., object], work: _Work, *identity: object) -> object:
    return work.limit_key(by)


# Every step of an agent has this site. A name may be used at only one site in a scope, and an agent
# may be run from several places.
SITE = _perform.__code__, 0


async def run_step(
    name: str,
    options: StepSpec,
    perform: Callable[[], Awaitable[object]],
    identity: tuple[str | int, ...] = (),
    limit_key: _LimitKey = lambda by: by(),
) -> Any:
    """`identity` tells this call from others of its name, and must be the same on a replay."""
    spec = applied(options, name, _perform, _limit_by)
    return await StepCall(SITE, None, spec, (_Work(perform, limit_key), *identity), {}, name)
