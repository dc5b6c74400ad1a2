"""`@step(transaction=True)`: the step's writes and its record in one commit."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import asyncpg
from msgspec.structs import replace

from everystep import codec
from everystep.errors import DefinitionError, EverystepError
from everystep.model.records import Record
from everystep.store.backoff import Backoff
from everystep.store.batch import Receipt
from everystep.store.connector import terminate
from everystep.store.database import Database
from everystep.store.failures import is_passing
from everystep.worker.execution import Execution
from everystep.worker.machine import RunMachine

# An outage costs a step one connection. A step that loses every one is itself the cause.
MAX_LOST_CONNECTIONS = 10


class _Asyncpg:
    """A step's transaction on a connection from the engine's own pool."""

    def __init__(self, database: Database) -> None:
        self._pool = database.step_pool
        self.raw: Any = None
        self.db: Any = None

    async def connect(self) -> None:
        self.db = self.raw = await self._pool.acquire()

    async def begin(self) -> None:
        # Through asyncpg, so that the step's own `db.transaction()` becomes a savepoint.
        self._transaction = self.raw.transaction()
        await self._transaction.start()

    async def flush(self) -> None:
        pass

    async def commit(self) -> None:
        await self._transaction.commit()

    async def rollback(self) -> None:
        with suppress(asyncpg.InterfaceError):  # a failed COMMIT has ended it
            await self._transaction.rollback()

    async def release(self, broken: bool) -> None:
        if broken:
            terminate(self.raw)
        await self._pool.release(self.raw, timeout=5)


class _Session:
    """A step's transaction under a SQLAlchemy session.

    The session joins by a savepoint, so its own `commit()` commits nothing early.
    """

    def __init__(self, maker: Any, line: asyncio.Semaphore) -> None:
        self._maker = maker
        self._line = line
        self.raw: Any = None
        self.db: Any = None

    async def connect(self) -> None:
        async with self._line:
            self._connection = await self._wait_for_connection()
        self.raw = (await self._connection.get_raw_connection()).driver_connection

    async def _wait_for_connection(self) -> Any:
        """The pool's timeout means only that it is busy, which is no fault of the database's."""
        from sqlalchemy import exc

        while True:
            with suppress(exc.TimeoutError):
                return await self._maker.kw["bind"].connect()
            await asyncio.sleep(0.01)  # its timeout may be zero

    async def begin(self) -> None:
        await self._connection.exec_driver_sql("select 1")  # SQLAlchemy begins lazily
        self.db = self._maker(
            bind=self._connection, join_transaction_mode="create_savepoint", autobegin=True
        )

    async def flush(self) -> None:
        await self.db.commit()

    async def commit(self) -> None:
        await self._connection.commit()

    async def rollback(self) -> None:
        await self._connection.rollback()

    async def release(self, broken: bool) -> None:
        if broken:
            terminate(self.raw)
            await self._connection.invalidate()
        if self.db is not None:
            with suppress(Exception):
                await self.db.close()
        await self._connection.close()


def session_maker(given: Any) -> Any:
    """Check the engine's `session=`. Of an `async_scoped_session`, this gives its maker."""
    maker = getattr(given, "session_factory", given)
    bind = getattr(maker, "kw", {}).get("bind")
    if maker is not None and getattr(bind, "driver", None) != "asyncpg":
        raise DefinitionError(
            "session= takes an async_sessionmaker bound to a postgresql+asyncpg engine"
        )
    return maker


class TransactionalStep:
    def __init__(
        self, execution: Execution, machine: RunMachine, give_turn: Callable[[], None]
    ) -> None:
        self._execution = execution
        self._machine = machine
        self._give_turn = give_turn
        self._shared = execution.shared
        self._database = execution.shared.store.database
        self._lost_connections = 0
        self._is_broken = True  # whether the connection in hand is unfit for its pool

    async def perform(self) -> None:
        """Commit the step with its record, or raise its failure. A lost connection is neither."""
        execution, maker, backoff = self._execution, self._shared.settings.session, None
        while self._machine.is_live:
            if execution.interrupted:
                raise asyncio.CancelledError
            # Never inside the transaction: behind a pooler, the lease may need its connection.
            await execution.wait_for_lease()
            tx = _Session(maker, self._shared.session_line) if maker else _Asyncpg(self._database)
            self._is_broken = True
            try:
                if await self._begin(tx):
                    try:
                        await self._step_and_record(tx)
                        self._is_broken = False
                        return
                    except BaseException as error:
                        if not await self._is_connections_fault(tx, error):
                            raise
            finally:
                execution.committing = False
                execution.context.connection = None
                if tx.raw is not None:
                    with suppress(Exception):
                        await tx.release(self._is_broken)
            backoff = backoff or Backoff(longest=1)
            await backoff.wait()

    async def _begin(self, tx: _Asyncpg | _Session) -> bool:
        try:
            await tx.connect()
            async with asyncio.timeout(self._database.timeout):
                await tx.begin()
        except Exception as error:
            self._database.note_failure(error)
            return False
        return self._execution.may_begin

    async def _is_connections_fault(self, tx: _Asyncpg | _Session, error: BaseException) -> bool:
        """Roll back, and tell whether to try again at no cost to the step's attempts."""
        execution = self._execution
        read_only = await self._roll_back(tx)
        # A standby may have been promoted since it refused the write.
        is_cut = read_only is None or _stems_from(error, asyncpg.ReadOnlySQLTransactionError)
        self._is_broken = read_only or is_cut or (execution.committing and is_passing(error))
        if not self._is_broken or execution.timed_out or not isinstance(error, Exception):
            return False
        # SQLAlchemy drops a connection whose query the step's own timeout has cut short.
        if not execution.committing and _stems_from(error, asyncio.CancelledError):
            return False
        self._lost_connections += is_cut and not read_only
        if self._lost_connections == MAX_LOST_CONNECTIONS:
            times = f"{MAX_LOST_CONNECTIONS} times in a row"
            raise self._refusal(f"lost its connection {times}, with the database up") from error
        self._database.note_failure(error)
        return True

    async def _roll_back(self, tx: _Asyncpg | _Session) -> bool | None:
        """Roll back. Returns whether the server is read-only, or None if the connection is lost."""
        try:
            async with asyncio.timeout(self._database.timeout):
                await tx.rollback()
                return bool(await tx.raw.fetchval("show transaction_read_only") == "on")
        except Exception:
            return None

    async def _step_and_record(self, tx: _Asyncpg | _Session) -> None:
        execution, machine = self._execution, self._machine
        if not tx.raw.is_in_transaction():
            raise self._refusal("needs a transaction, but the engine's session= autocommits")
        execution.context.connection = tx.db
        value = await execution.call()
        if execution.timed_out:
            raise TimeoutError
        try:
            await tx.flush()
        except Exception as error:
            self._explain_if_swallowed(error)
            raise
        if not tx.raw.is_in_transaction():
            problem = "ended its transaction, so its writes cannot commit with its outcome"
            raise self._refusal(problem)
        while machine.outbox.publishing and machine.is_live:
            await asyncio.sleep(0.001)
        number, seconds = execution.attempt.number, execution.seconds
        async with self._shared.store.blobs.writing(lease=execution.lease.id) as writing:
            stored = await writing.text(value)
            if record := machine.on_step_commit(execution.request, value, number, seconds):
                execution.committing = True
                await self._commit(tx, record if stored is value else replace(record, value=stored))
        if record is None:
            raise asyncio.CancelledError

    async def _commit(self, tx: _Asyncpg | _Session, record: Record) -> None:
        shared, execution = self._shared, self._execution
        commits, fenced = shared.store.step_commits, (execution.lease.id, execution.claim, record)
        try:
            async with asyncio.timeout(self._database.timeout):
                receipt, made_work = await commits.write(tx.raw, *fenced, shared.settings.lease)
                await (tx.rollback() if receipt.lost else tx.commit())
        except Exception as error:
            await self._roll_back(tx)
            receipt, committed = await commits.settle(*fenced)
            made_work = True
            if not committed:
                self._report(record, False, receipt)
                self._explain_if_swallowed(error)
                raise
        self._report(record, not receipt.lost, receipt)
        if made_work:
            shared.announce_work()

    def _report(self, record: Record, committed: bool, receipt: Receipt) -> None:
        self._machine.outbox.confirm_direct(record, committed)
        self._machine.on_receipt(receipt, None)
        self._give_turn()

    def _explain_if_swallowed(self, error: Exception) -> None:
        """Raise a clearer error if the step caught an SQL error and went on."""
        if _stems_from(error, asyncpg.InFailedSQLTransactionError):
            problem = "caught an SQL error, which had aborted its transaction. Use a savepoint"
            raise self._refusal(problem) from None

    def _refusal(self, problem: str) -> EverystepError:
        return EverystepError(f"the step {self._execution.request.key!r} {problem}")


def _stems_from(error: BaseException, kind: type[BaseException]) -> bool:
    return any(isinstance(each, kind) for each in codec.chain(error))
