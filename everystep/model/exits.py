"""The three ways in which an owner lets go of a run."""

from typing import Literal

from msgspec import Struct

from everystep.model.commands import NewRun
from everystep.model.records import Block, ResumePlan


class Ending(Struct):
    """The run is done, failed or cancelled."""

    id: str
    status: str
    result: str
    resume_plan: ResumePlan | None = None


class Leave(Struct):
    """The run has not ended: it is parked, blocked or queued."""

    id: str
    status: Literal["parked", "blocked", "queued"]
    wakeups: int  # how many the owner has acted on. If there have been more, the run is queued
    until: float | None = None
    cancel_delivered: bool = False  # the history has the cancel, so the deadline need not wake it
    pending_children: int = 1  # how many must end before the run has anything to do
    waiting_on: list[str] | None = None
    block: Block | None = None
    version: str | None = None  # of the code that blocked it. Another version may try again
    trace: str | None = None


class Successor(Struct):
    """The run goes on as another call, with an empty history."""

    id: str
    run: NewRun
    cancel_delivered: str | None  # a "cancel" or "timeout" that the body has had, now cleared


Exit = Ending | Leave | Successor
