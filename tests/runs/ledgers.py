"""What really happened in one trial of a random body, and the step that writes it down."""

import asyncio
import random
import weakref
from collections import defaultdict

from everystep import Retry, context, step

Trace = list[tuple]  # what one pass of a body has noted


class Ledger:
    def __init__(self):
        self.dialect = "all"
        self.problems = []
        self.passes = defaultdict(list)  # by run: the trace of each
        self.alive = weakref.WeakSet()  # its passes' tasks and locks that are still in memory
        self.effects = []  # (what, n), as each attempt begins
        self.running = {}  # the run of each node whose step's code has yet to stop
        self.finished = set()  # (run, key) of committed outcomes
        self.saga_of = {}  # by leg
        self.after_effect = {}  # by the count of effects: what to await then

    def begin_pass(self, run) -> Trace:
        self.passes[run].append(trace := [])
        return trace


LEDGERS = defaultdict(Ledger)


@step(retry=Retry(2, on=ConnectionError, delay=100))
async def act(trial, what, n):
    here, ledger = context.current(), LEDGERS[trial]
    if type(asyncio.get_running_loop()).__module__.startswith("everystep"):
        ledger.problems.append(f"the step of {n} ran as a plain call in the body")
    if (here.run_id, here.step_id) in ledger.finished:
        ledger.problems.append(f"{here.step_id} had finished, and ran again")
    if what == "undo" and any(ledger.saga_of.get(m) == ledger.saga_of[n] for m in ledger.running):
        ledger.problems.append(f"the undo of {n} began beside {list(ledger.running)}")
    # A crash may lose a checkpoint, but not once the failure that followed it is recorded.
    if here.checkpoint not in ([n] if here.attempt > 1 else [None, n]):
        ledger.problems.append(
            f"attempt {here.attempt} of {n} had the checkpoint {here.checkpoint}"
        )
    here.heartbeat(n)
    ledger.effects.append((what, n))
    ledger.running[n] = here.run_id
    try:
        if then := ledger.after_effect.pop(len(ledger.effects), None):
            await asyncio.shield(then())
        await asyncio.sleep(random.random() / (30 if what == "slow" else 1000))
    except asyncio.CancelledError:
        await asyncio.sleep(0.01)  # it is slow to stop
        raise
    finally:
        del ledger.running[n]
    if what == "fails":
        raise ValueError(n)
    if what == "flaky" and here.attempt == 1:
        raise ConnectionError
    return n
