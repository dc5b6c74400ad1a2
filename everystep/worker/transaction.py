"""`@step(transaction=True)`: the step's writes and its record in one commit."""

import asyncio
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import asyncpg

from everystep.errors import DefinitionError, EverystepError
from everystep.store.database import Database, is_passing, terminate

if TYPE_CHECKING:
    from everystep.worker.execution import Execution

# An outage costs a step one connection. A step that loses every one is itself the cause.
MAX_LOST_CONNECTIONS = 10


class _Asyncpg:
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
    """The session joins our transaction by a savepoint, so its `commit()` commits nothing early."""

    def __init__(self, maker: Any) -> None:
        self._maker = maker
        self.raw: Any = None
        self.db: Any = None

    async def connect(self) -> None:
        self._connection = await self._maker.kw["bind"].connect()
        self.raw = (await self._connection.get_raw_connection()).driver_connection

    async def begin(self) -> None:
        await self._connection.exec_driver_sql("select 1")  # SQLAlchemy begins lazily
        self.db = self._maker(bind=self._connection, join_transaction_mode="create_savepoint")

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


def check_session(maker: Any) -> None:
    bind = getattr(maker, "kw", {}).get("bind")
    if maker is not None and getattr(bind, "driver", None) != "asyncpg":
        raise DefinitionError(
            "session= takes an async_sessionmaker bound to a postgresql+asyncpg engine"
        )


async def perform(execution: "Execution") -> None:
    """Commit the step with its record, or raise its failure. A lost connection is neither."""
    database, maker = execution.runner.worker.database, execution.runner.worker.settings.session
    pause, lost = 0.01, 0
    while True:
        tx = _Session(maker) if maker else _Asyncpg(database)
        broken = True
        try:
            await tx.connect()
            async with asyncio.timeout(database.timeout):
                await tx.begin()
        except Exception as error:
            database.note_failure(error)
        else:
            try:
                await _step_and_record(execution, tx)
                broken = False
                return
            except BaseException as error:
                read_only = await _roll_back(tx, database)
                # A standby may have been promoted since it refused the write.
                cut = read_only is None or _stems_from(error, asyncpg.ReadOnlySQLTransactionError)
                broken = read_only or cut or (execution.committing and is_passing(error))
                if not broken or execution.timed_out or not isinstance(error, Exception):
                    raise
                # SQLAlchemy drops a connection whose query the step's own timeout has cut short.
                if not execution.committing and _stems_from(error, asyncio.CancelledError):
                    raise
                lost += cut and not read_only
                if lost == MAX_LOST_CONNECTIONS:
                    problem = f"lost its connection {lost} times in a row, with the database up"
                    raise _refusal(execution, problem) from error
                database.note_failure(error)
        finally:
            execution.committing = False
            execution.context._db = None
            if tx.raw is not None:
                with suppress(Exception):
                    await tx.release(broken)
        if execution.runner.over:
            return
        await asyncio.sleep(pause)
        pause = min(pause * 2, 1)


def _refusal(execution: "Execution", problem: str) -> EverystepError:
    return EverystepError(f"the step {execution.request.key!r} {problem}")


def _stems_from(error: BaseException, kind: type[BaseException]) -> bool:
    return any(isinstance(each, kind) for each in _causes(error))


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    seen = set()
    while error is not None and id(error) not in seen:
        seen.add(id(error))
        yield error
        error = error.__cause__ or error.__context__


async def _roll_back(tx: _Asyncpg | _Session, database: Database) -> bool | None:
    """Whether the server is read-only, or None if the connection is lost."""
    try:
        async with asyncio.timeout(database.timeout):
            await tx.rollback()
            return bool(await tx.raw.fetchval("show transaction_read_only") == "on")
    except Exception:
        return None


def _explain_if_swallowed(execution: "Execution", error: Exception) -> None:
    if _stems_from(error, asyncpg.InFailedSQLTransactionError):
        problem = "caught an SQL error, which had aborted its transaction. Use a savepoint"
        raise _refusal(execution, problem) from None


async def _step_and_record(execution: "Execution", tx: _Asyncpg | _Session) -> None:
    runner = execution.runner
    worker, database = runner.worker, runner.worker.database
    if not tx.raw.is_in_transaction():
        raise _refusal(execution, "needs a transaction, but the engine's session= autocommits")
    execution.context._db = tx.db
    value = await execution.call()
    if execution.timed_out:
        raise TimeoutError
    try:
        await tx.flush()
    except Exception as error:
        _explain_if_swallowed(execution, error)
        raise
    if not tx.raw.is_in_transaction():
        problem = "ended its transaction, so its writes cannot commit with its outcome"
        raise _refusal(execution, problem)
    while runner.outbox.published and not runner.over:
        await asyncio.sleep(0.001)
    record = runner.begin_direct(execution, value)
    if record is None:
        raise asyncio.CancelledError
    execution.committing = True
    commits, fenced = worker.store.step_commits, (runner.term.id, runner.claim, record)
    try:
        async with asyncio.timeout(database.timeout):
            reply, made_work = await commits.write(tx.raw, *fenced, worker.lease.seconds)
            await (tx.rollback() if reply.lost else tx.commit())
    except Exception as error:
        await _roll_back(tx, database)
        reply, committed = await commits.settle(*fenced)
        made_work = True
        if not committed:
            runner.end_direct(record, False, reply)
            _explain_if_swallowed(execution, error)
            raise
    runner.end_direct(record, not reply.lost, reply)
    if made_work:
        worker.stir()
