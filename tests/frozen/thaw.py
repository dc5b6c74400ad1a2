"""Restore a dump, read it, finish its runs, and say what was seen."""

import json
import re
import shutil
from ast import literal_eval
from importlib import import_module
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


def schema_of(release):
    return import_module(f"{release.__package__}.schema")


def restore_blobs(release, folder):
    if (archive := files(release.__package__) / "blobs.zip").is_file():
        shutil.unpack_archive(archive, folder / "blobs")


async def read(release, client):
    """Each run as it is stored, and what the schema has beside its runs."""
    more = schema_of(release)
    stored = {run.id: await _stored(client.handle(run.id), more) for run in await _runs(client)}
    schedules = [fields(each, "name workflow cron tz next_at") for each in await client.schedules()]
    seen = {"stored": stored, "schedules": schedules}
    if others := await more.more_of_the_schema(client):
        seen["others"] = others
    return json.loads(json.dumps(seen, default=str))


async def thaw(release, url, schema, folder, prepare=None):
    await restore(release, url, schema)
    if prepare:
        await prepare(url, schema)
    restore_blobs(release, folder)
    options = {"schema": schema, **schema_of(release).options("finish", folder)}
    async with Engine(url, workflows=[], **options) as client:
        seen = await read(release, client)
    stored, world = seen["stored"], World(folder, mended=True)
    async with Engine(url, workflows=release.TODAY, resources=world, lease=3, **options) as engine:
        await play(engine, world, release.CASES, "finish")
        ends = {id: await _end(engine.handle(id)) for id in stored}
    # A run that did not exist has promised nobody its id or its idempotency keys.
    work = [
        each if each.run in stored else each._replace(run="a new run", idempotency_key=None)
        for each in world.work()
    ]
    return seen | json.loads(json.dumps({"ends": ends, "work": work}, default=str))


async def _runs(engine):
    return sorted(await engine.list(limit=1000), key=lambda run: run.id)


def fields(record, names):
    return {name: value for name in names.split() if (value := getattr(record, name))}


def shown(value):
    """Its repr, as Python 3.11 spells it."""
    ordered = r"(?<=OrderedDict\()\{.*?\}"
    return re.sub(ordered, lambda found: ascii([*literal_eval(found[0]).items()]), ascii(value))


def _error(error):
    return error and f"{error['type']}: {error['message']}"


async def _outcomes(handle):
    return {
        key: _error(outcome["error"]) or shown(outcome["result"])
        for key, outcome in (await handle.outcomes()).items()
    }


async def _stored(handle, more):
    info = await handle.info()
    plain = "workflow status priority parent created_at ended_at wake_at deadline"
    return fields(info, f"{plain} waiting_on children cancelling resumable unread progress") | {
        "input": shown((info.args, info.kwargs)),
        "result": _error(info.error) or shown(info.result),
        "outcomes": await _outcomes(handle),
        "timeline": [
            f"{entry.key}: {entry.operation} {entry.status}, {len(entry.attempts)} attempts"
            for entry in (await handle.timeline()).entries
        ],
        **await more.more_of_a_run(handle, info),
    }


async def _end(handle):
    try:
        result = shown(await handle.result(timeout=30))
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
