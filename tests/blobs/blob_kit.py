"""Workflows with large values, and a view of where those are kept."""

import asyncio
import base64
import os
from pathlib import Path

import numpy as np
import pytest
from support.seaweed import BUCKET

from everystep import (
    Retry,
    answering,
    child,
    context,
    continue_as,
    receive,
    send,
    step,
    workflow,
)
from everystep.store.blob_sweep import sweep_blobs
from everystep.store.object_store import ObjectStore

MARK = b"4111-1111-1111-1111"
both_storages = pytest.mark.parametrize("storage", ["folder", "bucket"], indirect=True)


def large(label="", size=300_000):
    return (MARK + label.encode()).ljust(size, b".")


def new_key():
    return base64.b64encode(os.urandom(32)).decode()


class Folder:
    def __init__(self, path):
        self.path, self.url = path, path.as_uri()

    def names(self):
        return sorted(each.name for each in self.path.iterdir())

    def read(self, name):
        return (self.path / name).read_bytes()

    def write(self, name, data):
        (self.path / name).write_bytes(data)

    def delete(self, name):
        (self.path / name).unlink()


class Bucket:
    def __init__(self, server, prefix):
        self.server, self.prefix, self.url = server, prefix, server.url(prefix)

    def _object(self, name):
        return {"Bucket": BUCKET, "Key": f"{self.prefix}/{name}"}

    def names(self):
        found = self.server.s3.list_objects_v2(Bucket=BUCKET, Prefix=f"{self.prefix}/")
        return sorted(each["Key"].partition("/")[2] for each in found.get("Contents", ()))

    def read(self, name):
        return self.server.s3.get_object(**self._object(name))["Body"].read()

    def write(self, name, data):
        self.server.s3.put_object(**self._object(name), Body=data)

    def delete(self, name):
        self.server.s3.delete_object(**self._object(name))


async def sweep(engine):
    """A sweep that takes all it may, without the waits between a worker's looks."""
    await sql(engine, "update everystep.blobs set check_at = now()")
    await sweep_blobs(engine.store.database, at_once=True)


async def sql(engine, statement):
    connection = await engine.store.database.connect()
    try:
        return await connection.fetch(statement.replace("everystep.", f"{engine.schema}."))
    finally:
        await connection.close()


def before_the_next_read(monkeypatch, interfere):
    get = ObjectStore.get

    async def get_late(*args):
        monkeypatch.setattr(ObjectStore, "get", get)
        await interfere()
        return await get(*args)

    monkeypatch.setattr(ObjectStore, "get", get_late)


@step
async def make(label, size=300_000):
    return large(label, size)


@step(transaction=True)
async def make_in_transaction():
    return large("transaction")


@step(retry=Retry(attempts=2, delay=0))
async def resumes():
    here = context.current()
    if here.checkpoint is None:
        here.heartbeat(large("checkpoint"))
        await asyncio.Event().wait()
    return here.checkpoint


@step(once=True)
async def doubtful() -> bytes:
    raise TimeoutError


@workflow
async def echo(value):
    return value


@workflow
async def keeps(size=300_000):
    value = await make("kept", size)
    await receive("go")
    return value == large("kept", size)


@workflow
async def relay():
    return await receive("value", bytes)


@workflow
async def checkpointed():
    return await resumes()


@workflow
async def unsure():
    return await doubtful()


@workflow
async def everything(given, other):
    here = context.current()
    values = [given, await make("step"), await make_in_transaction()]
    values.append(await child("child", echo(large("child"))))
    await send(other, "value", large("sent"))
    here.set("state", large("state"))
    here.publish(large("progress"))

    async def reverse(value):
        return value[::-1]

    async with answering("reverse", reverse):
        values.append(await receive("event"))
    await receive("go")
    return values


@workflow
async def rounds(value, left):
    await make("round")
    if left:
        await continue_as(rounds(value + b"!", left - 1))
    await receive("go")
    return value


@workflow
async def sets_state():
    for label in "first", "second":
        context.current().set("state", large(label))
        await receive("go")


@step
def make_array(size):
    return np.ones(size, "u1")


@step
async def change(array):
    array[0] += 1
    return int(array[0])


@workflow
async def crunch(size):
    array = await make_array(size)
    changed = [await change(array)]
    await receive("go")
    changed.append(await change(array))
    return changed, int(array[0]), int(array[-1]), array.size


@workflow
async def meddles():
    (await make_array(2**26))[0] = 2


@workflow
async def too_much():
    return await step("huge", np.broadcast_to, np.uint8(0), 2**30 + 1024)


FLOWS = [
    *(echo, keeps, relay, checkpointed, unsure, everything),
    *(rounds, sets_state, crunch, meddles, too_much),
]


def hang_after_the_first_part():
    """In a worker process, which is then killed."""
    put = ObjectStore.put

    async def put_and_hang(*args):
        await put(*args)
        Path(os.environ["WRITTEN"]).touch()
        await asyncio.Event().wait()

    ObjectStore.put = put_and_hang
