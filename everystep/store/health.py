"""Whether the database is doing its job, and telling the log when that changes."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from everystep.logs import log
from everystep.store.failures import is_lost_connection, is_outage, is_passing, one_line, sqlstate

_LOG_EVERY = 60.0
_LINGER = 5.0


class Health:
    """Tracks failures. Any answer ends an outage, but an SQL error lasts until its retry works.

    The lease's thread reports here too.
    """

    def __init__(self) -> None:
        self.away_since: float | None = None
        self.last_error = "no answer"
        self.needs_mending = False
        """Whether `last_error` is one that waiting will not cure."""
        self.troubled_since: float | None = None
        self._retrying = 0
        self._failing: dict[str | None, float] = {}  # until when, by statement
        self._next_log: dict[str | None, float] = {}  # by SQLSTATE; None for an outage

    @property
    def is_good(self) -> bool:
        now = time.monotonic()
        failing = any(until > now for until in list(self._failing.values()))
        return self.away_since is None and not self._retrying and not failing

    def failed(self, error: BaseException, statement: str | None, linger: float = 0) -> None:
        """Note a failure. Unless it recurs, it is forgotten after a few seconds, or `linger`.

        Otherwise an unready process, which gets no requests, could never show that it has
        recovered.
        """
        now = time.monotonic()
        self.troubled_since = self.troubled_since or now
        self.last_error, self.needs_mending = one_line(error), not is_passing(error)
        if is_outage(error):
            self.away_since = since = self.away_since or now
            # The attempt to replace a lost connection will say why, if it fails too.
            is_telling = not is_lost_connection(error) or now - since > 1
            if is_telling and self._is_time_to_log(None, now):
                log.warning("database.unavailable", error=self.last_error)
            return
        self._failing[statement] = now + max(linger, _LINGER)
        if self._is_time_to_log(state := sqlstate(error), now):
            known = {"statement": statement, "sqlstate": state}
            fields = {name: value for name, value in known.items() if value}
            log.error("database.failing", error=self.last_error, **fields)

    def worked(self, statement: str | None) -> None:
        if (since := self.troubled_since) is None:
            return
        self.away_since = None
        self._failing.pop(statement, None)
        if self.is_good:
            self.troubled_since, self.last_error, self.needs_mending = None, "no answer", False
            if (seconds := time.monotonic() - since) > 1:
                log.info("database.recovered", seconds=round(seconds, 1))

    @contextmanager
    def retrying(self) -> Iterator[None]:
        """Something that the engine needs is stuck, however well other statements do."""
        self._retrying += 1
        try:
            yield
        finally:
            self._retrying -= 1

    def _is_time_to_log(self, kind: str | None, now: float) -> bool:
        if is_time := now >= self._next_log.get(kind, 0):
            self._next_log[kind] = now + _LOG_EVERY
        return is_time
