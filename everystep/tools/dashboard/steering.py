"""Cancelling, resuming, resolving and deleting one run, in the revision that its dialog showed."""

from typing import Any

from everystep import Engine, RunConflict
from everystep.client.reports import not_deleted
from everystep.tools.dashboard.forms import Fields, read_value
from everystep.tools.presentation.advice import advise
from everystep.views import RunInfo


async def info_of(engine: Engine, fields: Fields) -> RunInfo:
    return await engine.handle(fields.get("id", "")).info(max_value=0, children=False)


async def before_cancel(engine: Engine, fields: Fields) -> dict[str, Any]:
    if (run := await info_of(engine, fields)).ended_at:
        raise RunConflict(f"the run {run.id!r} is {run.status}, so there is nothing to cancel")
    return {"run": run}


async def cancel(engine: Engine, fields: Fields) -> None:
    handle = engine.handle(fields.get("id", ""))
    await handle.cancel("force" in fields, if_revision=fields.get("revision"))


async def before_resume(engine: Engine, fields: Fields) -> dict[str, Any]:
    if not (run := await info_of(engine, fields)).resumable:
        raise RunConflict(f"the run {run.id!r} cannot be resumed: {run.why_not_resumable}")
    return {"run": run, "advice": await advise(engine, run)}


async def resume(engine: Engine, fields: Fields) -> None:
    await engine.handle(fields.get("id", "")).resume(if_revision=fields.get("revision"))


async def before_delete(engine: Engine, fields: Fields) -> dict[str, Any]:
    if not (run := await info_of(engine, fields)).ended_at:
        raise not_deleted(run.id, run.status)
    return {"run": run}


async def delete(engine: Engine, fields: Fields) -> None:
    await engine.handle(fields.get("id", "")).delete(if_revision=fields.get("revision"))


async def before_resolve(engine: Engine, fields: Fields) -> dict[str, Any]:
    run, key = await info_of(engine, fields), fields.get("key", "")
    if run.status != "blocked" or key not in run.waiting_on:
        raise RunConflict(f"the run {run.id!r} is no longer blocked at {key!r}")
    timeline = await engine.handle(run.id).timeline(keys=[key], max_value=0)
    entry = next(iter(timeline.entries), None)
    return {"run": run, "key": key, "answer": _answer(fields), "entry": entry, "now": timeline.now}


async def resolve(engine: Engine, fields: Fields) -> None:
    run, key = await info_of(engine, fields), fields.get("key", "")
    answer: dict[str, Any]
    match _answer(fields):
        case "result":
            # The dialog's own shape, so that a repeat reads the same value once the block is gone.
            answer = {"result": read_value(fields, fields.get("shape"))}
        case "undone":
            answer = {"result": None}
        case "error":
            answer = {"error": fields.get("error", "").strip() or "an operator said it failed"}
        case _:
            answer = {"retry": True}
    await engine.handle(run.id).resolve(key, **answer, if_revision=fields.get("revision"))


def _answer(fields: Fields) -> str:
    if fields.get("answer") not in ("result", "undone", "error", "retry"):
        raise ValueError("the answer must be a result, an error or a retry")
    return fields["answer"]
