"""`Client` and its handles, whose methods are made from those of `Engine` and `Handle`."""

import inspect
import weakref
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Iterator
from functools import wraps
from typing import (
    TYPE_CHECKING,
    Any,
    Concatenate,
    Generic,
    Literal,
    ParamSpec,
    Self,
    TypeVar,
    overload,
)

from everystep.client.handle import Handle
from everystep.engine import Engine
from everystep.model.policies import Duration
from everystep.replay.branch import Branch, current
from everystep.store.embedded import SCHEME as EMBEDDED
from everystep.store.outside import Borrowed
from everystep.sync.caller import Caller
from everystep.sync.thread import EngineThread, starting

P = ParamSpec("P")
T = TypeVar("T")
R = TypeVar("R", covariant=True)
Method = Callable[Concatenate[Any, P], T]

_WORKERS_OPTIONS = {
    "workflows",
    "queues",
    "resources",
    "session",
    "concurrency",
    "history_bytes",
    "retention",
    "lease",
    "drain_timeout",
}
_END: Any = object()

if TYPE_CHECKING:
    # `_derive`, at the end of this file, adds the methods. These only give them their types.
    def _blocking(method: Method[P, Awaitable[T]]) -> Method[P, T]: ...
    def _iterating(method: Method[P, AsyncIterator[T]]) -> Method[P, Iterator[T]]: ...
    def _with_handle(method: Method[P, Awaitable[Handle[T]]]) -> "Method[P, SyncHandle[T]]": ...
    def _with_handles(
        method: Method[P, Awaitable[list[Handle[T]]]],
    ) -> "Method[P, list[SyncHandle[T]]]": ...


def _typed_as(model: Method[P, T]) -> Callable[[Callable[..., T]], Method[P, T]]:
    return lambda function: function


class Client:
    """Starts and steers runs from synchronous code. It serves nothing, and needs no `with`.

    It has the methods of `Engine`, without `await`, and those of its options that are not about
    serving. It connects at its first call. Threads may share it, and it survives a fork.
    """

    @_typed_as(Engine.__init__)
    def __init__(self, url: object = None, **options: Any) -> None:
        if refused := sorted(_WORKERS_OPTIONS & set(options)):
            raise TypeError(
                f"a Client serves nothing, so it takes no {refused[0]}=. Serve workflows with "
                "`everystep worker` or an Engine"
            )
        self._options: dict[str, Any] = {"workflows": [], **options}
        self._unopened = Engine(url, **self._options)  # checks them, and reads EVERYSTEP_URL
        self._thread: EngineThread | None = None
        self._finalizer: weakref.finalize[[], Client] | None = None
        self.schema = self._unopened.schema

    if TYPE_CHECKING:
        start = _with_handle(Engine.start)
        start_by_name = _with_handle(Engine.start_by_name)
        deliver = _with_handle(Engine.deliver)
        deliver_by_name = _with_handle(Engine.deliver_by_name)
        run = _blocking(Engine.run)
        list = _blocking(Engine.list)
        count = _blocking(Engine.count)
        overview = _blocking(Engine.overview)
        workers = _blocking(Engine.workers)
        queues = _blocking(Engine.queues)
        limits = _blocking(Engine.limits)
        set_limit = _blocking(Engine.set_limit)
        schedules = _blocking(Engine.schedules)
        schedule = _blocking(Engine.schedule)
        pause_schedule = _blocking(Engine.pause_schedule)
        resume_schedule = _blocking(Engine.resume_schedule)
        trigger = _with_handle(Engine.trigger)
        backfill = _with_handles(Engine.backfill)
        unschedule = _blocking(Engine.unschedule)
        purge = _blocking(Engine.purge)

    def handle(self, id: str) -> "SyncHandle[Any]":
        """The handle of a run. An unknown id raises `RunNotFound` when it is used."""
        return SyncHandle(self._invoke, self._unopened.handle(id).id)

    @property
    def url(self) -> str:
        """The database's URL. An embedded database is started, so that there is one."""
        if not self._unopened.url.startswith(EMBEDDED):
            return self._unopened.url
        return str(self._invoke(None, _url_of, (), {}))

    def close(self) -> None:
        """Give up the connections now, and not at exit. A later call connects again."""
        if self._thread:
            self._thread.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def _running(self) -> EngineThread:
        if type(branch := current.get()) is Branch:
            branch.replay.halt(
                "a workflow's body may not use a Client. Use child, spawn, send or a step"
            )
        if (thread := self._thread) and thread.is_usable:
            return thread
        with starting:
            if not (self._thread and self._thread.is_usable):
                self._thread = EngineThread(Engine(self._url_here(), **self._options))
                self._stop_when_dropped(self._thread)
            return self._thread

    def _stop_when_dropped(self, thread: EngineThread) -> None:
        if self._finalizer:  # it would keep the last thread's engine in memory
            self._finalizer.detach()
        self._finalizer = weakref.finalize(self, thread.stop)
        self._finalizer.atexit = False

    def _url_here(self) -> str:
        """A forked child joins its parent's private database, and makes no second one."""
        if self._unopened.url == EMBEDDED and self._thread and self._thread.is_inherited:
            return self._thread.engine.url
        return self._unopened.url

    def _invoke(
        self,
        run_id: str | None,
        method: Callable[..., Any],
        args: tuple[Any, ...],
        kwargs: dict[str, Any],
    ) -> Any:
        """Call a method of the engine, or with `run_id` one of that run's handle."""
        thread, caller = self._running(), Caller()
        if kwargs.get("tx") is not None:
            kwargs["tx"] = Borrowed(kwargs["tx"], caller.run)

        def action(engine: Engine) -> Any:
            return method(engine if run_id is None else engine.handle(run_id), *args, **kwargs)

        if inspect.isasyncgenfunction(method):
            return self._iterate(thread, action(thread.engine))
        return self._synchronous(thread.call(caller, action))

    def _iterate(self, thread: EngineThread, items: AsyncIterator[T]) -> Iterator[T]:
        while (item := thread.call(Caller(), lambda _: anext(items, _END))) is not _END:
            yield item

    def _synchronous(self, result: object) -> object:
        if isinstance(result, Handle):
            return SyncHandle(self._invoke, result.id)
        if type(result) is list and result and isinstance(result[0], Handle):
            return [SyncHandle(self._invoke, each.id) for each in result]
        return result


class SyncHandle(Generic[R]):
    """A run, by id. It has the methods of `Handle`, without `await`, and survives a fork."""

    def __init__(self, invoke: Callable[..., Any], id: str) -> None:
        self._invoke = invoke
        self.id = id
        """The run's id."""

    def __repr__(self) -> str:
        return f"<SyncHandle {self.id!r}>"

    if TYPE_CHECKING:

        def result(self, timeout: Duration | None = None) -> R: ...

        @overload
        def rewind(
            self,
            key: str,
            *,
            into: str | None = None,
            repeat: Iterable[str] = (),
            dry_run: Literal[False] = False,
            if_revision: str | None = None,
        ) -> "SyncHandle[R]": ...
        @overload
        def rewind(
            self,
            key: str,
            *,
            into: str | None = None,
            repeat: Iterable[str] = (),
            dry_run: Literal[True],
            if_revision: str | None = None,
        ) -> list[str]: ...
        def rewind(self, key: str, **options: Any) -> Any: ...

        info = _blocking(Handle.info)
        timeline = _blocking(Handle.timeline)
        outcomes = _blocking(Handle.outcomes)
        watch = _iterating(Handle.watch)
        send = _blocking(Handle.send)
        ask = _blocking(Handle.ask)
        get = _blocking(Handle.get)
        cancel = _blocking(Handle.cancel)
        resume = _blocking(Handle.resume)
        resolve = _blocking(Handle.resolve)
        delete = _blocking(Handle.delete)


async def _url_of(engine: Engine) -> str:
    return engine.url


def _blocking_form(method: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(method)
    def blocking(self: Any, /, *args: Any, **kwargs: Any) -> Any:
        run_id = self.id if isinstance(self, SyncHandle) else None
        return self._invoke(run_id, method, args, kwargs)

    return blocking


def _derive(target: type, source: type, *left_out: str) -> None:
    """Give `target` a blocking form of each public async method of `source`."""
    for name, method in inspect.getmembers(source):
        is_async = inspect.iscoroutinefunction(method) or inspect.isasyncgenfunction(method)
        if is_async and not name.startswith("_") and name not in left_out:
            setattr(target, name, _blocking_form(method))


_derive(Client, Engine, "wait_closed")
_derive(SyncHandle, Handle)
