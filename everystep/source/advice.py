"""The rules' codes, the form of a finding, and what to write in place of a foreign await."""

from typing import Literal

import msgspec

RULES = {
    "ES101": "a label is not a string literal",
    "ES102": "a name or label is refused",
    "ES103": "two places in a workflow share a label",
    "ES104": "two places in one scope share a step name",
    "ES105": "a body awaits or starts something that is not an everystep operation",
    "ES106": "a workflow is awaited directly",
    "ES107": "a call is built and then dropped",
    "ES108": "an operation is given the wrong kind of argument",
    "ES109": "a call is used as its result, without await",
    "ES201": "a name is made from time, randomness, case conversion, replacement or free text",
    "ES202": "a name is too generic to say what the step does",
    "ES203": "one name is used for two different functions",
    "ES204": "a body uses the clock, randomness, UUIDs, the environment or blocking I/O",
    "ES205": "a step or fork is unnamed in a workflow that parks",
    "ES206": "a whole workflow is wrapped in one retried step",
    "ES207": "a step calls other steps",
    "ES208": "the source of a workflow or its helper cannot be read",
}

_ADVICE = {
    'use `await sleep("label", seconds)` from everystep': "asyncio.sleep anyio.sleep time.sleep",
    "use `await parallel(...)`": (
        "asyncio.gather asyncio.TaskGroup anyio.create_task_group anyio.TaskGroup"
    ),
    'use `await parallel(...)`, or `await race("label", ...)` for the first to end': (
        "asyncio.wait asyncio.as_completed"
    ),
    "use `await parallel(...)`, or `await spawn(...)` for work that outlives the run": (
        "asyncio.create_task asyncio.ensure_future"
    ),
    "use `timeout=` on the step, on `receive` or on the workflow": (
        "asyncio.timeout asyncio.timeout_at asyncio.Timeout asyncio.wait_for "
        "anyio.fail_after anyio.move_on_after anyio.CancelScope"
    ),
    "move it into a step: a plain `def` step runs in a thread": "asyncio.to_thread anyio.run_sync",
    "await the step itself: a started step always runs to its end": "asyncio.shield",
}
REPLACEMENTS = {name: advice for advice, names in _ADVICE.items() for name in names.split()}


class Finding(msgspec.Struct, frozen=True, order=True):
    """One breach of a rule. Lines and columns count from 1."""

    file: str
    line: int
    col: int
    code: str
    severity: Literal["error", "warning"]
    message: str

    def __str__(self) -> str:
        return f"{self.file}:{self.line}:{self.col}: {self.code} {self.message}"


def replacement(dotted_name: str) -> str:
    """What a body should do in place of a foreign await such as "asyncio.sleep"."""
    return REPLACEMENTS.get(dotted_name, "move it into a step")
