"""The rules' codes, the form of a finding, and what to write in place of what is refused."""

import re
from typing import Literal

import msgspec

RULES = {
    "ES101": "a label is not a string literal",
    "ES102": "a name or label is refused",
    "ES103": "two places in a workflow share a label",
    "ES104": "two places in one scope share a step name",
    "ES105": "a body uses the network, a thread, a subprocess or the engine",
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
    "ES209": "a body loops or fans out over a set",
    "ES210": "one Limit without a name is on several definitions",
    "ES211": "limits of one name differ",
}

_ADVICE = {
    r"time\.sleep": 'use `await sleep("label", seconds)` from everystep, or `asyncio.sleep`',
    r"asyncio\.to_thread|anyio\.run_sync|(threading|concurrent)\..*|.*\.run_in_executor": (
        "move it into a step: a plain `def` step runs in a thread"
    ),
    r"everystep\..*": "use `child`, `spawn`, `send` or `cancel`, or move it into a step",
}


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
    """What a body should do in place of something such as "asyncio.to_thread"."""
    fitting = (advice for names, advice in _ADVICE.items() if re.fullmatch(names, dotted_name))
    return next(fitting, "move it into a step")
