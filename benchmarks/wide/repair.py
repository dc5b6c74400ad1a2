"""Deleting, and acting on all that a filter matches. Each gives the seconds for one item."""

from typing import Any

from benchmarks import harness
from benchmarks.wide.faces import CLI, facing
from benchmarks.wide.shapes import wide
from everystep import Engine, receive, step, workflow
from everystep.tools.bench import workloads
from everystep.tools.bench.standard import leaf, parent


@workflow
async def waiting() -> None:
    await receive("never")


@step
async def fail() -> None:
    raise ValueError


@workflow
async def failing() -> None:
    await fail()


async def delete_family(face: str, url: str, size: int) -> float:
    async with facing(face, url, [parent, leaf]) as via:
        await via.engine.run(parent(size), id="parent")
        seconds = await via.once(lambda each: each.handle("parent").delete(), "delete parent")
        workloads.expect("runs left", await via.engine.count(), 0)
        return seconds / size


async def delete_history(face: str, url: str, size: int) -> float:
    async with facing(face, url, [wide]) as via:
        await via.engine.run(wide(size), id="long")
        return await via.once(lambda each: each.handle("long").delete(), "delete long") / size


async def count(face: str, url: str, size: int) -> float:
    async with facing(face, url, [parent, leaf]) as via:
        await via.engine.run(parent(size), id="parent")
        counting = via.typical(
            lambda each, _: each.count(parent="parent", ended_within=3600),
            "list --count --parent parent --ended-within 1h",
        )
        return await counting / size


async def _in_bulk(url: str, size: int, flow: Any, command: str, status: str | None) -> float:
    """Runs are brought to rest by a worker that then leaves, so only the command is timed."""
    async with facing(CLI, url, []) as via:
        async with Engine(url, schema=via.engine.schema, workflows=[flow]) as engine:
            await harness.start_all(engine, (flow() for _ in range(size)))
            await harness.until_none(engine, "queued", "running")
        seconds = await via.once(None, command)
        workloads.expect("runs", await via.engine.count(status=status), size if status else 0)
        return seconds / size


async def cancel_all(url: str, size: int) -> float:
    return await _in_bulk(url, size, waiting, "cancel --all --force --yes", "cancelled")


async def resume_all(url: str, size: int) -> float:
    return await _in_bulk(url, size, failing, "resume --status failed --yes", "queued")


async def delete_all(url: str, size: int) -> float:
    return await _in_bulk(url, size, failing, "delete --all --yes", None)
