"""`patched`: letting runs that are already past a place keep to the old code."""

from everystep.model.records import DONE, PATCHED, Record
from everystep.ops.operation import Pending, enter_label, operation
from everystep.replay.branch import Branch
from everystep.replay.calls import caller
from everystep.replay.requests import Note


def patched(label: str, /) -> Pending[bool]:
    """False in a run that passed this place before it existed, else True."""
    site = caller()

    async def perform(branch: Branch) -> bool:
        run = branch.run
        request = enter_label(branch, label, PATCHED, 0, site)
        record = run.unreached.get(request.key)
        # False is answered on the spot. Its record is newer than those that follow it in the code,
        # and waiting for its turn would let other branches overtake this one.
        if record is not None and record.value == "false":
            run.reach(request, record)
            run.delivered -= 1
            return False
        if record is None and run.unreached and run.drift.has_passed(branch):
            run.seen[request.key] = Record(0, request.key, DONE, PATCHED, 0, "false")
            run.notes.append((request, "false"))
            return False
        request.firm = True
        return bool(branch.outcome(request, await branch.ask(request, Note(DONE, "true"))))

    return operation("patched", site, perform)  # type: ignore[no-any-return]
