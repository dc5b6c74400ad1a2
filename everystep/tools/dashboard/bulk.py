"""Acting on all the runs of a filtered list.

The dialog's form carries the runs that it counted, a field for each batch, so the server keeps
nothing between requests. A script sends one batch at a time, with the totals so far.
"""

from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections import Counter
from typing import Any

import msgspec
from starlette.responses import Response

from everystep import Engine, RunConflict
from everystep.model import ids
from everystep.tools.bulk.actions import Action, Report, Revisions
from everystep.tools.bulk.verbs import VERBS, Cancel, Rewind
from everystep.tools.dashboard import rewinding
from everystep.tools.dashboard.filters import fields_of, filters_of, is_filtered
from everystep.tools.dashboard.forms import Fields
from everystep.tools.dashboard.rendering import render
from everystep.tools.presentation.bulk import SKIPS, joined, progress, skips, tally
from everystep.tools.presentation.times import read_moment

MAX_RUNS = 100_000  # in one form
_REFUSALS_LISTED = 1000


def _kind(fields: Fields) -> type[Action]:
    if (verb := fields.get("verb", "")) not in VERBS:
        raise ValueError(f"{verb!r} cannot be done to many runs. Use {', '.join(VERBS)}")
    return VERBS[verb]


async def before(engine: Engine, fields: Fields) -> dict[str, Any]:
    kind, shown = _kind(fields), fields_of(fields)
    if not is_filtered(shown):
        raise ValueError(f"no filter is set. Choose which runs to {kind.verb}, such as by status")
    filters: Any = kind.narrowed(filters_of(shown))
    if await engine.count(**filters, limit=MAX_RUNS + 1) > MAX_RUNS:
        raise RunConflict(
            f"over {MAX_RUNS:,} runs match. Narrow the filters, or use `everystep {kind.verb}`"
        )
    if not (newest := await engine.list(**filters, limit=1)):
        raise RunConflict(f"none of the runs that match is {joined(filters['status'], 'or')}")
    key, page = fields.get("key"), {"filters": shown, "now": await engine.store.now()}
    if kind is Rewind and not key:
        query = {"action": "bulk", "verb": kind.verb, **shown}
        return page | await rewinding.keys_of(engine, newest[0].id, query)
    runs = await kind.select(engine, filters)
    names = [run.id for run in runs]
    return page | {
        "verb": kind.verb,
        "total": len(runs),
        "statuses": tally(run.status for run in runs),
        "names": names,
        "batches": [_packed(batch) for batch in kind.batches(runs)],
        **(await rewinding.sampled(engine, names, key) if kind is Rewind and key else {"key": ""}),
    }


async def act(engine: Engine, fields: Fields) -> Response:
    action, report = _action(fields), Report()
    for batch in [_unpacked(text) for name, text in fields.items() if name.startswith("batch.")]:
        await action.apply(engine, batch, report)
    earlier = {name: int(fields.get(name, 0)) for name in ("done", "refused", *SKIPS)}
    totals = Counter(report.skipped.values())
    totals.update(earlier, done=len(report.done), refused=len(report.refused))
    skipped = {why: totals[why] for why in SKIPS if totals[why]}
    return render(
        "dialogs/outcome.html",
        filters=fields_of(fields),
        totals=totals,
        sentence=progress(action.past, totals["done"], int(fields.get("total", 0))),
        skipped=skipped and skips(skipped),
        refusals=[*report.refused.items()][: max(_REFUSALS_LISTED - earlier["refused"], 0)],
        most=_REFUSALS_LISTED,
    )


def _action(fields: Fields) -> Action:
    if (kind := _kind(fields)) is Rewind:
        before = read_moment(fields["rewound_before"]) if "rewound_before" in fields else None
        return Rewind(fields.get("key", ""), rewinding.repeats(fields), before)
    return Cancel("force" in fields) if kind is Cancel else kind()


def _packed(runs: Revisions) -> str:
    return urlsafe_b64encode(msgspec.json.encode(runs)).decode()


def _unpacked(text: str) -> Revisions:
    try:
        runs = msgspec.json.decode(urlsafe_b64decode(text), type=dict[str, str])
    except (ValueError, msgspec.DecodeError):
        raise ValueError("the form's list of runs is damaged. Open the dialog again") from None
    return {ids.check_id(id, "an id"): ids.check_id(at, "a revision") for id, at in runs.items()}
