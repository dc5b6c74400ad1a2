"""`sleep`, `now` and `receive`."""

from datetime import UTC, datetime
from functools import partial
from typing import Any, TypeVar, overload

from everystep import values
from everystep.core import ids
from everystep.core.branch import Branch
from everystep.core.calls import caller
from everystep.core.policies import Duration, seconds
from everystep.core.records import BUILTIN, DONE, FAILED, WAITING, Awaited, Record
from everystep.core.requests import Answer, Clock, Note, Request, Wait
from everystep.errors import InvalidPayload, UndecodableValue, UnstorableValue
from everystep.ops.operation import Pending, awaited_in, checking, enter_label, operation, waiting

T = TypeVar("T")


def _begin(event: str | None, length: float | None) -> Note | Clock:
    """Records what is awaited, so that no deadline restarts."""
    if length is None:
        return Note(*waiting(Awaited(event=event)))
    return Clock(lambda now: waiting(Awaited(until=now + length, event=event)))


async def _end(request: Request, record: Record, on_event: Any, on_time: Any) -> Any:
    branch = request.branch
    if record.kind == WAITING:
        record = branch.take(request) or await branch.ask(
            request, Wait(awaited_in(record), on_event, on_time)
        )
    return branch.outcome(request, record)


def sleep(label: str, until: Duration | datetime, /) -> Pending[None]:
    """Park for a duration, or until a datetime that has a time zone."""
    site = caller()

    async def perform(branch: Branch) -> None:
        with checking(site):
            if not isinstance(until, datetime):
                begin = _begin(None, seconds(until, "sleep"))
            elif until.utcoffset() is None:
                raise ValueError(f"sleep needs a datetime with a time zone, and {until} has none")
            else:
                begin = Note(*waiting(Awaited(until=until.timestamp())))
        request = enter_label(branch, label, BUILTIN + "sleep", 0, site)
        await _end(request, await branch.ask(request, begin), None, lambda: (DONE, "null"))

    return operation("sleep", site, perform)  # type: ignore[no-any-return]


def now() -> Pending[datetime]:
    """The database's time, in UTC. It is recorded, so a replay sees the same."""
    site = caller()

    async def perform(branch: Branch) -> Any:
        request = branch.enter(None, BUILTIN + "now", 0, site)
        read = Clock(lambda now: (DONE, values.encode(datetime.fromtimestamp(now, UTC))))
        return branch.outcome(request, await branch.ask(request, read))

    return operation("now", site, perform)  # type: ignore[no-any-return]


@overload
def receive(
    label: str, /, type: type[T], *, event: str | None = None, timeout: Duration | None = None
) -> Pending[T]: ...
@overload
def receive(
    label: str, /, type: Any = Any, *, event: str | None = None, timeout: Duration | None = None
) -> Pending[Any]: ...
def receive(
    label: str, /, type: Any = Any, *, event: str | None = None, timeout: Duration | None = None
) -> Any:
    """Park until the oldest unread event of this name, and give its value as `type`.

    `event` is the name, if it is not the label. Raises `TimeoutError` after `timeout`, and
    `InvalidPayload` for a value that does not fit.
    """
    site = caller()
    name = label if event is None else event

    async def perform(branch: Branch) -> Any:
        digest = 0 if event is None else values.digest((name,), {})
        request = enter_label(branch, label, BUILTIN + "receive", digest, site)
        if (record := branch.take(request)) is None:
            with checking(site):
                ids.check_id(name, "an event's name")
                if isinstance(type, int | Duration | str):
                    raise TypeError(f"receive takes a type, not {type!r}. Write timeout= or event=")
                length = None if timeout is None else seconds(timeout, "receive's timeout")
            record = await branch.ask(request, _begin(name, length))
        return await _end(request, record, partial(_read, name, type), partial(_time_out, name))

    return operation("receive", site, perform)


def _read(name: str, type: Any, kind: str, payload: str) -> Answer:
    if type is Any:
        return DONE, payload
    try:
        try:
            value = values.decode(payload)
        except UndecodableValue:
            value = values.preview(payload)
        return DONE, values.encode(values.convert(value, type))
    except (InvalidPayload, UnstorableValue) as error:
        problem = InvalidPayload(f"the event {name!r} does not fit: {error}")
        return FAILED, values.encode_error(problem)


def _time_out(name: str) -> Answer:
    return FAILED, values.encode_error(TimeoutError(f"no event {name!r} came in time"))
