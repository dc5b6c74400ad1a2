"""Encryption and blobs. Each gives the seconds for one item."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

from benchmarks import harness
from benchmarks.wide import kinds
from benchmarks.wide.faces import CLI, facing
from everystep import parallel, step, workflow
from everystep.store.keys import new_key
from everystep.tools.bench import workloads
from everystep.tools.bench.scratch import scratch_engine
from everystep.tools.bench.standard import steps

_BLOB = 300_000  # bytes, which is just enough to be offloaded


@contextmanager
def _keys(*keys: str) -> Iterator[None]:
    with patch.dict(os.environ, EVERYSTEP_ENCRYPTION_KEYS=",".join(keys)):
        yield


@contextmanager
def _blobs() -> Iterator[str]:
    with TemporaryDirectory() as folder, patch.dict(os.environ, EVERYSTEP_BLOBS=f"file://{folder}"):
        yield os.environ["EVERYSTEP_BLOBS"]


@step
async def copy(text: str) -> str:
    return text


@workflow("round-trip")
async def round_trip(text: str) -> str:
    return await copy(text)


@step
async def large(i: int) -> str:
    return str(i).ljust(_BLOB)


@workflow
async def large_steps(count: int) -> int:
    return len(await parallel(*map(large, range(count))))


async def _round_trip(face: str, url: str, size: int, **options: str) -> float:
    """The item is a byte of a text that is a run's input, its step's result, and its own."""
    text = os.urandom(size // 2).hex()
    with TemporaryDirectory() as folder:
        (file := Path(folder, "input.json")).write_text(json.dumps(text))
        async with facing(face, url, [round_trip], **options) as via:
            await via.engine.run(round_trip(""))
            command = f"start round-trip @{file} --wait"
            return await via.once(lambda each: each.run(round_trip(text)), command) / size


async def encrypted_steps(url: str, size: int) -> float:
    with _keys(new_key()):
        return await kinds.cost(url, size, "async")


async def encrypted_value(face: str, url: str, size: int) -> float:
    with _keys(new_key()):
        return await _round_trip(face, url, size)


async def reencrypt(url: str, size: int) -> float:
    """The item is a run of three steps."""
    with _keys(old := new_key()):
        async with facing(CLI, url, []) as via:
            await via.leave_behind(size, steps, 3)
            with _keys(new_key(), old):
                return await via.once(None, "reencrypt") / size


async def blob(face: str, url: str, size: int) -> float:
    with _blobs() as place:
        return await _round_trip(face, url, size, blobs=place)


async def encrypted_blob(url: str, size: int) -> float:
    with _keys(new_key()):
        return await blob("library", url, size)


async def many_blobs(url: str, size: int) -> float:
    with _blobs() as place:
        async with scratch_engine(url, [large_steps], blobs=place) as engine:
            workloads.expect("result", await engine.run(large_steps(2)), 2)
            return await harness.timed(engine.run(large_steps(size))) / size
