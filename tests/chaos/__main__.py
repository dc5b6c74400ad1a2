"""`make chaos ARGS="--seeds 40 --jobs 5 --lease 3 --sagas 25000 --faults 50"`"""

import argparse
import asyncio
import logging
import multiprocessing
import os
import signal
import sys
import time
import traceback
from collections import Counter
from functools import partial
from pathlib import Path

import structlog
import uvloop

from chaos import sabotage
from chaos.checker import Verdict
from chaos.run import run
from chaos.schedule import CITUS_WEIGHTS, WEIGHTS, Settings


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser("chaos", description="Run transfers under faults, and check.")
    add = parser.add_argument
    add("--seed", type=int, default=Settings.seed, help="the first")
    add("--seeds", type=int, default=1, help="how many. The even ones are encrypted")
    add("--jobs", type=int, default=1, help="seeds at once, since one is idle during its faults")
    add("--sagas", type=int, default=Settings.sagas, help="for each seed")
    add("--faults", type=int, default=Settings.faults, help="for each seed")
    add("--nodes", type=int, default=0, help="run on a Citus cluster with this many")
    add("--lease", type=float, default=Settings.lease, help="raise it if the machine is busy")
    add("--only", nargs="+", choices=WEIGHTS | CITUS_WEIGHTS, default=(), help="these faults")
    add("--sabotage", choices=sabotage.NAMES, help="take this safeguard out of the workers")
    add("--keep", type=Path, metavar="FOLDER", help="keep each seed's ledger and logs in here")
    options = parser.parse_args()
    if min(options.sagas, options.seeds, options.jobs) < 1 or options.faults < 0:
        parser.error("--sagas, --seeds and --jobs must be at least 1, and --faults at least 0")
    if unfit := set(options.only) - Settings(nodes=options.nodes).weights.keys():
        parser.error(f"with --nodes {options.nodes} there is no {', '.join(unfit)}")
    return options


def show(title: str, verdict: Verdict, seconds: float) -> None:
    def counts(counter: Counter[str]) -> str:
        return ", ".join(f"{name} {count:,}" for name, count in counter.most_common()) or "none"

    broken = Counter({rule: len(found) for rule, found in verdict.violations.items()})
    sagas, faults = verdict.endings.total(), verdict.faults.total()
    print(f"{title}: {sagas:,} sagas and {faults:,} faults in {seconds:.0f} s")
    print(f"  faults      {counts(verdict.faults)}")
    print(f"  endings     {counts(verdict.endings)}")
    print(f"  parts       {counts(verdict.parts)}")
    print(f"  steps       {counts(verdict.steps)}")
    print(f"  errands     {counts(verdict.errands)}")
    if verdict.recoveries:
        print(f"  two-phase   {counts(verdict.recoveries)}")
    print(f"  violations  {counts(broken)}", flush=True)


def run_seed(options: argparse.Namespace, seed: int) -> tuple[int, Verdict, float]:
    """In a process of its own."""
    names = "sagas", "faults", "nodes", "lease", "sabotage"
    chosen = {name: getattr(options, name) for name in names}
    settings = Settings(seed, encrypted=seed % 2 == 0, only=tuple(options.only), **chosen)

    async def until_terminated() -> Verdict:
        asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, asyncio.current_task().cancel)
        return await run(settings, options.keep and options.keep / f"seed-{seed}")

    structlog.configure(wrapper_class=structlog.make_filtering_bound_logger(logging.ERROR))
    began = time.monotonic()
    try:
        verdict = uvloop.run(until_terminated())
    except asyncio.CancelledError:
        sys.exit()
    except Exception:
        verdict = Verdict()
        verdict.violations["caller"].append(traceback.format_exc())
    return seed, verdict, time.monotonic() - began


def _leave_ctrl_c() -> None:
    """To the parent."""
    os.setsid()
    signal.signal(signal.SIGTERM, signal.SIG_DFL)


def main(options: argparse.Namespace) -> bool:
    total, began = Verdict(), time.monotonic()
    seeds = range(options.seed, options.seed + options.seeds)
    # Leaving the pool sends its processes SIGTERM, and waits while they stop their servers.
    with multiprocessing.get_context("fork").Pool(options.jobs, _leave_ctrl_c, (), 1) as pool:
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        try:
            for seed, verdict, seconds in pool.imap_unordered(partial(run_seed, options), seeds):
                show(f"seed {seed}", verdict, seconds)
                if verdict.violations:
                    print(verdict.explain(), flush=True)
                total.add(verdict)
        finally:
            if len(seeds) > 1:
                show("in all", total, time.monotonic() - began)
    return bool(total.violations)


if __name__ == "__main__":
    try:
        sys.exit(main(parse()))
    except KeyboardInterrupt:
        sys.exit("chaos: interrupted")
