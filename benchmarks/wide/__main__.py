"""Every path at one size and at ten times that: `python -m benchmarks.wide [NAME ...]`.

A name chooses the cases whose names begin with it.
"""

import sys
from collections.abc import Awaitable, Callable, Iterator
from functools import partial

from benchmarks import harness
from benchmarks.wide import bodies, capacity, crowds, kinds, payloads, repair, shapes, talk
from benchmarks.wide.faces import FACES

# The name, the item, how to measure it, and the smaller size.
Case = tuple[str, str, Callable[[str, int], Awaitable[float]], int]


def _by_each_face(
    name: str, unit: str, measure: Callable[[str, str, int], Awaitable[float]], size: int
) -> Iterator[Case]:
    return ((f"{name}, {face}", unit, partial(measure, face), size) for face in FACES)


CASES: list[Case] = [
    *((name, "steps", measure, 10) for name, measure in kinds.KINDS.items()),
    *(("fork", "branches", shapes.fork, size) for size in (10, 500, 5_000)),
    ("nesting", "levels", shapes.nesting, 20),
    ("waits", "waits", shapes.waits, 100),
    ("parks", "parks", partial(shapes.waits, parks=True), 100),
    *(("value", "bytes", shapes.value, size) for size in (10, 10_000, 1_000_000)),
    ("queued runs", "runs", crowds.queued, 100_000),
    ("timers due at once", "runs", crowds.timers, 1_000),
    ("limit keys", "runs", crowds.limit_keys, 1_000),
    ("stored outcomes", "steps", crowds.full_tables, 1_000_000),
    ("1 ms of delay", "steps", crowds.delayed, 10),
    *((name, *case) for name, case in bodies.BODIES.items()),
    *_by_each_face("ask", "asks", talk.ask, 300),
    ("asks at once", "asks", talk.asks_at_once, 300),
    *_by_each_face("get", "calls", talk.get, 1_700),
    *_by_each_face("held event", "events", talk.held_event, 700),
    *_by_each_face("unique", "starts", talk.unique, 700),
    *_by_each_face("debounce", "edits", talk.debounce, 700),
    *_by_each_face("deliver", "events", talk.deliver, 700),
    ("reading deliveries", "events", talk.reading_deliveries, 300),
    *_by_each_face("tagged start", "starts", talk.tagged_start, 1_700),
    *_by_each_face("tag search", "searches", talk.tag_search, 1_700),
    ("fair tenants", "runs", capacity.tenants, 700),
    ("behind another queue", "runs", capacity.other_queue, 7_000),
    *_by_each_face("queues", "runs", capacity.list_queues, 1_700),
    *_by_each_face("set a limit", "calls", capacity.set_limit, 700),
    *_by_each_face("limits", "runs", capacity.list_limits, 700),
    *_by_each_face("unpause a limit", "runs", capacity.unpause, 700),
    *_by_each_face("backfill", "ticks", capacity.backfill, 700),
    *_by_each_face("delete a family", "children", repair.delete_family, 1_700),
    *_by_each_face("delete a history", "steps", repair.delete_history, 1_700),
    *_by_each_face("count", "runs", repair.count, 1_700),
    ("bulk cancel, CLI", "runs", repair.cancel_all, 700),
    ("bulk resume, CLI", "runs", repair.resume_all, 300),
    ("bulk rewind, CLI", "runs", repair.rewind_all, 70),
    ("bulk delete, CLI", "runs", repair.delete_all, 700),
    *_by_each_face("rewind", "steps", repair.rewind, 7_000),
    *_by_each_face("rewind a copy", "steps", partial(repair.rewind, into="copy"), 1_700),
    ("encrypted steps", "steps", payloads.encrypted_steps, 10),
    *_by_each_face("encrypted value", "bytes", payloads.encrypted_value, 170_000),
    ("reencrypt, CLI", "runs", payloads.reencrypt, 700),
    *_by_each_face("blob", "bytes", payloads.blob, 7_000_000),
    ("encrypted blob", "bytes", payloads.encrypted_blob, 7_000_000),
    ("many blobs", "steps", payloads.many_blobs, 70),
]


async def main(url: str) -> None:
    print("| Case | Size | Rate | At ten times the size | Cost per item |\n|---|--:|--:|--:|--:|")
    for name, unit, measure, size in CASES:
        if name.startswith(tuple(sys.argv[1:]) or ""):
            small, large = await measure(url, size), await measure(url, 10 * size)
            rates = f"{1 / small:,.0f} {unit}/s | {1 / large:,.0f}"
            print(f"| {name} | {size:,} | {rates} | x{large / small:.2f} |", flush=True)


if __name__ == "__main__":
    harness.run(main)
