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
    if not hasattr(tx, "run_sync"):
        raise TypeError(f"tx= takes an asyncpg connection or an AsyncSession, not {tx!r}")
    from sqlalchemy import text

    # Through SQLAlchemy itself, which begins lazily: on its raw connection the statement could
    # come before BEGIN, and survive a rollback.
    named = {f"p{number}": value for number, value in enumerate(args, 1)}
    return await tx.scalar(text(re.sub(r"\$(\d)", r":p\1", statement)), named)
