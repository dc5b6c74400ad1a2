"""Taking one safeguard out of a worker process's engine, to show that the checker notices."""

import asyncio

from everystep.model.exits import Leave
from everystep.model.records import STARTED
from everystep.ops.attempts import Attempts
from everystep.replay.requests import Note
from everystep.store import sql
from everystep.worker.outbox import Outbox

NAMES = ("fence", "wake-up-guard", "once-mark")


def _edit_functions(edits: dict[str, str]) -> None:
    source = sql.function_source()
    for old, new in edits.items():
        assert old in source, f"the functions no longer have {old!r}"
        source = source.replace(old, new)
    sql.function_source = lambda: source


def fence() -> None:
    """No run of a batch is ever found to be lost, so every write lands."""
    _edit_functions({"filter (where not f.holds)": "filter (where false)"})


def wake_up_guard() -> None:
    _edit_functions({"r.wakeups <> l.wakeups": "false", "r.wakeups = l.wakeups": "true"})
    original = Outbox.add_exit

    def add_exit(self: Outbox, exit) -> None:
        """Widens the gap between deciding to park and parking, as a busy journal would."""
        pause = 0.1 if isinstance(exit, Leave) else 0
        asyncio.get_running_loop().call_later(pause, original, self, exit)

    Outbox.add_exit = add_exit


def once_mark() -> None:
    original = Attempts.next_action

    def next_action(self: Attempts, request):
        action = original(self, request)
        is_mark = isinstance(action, Note) and action.kind == STARTED
        return self._attempt(request) if is_mark and self._spec.once else action

    Attempts.next_action = next_action
