"""`answering`: a block in which the run answers asks.

Each ask has a scope of its own, numbered from 1. In it are the ask itself, whatever the handler
does, and the answer: `address.1.~ask`, `address.1.verify`, `address.1.~answer`.
"""

import asyncio
import inspect
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager
from contextvars import copy_context
from types import TracebackType
from typing import Any

from everystep import codec
from everystep.errors import InvalidPayload, RunCancelled, UnstorableValue
from everystep.model import ids
from everystep.model.cancelled import Cancelled
from everystep.model.commands import AnswerAsk
from everystep.model.keys import ANSWER_PART, ASK_PART
from everystep.model.records import ANSWER, ASK, BUILTIN, CANCELLED, DONE, FAILED, Awaited, Record
from everystep.model.sites import Site
from everystep.ops.operation import checking, converted, enter_label
from everystep.replay import frames, tasks
from everystep.replay.branch import DELIVERED, PENDING, Branch
from everystep.replay.calls import body_branch, caller, discard, refuse
from everystep.replay.cleanup import cleanup_in
from everystep.replay.requests import Answer, Note, Procedure, Request, Wait
from everystep.replay.scopes import Group, NameRefused, Scope

Handler = Callable[[Any], object]


def answering(label: str, handler: Handler, /) -> AbstractAsyncContextManager[None]:
    """While this `async with` block is open, each ask of this label runs `handler(value)`.

    Handlers run beside the body, one at a time and in order. They may use steps and the body's
    variables. What one returns or raises goes to the asker. Leaving waits for a handler under way.
    """
    return _Answering(caller(), label, handler)


class _Answering:
    def __init__(self, site: Site, label: str, handler: Handler) -> None:
        self._site = site
        self._label = label
        self._handler = handler
        self._is_used = self._is_open = False
        self._listening: Request | None = None  # waits for the next ask. None while a handler runs
        self._idle: asyncio.Future[None] | None = None
        self._was_cancelled = False  # a handler has had `Cancelled`

    async def __aenter__(self) -> None:
        site, label = self._site, self._label
        if self._is_used:
            discard([self._handler])
            refuse(site, "an answering block is entered once. Call answering(...) again")
        self._branch = branch = body_branch(site, "answering")
        key = enter_label(branch, label, BUILTIN + "answering", 0, site).key
        with checking(site):
            ids.check_id(label, "an ask's label")
            parameter = _value_parameter(self._handler)
        try:
            branch.scope.note_fork(key.removeprefix(branch.scope.prefix), site)
        except NameRefused as refusal:
            branch.replay.halt(str(refusal))
        self._wait = _AskWait(
            Awaited(ask=label), handler=self._handler, parameter=parameter, branch=branch
        )
        # One entry for each ask's scope. Those are numbered from 1, so entry 0 is unused.
        self._codes: list[Site] = [site]
        self._group = Group(key, branch.scope, self._codes, is_fork=False)
        self._context = copy_context()
        self._born_in = cleanup_in(frames.running())
        self._is_used = self._is_open = True
        labels = branch.replay.answering
        labels[label] = labels.get(label, 0) + 1
        self._listen()

    async def __aexit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        branch, self._is_open = self._branch, False
        replay = branch.replay
        if others := replay.answering.pop(self._label) - 1:
            replay.answering[self._label] = others
        if replay.closed or replay.block:  # the pass is ending, not the run
            return
        if request := self._listening:
            # If the history has another ask here, it must be answered before the block is left.
            # That happens when an edit has made the handlers take longer.
            recorded = replay.unreached.get(request.key)
            if recorded is None or recorded.kind == CANCELLED:
                replay.interrupt(request)
                return
        self._idle = replay.loop.create_future()
        await branch.shielded(self._idle)
        if self._was_cancelled and error is None and branch.cancel is PENDING:
            await branch.raise_cancelled(Cancelled(f"cancelled in {self._group.key!r}"))

    def _listen(self) -> None:
        """Wait for the next ask or, if the block is being left, let `__aexit__` return."""
        replay, self._listening = self._branch.replay, None
        scope, wait = Scope(self._group, len(self._codes)), self._wait
        if self._is_open or scope.prefix + ASK_PART in replay.unreached:
            self._codes.append(self._site)
            self._listening = request = self._submit(scope, ASK_PART, ASK, lambda _: wait)
            request.wake = self._on_ask
        elif self._idle is not None and not self._idle.done():
            self._idle.set_result(None)

    def _submit(self, scope: Scope, part: str, name: str, procedure: Procedure) -> Request:
        """Submit a request that no branch waits for, so that the run's cancel leaves it alone."""
        replay, key = self._branch.replay, scope.prefix + part
        request = Request(scope, key, None, name, 0, self._site, [], replay.delivered, replay.loop)
        if not replay.closed:
            request.procedure, request.context = procedure, self._context
            replay.loop.horizon = 0  # its record may come before the running task's next one
            replay.submit(request)
        return request

    def _on_ask(self, _: object) -> None:
        assert self._listening is not None
        scope, record = self._listening.scope, self._listening.records[-1]
        self._listening = None
        if record.kind != DONE:  # the value had the wrong type, or the asker withdrew it
            return self._listen()
        opener, replay = self._branch, self._branch.replay
        scope.began_at, replay.scopes[scope.prefix] = replay.delivered, scope
        branch = Branch(replay, opener.tree, scope, opener if opener.task else None)
        branch.born_in = self._born_in
        tasks.launch(branch, self._handle(branch, record), self._context.copy())

    async def _handle(self, branch: Branch, ask: Record) -> None:
        result = error = None
        try:
            result = self._handler(branch.result(ask))
            if inspect.isawaitable(result):
                result = await result
        except KeyboardInterrupt:
            raise
        except BaseException as raised:
            error = raised
        if branch.replay.closed or branch.replay.block:
            return

        def note(_: Request) -> Note:
            answer = _answer(self._label, result, error, branch.replay.facts.allowed)
            return Note(*answer, AnswerAsk({}, ask.seq))

        self._submit(branch.scope, ANSWER_PART, ANSWER, note).shielded = True
        self._was_cancelled |= branch.cancel is DELIVERED
        tasks.finish(branch, None)
        self._listen()


def _answer(
    label: str, result: object, error: BaseException | None, allowed: codec.Allowed
) -> Answer:
    if error is None:
        try:
            return DONE, codec.encode(result, allowed)
        except UnstorableValue as problem:
            error = UnstorableValue(f"the handler of {label!r} returned a bad value: {problem}")
    elif isinstance(error, asyncio.CancelledError):
        error = RunCancelled(f"the handler of {label!r} was cancelled before it had finished")
    return FAILED, codec.encode_error(codec.displaced(error))


def _value_parameter(handler: Any) -> str | None:
    """The name of the parameter that gets the ask's value, if it has one of its own."""
    if not callable(handler):
        discard([handler])
        raise TypeError(f"answering takes a function, uncalled, and not {handler!r}")
    try:
        signature = codec.signature(handler)
    except ValueError:  # a built-in
        return None
    try:
        [name] = signature.bind(None).arguments
    except TypeError:
        own = getattr(handler, "__name__", "handler")
        raise TypeError(
            f"a handler takes one value, the ask's, and {own}{signature} does not. Write "
            f"`{own}(value)`, or `{own}(_)` if it has no use for it"
        ) from None
    return name


class _AskWait(Wait, kw_only=True):
    handler: Handler
    parameter: str | None
    branch: Branch  # of the block. The request that listens for it has none

    def answer(self, request: Request, kind: str, value: str) -> Answer:
        type = Any if self.parameter is None else codec.annotation(self.handler, self.parameter)
        try:
            return DONE, converted(self.branch, value, type)
        except InvalidPayload as error:
            problem = InvalidPayload(f"the ask {self.awaited.ask!r} does not fit: {error}")
        return FAILED, codec.encode_error(problem)
