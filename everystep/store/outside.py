"""Running one of our statements in a transaction that the user owns."""

import re
from typing import Any

from everystep.store.database import Database


async def fetchval(database: Database, tx: Any, name: str, *args: str) -> Any:
    """`tx` is an asyncpg connection, or SQLAlchemy's `AsyncSession` or `AsyncConnection`."""
    statement = database.sql[name]
    if hasattr(tx, "is_in_transaction"):
        if not tx.is_in_transaction():
            raise ValueError("tx= needs an open transaction: use `async with tx.transaction():`")
        return await tx.fetchval(statement, *args)
    if hasattr(tx, "session_factory"):  # an `async_scoped_session`
        tx = tx()
    if not hasattr(tx, "run_sync"):
        given = type(tx).__name__  # its repr might show a password
        raise TypeError(f"tx= takes an asyncpg connection or an AsyncSession, not a {given}")
    from sqlalchemy import text
    from sqlalchemy.ext.asyncio import AsyncSession

    if isinstance(tx, AsyncSession) and not (tx.sync_session.autobegin or tx.in_transaction()):
        raise ValueError("tx= needs an open transaction: use `async with tx.begin():`")
    connection = await tx.connection() if isinstance(tx, AsyncSession) else tx
    if getattr((await connection.get_raw_connection()).dbapi_connection, "autocommit", False):
        raise ValueError("tx= needs a transaction, but this session autocommits")
    # Through SQLAlchemy itself, which begins lazily: on its raw connection the statement could
    # come before BEGIN, and survive a rollback.
    named = {f"p{number}": value for number, value in enumerate(args, 1)}
    return await tx.scalar(text(re.sub(r"\$(\d)", r":p\1", statement)), named)
