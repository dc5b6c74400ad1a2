"""asyncio's timers, as `sleep` and `timeout` make them: durable, under keys of their own."""

from collections.abc import Callable

from everystep.model.policies import LONGEST
from everystep.model.records import DONE, TIMER, Awaited, awaited_in
from everystep.model.sites import Site
from everystep.replay import frames
from everystep.replay.branch import Branch
from everystep.replay.clock import BodyClock
from everystep.replay.loop import Callback
from everystep.replay.requests import Action, Clock, Request, Sleep, waiting
from everystep.replay.timer_keys import last_of

_MAX_MILLISECONDS = 2**30 - 1


class Timer:
    """Stands in for `asyncio.TimerHandle`."""

    __slots__ = ("_branch", "_callback", "_clock", "_delay", "_is_on_clock", "_request", "due")

    def __init__(self, branch: Branch, clock: BodyClock, delay: float, callback: Callback) -> None:
        self._branch = branch
        self._clock = clock
        self._delay = delay
        self._callback = callback
        self._request: Request | None = None
        self._is_on_clock = clock.is_watched  # before the first reading, the clock has no origin
        self.due = clock.read(branch.replay.last.seq) + delay if clock.is_watched else delay

    def when(self) -> float:
        return self.due

    def cancelled(self) -> bool:
        return self._callback.cancelled()

    def cancel(self) -> None:
        self._callback.cancel()
        if self._request is not None:
            self._branch.replay.interrupt(self._request)

    def arm(self) -> None:
        """Make the timer a request, once the loop is idle. One cancelled by then has no record."""
        replay, scope, function = self._branch.replay, self._branch.scope, self._callback.function
        if function is None or not self._delay <= LONGEST:  # as in anyio's `sleep_forever`
            return
        is_sleep = getattr(function, "__name__", "") == "_set_result_unless_cancelled"
        site = _users_site(self._branch)
        digest = _digest(self._delay)
        key = replay.timer_keys.take(scope, "sleep" if is_sleep else "timeout", digest, site)
        if key is None:
            return self.fire()
        # A timer takes over its record's duration, so an edit to that is harmless. The exception is
        # a timeout that has fired: the record may be another timeout's, so the edit is judged.
        if (stored := replay.unreached.get(key)) and (is_sleep or last_of(stored).kind != DONE):
            digest = stored.digest
        request = self._request = Request(scope, key, None, TIMER, digest, site, [], 0, replay.loop)
        request.procedure, request.wake = self._next_action, self._on_outcome
        request.context = self._callback.context
        replay.submit(request)

    def _next_action(self, request: Request) -> Action:
        if request.records:
            return Sleep(awaited_in(request.records[-1]))
        return Clock(_deadline_in(self._delay))

    def _on_outcome(self, _: object) -> None:
        request, self._request = self._request, None
        if request and request.records[-1].kind == DONE:
            if request.is_timeout:
                self._branch.replay.failures.last_timeout = request
            self.fire()
        else:  # the record is another timer's, which an edit has moved along
            self.arm()

    def fire(self) -> None:
        if self._is_on_clock:
            self._clock.reach(self.due)
        self._branch.replay.loop.ready.append(self._callback)


def _digest(delay: float) -> int:
    """The duration in milliseconds, or 0 if it may differ from one pass to the next."""
    milliseconds = delay * 1000
    is_round = abs(milliseconds - round(milliseconds)) < 1e-4  # and so not random or computed
    return round(milliseconds) % _MAX_MILLISECONDS if is_round else 0


def _deadline_in(delay: float) -> Callable[[float], tuple[str, str]]:
    return lambda now: waiting(Awaited(until=now + delay))


def _users_site(branch: Branch) -> Site:
    found = branch.frames() if branch.task else []
    users = (each for each in reversed(found) if frames.package(each) not in frames.PLUMBING)
    frame = next(users, None)
    return (frame.f_code, frame.f_lasti) if frame else (_users_site.__code__, 0)
