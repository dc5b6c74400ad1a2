"""Telling when a run has got past the place where its last worker died."""

import asyncio

from everystep.model.commands import ClearCrashes
from everystep.model.records import STARTED, Record
from everystep.replay.requests import Attempt, Note, Request
from everystep.worker.outbox import Outbox


class Recovery:
    """A run has recovered once every step that the crash cut off has ended.

    Records of other branches prove nothing, since the step that kills may still be running.
    """

    def __init__(self, outbox: Outbox) -> None:
        self.ended = asyncio.Event()
        self._outbox = outbox
        self._cut_off: set[str] | None = None

    def note_requests(self, requests: list[Request]) -> None:
        if self._cut_off is None:  # these are what the replay has led up to
            self._cut_off = {each.key for each in requests if _begins_attempt(each)}
            self._end_if_clear()

    def note_record(self, record: Record) -> None:
        if self._cut_off and record.key in self._cut_off and record.kind != STARTED:
            self._cut_off.remove(record.key)
            self._end_if_clear()

    def _end_if_clear(self) -> None:
        if not self._cut_off:
            self._outbox.add_command(ClearCrashes())
            self.ended.set()


def _begins_attempt(request: Request) -> bool:
    action = request.action
    return isinstance(action, Attempt) or (isinstance(action, Note) and action.kind == STARTED)
