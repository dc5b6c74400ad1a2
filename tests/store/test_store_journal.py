"""A batch that is large, or that meets a lock, holds up no other."""

import asyncio
from contextlib import nullcontext

import anyio
from store_kit import new_run, record
from support.sql import connect

from everystep.model.commands import CancelRun
from everystep.store.batch import MAX_WEIGHT, ROW, Batch
from everystep.store.journal import Journal


class Start:
    lease, wanted = None, True

    def __init__(self, journal, order, run):
        self.run, self._order, self.verdict = run, order, asyncio.Future()
        journal.enqueue(self)

    def pack(self):
        return Batch(self.run.id, 0, "", commands=[self.run], weight=ROW + len(self.run.input))

    def committed(self, batch, receipt):
        self._order.append(self.run.id)
        self.verdict.set_result(receipt.verdict(self.run))

    def refused(self, batch, error):
        self.verdict.set_exception(error)


class Deaf:
    delivering = nullcontext

    def work_added(self): ...


async def test_a_small_batch_passes_the_large_ones_that_came_before_it(bench):
    journal, order, large = Journal(bench.store.database, Deaf()), [], "x" * (MAX_WEIGHT // 2)
    async with anyio.create_task_group() as tasks:
        tasks.start_soon(journal.run, tasks)
        starts = [Start(journal, order, new_run(f"large{n}", large)) for n in range(16)]
        starts.append(Start(journal, order, new_run("small")))
        await asyncio.gather(*(start.verdict for start in starts))
        tasks.cancel_scope.cancel()
    assert order.index("small") <= 4
    assert await bench.ask("select count(distinct since) from everystep.runs") == 16 / 2 + 1


async def test_starts_whose_ids_an_open_transaction_holds_take_two_connections_at_most(bench):
    database, order = bench.store.database, []
    journal, attempt, busy = Journal(database, Deaf()), database.attempt, [0]

    async def counted(*args, **options):
        busy.append(busy[-1] + 1)
        try:
            return await attempt(*args, **options)
        finally:
            busy.append(busy[-1] - 1)

    database.attempt = counted
    async with anyio.create_task_group() as tasks, connect(bench.url) as holder:
        tasks.start_soon(journal.run, tasks)
        async with holder.transaction():
            for n in range(300):
                await bench.store.steering.start_in(holder, new_run(f"held{n}", fingerprint="f"))
            held = [Start(journal, order, new_run(f"held{n}", fingerprint="f")) for n in range(300)]
            unnamed = new_run("")
            unnamed.id = unnamed.origin
            await Start(journal, order, unnamed).verdict
            assert len(busy) < 20  # it did not wait for the others to be sorted out
            busy[:] = busy[-1:]
            for n in range(20):
                await Start(journal, order, new_run(f"other{n}")).verdict
            await asyncio.sleep(0.3)
            assert len(order) == 21
        assert set(await asyncio.gather(*(start.verdict for start in held))) == {"attached"}
        tasks.cancel_scope.cancel()
    assert max(busy) <= 2


async def test_a_repeated_commit_cancels_another_run_only_once(bench):
    claim, _ = await bench.own(new_run("a"), new_run("b"))
    for _ in range(2):
        receipt = await bench.write(claim, record(1, command=CancelRun({}, "b")))
        assert receipt.refusal(claim.history, record(1)) is None
    assert await bench.ask("select count(*) from everystep.wakeups") == 1
