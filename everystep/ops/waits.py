"""`sleep`, `now` and `receive`."""

from collections.abc import Generator
from datetime import UTC, datetime
from typing import Any, TypeVar, overload

from everystep import codec
from everystep.errors import InvalidPayload, UndecodableValue, UnstorableValue
from everystep.model import ids
from everystep.model.policies import Duration, seconds
from everystep.model.records import BUILTIN, DONE, FAILED, WAITING, Awaited, Record
from everystep.ops.operation import (
    Operation,
    Pending,
    awaited_in,
    checking,
    enter_label,
    operation,
    waiting,
)
from everystep.replay.branch import Branch
from everystep.replay.calls import built, caller
from everystep.replay.requests import Answer, Clock, Note, Request, Wait

T = TypeVar("T")

_RECEIVE = BUILTIN + "receive"


def _begin(event: str | None, length: float | None) -> Note | Clock:
    """Records what is awaited, so that no deadline restarts."""
    if length is None:
        return Note(*waiting(Awaited(event=event)))
    return Clock(lambda now: waiting(Awaited(until=now + length, event=event)))


class _Sleep(Wait):
    def time_out(self) -> Answer:
        return DONE, "null"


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
        record = await branch.ask(request, begin)
        if record.kind == WAITING:
            record = branch.take(request) or await branch.ask(request, _Sleep(awaited_in(record)))
        branch.outcome(request, record)

    return operation("sleep", site, perform)  # type: ignore[no-any-return]


def now() -> Pending[datetime]:
    """The database's time, in UTC. It is recorded, so a replay sees the same."""
    site = caller()

    async def perform(branch: Branch) -> Any:
        request = branch.enter(None, BUILTIN + "now", 0, site)
        read = Clock(lambda now: (DONE, codec.encode(datetime.fromtimestamp(now, UTC))))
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
    return built(_Receive(caller(), None, "receive", label, type, event, timeout))


class _Receive(Operation):
    label: str
    type: Any
    event: str | None
    timeout: Duration | None

    def __await__(self) -> Generator[Any, Any, Any]:
        branch = self.begin()
        digest = 0 if self.event is None else codec.digest((self.event,), {})
        request = enter_label(branch, self.label, _RECEIVE, digest, self.site)
        record = branch.take(request) or (yield from branch.ask(request, self._opening()))
        if record.kind == WAITING:
            record = branch.take(request) or (yield from branch.ask(request, self._wait(record)))
        return branch.outcome(request, record)

    @property
    def name(self) -> str:
        return self.label if self.event is None else self.event

    def _opening(self) -> Note | Clock:
        type, timeout = self.type, self.timeout
        with checking(self.site):
            ids.check_id(self.name, "an event's name")
            if isinstance(type, int | Duration | str):
                raise TypeError(f"receive takes a type, not {type!r}. Write timeout= or event=")
            length = None if timeout is None else seconds(timeout, "receive's timeout")
        return _begin(self.name, length)

    def _wait(self, record: Record) -> Wait:
        return _EventWait(awaited_in(record), name=self.name, type=self.type)


class _EventWait(Wait, kw_only=True):
    name: str
    type: Any

    def answer(self, request: Request, kind: str, payload: str) -> Answer:
        if self.type is Any:
            return DONE, payload
        try:
            try:
                value = codec.decode(payload)
            except UndecodableValue:
                value = codec.preview(payload)
            return DONE, codec.encode(codec.convert(value, self.type))
        except (InvalidPayload, UnstorableValue) as error:
            problem = InvalidPayload(f"the event {self.name!r} does not fit: {error}")
            return FAILED, codec.encode_error(problem)

    def time_out(self) -> Answer:
        return FAILED, codec.encode_error(TimeoutError(f"no event {self.name!r} came in time"))
