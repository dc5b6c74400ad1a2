"""What every built-in operation has in common."""

from collections.abc import Callable, Coroutine, Generator, Iterator
from contextlib import contextmanager
from typing import Any, TypeAlias, TypeVar

from everystep import codec
from everystep.errors import DefinitionError, InvalidPayload, UndecodableValue, UnstorableValue
from everystep.model.records import FAILED
from everystep.model.sites import Site, same_place, where
from everystep.replay.branch import Branch, current
from everystep.replay.calls import Call, body_branch, built, discard, refuse
from everystep.replay.requests import Note, Request

R = TypeVar("R")


class OfOperation:
    """Marks a call as an operation's, for type checkers."""


Pending: TypeAlias = Coroutine[OfOperation, Any, R]


class Operation(Call):
    what: str

    def describe(self) -> str:
        return f"{self.what}()"

    def begin(self) -> Branch:
        """The first thing that `__await__` does. Gives the branch that awaits it."""
        branch = current.get()
        if type(branch) is Branch and self.state is None:  # shortcut for `spend`, `body_branch`
            self.state = True
            branch.replay.unused.pop(self, None)
            return branch
        self.spend()
        return body_branch(self.site, self.what)


class _Enclosed(Operation):
    """An operation whose logic is a closure.

    `child` and `receive`, which a body may make by the thousand, have cheaper classes instead.
    """

    perform: Callable[[Branch], Coroutine[Any, Any, Any]]
    parts: tuple[Any, ...]  # branches that were handed to it

    def __await__(self) -> Generator[Any, Any, Any]:
        try:
            return (yield from self.perform(self.begin()).__await__())
        except BaseException:
            discard(self.parts)
            raise

    def close(self) -> None:
        super().close()
        discard(self.parts)


def operation(
    what: str,
    site: Site,
    perform: Callable[[Branch], Coroutine[Any, Any, Any]],
    parts: tuple[Any, ...] = (),
) -> Any:
    """The call of the operation `what`. Awaiting it runs `perform` in the awaiting branch."""
    return built(_Enclosed(site, None, what, perform, parts))


@contextmanager
def checking(site: Site) -> Iterator[None]:
    """Treat a wrong argument to an operation as a fault of the code, not a failure of the run."""
    try:
        yield
    except (TypeError, ValueError, DefinitionError) as error:
        refuse(site, str(error))


def check_label(branch: Branch, label: Any, site: Site) -> None:
    """Block the run unless the label is a literal that no other place in the workflow uses."""
    labels = branch.replay.labels
    if type(label) is not str or labels.get(label) != site:
        if type(label) is not str or label not in site[0].co_consts:
            refuse(site, f"a label must be a string literal, and {label!r} is not one")
        if not same_place(labels.setdefault(label, site), site):
            first = where(labels[label])
            refuse(site, f"the label {label!r} is also used at {first}. Give each place its own")
        labels[label] = site


def enter_label(branch: Branch, label: str, name: str, digest: int, site: Site) -> Request:
    """Check the label, and begin an operation under it."""
    check_label(branch, label, site)
    return branch.enter(label, name, digest, site)


def not_performed(request: Request, error: Exception) -> Note:
    """The failure to record for an operation whose value cannot be stored."""
    if isinstance(error, codec.SecretValue):
        refuse(request.site, str(error))
    return Note(FAILED, codec.encode_error(error))


def converted(branch: Branch, payload: str, annotation: Any) -> str:
    """Stored data from outside the run, as the annotated type. Raises `InvalidPayload`."""
    if annotation is Any:
        return payload
    allowed = branch.replay.facts.allowed
    allowed = codec.Allowed(type(payload) is codec.LargeValue, allowed.secrets)
    try:
        try:
            value = codec.decode(payload)
        except UndecodableValue:
            value = codec.preview(payload)
        return codec.encode(codec.convert(value, annotation), allowed)
    except UnstorableValue as error:
        is_secret = isinstance(error, codec.SecretValue)
        raise InvalidPayload(str(error)) from (error if is_secret else None)
