"""The errors behind an error."""

from collections.abc import Callable, Iterable, Iterator


def linked(error: BaseException) -> list[BaseException]:
    """Its cause, its context (even if `from None` hides that), and its members if it is a group."""
    members = error.exceptions if isinstance(error, BaseExceptionGroup) else ()
    return [each for each in (error.__cause__, error.__context__, *members) if each is not None]


def chain(
    error: BaseException, links: Callable[[BaseException], Iterable[BaseException]] = linked
) -> Iterator[BaseException]:
    """Yield the error and all that `links` leads to: each once, and the nearest first."""
    queue, seen = [error], {id(error)}
    for current in queue:
        yield current
        for each in links(current):
            if id(each) not in seen:
                seen.add(id(each))
                queue.append(each)
