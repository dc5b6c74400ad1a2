"""How a pass ends, as the write that lets go of the run."""

from msgspec.structs import replace

from everystep import codec
from everystep.errors import Cancelled, UnstorableValue
from everystep.model.claims import Claim
from everystep.model.exits import Ending, Successor
from everystep.model.records import CANCELLED, CHILD, DONE, FAILED, WAITING, Block, ResumePlan
from everystep.ops.operation import awaited_in
from everystep.replay.interpreter import Interpreter
from everystep.replay.requests import Request

_MAX_MESSAGE = 4_000


def storable(block: Block) -> Block:
    """The message may quote an error's, which may hold what Postgres refuses."""
    message = block.message[:_MAX_MESSAGE].encode(errors="backslashreplace").decode()
    return replace(block, message=message.replace("\0", "\\0"))


def operator_block(requests: list[Request]) -> Block:
    """One block for every key that waits for an operator for the same reason."""
    asked = [(each, each.action) for each in requests if isinstance(each.action, Block)]
    first = asked[0][1]
    alike = [request for request, block in asked if block.reason == first.reason]
    return Block(first.reason, first.message, [request.key for request in alike])


def ending(claim: Claim, run: Interpreter, why_cancelled: str | None) -> Ending | Successor:
    error = run.root.error
    try:
        if run.successor:
            successor = run.successor.new_run(None, claim.held)
            return Successor(claim.id, successor, why_cancelled if run.root.cancelled else None)
        if error is None:
            return Ending(claim.id, DONE, codec.encode(run.root.result))
    except UnstorableValue as problem:
        what = "continued with" if run.successor else "returned"
        error = UnstorableValue(f"the workflow {claim.workflow!r} {what} a bad value: {problem}")
    except Exception as problem:
        error = problem
    if isinstance(error, Cancelled):
        return Ending(claim.id, CANCELLED, codec.encode(why_cancelled or "cancel"))
    return Ending(claim.id, FAILED, codec.encode_error(error), _resume_plan(run, error))


def _resume_plan(run: Interpreter, error: BaseException) -> ResumePlan | None:
    if (failed := run.failures.to_retry(error)) is None:
        return None
    keys = {request.key for request in failed}
    resume_plan = ResumePlan([], [])
    for record in run.history.records:
        if record.key in keys:
            if record.kind == WAITING and record.name.startswith(CHILD):
                resume_plan.children.append(awaited_in(record))
            else:
                resume_plan.seqs.append(record.seq)
    return resume_plan
