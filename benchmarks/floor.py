"""The least that bare asyncpg must do to commit the same rows as the engine.

A run is a row inserted at its start and updated at its end, and a row for each step. Every write
is committed before its coroutine resumes. One connection sends them in batches, each one round
trip and one commit, fenced by a lock on a lease row. A lone step is one plain INSERT.
Nothing is retried, checked or claimed.
"""

import asyncio
import os
from collections.abc import AsyncIterator, Callable, Coroutine, Generator
from contextlib import asynccontextmanager
from pathlib import Path
from time import perf_counter
from types import coroutine
from typing import Any

import asyncpg
from asyncpg.pgproto.pgproto import UUID
from msgspec import json

from benchmarks.database import connect, scratch_schema
from everystep.tools.bench import workloads

_START, _STEP, _END = range(3)
_WIDTHS = (2, 9, 2)
_COMMIT = f"SELECT commit_batch({', '.join(f'${n + 1}' for n in range(sum(_WIDTHS)))})"
_LONE_STEP = (
    "INSERT INTO records SELECT $1, $2, $3, $4, $5, $6, $7, $8, $9 "
    "FROM leases WHERE id = 1 FOR KEY SHARE"
)
_LOAD = "SELECT seq, key, kind, name, digest, value FROM records WHERE history = $1 ORDER BY seq"


async def many(url: str) -> float:
    return await _measure(url, workloads.many)


async def chain(url: str) -> float:
    return await _measure(url, workloads.chain)


async def request(url: str) -> float:
    return await _measure(url, workloads.request)


async def replay(url: str) -> float:
    async with _journal(url) as journal:
        await journal.run(workloads.REPLAY_STEPS)
        history = await journal.connection.fetchval("SELECT history FROM runs")

        async def again() -> tuple[int, float]:
            start = perf_counter()
            body = _body(workloads.REPLAY_STEPS)
            resume, decode = body.send, json.decode
            resume(None)
            try:
                for row in await journal.connection.fetch(_LOAD, history):
                    resume(decode(row[5]))
            except StopIteration as end:
                return end.value, perf_counter() - start
            raise AssertionError("outcomes are missing")

        return await workloads.replay(again)


class _Journal:
    def __init__(self, connection: asyncpg.Connection) -> None:
        self.connection = connection
        self._waiting: list[tuple[int, tuple[Any, ...], asyncio.Future[None]]] = []
        self._work = asyncio.Event()
        self._future = asyncio.get_running_loop().create_future

    async def run(self, steps: int) -> int:
        history, total = UUID(os.urandom(16)), 0
        await self._write(_START, (history, f"[{steps}]"))
        for i in range(steps):
            outcome = await workloads.item(i)
            value = json.encode(outcome).decode()
            await self._write(_STEP, (history, i, str(i + 1), "done", "item", i, 1, 0.0, value))
            total += outcome["n"]
        await self._write(_END, (history, str(total)))
        return total

    def _write(self, table: int, row: tuple[Any, ...]) -> asyncio.Future[None]:
        committed = self._future()
        self._waiting.append((table, row, committed))
        self._work.set()
        return committed

    async def flush_forever(self) -> None:
        commit = await self.connection.prepare(_COMMIT)
        lone_step = await self.connection.prepare(_LONE_STEP)
        resuming = 0
        while True:
            if not self._waiting:
                self._work.clear()
                await self._work.wait()
                resuming = 0
            # With half of the callers in each batch, Python and Postgres work at the same time.
            size = (len(self._waiting) + resuming + 1) // 2
            batch, self._waiting = self._waiting[:size], self._waiting[size:]
            if len(batch) == 1 and batch[0][0] == _STEP:
                await lone_step.fetch(*batch[0][1])
            else:
                await commit.fetch(*_columns(batch))
            for _, _, committed in batch:
                committed.set_result(None)
            resuming = len(batch)


def _columns(batch: list[tuple[int, tuple[Any, ...], Any]]) -> list[Any]:
    tables: tuple[list[Any], ...] = ([], [], [])
    for table, row, _ in batch:
        tables[table].append(row)
    columns: list[Any] = []
    for rows, width in zip(tables, _WIDTHS, strict=True):
        columns += zip(*rows, strict=True) if rows else [None] * width
    return columns


@asynccontextmanager
async def _journal(url: str) -> AsyncIterator[_Journal]:
    async with scratch_schema(url) as schema, connect(url) as connection:
        tables = Path(__file__).with_suffix(".sql").read_text()
        await connection.execute(f"SET search_path = {schema}; {tables}")
        journal = _Journal(connection)
        async with asyncio.TaskGroup() as tasks:
            writer = tasks.create_task(journal.flush_forever())
            yield journal
            writer.cancel()
        stored = await connection.fetchval("SELECT count(*) FROM records")
        due = "SELECT sum((input::json ->> 0)::int) FROM runs WHERE status = 'done'"
        if stored != await connection.fetchval(due):
            raise AssertionError("the stored rows do not match the finished runs")


async def _measure(
    url: str, workload: Callable[[workloads.Run], Coroutine[Any, Any, float]]
) -> float:
    async with _journal(url) as journal:
        return await workload(journal.run)


@coroutine
def _outcome() -> Generator[None, Any, Any]:
    return (yield)


async def _body(steps: int) -> int:
    total = 0
    for _ in range(steps):
        total += (await _outcome())["n"]
    return total
