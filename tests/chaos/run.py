"""One seed, from an empty database to a verdict."""

import asyncio
import itertools
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from support.conversations import Conversation
from support.ledger import Ledger

from chaos import schedule
from chaos.checker import Checker, Verdict
from chaos.entries import Entry
from chaos.evidence import Evidence, save_unfinished, tables_with_tokens
from chaos.load import Load
from chaos.repairs import Repair, stray_blobs
from chaos.rig import Rig
from chaos.schedule import Settings
from chaos.turns import Turns
from everystep import Engine

_LONGEST_FAULT = 180
ERRANDS = Conversation, Repair, Turns


async def run(settings: Settings, keep: Path | None = None) -> Verdict:
    """With `keep`, the ledger, the logs and the rows at a stall stay in that new folder."""
    with tempfile.TemporaryDirectory(prefix="everystep-chaos-") as scratch:
        folder = keep or Path(scratch)
        folder.mkdir(parents=True, exist_ok=not keep)
        ledger, own = Ledger(folder, Entry), Verdict()
        async with Rig(settings, folder, ledger).running() as rig:
            async with Engine(
                rig.client_url, workflows=[], resources=rig.blobs, **rig.storage
            ) as engine:
                work = _drive(settings, rig, engine, ledger, own)
                finished = await _until_stalled(work, rig, ledger)
                if not finished:
                    await save_unfinished(rig.url, folder / "stalled.txt")
                else:
                    own.errands["blob deleted late"], strays = await stray_blobs(engine, rig.url)
                    if strays:
                        own.violations["blob"].append(f"{strays} have outlived their runs")
                payloads = engine.store.database.payloads
            troubles = rig.stop_workers()
            evidence = Evidence(ledger.read())
            await evidence.add_database(rig.url, payloads)
            if settings.encrypted:
                own.parts["encrypted"] = settings.sagas
                if readable := await tables_with_tokens(rig.url):
                    own.violations["encryption"].append(f"outcomes are in the clear in {readable}")
            own.recoveries = rig.servers.recoveries()
    verdict = Checker(evidence, settings.lease).check()
    verdict.add(own)
    if troubles:
        verdict.violations["worker"] += troubles
    if not finished:
        verdict.violations["stuck"].append(f"the load stalled for {settings.patience:g} s")
    return verdict


async def _drive(
    settings: Settings, rig: Rig, engine: Engine, ledger: Ledger, own: Verdict
) -> None:
    """Each fault has its share of the transfers: half start before it, and half during it."""
    half = settings.sagas // (2 * settings.faults + 1)
    blows, errands = schedule.blows(settings), enumerate(itertools.cycle(ERRANDS))
    async with asyncio.TaskGroup() as tasks:
        load = Load(engine, ledger, tasks, schedule.plans(settings), settings.window)
        for _ in range(settings.faults):
            for number, errand in itertools.islice(errands, settings.errands):
                tasks.create_task(_run_errand(errand(engine, f"{settings.seed}-{number}"), own))
            await load.add(half)
            during = tasks.create_task(load.add(half))
            async with asyncio.timeout(_LONGEST_FAULT):
                # One that aims at a kind of write may miss, and then the next takes its place,
                # unless nothing is left to hit.
                while not await rig.strike(next(blows)) and load.in_flight:
                    pass
            await during
        await load.add(None)


async def _run_errand(errand, verdict: Verdict) -> None:
    for rule, how in await errand.hold():
        verdict.violations[rule].append(how)
    verdict.errands += errand.counts


async def _until_stalled(work, rig: Rig, ledger: Ledger) -> bool:
    """Whether the work ended before the ledger stood still, or grew past all reason."""
    task, settings = asyncio.create_task(work), rig.settings
    size, moved = 0, time.monotonic()
    try:
        while time.monotonic() - moved < settings.patience and size < 50_000 * settings.sagas:
            if (await asyncio.wait([task], timeout=0.2))[0]:
                return True
            if size != (size := ledger.size()) or rig.striking:
                moved = time.monotonic()
        return False
    finally:
        task.cancel()
        with suppress(asyncio.CancelledError):
            await task
