"""Restore a dump, read it, finish its runs, and say what was seen."""

import json
import re
from ast import literal_eval
from importlib.resources import files

import asyncpg

from everystep import Engine, RunCancelled
from frozen.script import play
from frozen.world import World

SCHEMA = "frozen_schema"


async def restore(release, url, schema):
    dump = (files(release.__package__) / "dump.sql").read_text(encoding="utf-8")
    connection = await asyncpg.connect(url)
    try:
        await connection.execute(dump.replace(SCHEMA, schema))
    finally:
        await connection.close()


async def thaw(release, url, schema, folder, prepare=None):
    await restore(release, url, schema)
    if prepare:
        await prepare(url, schema)
    async with Engine(url, schema=schema, workflows=[]) as client:
        stored = {run.id: await _stored(client.handle(run.id)) for run in await _runs(client)}
        schedules = [
            _fields(each, "name workflow cron tz next_at") for each in await client.schedules()
        ]
    world = World(folder, mended=True)
    options = {"workflows": release.TODAY, "resources": world, "lease": 3}
    async with Engine(url, schema=schema, **options) as engine:
        await play(engine, world, release.CASES, "finish")
        ends = {id: await _end(engine.handle(id)) for id in stored}
    # A run that did not exist has promised nobody its id or its idempotency keys.
    work = [
        each if each.run in stored else each._replace(run="a new run", idempotency_key=None)
        for each in world.work()
    ]
    seen = {"stored": stored, "schedules": schedules, "ends": ends, "work": work}
    return json.loads(json.dumps(seen, default=str))


async def _runs(engine):
    return sorted(await engine.list(limit=1000), key=lambda run: run.id)


def _fields(record, names):
    return {name: value for name in names.split() if (value := getattr(record, name))}


def _shown(value):
    """Its repr, as Python 3.11 spells it."""
    ordered = r"(?<=OrderedDict\()\{.*?\}"
    return re.sub(ordered, lambda found: ascii([*literal_eval(found[0]).items()]), ascii(value))


def _error(error):
    return error and f"{error['type']}: {error['message']}"


async def _outcomes(handle):
    return {
        key: _error(outcome["error"]) or _shown(outcome["result"])
        for key, outcome in (await handle.outcomes()).items()
    }


async def _stored(handle):
    info = await handle.info()
    plain = "workflow status priority parent created_at ended_at wake_at deadline"
    return _fields(info, f"{plain} waiting_on children cancelling resumable unread progress") | {
        "input": _shown((info.args, info.kwargs)),
        "result": _error(info.error) or _shown(info.result),
        "outcomes": await _outcomes(handle),
        "timeline": [
            f"{entry.key}: {entry.operation} {entry.status}, {len(entry.attempts)} attempts"
            for entry in (await handle.timeline()).entries
        ],
    }


async def _end(handle):
    try:
        result = _shown(await handle.result(timeout=30))
    except RunCancelled:
        result = "cancelled"
    except Exception as error:
        result = f"{type(error).__name__}: {error}"
    return {
        "status": (await handle.info()).status,
        "result": result,
        "keys": sorted(await handle.outcomes()),
        "progress": [[each.seq, each.value, each.step_id] async for each in handle.watch()],
    }
