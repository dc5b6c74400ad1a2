"""Replays every prefix of stored histories: `python replayer.py FILE asyncio|uvloop`.

It prints what differs from the passes that made them, as JSON.
"""

import asyncio
import gc
import json
import logging
import pickle
import sys
from dataclasses import dataclass
from pathlib import Path

import msgspec
import uvloop
from ledgers import LEDGERS, Trace
from random_bodies import program

from everystep.model.records import SAGA, Record
from everystep.replay.interpreter import Interpreter
from everystep.replay.replay import Facts


@dataclass
class Past:
    """One run that has ended."""

    trial: str
    dialect: str
    id: str
    history: str
    input: str
    records: list[Record]
    trace: Trace  # of its last pass
    ending: tuple[str, str]


def _alike_until(found: Trace, expected: Trace) -> int:
    return next((i for i, each in enumerate(found) if expected[i : i + 1] != [each]), len(found))


def differ_by_a_late_cancel(found: Trace, expected: Trace) -> bool:
    """A saga's end looks out for a cancel on its way. Until that is recorded, a crash hides it."""
    return found[_alike_until(found, expected) - 1][1] == "closes"


def first_difference(found: Trace, expected: Trace) -> str:
    at = _alike_until(found, expected)
    return (
        f"after {found[max(at - 2, 0) : at]} came {found[at : at + 3]}, not {expected[at : at + 3]}"
    )


def replay(past: Past, count: int) -> str | None:
    LEDGERS.clear()
    LEDGERS[past.trial].dialect = past.dialect
    records = [msgspec.structs.replace(each) for each in past.records[:count]]
    run = Interpreter(Facts(past.id, past.history, program.__everystep__, past.input), records)
    try:
        requests = run.advance()
        (trace,) = LEDGERS[past.trial].passes[past.id]
        if run.block:
            return f"it blocks: {run.block.message}"
        if trace != (past.trace if count == len(past.records) else past.trace[: len(trace)]):
            is_to_come = any(each.name == SAGA for each in past.records[count:])
            is_excused = is_to_come and differ_by_a_late_cancel(trace, past.trace)
            return None if is_excused else first_difference(trace, past.trace)
        if count == len(past.records):
            ending = run.ending and (run.ending.status, run.ending.value)
            return None if is_alike(ending, past.ending) else f"it ends with {ending}"
        keys = [each.key for each in requests]
        holds_back = any(each.once and each.interrupted for each in requests)
        # A saga's end takes a stored cancel, even one that the first pass had yet to hear of there.
        recorded = {each.key for each in past.records}
        ends_sooner = run.cancel_reason and any(
            each.name == SAGA and each.key not in recorded for each in requests
        )
        if (key := past.records[count].key) and key not in keys and not (holds_back or ends_sooner):
            return f"it asks for {keys}, and not for {key!r}"
        return None
    finally:
        run.close()


def is_alike(found, expected) -> bool:
    """A stored error also holds its traceback."""
    if found and found[0] == expected[0] == "failed":
        return json.loads(found[1])["message"] == json.loads(expected[1])["message"]
    return found == expected


async def replay_all(pasts: list[Past]) -> dict[str, str]:
    problems = {}
    for past in pasts:
        for count in range(len(past.records) + 1):
            if problem := replay(past, count):
                problems[past.trial] = f"replaying {count} records of {past.id}, {problem}"
                break
    return problems


if __name__ == "__main__":
    logging.disable()  # tasks that fail unseen are logged
    run = {"asyncio": asyncio.run, "uvloop": uvloop.run}[sys.argv[2]]
    print(json.dumps(run(replay_all(pickle.loads(Path(sys.argv[1]).read_bytes())))))
    gc.collect()
