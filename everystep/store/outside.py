"""Running one of our statements in a transaction that the user owns.

A driver is imported only once the user has handed over one of its objects.
"""

import re
from collections.abc import Awaitable, Callable
from functools import cache, lru_cache, partial
from typing import Any

from msgspec import Struct

from everystep.store.database import Database

_IN_TRANSACTION = 2, 3  # libpq's PQTRANS_INTRANS and PQTRANS_INERROR
_AUTOCOMMITS = "tx= needs a transaction, but this {} autocommits"


class Borrowed(Struct):
    """A synchronous transaction, and how to run a function in the thread that owns it."""

    tx: Any
    in_its_thread: Callable[[Callable[[], Any]], Awaitable[Any]]


async def fetchval(database: Database, tx: Any, name: str, *args: Any) -> Any:
    statement = database.sql[name]
    if isinstance(tx, Borrowed):
        return await tx.in_its_thread(partial(_fetchval_blocking, tx.tx, statement, args))
    if hasattr(tx, "is_in_transaction"):
        if not tx.is_in_transaction():
            raise ValueError("tx= needs an open transaction: use `async with tx.transaction():`")
        return await tx.fetchval(statement, *args)
    if _is_a(tx, "psycopg", "AsyncConnection"):
        return await _async_psycopg(tx, statement, args)
    if _is_a(tx, "sqlalchemy", "async_scoped_session"):
        tx = tx()
    if hasattr(tx, "run_sync"):  # SQLAlchemy's `AsyncSession` or `AsyncConnection`
        return await tx.run_sync(_sqlalchemy, statement, args)
    raise TypeError(
        "tx= takes an asyncpg connection, psycopg's AsyncConnection or an AsyncSession, not a "
        f"{type(tx).__name__}. For a synchronous one, use everystep.Client"  # a repr may be secret
    )


def _fetchval_blocking(tx: Any, statement: str, args: tuple[Any, ...]) -> Any:
    if hasattr(tx, "in_atomic_block"):
        return _django(tx, statement, args)
    if _is_a(tx, "psycopg", "Connection"):
        from psycopg import Cursor
        from psycopg.rows import tuple_row

        _check_psycopg(tx)
        return _first(Cursor(tx, row_factory=tuple_row), statement, args)
    if _is_a(tx, "psycopg2", "connection"):
        from psycopg2.extensions import cursor  # type: ignore[import-untyped]

        _check_psycopg(tx)
        return _first(cursor(tx), statement, args)
    if _is_a(tx, "sqlalchemy", "scoped_session"):
        tx = tx()
    if _is_a(tx, "sqlalchemy", "Session") or _is_a(tx, "sqlalchemy", "Connection"):
        return _sqlalchemy(tx, statement, args)
    raise TypeError(
        "a Client's tx= takes a psycopg connection, Django's `connection` or a SQLAlchemy Session, "
        f"not a {type(tx).__name__}. For an asynchronous one, use an Engine"
    )


def _is_a(thing: object, package: str, name: str) -> bool:
    cls: type = type(thing)
    return (package, name) in _lineage(cls)


@lru_cache
def _lineage(cls: type) -> set[tuple[str, str]]:
    return {(each.__module__.partition(".")[0], each.__name__) for each in cls.__mro__}


def _named(args: tuple[Any, ...]) -> dict[str, Any]:
    return {f"p{number}": value for number, value in enumerate(args, 1)}


@cache
def _for_psycopg(statement: str) -> str:
    return re.sub(r"\$(\d+)", r"%(p\1)s", statement.replace("%", "%%"))


@cache
def _for_sqlalchemy(statement: str) -> Any:
    from sqlalchemy import text

    return text(re.sub(r"\$(\d+)", r":p\1", statement))


def _first(cursor: Any, statement: str, args: tuple[Any, ...]) -> Any:
    with cursor:
        cursor.execute(_for_psycopg(statement), _named(args))
        return row[0] if (row := cursor.fetchone()) else None


def _check_psycopg(connection: Any) -> None:
    if connection.autocommit and connection.info.transaction_status not in _IN_TRANSACTION:
        raise ValueError(f"{_AUTOCOMMITS.format('connection')}. Begin one first")


async def _async_psycopg(connection: Any, statement: str, args: tuple[Any, ...]) -> Any:
    from psycopg import AsyncCursor
    from psycopg.rows import tuple_row

    _check_psycopg(connection)
    async with AsyncCursor(connection, row_factory=tuple_row) as cursor:
        await cursor.execute(_for_psycopg(statement), _named(args))
        return row[0] if (row := await cursor.fetchone()) else None


def _django(connection: Any, statement: str, args: tuple[Any, ...]) -> Any:
    if connection.vendor != "postgresql":
        raise ValueError(f"tx= must be on everystep's own database, not on {connection.vendor}")
    if connection.get_autocommit():
        raise ValueError(f"{_AUTOCOMMITS.format('connection')}. Use `with transaction.atomic():`")
    return _first(connection.cursor(), statement, args)


def _sqlalchemy(tx: Any, statement: str, args: tuple[Any, ...]) -> Any:
    from sqlalchemy.orm import Session

    if isinstance(tx, Session) and not (tx.autobegin or tx.in_transaction()):
        raise ValueError("tx= needs an open transaction: use `tx.begin()`")
    connection = tx.connection() if isinstance(tx, Session) else tx
    if getattr(connection.connection.dbapi_connection, "autocommit", False):
        raise ValueError(_AUTOCOMMITS.format("session"))
    # Through SQLAlchemy itself, which begins lazily: on its raw connection the statement could
    # come before BEGIN, and survive a rollback.
    return connection.scalar(_for_sqlalchemy(statement), _named(args))
