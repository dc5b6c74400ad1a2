"""Whether an error leaves it unknown if the step had its effect.

Clients wrap one failure in several errors, of which some tell how far the request got, and some
do not: a `TimeoutError` lies under a connect timeout and under a read timeout alike.
"""

import asyncio
import re
import traceback
from contextlib import suppress
from enum import Enum, auto
from types import FrameType
from typing import Any

from everystep.codec.chains import chain, linked
from everystep.codec.error_parts import origin_of
from everystep.codec.loaded import base_names
from everystep.errors import UnstorableValue


class _Stage(Enum):
    CONNECTING = auto()  # so the request never left
    SENT = auto()  # and no answer came that tells the outcome
    EITHER = auto()


_STAGE_NAMES = {
    # A name without a package counts in any package. The nearest base with an entry decides.
    _Stage.CONNECTING: """
        ConnectionRefusedError socket.gaierror ConnectError ConnectTimeout ConnectTimeoutError
        PoolTimeout aiohttp.ClientConnectorError aiohttp.ConnectionTimeoutError
        aiohttp.ClientHttpProxyError urllib3.EmptyPoolError botocore.EndpointConnectionError
        psycopg.ConnectionTimeout sqlalchemy.TimeoutError smtplib.SMTPConnectError
        redis.AuthenticationError redis.AuthorizationError redis.BusyLoadingError
        redis.MaxConnectionsError redis.MaxClientsReachedError redis.ExternalAuthProviderError
    """,
    _Stage.SENT: """
        ReadError WriteError ReadTimeout ReadTimeoutError WriteTimeout RemoteProtocolError
        IncompleteRead IncompleteReadError BadGateway GatewayTimeout http.BadStatusLine
        httpx.DecodingError httpx2.DecodingError urllib3.ProtocolError urllib3.DecodeError
        requests.ChunkedEncodingError requests.ContentDecodingError
        aiohttp.ServerDisconnectedError aiohttp.ClientPayloadError aiohttp.HttpProcessingError
        botocore.ConnectionClosedError botocore.ResponseStreamingError redis.InvalidResponse
        asyncpg.ConnectionDoesNotExistError asyncpg.ConnectionFailureError
        asyncpg.AdminShutdownError asyncpg.CrashShutdownError
        asyncpg.TransactionResolutionUnknownError asyncpg.StatementCompletionUnknownError
        psycopg.AdminShutdown psycopg.CrashShutdown
    """,
    _Stage.EITHER: """
        ConnectionResetError ConnectionAbortedError BrokenPipeError APIConnectionError
        ssl.SSLEOFError ssl.SSLZeroReturnError ssl.SSLSyscallError anyio.BrokenResourceError
        anyio.EndOfStream requests.ConnectionError aiohttp.ClientConnectionError
        redis.ConnectionError smtplib.SMTPServerDisconnected websockets.ConnectionClosed
        pymongo.AutoReconnect
    """,
}
_STAGES = {name: stage for stage, names in _STAGE_NAMES.items() for name in names.split()}
# `tarfile.ReadError` and its like are about files.
_NOT_CLIENTS = ("tarfile", "shutil")
# Libraries' timeouts share no base class, only a way of naming them.
_TIMEOUT = re.compile("Time[Oo]ut|Timed[Oo]ut|DeadlineExceeded")
# A gateway passed the request on, and got no answer. The last two are Cloudflare's.
_GATEWAY_STATUSES = (502, 504, 520, 524)
# These classes have many causes, which only the message tells apart.
_SENT_MESSAGES = {
    "urllib3.ResponseError": "too many (502|504|520|524)",
    "psycopg.OperationalError": "^(consuming input|sending query|server closed)",
    "psycopg2.OperationalError": "^(server closed|SSL (SYSCALL|connection has been closed))",
}
_RPC_NOT_CONNECTED = re.compile(
    "failed to connect to all addresses|dns resolution failed|errors resolving|name resolution",
    re.IGNORECASE,
)
_RPC_DROPPED = re.compile("RST_STREAM|Stream removed|Socket closed")
# Whatever goes wrong inside one of these, no request has left.
_CONNECTING_FUNCTIONS = {
    ("socket", "create_connection"),
    ("http.client", "connect"),
    ("smtplib", "connect"),
    ("asyncio.base_events", "create_connection"),
    ("asyncpg.connection", "connect"),
    ("urllib3.connection", "connect"),
    ("redis.connection", "_connect"),
    ("redis.asyncio.connection", "_connect"),
}


def leaves_doubt(error: BaseException) -> bool:
    """Might the step have had its effect, going by this error or any that lies behind it?

    That includes errors hidden by `from None`, which does not undo what happened.
    """
    judged: set[int] = set()
    for each in chain(error, _behind):
        if id(each) not in judged:
            layers = list(chain(each, _wrapped))
            judged.update(map(id, layers))
            stages = set(map(_stage, layers))
            if _Stage.SENT in stages or stages - {None} == {_Stage.EITHER}:
                return True
    return False


def _behind(error: BaseException) -> list[BaseException]:
    held = [*error.args, *vars(error).values()]
    return [*linked(error), *(each for each in held if isinstance(each, BaseException))]


def _wrapped(error: BaseException) -> list[BaseException]:
    """The error that this one wraps, if any, as opposed to an earlier one being handled."""
    if isinstance(error, ConnectionRefusedError):
        return []
    inner = [each for each in (error.__cause__, *error.args) if isinstance(each, BaseException)]
    # An error raised by the handler itself is a translation of the one that it caught. A built-in
    # error is not: it comes from a call into C that the handler made.
    context = error.__context__
    is_built_in = type(error).__module__ in ("builtins", "socket", "ssl")
    if context is not None and not is_built_in and _raised_by_handler(error, context):
        inner.append(context)
    return inner[:1]


def _raised_by_handler(error: BaseException, handled: BaseException) -> bool:
    raised_in, caught_in = _frames(error)[-1:], _frames(handled)[:1]
    return bool(raised_in) and raised_in == caught_in


def _stage(error: BaseException) -> _Stage | None:
    """How far the request had got, going by this one error. None if it does not say."""
    # What was stored has been judged already, by whichever version stored it.
    if (origin := origin_of(error)) is not None:
        return _Stage.SENT if origin.doubt else None
    if isinstance(error, UnstorableValue):
        return _Stage.SENT
    if _arose_in_connecting(error):
        return _Stage.CONNECTING
    names = base_names(type(error))
    for name in names:
        package, _, bare = name.partition(".")
        if package not in _NOT_CLIENTS and (stage := _STAGES.get(name) or _STAGES.get(bare)):
            return stage
    with suppress(Exception):
        if "grpc.RpcError" in names:
            return _rpc_stage(error)
        patterns = filter(None, map(_SENT_MESSAGES.get, names))
        if any(re.search(pattern, str(error)) for pattern in patterns):
            return _Stage.SENT
    if any(status in _GATEWAY_STATUSES for status in _statuses(error)):
        return _Stage.SENT
    return _Stage.EITHER if any(_TIMEOUT.search(name) for name in names) else None


def _frames(error: BaseException) -> list[FrameType]:
    """From the frame that caught the error to the one that raised it."""
    return [frame for frame, _ in traceback.walk_tb(error.__traceback__)]


def _arose_in_connecting(error: BaseException) -> bool:
    places = [(str(f.f_globals.get("__name__")), f.f_code.co_name) for f in _frames(error)]
    # A time limit around more than the connecting may have run out after another request.
    if isinstance(error, asyncio.CancelledError) and any(
        not module.startswith("asyncio.") for module, _ in places
    ):
        return False
    return not _CONNECTING_FUNCTIONS.isdisjoint(places)


def _rpc_stage(error: Any) -> _Stage | None:
    code, details = error.code().name, error.details() or ""
    if code == "UNAVAILABLE" and _RPC_NOT_CONNECTED.search(details):
        return _Stage.CONNECTING
    is_cut = code in ("UNAVAILABLE", "CANCELLED", "DEADLINE_EXCEEDED")
    return _Stage.SENT if is_cut or _RPC_DROPPED.search(details) else None


def _statuses(error: Any) -> list[int]:
    """An HTTP status, from wherever clients keep one."""
    holders, found = [error], []
    with suppress(Exception):
        holders.append(error.response)
        found.append(error.response["ResponseMetadata"]["HTTPStatusCode"])
    for holder in holders:
        for name in ("status_code", "status", "http_status"):
            with suppress(Exception):
                found.append(getattr(holder, name))
    return [status for status in found if isinstance(status, int)]
