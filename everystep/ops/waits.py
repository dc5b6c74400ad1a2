"""`sleep`, `now` and `receive`."""

from collections.abc import Generator
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any, TypeVar, overload

import msgspec
from msgspec.structs import replace

from everystep import codec
from everystep.errors import InvalidPayload, UnreadableValue, UnstorableValue
from everystep.model import ids
from everystep.model.policies import Duration, seconds
from everystep.model.records import BUILTIN, DONE, FAILED, RECEIVE, Awaited, awaited_in
from everystep.ops.operation import Operation, Pending, checking, converted, enter_label, operation
from everystep.replay.branch import Branch
from everystep.replay.calls import built, caller
from everystep.replay.digests import digest_of
from everystep.replay.requests import Action, Answer, Clock, Note, Request, Sleep, Wait, waiting

T = TypeVar("T")

_PAYLOAD = "payload"  # an extra field of a stored error, for the event that did not fit


def refused_payload(stored: str) -> str | None:
    """If this stored error is a `receive`'s refusal of an event, that event's value."""
    refusal = msgspec.json.decode(stored)
    payload = refusal.get(_PAYLOAD) if isinstance(refusal, dict) else None
    return payload if isinstance(payload, str) else None


def _begin(event: str | None, length: float | None, shape: str | None = None) -> Note | Clock:
    """The first record of a wait. It fixes the deadline, so that a replay does not restart it."""
    if length is None:
        return Note(*waiting(Awaited(event=event, expects=shape)))
    return Clock(lambda now: waiting(Awaited(until=now + length, event=event, expects=shape)))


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

        def next_action(request: Request) -> Action:
            return Sleep(awaited_in(request.records[-1])) if request.records else begin

        request = enter_label(branch, label, BUILTIN + "sleep", 0, site)
        await branch.outcome(request, await branch.perform(request, next_action))

    return operation("sleep", site, perform)  # type: ignore[no-any-return]


def now() -> Pending[datetime]:
    """The database's time, in UTC. It is recorded, so a replay sees the same."""
    site = caller()

    async def perform(branch: Branch) -> Any:
        request = branch.enter(None, BUILTIN + "now", 0, site)
        read = Clock(lambda now: (DONE, codec.encode(datetime.fromtimestamp(now, UTC))))
        return await branch.outcome(request, await branch.perform(request, lambda _: read))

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
        digest = 0 if self.event is None else digest_of((self.event,), {})
        request = enter_label(branch, self.label, RECEIVE, digest, self.site)
        record = yield from branch.perform(request, self._next_action)
        return (yield from branch.outcome(request, record))

    @property
    def name(self) -> str:
        return self.label if self.event is None else self.event

    def _next_action(self, request: Request) -> Action:
        if not (records := request.records):
            return self._refused_before(request) or self._opening()
        awaited = awaited_in(records[-1])
        # An edit may have changed the event's name. Moving the wait takes two records: a last look
        # for events that were sent under the old name until now, and then the wait for the new.
        if len(records) % 2 == 0:
            return self._last_look(awaited, deadline=awaited_in(records[0]).until)
        if awaited.event != self.name:
            self._check_name()
            return Clock(lambda now: waiting(replace(awaited, until=now)))
        return _EventWait(awaited, name=self.name, type=self.type)

    def _last_look(self, look: Awaited, deadline: float | None) -> "_LastLook":
        if deadline is not None and deadline < (look.until or 0):
            look = replace(look, until=deadline)
        then = Awaited(until=deadline, event=self.name, expects=self._shape())
        return _LastLook(look, name=str(look.event), type=self.type, then=then)

    def _refused_before(self, request: Request) -> Note | None:
        """After a resume, retry the event that this key refused: it may fit today's type."""
        record = request.branch.replay.history.set_aside.get(request.key)
        if record and (payload := refused_payload(record.value)) is not None:
            with suppress(InvalidPayload):
                return Note(DONE, converted(request.branch, payload, self.type))
        return None

    def _opening(self) -> Note | Clock:
        type, timeout = self.type, self.timeout
        self._check_name()
        with checking(self.site):
            if isinstance(type, int | Duration | str):
                raise TypeError(f"receive takes a type, not {type!r}. Write timeout= or event=")
            length = None if timeout is None else seconds(timeout, "receive's timeout")
        return _begin(self.name, length, self._shape())

    def _check_name(self) -> None:
        with checking(self.site):
            ids.check_id(self.name, "an event's name")

    def _shape(self) -> str | None:
        return None if self.type is Any else codec.shape_of(self.type)


class _EventWait(Wait, kw_only=True):
    name: str
    type: Any

    def answer(self, request: Request, kind: str, payload: str) -> Answer:
        try:
            return DONE, converted(request.branch, payload, self.type)
        except InvalidPayload as error:
            if isinstance(error.__cause__, codec.SecretValue):  # the event is fine, so it stays
                raise UnreadableValue(f"the event {self.name!r} cannot be taken: {error}") from None
            problem = InvalidPayload(f"the event {self.name!r} does not fit: {error}")
        if type(payload) is codec.LargeValue:  # a failure never goes to a blob
            try:
                inline = codec.Allowed(secrets=request.branch.replay.facts.allowed.secrets)
                payload = codec.encode(codec.preview(payload), inline)
            except UnstorableValue:
                problem = InvalidPayload(f"{problem}. It is too large to keep, so send it again")
                return FAILED, codec.encode_error(problem)
        refusal = msgspec.json.decode(codec.encode_error(problem)) | {_PAYLOAD: payload}
        return FAILED, msgspec.json.encode(refusal).decode()

    def time_out(self) -> Answer:
        return FAILED, codec.encode_error(TimeoutError(f"no event {self.name!r} came in time"))


class _LastLook(_EventWait, kw_only=True):
    """Takes an event that has already come, or else goes on to another wait."""

    then: Awaited

    def time_out(self) -> Answer:
        return waiting(self.then)
