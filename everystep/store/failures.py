"""What the driver's errors say about their cause."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import asyncpg

from everystep.logs import masked

DRIVER_ERRORS = (
    OSError,
    ValueError,  # an argument that cannot be encoded
    asyncpg.PostgresError,
    asyncpg.InterfaceError,
    asyncpg.InternalClientError,
)
# Classes and codes of SQLSTATE.
_READ_ONLY = "25006"
_OUTAGE = ("08", "57P", "53300", "25P03", _READ_ONLY)  # connection, shutdown, too many, idle
_CONTENTION = ("40", "55P03")  # deadlock, lock not available
_RESHARDED = "40E01"  # from functions/shards.sql
_NOT_UNIQUE = "23505"
_SEQ_KEY_OF_A_SHARD = re.compile(r"\b(wakeups|events)_pkey_\d+")
_STRAIN = ("53", "57", "58")  # disk or memory, cancelled, I/O
_BAD_DATA = ("22", "23", "54")  # value, constraint, limit
# Citus reports a node that it has lost in mid-statement or mid-commit as an internal error. Only
# the source file tells that from a bug, in whatever language the server speaks.
_INTERNAL = "XX000"
_CITUS_LINKS = (
    "remote_commands.c",
    "remote_transaction.c",
    "placement_connection.c",
    "adaptive_executor.c",
)


class CannotConnect(ConnectionError):
    """Whatever kept a connection from being made. No statement is to blame for it."""


class LoginRefused(CannotConnect):
    """The server or the driver turned down the login or its settings, and would do so again."""


class HalfCommitted(ConnectionError):
    """A cluster has confirmed a commit that has yet to show on one of its nodes."""


@contextmanager
def committing_everywhere(connection: Any) -> Iterator[None]:
    """Have a statement on a cluster count as unanswered if its commit did not reach every node.

    Citus only warns of that, and finishes the commit later. Until then the node shows the rows as
    they were: a consumed event would be read again. A repeat waits for their locks.
    """
    warnings: list[str] = []

    def listen(_: object, message: Any) -> None:
        if message.server_source_filename in _CITUS_LINKS:
            warnings.append(message.message)

    connection.add_log_listener(listen)
    try:
        yield
    finally:
        with suppress(asyncpg.InterfaceError):  # it has died, and gone back to its pool
            connection.remove_log_listener(listen)
    if warnings:
        raise HalfCommitted(warnings[-1])


def sqlstate(error: BaseException) -> str:
    return getattr(error, "sqlstate", None) or ""


def is_outage(error: BaseException) -> bool:
    """Is no server there to take statements? Otherwise one has turned this statement down."""
    if isinstance(error, asyncpg.PostgresError):
        if sqlstate(error) == _INTERNAL:
            return error.server_source_filename in _CITUS_LINKS
        return sqlstate(error).startswith(_OUTAGE)
    if isinstance(error, OSError):  # first, since a bad certificate is a ValueError too
        return not isinstance(error, LoginRefused)
    return isinstance(error, DRIVER_ERRORS) and not isinstance(error, ValueError)


def is_about_a_node(error: BaseException) -> bool:
    """Has the server itself reported that it cannot reach another? Only a coordinator does."""
    is_reported = getattr(error, "server_source_filename", None) is not None
    return is_reported and is_outage(error) and sqlstate(error) in ("08006", _INTERNAL)


def is_lost_connection(error: BaseException) -> bool:
    """Did an outage only break a connection that had been made?"""
    return not (isinstance(error, CannotConnect | TimeoutError) or sqlstate(error) == _READ_ONLY)


def is_contention(error: BaseException) -> bool:
    is_lock = sqlstate(error).startswith(_CONTENTION)
    return is_lock or _waited_for_distribute(error) or _drew_a_used_seq(error)


def _drew_a_used_seq(error: BaseException) -> bool:
    """After a crash, a coordinator may give out the seq of a row on a node. A repeat draws anew."""
    return sqlstate(error) == _NOT_UNIQUE and _SEQ_KEY_OF_A_SHARD.search(str(error)) is not None


def _waited_for_distribute(error: BaseException) -> bool:
    """A function that began before the schema was distributed still has its old settings."""
    return str(error).startswith("could not create distributed plan")


def is_resharded(error: BaseException) -> bool:
    """Did a statement for one shard get runs of several? That counts as contention too."""
    return sqlstate(error) == _RESHARDED


def is_passing(error: BaseException) -> bool:
    """Might the same statement work later, or on another connection, with nothing mended?"""
    is_strain = sqlstate(error).startswith(_CONTENTION + _STRAIN)
    return is_outage(error) or is_strain or _drew_a_used_seq(error)


def is_bad_data(error: BaseException) -> bool:
    """Are the statement's arguments to blame?"""
    if isinstance(error, OSError | asyncpg.ClientConfigurationError) or _drew_a_used_seq(error):
        return False
    return sqlstate(error).startswith(_BAD_DATA) or isinstance(error, ValueError)


def spoils_connection(error: BaseException) -> bool:
    """Must the connection be dropped after this error?

    After a timeout or a cancel, asyncpg would wait without limit for the server to confirm it. A
    read-only server may have been replaced, so that too calls for a new connection.
    """
    return not isinstance(error, asyncpg.PostgresError) or is_outage(error)


def one_line(error: BaseException) -> str:
    """Without Postgres's detail, which may quote a row."""
    return masked((str(error).strip().splitlines() or [type(error).__name__])[0])
