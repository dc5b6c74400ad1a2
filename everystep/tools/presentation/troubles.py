"""Work that no worker is seeing to."""

from collections.abc import Iterator, Sequence
from datetime import timedelta
from typing import NamedTuple

from everystep.tools.presentation.text import counted, listed, span
from everystep.views import Overview, ScheduleInfo, Stalled, WorkerInfo

# A deploy, a failover or a takeover mends itself within this.
GRACE = timedelta(minutes=1)
_COUNTED_UP_TO = 10_000


class Trouble(NamedTuple):
    label: str
    workflow: str
    text: str
    is_lasting: bool
    schedules: Sequence[str] = ()


def troubles(
    overview: Overview, workers: Sequence[WorkerInfo], schedules: Sequence[ScheduleInfo]
) -> list[Trouble]:
    """The runs and schedules that no worker is seeing to, with lasting troubles first."""
    found = [*_of_runs(overview.stalled), *_of_schedules(overview, workers, schedules)]
    return sorted(found, key=lambda trouble: not trouble.is_lasting)


def _of_runs(stalled: Sequence[Stalled]) -> Iterator[Trouble]:
    for each in stalled:
        counts = {
            "stranded run": each.stranded,
            "overdue timer": each.overdue,
            "queued run": each.queued,
            "parked run": each.parked,
        }
        has = ", ".join(counted(n, noun, _COUNTED_UP_TO) for noun, n in counts.items() if n)
        is_lasting = each.duration > GRACE
        since = f" It has been so for {span(each.duration)}." if is_lasting else ""
        if not each.served:
            text = f"No live worker serves {each.workflow!r}, which has {has}.{since}"
            yield Trouble("no worker", each.workflow, text, is_lasting)
        elif is_lasting:
            text = f"{each.workflow!r} has {has}, though workers serve it.{since} Read their logs."
            yield Trouble("stalled", each.workflow, text, True)


def _of_schedules(
    overview: Overview, workers: Sequence[WorkerInfo], schedules: Sequence[ScheduleInfo]
) -> Iterator[Trouble]:
    served = {name for worker in workers for name in worker.workflows}
    # Workers that have just started have yet to catch up.
    could_tick = not workers or overview.now - workers[0].started_at > GRACE
    troubled: dict[tuple[str, bool], list[str]] = {}
    for each in schedules:
        is_late = could_tick and overview.now - each.next_at > GRACE
        if not each.paused and (is_late or each.workflow not in served):
            troubled.setdefault((each.workflow, is_late), []).append(each.name)
    for (workflow, is_late), names in troubled.items():
        which = f"{counted(len(names), 'schedule')}: {listed(names, 3)}"
        if workflow in served:
            text = f"Ticks are overdue for {which}. Read the workers' logs."
        else:
            late = " Ticks are overdue." if is_late else ""
            text = f"No live worker serves {workflow!r}, which has {which}.{late}"
        yield Trouble("schedule", workflow, text, is_late, names)
