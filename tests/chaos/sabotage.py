"""Taking one safeguard out of a worker process's engine, to show that the checker notices."""

import asyncio

from everystep.model.exits import Leave
from everystep.model.records import STARTED
from everystep.ops.attempts import Attempts
from everystep.replay.requests import Note
from everystep.store import sql
from everystep.worker.outbox import Outbox

NAMES = ("fence", "wake-up-guard", "once-mark")


def _edit_schema(edits: dict[str, str]) -> None:
    original = sql.migrations

    def migrations(schema: str) -> list[str]:
        scripts = original(schema)
        for old, new in edits.items():
            assert any(old in script for script in scripts), f"the schema no longer has {old!r}"
            scripts = [script.replace(old, new) for script in scripts]
        return scripts

    sql.migrations = migrations


def fence() -> None:
    """No run of a batch is ever found to be lost, so every write lands."""
    _edit_schema({"filter (where r.why is null)": "filter (where false)"})


def wake_up_guard() -> None:
    _edit_schema({"r.signals <> l.signals": "false", "r.signals = l.signals": "true"})
    original = Outbox.add_exit

    def add_exit(self: Outbox, exit) -> None:
        """Widens the gap between deciding to park and parking, as a busy journal would."""
        pause = 0.1 if isinstance(exit, Leave) else 0
        asyncio.get_running_loop().call_later(pause, original, self, exit)

    Outbox.add_exit = add_exit


def once_mark() -> None:
    original = Attempts._next_action

    def next_action(self: Attempts):
        action = original(self)
        is_mark = isinstance(action, Note) and action.kind == STARTED
        return self._attempt() if is_mark and self._spec.once else action

    Attempts._next_action = next_action
