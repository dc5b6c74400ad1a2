"""Actions and shapes that many cases share."""

from frozen.script import (
    Case,
    began,
    send,
    start,
    until,
)

GO = send("go", "went")
PARKED, BLOCKED, FAILED, DONE = map(until, ["parked", "blocked", "failed", "done"])


def parked(id, workflow, *args, ends="done", finish=(GO,), last=()):
    return Case(id, "parked", ends, [start(workflow, *args), PARKED], last=last, finish=finish)


def cut_off(id, workflow, *args, at, ends="done", **more):
    """The second worker dies in the step `at`."""
    return Case(id, "running", ends, second=[start(workflow, *args), began(at)], **more)
