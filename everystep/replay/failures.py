"""Where a pass's exceptions came from, which decides whether `resume` may retry the run."""

from everystep.replay.requests import Request


class Failures:
    """Exceptions are keyed by identity, since they need not be hashable, and so are kept alive."""

    __slots__ = ("_cleaned", "_origins", "_siblings", "undone")

    def __init__(self) -> None:
        self._origins: dict[int, tuple[BaseException, Request]] = {}
        self._cleaned: dict[int, BaseException] = {}
        self._siblings: dict[int, tuple[BaseException, list[BaseException]]] = {}
        self.undone = False

    def note_origin(self, error: BaseException, request: Request) -> None:
        self._origins[id(error)] = error, request

    def note_cleanup(self, error: BaseException) -> BaseException:
        """An operation began while `error` was being handled."""
        self._cleaned[id(error)] = error
        return error

    def note_siblings(self, error: BaseException, others: list[BaseException]) -> None:
        self._siblings.setdefault(id(error), (error, []))[1].extend(others)

    def is_recorded(self, error: BaseException) -> bool:
        return any(id(each) in self._origins for each in self._causes(error))

    def to_retry(self, error: BaseException) -> list[Request] | None:
        """The failed operations behind `error`, or None if the body has acted on them."""
        causes = self._causes(error)
        if self.undone or any(id(each) in self._cleaned for each in causes):
            return None
        failed = [self._origins[id(each)][1] for each in causes if id(each) in self._origins]
        return failed if all(map(_came_last, failed)) else None

    def _causes(self, error: BaseException) -> list[BaseException]:
        found: dict[int, BaseException] = {}
        todo: list[BaseException | None] = [error]
        while todo:
            each = todo.pop()
            if each is None or id(each) in found:
                continue
            found[id(each)] = each
            if id(each) in self._siblings:
                todo += self._siblings[id(each)][1]
            if id(each) not in self._origins:
                todo += each.__cause__, each.__context__
                if isinstance(each, BaseExceptionGroup):
                    todo += each.exceptions
        return list(found.values())


def _came_last(request: Request) -> bool:
    key = request.key
    for branch in request.branch.lineage():
        if branch.last != key:
            return False
        key = branch.outer.key if branch.outer else ""
    return True
