"""The writes that let go of a run."""

from msgspec.structs import replace

from everystep.model.claims import Claim
from everystep.model.exits import Ending, Leave, Successor
from everystep.model.records import Block
from everystep.replay.definitions import WorkflowSpec
from everystep.replay.endings import Continuation, Finish
from everystep.replay.requests import Request
from everystep.worker.waits import Waits

_MAX_MESSAGE = 4_000


def ended(id: str, ending: Finish | Continuation) -> Ending | Successor:
    if isinstance(ending, Finish):
        return Ending(id, ending.status, ending.value, ending.resume_plan)
    return Successor(id, ending.run, ending.cancel_delivered)


def parked(claim: Claim, wakeups: int, cancel: str | None, waits: Waits) -> Leave:
    return Leave(
        claim.id,
        "parked",
        wakeups,
        until=waits.next_timer(),
        cancel_delivered=bool(cancel),
        pending_children=waits.pending_children(),
        waiting_on=[request.key for request in waits.open],
        trace=claim.trace,
    )


def blocked(
    claim: Claim, wakeups: int, cancel: str | None, block: Block, spec: WorkflowSpec
) -> Leave:
    # The message may quote an error's, which may hold what Postgres refuses.
    message = block.message[:_MAX_MESSAGE].encode(errors="backslashreplace").decode()
    return Leave(
        claim.id,
        "blocked",
        wakeups,
        cancel_delivered=bool(cancel),
        waiting_on=block.keys,
        block=replace(block, message=message.replace("\0", "\\0")),
        version=spec.version if block.heals else None,
        trace=claim.trace,
    )


def operator_block(requests: list[Request]) -> Block:
    """One block for every key that waits for an operator for the same reason."""
    asked = [(each.key, each.action) for each in requests if isinstance(each.action, Block)]
    first = asked[0][1]
    alike = {key: block for key, block in asked if block.reason == first.reason}
    expects = {key: shape for block in alike.values() for key, shape in block.expects.items()}
    plans = [block.resume_plan for block in alike.values() if block.resume_plan]
    plan = None
    if plans:
        seqs = sorted({seq for each in plans for seq in each.seqs})
        plan = replace(plans[0], seqs=seqs, children=[c for each in plans for c in each.children])
    return replace(first, keys=list(alike), expects=expects, resume_plan=plan)
