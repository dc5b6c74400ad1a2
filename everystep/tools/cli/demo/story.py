"""The demo's script. Each fact that it prints is read from the database or from the suppliers."""

from typing import Any

from msgspec.structs import replace

from everystep import Handle
from everystep.tools.cli.demo import trips
from everystep.tools.cli.demo.stage import Stage, eventually, reach
from everystep.tools.cli.output import say, table
from everystep.tools.cli.tree import print_tree
from everystep.tools.presentation.text import describe

_INDENT = "   "


def _heading(text: str) -> None:
    say()
    say(text, bold=True)


def _line(text: str, **style: Any) -> None:
    say(_INDENT + text, **style)


class _Story:
    def __init__(self, stage: Stage, run: Handle[Any]) -> None:
        self._stage = stage
        self._run = run
        self._told: set[tuple[str, str]] = set()

    async def _tell_news(self) -> None:
        entries = (await self._run.timeline()).entries
        news = [entry for entry in entries if (entry.key, entry.status) not in self._told]
        print_tree([replace(entry, child=None) for entry in news], _INDENT)  # ids are too wide
        self._told |= {(entry.key, entry.status) for entry in entries}

    async def _kill(self) -> None:
        pid = await self._stage.kill_worker()
        _line(f"Killed worker {pid} with SIGKILL.", fg="red")

    async def _is_mid_fork(self) -> bool:
        asked, answered = self._stage.suppliers.calls(), await self._run.outcomes()
        return len(asked) == len(trips.PRICES) == len(answered) + 1

    async def die_in_a_fork(self) -> None:
        _heading("1. A worker asks for three quotes in parallel. One supplier hangs.")
        _line(f"Worker {await self._stage.start_worker()} is up.")
        await eventually("two quotes", self._is_mid_fork)
        await self._tell_news()
        await self._kill()
        self._stage.suppliers.recover()

    async def die_while_parked(self) -> None:
        _heading("2. A new worker finishes the fork, books two legs, and waits for approval.")
        _line(
            f"Worker {await self._stage.start_worker()} is up. It takes over once the lease ends."
        )
        await reach(self._run, "parked", "approval")
        await self._tell_news()
        _line(f"The run is {(await self._run.info()).status}: it is only rows in Postgres.")
        await self._kill()

    async def unwind(self) -> None:
        _heading("3. Approval comes while no worker is alive. Then the return flight is sold out.")
        await self._run.send("approval", "yes")
        _line(f"Sent the approval. Worker {await self._stage.start_worker()} is up.")
        await reach(self._run, "failed")
        await self._tell_news()
        undone = [
            e.key.removesuffix(".undo") for e in (await self._run.timeline()).entries if e.undo
        ]
        _line(f"Undone, newest first: {', then '.join(undone)}.", fg="green")
        if error := (await self._run.info()).error:
            _line(f"The run failed with {describe(error)}")

    def count_calls(self) -> None:
        _heading("4. The suppliers counted every call that they got, from all three workers.")
        calls = self._stage.suppliers.calls()
        table(["CALL", "TIMES"], calls.items(), _INDENT)
        repeated = [call for call, times in calls.items() if times > 1]
        if repeated == ["quote return"]:
            _line("No finished step ran twice. Only the quote that was cut off did.", fg="green")
        else:
            _line(f"Ran more than once: {', '.join(repeated) or 'nothing'}.", fg="yellow")


async def tell(stage: Stage) -> None:
    run = await stage.engine.start(trips.book_trip("Lisbon"), id="trip-lisbon")
    say(f"Started the run {run.id}. Its code is in {trips.__file__}")
    story = _Story(stage, run)
    await story.die_in_a_fork()
    await story.die_while_parked()
    await story.unwind()
    story.count_calls()


async def fill_every_state(stage: Stage) -> None:
    """Add to the story's failed run one in each other state."""
    engine = stage.engine
    done, parked, cancelled = [
        await engine.start(trips.book_trip(city), id=f"trip-{city.lower()}")
        for city in ("Oslo", "Rome", "Vienna")
    ]
    running = await engine.start(trips.refresh_fares(100_000), id="refresh-fares")
    blocked = await engine.start(trips.refund_trip("trip-lisbon"), id="refund-lisbon")
    await engine.start_by_name("send_postcard", ["Oslo"], id="postcard-oslo")
    await engine.schedule("nightly-fares", trips.refresh_fares(5), cron="30 2 * * *")
    await done.send("approval", "yes")
    await reach(cancelled, "parked", "approval")
    await cancelled.cancel()
    await reach(parked, "parked", "approval")
    for run, status in (
        (done, "done"),
        (running, "running"),
        (blocked, "blocked"),
        (cancelled, "cancelled"),
    ):
        await reach(run, status)

    _heading("5. More runs to explore. Try resolving the blocked one, or approving the parked one.")
    runs = [run for run in await engine.list() if run.parent is None]
    table(["ID", "WORKFLOW", "STATUS"], ([r.id, r.workflow, r.status] for r in runs), _INDENT)
    say()
    say(f"For the other commands: export EVERYSTEP_URL='{engine.url}'")
