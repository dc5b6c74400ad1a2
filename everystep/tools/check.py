"""Replaying live runs against new code, executing and writing nothing."""

import re
import time
from collections.abc import Callable, Iterable
from typing import Any, Literal

import msgspec
from msgspec import Struct

from everystep.engine import Engine
from everystep.errors import UnreadableValue
from everystep.model.records import ASK, DONE, Block, Record
from everystep.replay.interpreter import Interpreter
from everystep.replay.replay import Facts
from everystep.replay.requests import Answer, Attempt, Clock, Note, Request, Wait
from everystep.replay.workflows import defined
from everystep.store.histories import StoredHistory
from everystep.store.payloads import MissingKey
from everystep.tools import guesses
from everystep.worker.catalog import Catalog

Verdict = Literal["blocks", "uncertain", "unserved", "needs_operator", "goes_on"]
_ORDER: tuple[Verdict, ...] = "blocks", "uncertain", "unserved", "needs_operator", "goes_on"
_MAX_GROUPS = 200
_MAX_EXAMPLES = 5
_MAX_GUESSES = 200_000


class Group(Struct):
    """Runs of one workflow with one verdict, for one reason.

    - `blocks`: the code would block them. `message` says what to declare.
    - `uncertain`: whether they block depends on what a newly added step returns.
    - `unserved`: the code has no workflow of this name, so they would stay queued.
    - `needs_operator`: they wait for `resolve` or `resume`, whatever the code.
    - `goes_on`: nothing is repeated, and nothing blocks.
    """

    verdict: Verdict
    workflow: str
    message: str
    runs: int
    examples: list[str]


def defined_bodies() -> list[Callable[..., Any]]:
    """The body of each workflow in this process, for `findings`."""
    return [spec.function for spec in defined()]


async def check_live(
    engine: Engine,
    workflows: Iterable[Any] | None = None,
    *,
    on_progress: Callable[[int, int], None] | None = None,
) -> list[Group]:
    """Say what `workflows`, by default all in the process, would do with each unfinished run.

    Give it an open pure client: `Engine(url, workflows=[], migrate=False)`. `on_progress` gets the
    number of runs checked and the total. The worst verdicts come first.
    """
    catalog = Catalog(workflows)
    catalog.open()
    histories, blobs, resources = engine.store.histories, engine.store.blobs, engine.resources
    total, checked = await histories.count_live(), 0
    groups: dict[tuple[str, ...], Group] = {}
    async for page in histories.live():
        async for run, stored in histories.load(page, for_worker=False):
            id, name = run.id, run.workflow
            if isinstance(stored, StoredHistory) and name in catalog.specs:
                try:
                    stored = await histories.with_blobs(run, stored, for_worker=False)
                except UnreadableValue as error:
                    if not blobs.offloads:  # a lack of storage says nothing about the code
                        raise
                    stored = error
            if stored is None:  # it has just moved on to an empty history
                continue
            if isinstance(stored, MissingKey):  # nor does a key that this process lacks
                raise stored
            verdict: tuple[Verdict, str] = "unserved", "this code has no workflow of that name"
            if isinstance(stored, UnreadableValue):
                verdict = "blocks", str(stored)
            elif spec := catalog.specs.get(name):
                known = id, run.history, spec, stored.input, run.accepted, run.by_name
                facts = Facts(*known, resources=resources, scheduled_at=run.scheduled_at)
                facts.allowed = blobs.allowed
                verdict = _judge(facts, stored.records)
            kind = (verdict[0], name, re.sub(r"\d+", "", verdict[1]))
            if kind not in groups and len(groups) >= _MAX_GROUPS:
                kind = kind[:2]  # type: ignore[assignment]
            group = groups.setdefault(kind, Group(verdict[0], name, verdict[1], 0, []))
            group.runs += 1
            if len(group.examples) < _MAX_EXAMPLES:
                group.examples.append(id)
        checked += len(page)
        if on_progress:
            on_progress(checked, max(total, checked))
    return sorted(groups.values(), key=lambda group: (_ORDER.index(group.verdict), -group.runs))


def _judge(facts: Facts, records: list[Record]) -> tuple[Verdict, str]:
    """A new step cannot be run here, so its result is guessed in order to replay what follows.

    A verdict that every guess leads to is taken not to depend on the guess.
    """
    stored = [(record, record.key) for record in records]
    block, guessed = _replay(facts, records, guesses.NONE)
    for guess in guesses.besides_none(facts.workflow.function) if guessed else ():
        afresh = [msgspec.structs.replace(record, key=key, next=None) for record, key in stored]
        other = _replay(facts, afresh, guess)[0]
        if block and other != block:
            return "uncertain", f"if a new step returns None: {block.message}"
        if other and not block:
            return "uncertain", f"if a new step returns a value: {other.message}"
    if block is None:
        return "goes_on", ""
    return "needs_operator" if block.reason in ("doubt", "undo") else "blocks", block.message


def _replay(facts: Facts, records: list[Record], result: str) -> tuple[Block | None, bool]:
    """What stops the run short of its history's end, and whether `result` was used."""
    run = Interpreter(facts, records)
    try:
        requests, seq, guessed = run.advance(), run.last_seq, False
        waits: list[Request] = []
        # A guess that matches would keep a loop such as `while await poll() == "busy"` going.
        matches_until = 10 * run.last_seq + 100
        while not run.block and seq < run.last_seq + _MAX_GUESSES:
            for request in requests:
                if isinstance(request.action, Block):
                    return request.action, guessed
            if not run.is_behind():
                break
            # As in a real run, work goes ahead of waits, which might otherwise win a race.
            waits += [each for each in requests if isinstance(each.action, Wait)]
            requests = [each for each in requests if not isinstance(each.action, Wait)]
            if not requests:
                requests = _first_to_end(run, waits)
                ended = set(requests)
                waits = [each for each in waits if each not in ended]
            if not requests:
                break
            answers = []
            for request in requests:
                seq += 1
                known = (
                    request.cancellation()
                    if run.is_cancelled(request)
                    else _certain_answer(request)
                )
                guessed |= known is None
                if seq > matches_until and result != guesses.NONE:
                    result = guesses.TEXT
                kind, value = known or (DONE, result)
                answers.append((request, Record(seq, request.key, kind, request.name, 0, value)))
            requests = run.advance(answers)
        return run.block, guessed
    finally:
        run.close()


def _awaits_an_ask(run: Interpreter, request: Request) -> bool:
    """Is this a wait for an ask? None is made up, since a run goes on without being asked."""
    return request.name == ASK and not run.is_cancelled(request)


def _first_to_end(run: Interpreter, waits: list[Request]) -> list[Request]:
    """Choose the waits to end next: new ones first, then those already open, then timeouts."""
    ranks = {
        each: 2 if each.is_timeout else any(row.seq <= run.last_seq for row in each.records)
        for each in waits
        if not _awaits_an_ask(run, each)
    }
    first = min(ranks.values(), default=0)
    return [each for each, rank in ranks.items() if rank == first]


def _returns_none(function: object) -> bool:
    try:
        return function.__annotations__["return"] in (None, "None")
    except (AttributeError, KeyError, NameError):
        return False


def _certain_answer(request: Request) -> Answer | None:
    """The request's answer, or None if that would have to be guessed."""
    match request.action:
        case Note(kind, value):
            return kind, value
        case Clock(answer):
            return answer(time.time())
        case Wait(awaited) as wait if not (awaited.event or awaited.child):
            return wait.time_out()
        case Attempt(spec) if _returns_none(spec.function):
            return DONE, "null"
    return None
