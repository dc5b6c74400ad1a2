"""Callers that wait for the answers to their asks. They share their reads."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import islice

from everystep.errors import DatabaseError
from everystep.store.talk import AskState, Talk

_ASKS_PER_READ = 500
# A run answers in order, so on news of it only this many of each label's oldest asks are read.
_OLDEST = 16


class Asker:
    def __init__(self, run: str, label: str, id: str) -> None:
        self.run = run
        self.label = label
        self.id = id
        self.settled: asyncio.Future[AskState] | None = None  # once the ask has been filed
        self.has_missed_news = False


class Askers:
    def __init__(self, talk: Talk) -> None:
        self._talk = talk
        self._by_run: dict[str, dict[str, dict[Asker, None]]] = {}  # then by label, oldest first
        self._to_read: dict[Asker, None] = {}
        self._wake = asyncio.Event()

    def __contains__(self, run: str) -> bool:
        return run in self._by_run

    @contextmanager
    def joined(self, asker: Asker) -> Iterator[None]:
        """Register an asker. That must precede the filing, since news may outrun its reply."""
        labels = self._by_run.setdefault(asker.run, {})
        labels.setdefault(asker.label, {})[asker] = None
        try:
            yield
        finally:
            del labels[asker.label][asker]
            if not labels[asker.label]:
                del labels[asker.label]
            if not labels:
                del self._by_run[asker.run]

    async def wait(self, asker: Asker, timeout: float | None) -> AskState | None:
        """Wait until the ask is no longer open, and give its state. None after the timeout."""
        settled: asyncio.Future[AskState] = asyncio.get_running_loop().create_future()
        asker.settled = settled
        if asker.has_missed_news:
            self._read_soon(asker)
        try:
            async with asyncio.timeout(timeout):
                return await settled
        except TimeoutError:
            return None
        finally:
            asker.settled, asker.has_missed_news = None, False

    def changed(self, run: str) -> None:
        if labels := self._by_run.get(run):
            for askers in labels.values():
                waiting = (each for each in askers if not (each.settled and each.settled.done()))
                for asker in islice(waiting, _OLDEST):
                    self._read_soon(asker)

    def look_again(self) -> None:
        for asker in self._all():
            self._read_soon(asker)

    def fail_all(self, error: Callable[[], Exception]) -> None:
        for asker in self._all():
            if asker.settled and not asker.settled.done():
                asker.settled.set_exception(error())

    def _all(self) -> Iterator[Asker]:
        for labels in self._by_run.values():
            for askers in labels.values():
                yield from askers

    def _read_soon(self, asker: Asker) -> None:
        if asker.settled is None:
            asker.has_missed_news = True
        else:
            self._to_read[asker] = None
            self._wake.set()

    async def run(self) -> None:
        while True:
            await self._wake.wait()
            self._wake.clear()
            while askers := list(islice(self._to_read, _ASKS_PER_READ)):
                for asker in askers:
                    del self._to_read[asker]
                try:
                    await self._read(askers)
                except DatabaseError as error:
                    self.fail_all(partial(type(error), *error.args))

    async def _read(self, askers: list[Asker]) -> None:
        waiting = [(each, each.settled) for each in askers if each.settled is not None]
        states = await self._talk.states([(each.run, each.id) for each, _ in waiting])
        moved = set()
        for at, state in states.items():
            asker, settled = waiting[at]
            if not (state.is_open or settled.done()):
                settled.set_result(state)
                moved.add(asker.run)
        for run in moved:
            self.changed(run)
