"""What `everystep bench` measures."""

from collections.abc import Callable, Coroutine
from functools import partial
from typing import Any, NamedTuple

from everystep.tools.bench import replays, standard


class Workload(NamedTuple):
    name: str
    unit: str
    measure: Callable[[str], Coroutine[Any, Any, float]]


def suite(*, full: bool) -> list[Workload]:
    """Without `full`, it leaves out those that take over a few seconds to set up."""
    sizes = replays.SIZES if full else replays.SIZES[:2]
    runs = replays.INTERRUPTED_RUNS // (1 if full else 10)
    return [
        Workload("many", "steps/s", standard.many),
        Workload("chain", "steps/s", standard.chain),
        Workload("request", "ms", standard.request),
        Workload("fanout", "children/s", standard.fanout),
        Workload("transactions", "steps/s", standard.transactions),
        *(
            Workload(
                f"replay-{shape}-{size}", "steps/s", partial(replays.replay, shape=shape, size=size)
            )
            for shape in replays.SHAPES
            for size in sizes
        ),
        Workload(f"recovery-{runs}", "runs/s", partial(replays.recovery, runs=runs)),
    ]
