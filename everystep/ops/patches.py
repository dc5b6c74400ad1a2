"""`patched`: letting runs that are already past a place keep to the old code."""

from everystep.model.records import DONE, PATCHED
from everystep.ops.operation import Pending, enter_label, operation
from everystep.replay.branch import Branch
from everystep.replay.calls import caller
from everystep.replay.requests import Note, Request


def patched(label: str, /) -> Pending[bool]:
    """False in a run that passed this place before it existed, else True."""
    site = caller()

    async def perform(branch: Branch) -> bool:
        return await takes_patch(branch, enter_label(branch, label, PATCHED, 0, site))

    return operation("patched", site, perform)  # type: ignore[no-any-return]


async def takes_patch(branch: Branch, request: Request) -> bool:
    """Whether to take the new code. The answer is recorded, so every pass gets the same."""
    replay = branch.replay
    if (record := replay.unreached.get(request.key)) is not None:
        has_passed = record.value == "false"
    else:
        has_passed = bool(replay.unreached) and replay.drift.went_on(branch.scope, replay.last)
    if has_passed:
        # Its record is newer than those that follow it in the code, and waiting for its turn
        # would let other branches overtake this one.
        replay.take_out_of_turn(request, "false")
        return False
    request.shielded = True
    record = await branch.perform(request, lambda _: Note(DONE, "true"))
    return bool(await branch.outcome(request, record))
