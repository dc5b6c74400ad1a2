"""What the schema has as a whole: its clock, its keys and its blobs, and how it is read."""

import base64
from contextlib import aclosing

from frozen.clock import set_clock_back, set_clock_right
from frozen.thaw import fields, shown

OLD_KEY = base64.b64encode(b"an old key, made up for the test").decode()
NEW_KEY = base64.b64encode(b"a new key, made up for this test").decode()
# So the dump has values in clear, under the old key and under the new one.
_KEYS = {"first": [], "second": [OLD_KEY], "last": [NEW_KEY, OLD_KEY], "finish": [NEW_KEY, OLD_KEY]}


def options(stage, folder):
    return {
        "encryption_keys": _KEYS[stage],
        "blobs": (folder / "blobs").absolute().as_uri(),
        "queues": ["default", "gpu"] if stage == "finish" else ["default"],
    }


async def before_filling(engine, database):
    await set_clock_back(database)


async def before_dumping(database):
    await set_clock_right(database)


async def more_of_the_schema(client):
    limit = "name n per declared override key_overrides in_use waiting"
    schedule = "name overlap catch_up paused unfinished"
    return [
        *(fields(each, limit) for each in await client.limits()),
        *(fields(each, "name workflows queued") for each in await client.queues()),
        *(fields(each, schedule) for each in await client.schedules()),
        [run.id for run in await client.list(tags={"customer": "ana"})],
    ]


async def more_of_a_run(handle, info):
    timeline = await handle.timeline()
    more = {
        "state": info.state and shown(info.state),
        "published": await _published(handle, info.progress),
        "marks": [(mark.kind, mark.at) for mark in timeline.marks],
        "set aside": [
            (old.key, old.set_aside.action, shown(old.value), old.error and old.error["message"])
            for entry in timeline.entries
            for old in entry.earlier
        ],
        "heartbeats": [
            attempt.heartbeat_at
            for entry in timeline.entries
            for attempt in entry.attempts
            if attempt.heartbeat_at
        ],
    }
    return fields(info, "tags unique reason") | {name: more[name] for name in more if more[name]}


async def _published(handle, latest):
    found = []
    if latest is not None:
        async with aclosing(handle.watch()) as values:
            async for each in values:
                found.append((each.seq, each.value, each.step_id, each.execution))
                if each.value == latest:
                    break
    return found
