"""`make chaos ARGS="--seed 1 2 3 4 --sagas 25000 --faults 55"`"""

import argparse
import asyncio
import logging
import signal
import sys
import time
from collections import Counter
from pathlib import Path

import structlog

from chaos import sabotage
from chaos.checker import Verdict
from chaos.run import run
from chaos.schedule import WEIGHTS, Settings

_SHOWN = 5


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser("chaos", description="Run transfers under faults, and check.")
    add = parser.add_argument
    add("--seed", type=int, nargs="+", default=[Settings.seed], help="one run for each")
    add("--sagas", type=int, default=Settings.sagas, help="for each seed")
    add("--faults", type=int, default=Settings.faults, help="for each seed")
    add("--kinds", nargs="+", choices=WEIGHTS, default=Settings.kinds, help="only these faults")
    add("--sabotage", choices=sabotage.NAMES, help="take this safeguard out of the workers")
    add("--keep", type=Path, metavar="FOLDER", help="keep each seed's ledger and logs in here")
    options = parser.parse_args()
    if options.sagas < 1 or options.faults < 0:
        parser.error("--sagas must be at least 1, and --faults at least 0")
    return options


def show(title: str, verdict: Verdict, seconds: float) -> None:
    def counts(counter: Counter[str]) -> str:
        return ", ".join(f"{name} {count:,}" for name, count in counter.most_common()) or "none"

    broken = Counter({rule: len(found) for rule, found in verdict.violations.items()})
    sagas, faults = verdict.endings.total(), verdict.faults.total()
    print(f"{title}: {sagas:,} sagas and {faults:,} faults in {seconds:.0f} s")
    print(f"  faults      {counts(verdict.faults)}")
    print(f"  endings     {counts(verdict.endings)}")
    print(f"  steps       {counts(verdict.steps)}")
    print(f"  talk        {counts(verdict.talk)}")
    print(f"  violations  {counts(broken)}", flush=True)


async def main(options: argparse.Namespace) -> bool:
    asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, asyncio.current_task().cancel)
    total, first = Verdict(), time.monotonic()
    for seed in options.seed:
        began, kinds = time.monotonic(), tuple(options.kinds)
        settings = Settings(seed, options.sagas, options.faults, kinds, sabotage=options.sabotage)
        verdict = await run(settings, options.keep and options.keep / f"seed-{seed}")
        show(f"seed {seed}", verdict, time.monotonic() - began)
        for rule, found in verdict.violations.items():
            for violation in found[:_SHOWN]:
                print(f"    {rule}: {violation}")
        total.add(verdict)
    if len(options.seed) > 1:
        show("in all", total, time.monotonic() - first)
    return bool(total.violations)


if __name__ == "__main__":
    structlog.configure(wrapper_class=structlog.make_filtering_bound_logger(logging.ERROR))
    try:
        sys.exit(asyncio.run(main(parse())))
    except (KeyboardInterrupt, asyncio.CancelledError):
        sys.exit("chaos: interrupted")
