"""`sleep`, `now` and `receive`."""

from datetime import UTC, datetime
from typing import Any, TypeVar, overload

from everystep import values
from everystep.core import ids
from everystep.core.branch import Branch
from everystep.core.calls import caller
from everystep.core.policies import Duration, seconds
from everystep.core.records import BUILTIN, DONE, FAILED, WAITING, Awaited
from everystep.core.requests import Answer, Clock, Note, Request, Wait
from everystep.errors import InvalidPayload, UndecodableValue, UnstorableValue
from everystep.ops.operation import Pending, awaited_in, checking, enter_label, operation, waiting

T = TypeVar("T")


async def _wait(request: Request, begin: Note | Clock, on_event: Any, on_time: Any) -> Any:
    """Record what is awaited, so that no deadline restarts, and then wait for it."""
    branch = request.branch
    record = await branch.ask(request, begin)
    if record.kind == WAITING:
        record = await branch.ask(request, Wait(awaited_in(record), on_event, on_time))
    return branch.outcome(request, record)


def sleep(label: str, until: Duration | datetime, /) -> Pending[None]:
    """Park for a duration, or until a datetime that has a time zone."""
    site = caller()

    async def perform(branch: Branch) -> None:
        begin: Note | Clock
        with checking(site):
            if not isinstance(until, datetime):
                length = seconds(until, "sleep")
                begin = Clock(lambda now: waiting(Awaited(until=now + length)))
            elif until.utcoffset() is None:
                raise ValueError(f"sleep needs a datetime with a time zone, and {until} has none")
            else:
                begin = Note(*waiting(Awaited(until=until.timestamp())))
        request = enter_label(branch, label, BUILTIN + "sleep", 0, site)
        await _wait(request, begin, None, lambda: (DONE, "null"))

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

    def on_event(kind: str, payload: str) -> Answer:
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

    def on_time() -> Answer:
        return FAILED, values.encode_error(TimeoutError(f"no event {name!r} came in time"))

    async def perform(branch: Branch) -> Any:
        begin: Note | Clock
        with checking(site):
            ids.check_id(name, "an event's name")
            if isinstance(type, int | Duration | str):
                raise TypeError(f"receive takes a type, not {type!r}. Write timeout= or event=")
            if timeout is None:
                begin = Note(*waiting(Awaited(event=name)))
            else:
                length = seconds(timeout, "receive's timeout")
                begin = Clock(lambda now: waiting(Awaited(until=now + length, event=name)))
        digest = values.digest((name,), {}) if event is not None else 0
        request = enter_label(branch, label, BUILTIN + "receive", digest, site)
        return await _wait(request, begin, on_event, on_time)

    return operation("receive", site, perform)
