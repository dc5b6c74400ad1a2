"""What a run's state machine needs of the pass that drives it."""

from typing import Protocol

from everystep.model.commands import NewRun
from everystep.model.exits import Exit
from everystep.replay.definitions import WorkflowSpec
from everystep.replay.requests import Request


class Host(Protocol):
    """The machine's commands. Besides these, it only leaves writes in its outbox."""

    def now(self) -> float:
        """An estimate of the database's clock, which is never ahead."""

    def take_slot(self) -> bool:
        """Hold a worker slot. If none is free, `advance` is called once one is."""

    def release_slot(self) -> None: ...

    def start_attempt(self, request: Request) -> None: ...

    def has_called_step(self, request: Request) -> bool:
        """False while its attempt still waits, as for a thread or a connection."""

    def interrupt_attempt(self, request: Request) -> None:
        """`on_attempt_ended` follows once its code has really stopped."""

    def abandon_attempts(self) -> bool:
        """Stop them all, with no outcome. If any ran, `on_attempts_abandoned` follows."""

    def close_body(self) -> None:
        """Unwind it. No step in a `finally` runs."""

    def prepare_start(self, spec: WorkflowSpec, run: NewRun) -> None:
        """Raises `DefinitionError` if that workflow cannot be served."""

    def read_inbox(self, after: float = 0) -> None:
        """Have `on_inbox` called, at once or in so many seconds. A new delay replaces the last."""

    def linger_time(self) -> float:
        """How long the run is worth keeping in memory while it waits."""

    def linger(self, seconds: float) -> None:
        """Have `on_lingered` called, in place of any such call that is due."""

    def forget(self, exit: Exit | None) -> None:
        """The pass is over. With no exit, the run was lost."""
