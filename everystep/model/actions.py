"""What a history says of operators' actions, and of the steps that they must not repeat lightly."""

from typing import Final

import msgspec
from msgspec import Struct

REWIND: Final = "rewind"

# How a step ran, in its record's token.
ONCE: Final = "once"
TRANSACTION: Final = "transaction"
UNKNOWN: Final = "unknown"  # release 0.1 stored it

ONCE_MARK: Final = f'"{ONCE}"'  # the value of such a step's started mark

# What a parent is told, in place of a status, when a child that a rewind has cancelled has ended.
START_AGAIN: Final = "again"


class Action(Struct, omit_defaults=True):
    """The name of an action's mark. Its value is the result, error or block that the run had."""

    action: str  # "resume", "resolve", "rewind", or a newer one
    status: str = ""  # the run's, before
    reason: str | None = None
    key: str | None = None
    copy_of: str | None = None
    abandoned: list[str] = []  # children that never finished, whose ids are not made up again


def action_in(name: str) -> Action:
    return msgspec.json.decode(name, type=Action)
