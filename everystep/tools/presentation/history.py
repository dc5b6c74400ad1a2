"""Wording for what operators have done to a run, and for what that set aside."""

from everystep.tools.presentation.text import describe, stamp
from everystep.tools.presentation.values import spelled
from everystep.views import Mark, Omitted, SetAside, Timeline

_VERBS = {"resume": "Resumed", "resolve": "Resolved", "rewind": "Rewound", "deploy": "Retried"}


def actions(timeline: Timeline) -> list[Mark]:
    return [mark for mark in timeline.marks if mark.kind in _VERBS]


def what_was_done(mark: Mark) -> str:
    """Such as "Rewound to price"."""
    key, original = mark.value["key"], mark.value["copy_of"]
    if original:
        return f"Copied from {original}, and rewound to {key}"
    if mark.kind == "rewind":
        return f"Rewound to {key}" if key else "Started over, after its parent's rewind"
    if mark.kind == "deploy":
        return "Retried with its parent, by new code"
    return f"{_VERBS[mark.kind]} {key or ''}".rstrip()


def how_it_stood(mark: Mark) -> str:
    """Such as "It had failed with ValueError: no". Empty for a copy, which is new."""
    status, result, error = (mark.value[name] for name in ("status", "result", "error"))
    if mark.value["copy_of"]:
        return ""
    if status == "done":
        shown = f"{result.size:,} bytes" if isinstance(result, Omitted) else spelled(result)
        return f"Its result was {shown}"
    if status == "failed" and error:
        return f"It had failed with {describe(error)}"
    if status == "blocked" and error:
        return f"It was blocked: {describe(error)}"
    return f"It was {status}"


def set_aside_by(aside: SetAside) -> str:
    return f"by {aside.action} at {stamp(aside.at)}"
