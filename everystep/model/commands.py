"""What a commit can do besides adding records."""

from typing import Literal

from msgspec import Struct


class Permit(Struct, frozen=True):
    """What one call needs from one `Limit`: one of the `size` permits in a bucket."""

    bucket: str
    size: int
    period: float | None  # for a rate limit. If None, the permit is held until it is released


class NewRun(Struct, omit_defaults=True):
    """A run to insert. `origin` is random, so a repeated insert recognises its own row."""

    id: str
    origin: str
    workflow: str
    input: str
    fingerprint: str | None = None
    priority: int = 0
    delay: float | None = None
    timeout: float | None = None
    permits: list[Permit] | None = None
    held: list[str] | None = None  # buckets in which an ancestor has a permit
    by_name: bool = False  # started without its definition, so limits are yet to be applied
    trace: str | None = None
    tags: dict[str, str] | None = None
    parent: str | None = None
    token: str | None = None  # set to `origin` if the parent awaits this run
    conflict: str | None = None  # the failure to record if the id has another input
    local: bool = False  # claimed by the worker that inserts it
    queue: str | None = None
    fair: int | None = None  # a hash of its `fair=` value


class PermitRequest(Struct):
    """Queue for permits. They are granted all at once, by an event that carries the token."""

    token: str
    permits: list[Permit]


class ReleasePermits(Struct):
    """Give back a request's permits, or its place in the queue."""

    token: str


class WithdrawPermits(Struct):
    """Release the permits of a step that the code no longer has, and set its request aside."""

    token: str


class ConsumeEvent(Struct, omit_defaults=True):
    """Delete the event that a record was made from."""

    name: str
    seq: int
    is_delivery: bool = False


class Publish(Struct):
    """Add a value to the run's progress."""

    seq: int
    position: int  # how many records the body had been given when it last published
    step_id: str | None
    attempt: int
    value: str
    execution: int | None = None  # the `seq` of the first value from this start of the step's code
    # A "transient" value lasts until the "end" of its step, which carries no value of its own.
    kind: Literal["kept", "transient", "end"] = "kept"


class CancelChild(Struct):
    """Pass a cancel on to a child, if it is still the one that is awaited under this token."""

    child: str
    token: str


class UsePermits(Struct):
    """The run or step that holds these permits has really started, so a rate's period begins."""

    token: str  # empty for the permits of the run itself


class ReportAttempt(Struct):
    """Show that an attempt is running, and keep its step's checkpoint if it brings one."""

    key: str  # the step's key before any rename
    fencing_token: int
    step_id: str
    name: str
    digest: int
    number: int
    idempotency_key: str
    serial: int = 0  # orders the commands about attempts within one pass
    seq: int = 0  # of the run's newest record
    started_at: float = 0
    heartbeat_at: float | None = None
    checkpoint: str | None = None


class EndAttempt(Struct):
    """A reported attempt has ended. If that is final, its step's checkpoint is deleted."""

    key: str
    fencing_token: int
    serial: int
    is_final: bool


class ClearCrashes(Struct):
    """The run has got past the place where its workers died."""


class SetState(Struct):
    """Change some of the run's state and tags."""

    position: int  # see replay/state.py
    state: dict[str, str]
    tags: dict[str, str]


class RefuseAsks(Struct):
    """Refuse the pending asks up to the seq `through`: no `answering` block has their label."""

    label: str
    through: int


class Message(Struct, tag=True):
    """A command that the database may refuse. It then stores another record than the one sent."""

    refusals: dict[str, tuple[str, str]]  # for each reason to refuse, that record's kind and value


class TakeAsk(Message):
    """The record holds this ask's value, or says why that does not fit."""

    ask: int


class AnswerAsk(Message):
    """The record is the answer to the ask that the record `taken_at` took."""

    taken_at: int


class SendEvent(Message):
    run: str
    event: str
    value: str
    id: str


class CancelRun(Message):
    run: str


# A `RecordCommand` is attached to a record, and commits with it. A `Command` needs no record.
RecordCommand = NewRun | Message | PermitRequest | ReleasePermits | ConsumeEvent
Command = (
    NewRun | SetState | RefuseAsks | Publish | CancelChild | UsePermits | ClearCrashes
    | ReportAttempt | EndAttempt | WithdrawPermits
)  # fmt: skip
