"""Rewinding, resuming, deleting and acting in bulk. Each gives the seconds for one item."""

from typing import Any

from benchmarks.wide.faces import CLI, facing
from benchmarks.wide.shapes import wide
from everystep import parallel, receive, step, workflow
from everystep.tools.bench import workloads
from everystep.tools.bench.standard import item, leaf, parent


@workflow
async def waiting() -> None:
    await receive("never")


@step
async def fail() -> None:
    raise ValueError


@workflow
async def failing() -> None:
    await fail()


@workflow
async def halves(count: int = 2) -> None:
    await parallel(*map(item, range(count // 2)))
    await item(0, everystep_id="middle")
    await parallel(*map(item, range(count // 2)))


async def rewind(face: str, url: str, size: int, into: str | None = None) -> float:
    """To the middle of a history of this many steps."""
    async with facing(face, url, []) as via:
        await via.leave_behind(1, halves, size, id="long")
        seconds = await via.once(
            lambda each: each.handle("long").rewind("middle", into=into),
            "rewind long middle " + (f"--into {into}" if into else "--yes"),
        )
        workloads.expect("runs", await via.engine.count(status="queued"), 1)
        return seconds / size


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
    async with facing(CLI, url, []) as via:
        await via.leave_behind(size, flow)
        seconds = await via.once(None, command)
        workloads.expect("runs", await via.engine.count(status=status), size if status else 0)
        return seconds / size


async def cancel_all(url: str, size: int) -> float:
    return await _in_bulk(url, size, waiting, "cancel --all --force --yes", "cancelled")


async def resume_all(url: str, size: int) -> float:
    return await _in_bulk(url, size, failing, "resume --status failed --yes", "queued")


async def rewind_all(url: str, size: int) -> float:
    return await _in_bulk(url, size, halves, "rewind --all middle --yes", "queued")


async def delete_all(url: str, size: int) -> float:
    return await _in_bulk(url, size, failing, "delete --all --yes", None)
