"""How a history records operators' actions, and marks steps that are risky to repeat."""

from typing import Final

import msgspec
from msgspec import Struct

REWIND: Final = "rewind"

# Stored in a record's `token` column, to say how its step ran.
ONCE: Final = "once"
TRANSACTION: Final = "transaction"
UNKNOWN: Final = "unknown"  # the record is from release 0.1, which did not say

# The kind of an event from `deliver`, and the token of the record that has read it.
DELIVERY: Final = "delivered"

ONCE_MARK: Final = f'"{ONCE}"'  # the value of such a step's started mark

# Sent to a parent in place of its child's status, once a child that a rewind cancelled has ended.
# The parent then starts that child again.
START_AGAIN: Final = "again"


class Action(Struct, omit_defaults=True):
    """An operator's action, stored as JSON in the `name` of an "action" record.

    That record's value is the result, error or block that the run had before the action.
    """

    action: str  # "resume", "resolve", "rewind", or a newer one
    status: str = ""  # the run's status before the action
    reason: str | None = None
    key: str | None = None
    copy_of: str | None = None
    abandoned: list[str] = []  # unfinished children. New children must not reuse their ids
    standing: list[str] = []  # keys that were set aside and never undone, should they be legs


def action_in(name: str) -> Action:
    return msgspec.json.decode(name, type=Action)
