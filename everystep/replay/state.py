"""`set` and `tag`: values that a run publishes about itself, which a replay must not reset.

Each change has a position in the history, and the newest position is stored with it. A body that
passes an earlier position again changes nothing.

Steps and other tasks may go on after a mistake has cut the body short. Their changes are stored at
the mistake's position, since the fixed code has yet to make its own changes from there on.
"""

from collections.abc import Mapping
from functools import partial
from typing import Any

from everystep import codec
from everystep.model import ids, tags
from everystep.model.commands import SetState
from everystep.replay.replay import Replay


def encoded(name: str, value: Any, allowed: codec.Allowed = codec.USUAL) -> dict[str, str]:
    return {ids.check_id(name, "a state's name"): codec.encode(value, allowed)}


def with_tags(old: Mapping[str, str] | None, given: Mapping[str, str]) -> dict[str, str]:
    merged = {**(old or {}), **(tags.checked_tags(given) or {})}
    tags.check_number(len(merged))
    return merged


def set_value(replay: Replay, in_step: bool, name: str, value: Any) -> None:
    if (position := _position(replay, in_step)) is not None and replay.facts.set_state:
        state = encoded(name, value, replay.facts.allowed)
        replay.facts.set_state(partial(_change, replay, position, state, {}))


def set_tags(replay: Replay, in_step: bool, given: dict[str, str]) -> None:
    facts = replay.facts
    if (position := _position(replay, in_step)) is not None:
        facts.tags = with_tags(facts.tags, given)
        if facts.set_state and given:
            facts.set_state(partial(_change, replay, position, {}, given))


def _change(replay: Replay, position: int, state: dict[str, str], new: dict[str, str]) -> SetState:
    return SetState(min([position, *replay.mistakes]), state, new)


def _position(replay: Replay, in_step: bool) -> int | None:
    """The position of a change that is made now, or None if the change is to be skipped.

    After any one record, a step's changes rank above the body's.
    """
    if replay.closed:
        return None
    position = replay.position + in_step
    return position if in_step or not (replay.block or _is_replayed(replay, position)) else None


def _is_replayed(replay: Replay, position: int) -> bool:
    stored = replay.facts.state_position
    # A block or a bug may have cut the newest changes short, so those are made again.
    may_be_cut_short = replay.facts.was_stopped or not replay.unreached
    return position < stored or (position == stored and not may_be_cut_short)
