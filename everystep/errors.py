"""The exceptions that users see."""


class EverystepError(Exception):
    """Base of every error that everystep raises, except `Cancelled`."""


class DefinitionError(EverystepError):
    """A workflow or step is written in a way that could not be replayed safely."""


class UnstorableValue(EverystepError):
    """A value has a type that cannot be stored, or is too large or too deep."""


class UndecodableValue(EverystepError):
    """A stored value does not fit the classes that this process has loaded."""


class UnreadableValue(EverystepError):
    """A stored value cannot be had: this process lacks its key, or it was changed or lost."""


class InvalidPayload(EverystepError):
    """An event's or an ask's value does not fit the type that the run takes it as."""


class StepAborted(EverystepError):
    """Stands in for a `SystemExit` or `CancelledError` that a step or a body raised itself."""


class DatabaseError(EverystepError):
    """The database cannot be used as given: a wrong URL, password, setting or schema."""


class DatabaseUnavailable(DatabaseError):
    """The database did not answer in time. A write may or may not have been committed."""


class RunNotFound(EverystepError):
    """No run has this id."""


class ScheduleNotFound(EverystepError):
    """No schedule has this name."""


class RunConflict(EverystepError):
    """The id belongs to a run with another input, or the run's state refuses the action."""


class RunFinished(EverystepError):
    """The run has ended, so it takes no more events."""


class NotAnswering(EverystepError):
    """The run is in no `answering` block of that label, so the ask had no effect."""


class RunCancelled(EverystepError):
    """The awaited run was cancelled."""


class RunBlocked(EverystepError):
    """The awaited run needs a person or a fix before it can go on."""


class StillRunning(EverystepError, TimeoutError):
    """The waiter's timeout passed. The run itself goes on."""
