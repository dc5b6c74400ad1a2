"""Asking a run, and sending it an event: to the wait that a dialog showed, or under any name."""

from typing import Any

from everystep import Engine, EverystepError, RunConflict, RunFinished
from everystep.model import ids
from everystep.tools.dashboard.forms import Fields, read_value
from everystep.tools.dashboard.steering import info_of
from everystep.tools.presentation.advice import unsettled_entries
from everystep.tools.presentation.shapes import awaited_events, check_event
from everystep.tools.presentation.text import shortened
from everystep.tools.presentation.values import spelled
from everystep.views import Entry, RunInfo, Wait


async def _awaited(engine: Engine, run: RunInfo) -> dict[str, tuple[Entry, Wait]]:
    return awaited_events(await unsettled_entries(engine.handle(run.id), run))


def _name_of(entry: Entry, wait: Wait) -> str:
    """An id for this one wait. A key can wait more than once, as after a `resume`."""
    return ids.derived_id(wait.started_at.isoformat(), entry.key)


async def before_send(engine: Engine, fields: Fields) -> dict[str, Any]:
    if (run := await info_of(engine, fields)).ended_at:
        raise RunFinished(f"the run {run.id!r} is {run.status}, so it takes no events")
    awaited, event = await _awaited(engine, run), fields.get("event")
    if event is None:
        return {"run": run, "events": awaited, "wait": None, "once": ids.new_id()}
    if event not in awaited:
        raise RunConflict(f"the run {run.id!r} no longer waits for {event!r}")
    return {"run": run, "wait": awaited[event][1], "once": _name_of(*awaited[event])}


async def send(engine: Engine, fields: Fields) -> None:
    run, event = await info_of(engine, fields), fields.get("event", "")
    awaited, once = (await _awaited(engine, run)).get(event), fields.get("once") or ids.new_id()
    if "bound" in fields and (not awaited or _name_of(*awaited) != once or event in run.unread):
        raise RunConflict(
            f"nothing more was sent, since that wait for {event!r} is over or has its event. "
            "If you sent one before, that may be it"
        )
    value = read_value(fields, fields.get("shape"))
    if awaited and "unchecked" not in fields:
        check_event(awaited[1], value)
    await engine.handle(run.id).send(event, value, id=ids.derived_id(once, repr((event, value))))


async def before_ask(engine: Engine, fields: Fields) -> dict[str, Any]:
    run = await info_of(engine, fields)
    return {"run": run, "label": fields.get("label", ""), "once": ids.new_id()}


async def ask(engine: Engine, fields: Fields) -> str:
    handle, value = engine.handle(fields.get("id", "")), read_value(fields, None)
    label = ids.check_id(fields.get("label", ""), "an ask's label")
    id = ids.derived_id(fields.get("once") or ids.new_id(), repr((label, value)))
    try:
        said = f"It answered {spelled(await handle.ask(label, value, id=id))}"
    except EverystepError:
        raise
    except Exception as error:  # the handler's own, which is an answer too
        said = f"Its handler raised {type(error).__name__}: {error}"
    return shortened(said, 200)
