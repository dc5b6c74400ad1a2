"""Keeping the promises of `once` and `transaction` for a tool that raises.

The library turns some of a tool's errors into results, such as `ModelRetry` and its own timeout.
To the engine, that step has succeeded.
"""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from contextvars import ContextVar
from typing import Any

from pydantic_ai.durable_exec import _base
from pydantic_ai.durable_exec._toolset import record_tool_call_result

from everystep.codec.doubt import leaves_doubt
from everystep.replay import context
from everystep.replay.definitions import StepSpec

# Unlike a savepoint, this lets the tool choose its isolation level, which a subtransaction cannot.
_START_OVER = "rollback and chain"

_raised: ContextVar[list[Exception] | None] = ContextVar("everystep.raised", default=None)


def _record_with_error(call: Awaitable[Any]) -> Awaitable[Any]:
    raised = _raised.get()
    return record_tool_call_result(call if raised is None else _noting_error(call, raised))


async def _noting_error(call: Awaitable[Any], raised: list[Exception]) -> Any:
    try:
        return await call
    except Exception as error:
        raised.append(error)
        raise


# The library has no hook between a toolset's error and the result that it becomes, and the result
# keeps only a message. Every kind of toolset passes through here. Outside `guarded`, nothing
# changes.
vars(_base)["record_tool_call_result"] = _record_with_error


async def guarded(options: StepSpec, call_tool: Callable[[], Awaitable[object]]) -> object:
    """Call a tool in its step. An error that became a result still leaves doubt, or rolls back."""
    if not (options.once or options.transaction):
        return await call_tool()
    raised: list[Exception] = []
    token = _raised.set(raised)
    try:
        payload = await call_tool()
    finally:
        _raised.reset(token)
    if not raised:
        return payload
    if options.transaction:
        # SQLAlchemy drops a connection whose query was cut short. Then no result can commit, and
        # the step fails with the tool's error, which the library handles in the body.
        with suppress(Exception):
            await _discard_writes(context.current().db)
            return payload
    elif not leaves_doubt(raised[-1]):
        return payload
    raise raised[-1]


async def _discard_writes(db: Any) -> None:
    """Leave an empty transaction open, for the step's record."""
    if hasattr(db, "sync_session"):
        # A session's own rollback stops at its last `commit()`, which only released a savepoint.
        await db.rollback()
        await db.bind.exec_driver_sql(_START_OVER)
    else:
        await db.execute(_START_OVER)
