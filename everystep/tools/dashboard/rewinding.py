"""Rewinding: choosing the key, a preview of what would run again, and the action on one run."""

from collections import Counter
from collections.abc import Sequence
from typing import Any
from urllib.parse import unquote

from everystep import Engine, RunConflict, RunNotFound
from everystep.client import rewinds
from everystep.tools.dashboard.forms import Fields
from everystep.tools.dashboard.steering import info_of

_KEYS_OFFERED = 100
_SAMPLED = 20
_REPEAT = "repeat."  # a checkbox's name is this, and then the URL-quoted key


async def keys_of(engine: Engine, id: str, query: Fields) -> dict[str, Any]:
    """The data for the dialog that asks for a key, and then opens the dialog in `query`."""
    timeline = await engine.handle(id).timeline(offset=-_KEYS_OFFERED, max_value=0, max_records=1)
    entries = [entry for entry in timeline.entries if entry.status != "set aside"]
    shown = {"offered": entries, "earlier": timeline.offset, "example": id}
    return {"template": "key", "query": query, **shown}


async def before_rewind(engine: Engine, fields: Fields) -> dict[str, Any]:
    run = await info_of(engine, fields)
    if not (key := fields.get("key")):
        return await keys_of(engine, run.id, {"action": "rewind", "id": run.id})
    return {
        "run": run,
        "key": key,
        "preview": await rewinds.preview(engine.store.rewinds, run.id, key),
    }


async def sampled(engine: Engine, ids: Sequence[str], key: str) -> dict[str, Any]:
    """What a rewind would do to a few of many runs."""
    keys: Counter[str] = Counter()
    guarded: dict[str, str] = {}
    size = min(len(ids), _SAMPLED)
    sample = [ids[n * len(ids) // size] for n in range(size)]
    for id in sample:
        try:
            preview = await rewinds.preview(engine.store.rewinds, id, key)
        except (RunConflict, RunNotFound):
            continue
        keys.update(preview.keys)
        guarded |= preview.guarded
    return {"key": key, "sample": len(sample), "keys": keys, "guarded": guarded}


def repeats(fields: Fields) -> list[str]:
    return [unquote(name.removeprefix(_REPEAT)) for name in fields if name.startswith(_REPEAT)]


async def rewind(engine: Engine, fields: Fields) -> None:
    await engine.handle(fields.get("id", "")).rewind(
        fields.get("key", ""),
        into=fields.get("into", "").strip() or None,
        repeat=repeats(fields),
        if_revision=fields.get("revision"),
    )
