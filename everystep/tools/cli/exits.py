"""Exit statuses, and the one line that goes with a mistake."""

from enum import IntEnum

import click

from everystep import errors
from everystep.tools.cli.text import one_line


class Exit(IntEnum):
    OK = 0
    FAILED = 1
    USAGE = 2
    NOT_FOUND = 3
    REFUSED = 4
    DATABASE = 5
    BLOCKED = 6
    CANCELLED = 7
    STILL_RUNNING = 8
    INTERRUPTED = 130
    PIPE_CLOSED = 141


MEANINGS = {
    Exit.OK: "Success.",
    Exit.FAILED: "The awaited run failed, a check found an error, or something else went wrong.",
    Exit.USAGE: "A wrong command, option, value or module.",
    Exit.NOT_FOUND: "There is no such run, key or schedule.",
    Exit.REFUSED: "The run's state refuses the action, or its id is taken.",
    Exit.DATABASE: "The database cannot be reached or used, or a value in it cannot be read.",
    Exit.BLOCKED: "The awaited run is blocked.",
    Exit.CANCELLED: "The awaited run was cancelled.",
    Exit.STILL_RUNNING: "--timeout passed. The run goes on.",
    Exit.INTERRUPTED: "Interrupted.",
    Exit.PIPE_CLOSED: "The reader of the output went away.",
}

_CODES: dict[type[Exception], Exit] = {
    errors.RunNotFound: Exit.NOT_FOUND,
    errors.ScheduleNotFound: Exit.NOT_FOUND,
    errors.RunConflict: Exit.REFUSED,
    errors.RunFinished: Exit.REFUSED,
    errors.NotAnswering: Exit.REFUSED,
    errors.InvalidPayload: Exit.USAGE,
    errors.RunCancelled: Exit.CANCELLED,
    errors.DatabaseError: Exit.DATABASE,
    errors.UnreadableValue: Exit.DATABASE,
    errors.RunBlocked: Exit.BLOCKED,
    errors.StillRunning: Exit.STILL_RUNNING,
    errors.UnstorableValue: Exit.USAGE,
    ValueError: Exit.USAGE,
}


def code_for(error: Exception) -> Exit:
    return next((code for kind, code in _CODES.items() if isinstance(error, kind)), Exit.FAILED)


class Problem(click.ClickException):
    """Ends the command with one line on stderr."""

    def __init__(self, message: str, code: int = Exit.USAGE) -> None:
        super().__init__(one_line(message))
        self.exit_code = code  # type: ignore[misc]
