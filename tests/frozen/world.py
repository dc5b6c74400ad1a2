"""What the steps act on: a folder that all processes share."""

import asyncio
import json
from pathlib import Path
from typing import NamedTuple

from everystep import context


class Work(NamedTuple):
    """One start of a step's code."""

    run: str
    key: str
    what: str
    attempt: int
    idempotency_key: str | None


class World:
    def __init__(self, folder: Path, *, mended: bool) -> None:
        self.mended = mended  # once it is, no step hangs or breaks
        self._folder = folder
        self._log = folder / "work.jsonl"
        self._log.touch()

    def note(self, what):
        here = context.current()
        work = Work(here.run_id, here.step_id, what, here.attempt, here.idempotency_key)
        with self._log.open("a") as log:
            log.write(json.dumps(work) + "\n")

    def work(self):
        return [Work(*json.loads(line)) for line in self._log.read_text().splitlines()]

    def release(self, run, what):
        (self._folder / f"{run} {what}").touch()

    def is_released(self, what):
        return self.mended or (self._folder / f"{context.current().run_id} {what}").exists()

    async def hang(self, what):
        while not self.is_released(what):
            await asyncio.sleep(0.1)
