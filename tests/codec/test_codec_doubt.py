import asyncio
import json
import smtplib
import socket
import tarfile

import asyncpg
import httpx
import pytest
import redis
import redis.asyncio
import requests
from codec_servers import (
    HTTP_CLIENTS,
    Redis,
    Smtp,
    failure,
    never_accepting,
    refusing,
    serving,
    serving_grpc,
    with_grpc,
    with_httpx,
    with_requests,
)
from support.sql import execute

from everystep import Cancelled, RunBlocked, saga, step, workflow
from everystep.codec import decode_error, encode_error, is_doubtful, restore_error
from everystep.errors import StepAborted

pytestmark = pytest.mark.usefixtures("only_loopback")
each_client = pytest.mark.parametrize("client", HTTP_CLIENTS)
BRIEF, AMPLE = 0.05, 30


async def doubts(call):
    text = encode_error(await failure(call))
    assert "hunter2" not in text
    # A parent that passes the error on judges it the same.
    assert is_doubtful(encode_error(restore_error(text))) == is_doubtful(text)
    return is_doubtful(text)


@each_client
@pytest.mark.parametrize("fault", ["reset", "drop", "partial", "hang", "502", "504"])
async def test_a_request_that_got_no_answer_leaves_doubt(http, client, fault):
    assert await doubts(client(f"{http}/{fault}", 0.1 if fault == "hang" else AMPLE))


@each_client
@pytest.mark.parametrize("status", [402, 429, 503])
async def test_a_request_that_was_turned_down_leaves_none(http, client, status):
    assert not await doubts(client(f"{http}/{status}", AMPLE))


@each_client
@pytest.mark.parametrize(("server", "timeout"), [(refusing, AMPLE), (never_accepting, BRIEF)])
async def test_a_request_that_never_connected_leaves_none(client, server, timeout):
    with server() as port:
        assert not await doubts(client(f"http://127.0.0.1:{port}", timeout))


@each_client
async def test_a_failed_name_look_up_leaves_none(client, monkeypatch):
    def look_up(*args, **kwargs):
        raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")

    monkeypatch.setattr(socket, "getaddrinfo", look_up)
    assert not await doubts(client("http://shop.invalid", AMPLE))


@pytest.mark.parametrize("library", [redis, redis.asyncio], ids=["sync", "async"])
async def test_redis_leaves_doubt_only_once_a_command_is_out(library):
    async def send(port, key, timeout=AMPLE):
        limits = {"socket_timeout": timeout, "socket_connect_timeout": timeout}
        client = library.Redis(host="127.0.0.1", port=port, retry=None, protocol=2, **limits)
        if library is redis:
            with client:
                client.incr(key)
        async with client:
            await client.incr(key)

    with serving(Redis) as port, refusing() as refused, never_accepting() as deaf:
        assert await doubts(send(port, "drop"))
        assert await doubts(send(port, "reset"))
        assert await doubts(send(port, "hang", 0.1))
        assert not await doubts(send(port, "wrong"))
        assert not await doubts(send(refused, "a"))
        assert not await doubts(send(deaf, "a", BRIEF))


@pytest.mark.parametrize("kind", ["unary", "stream", "aio"])
async def test_grpc_leaves_doubt_only_once_it_has_connected(kind):
    with serving_grpc() as port, refusing() as refused:
        for code in (b"UNAVAILABLE", b"CANCELLED", b"DEADLINE_EXCEEDED"):
            assert await doubts(with_grpc(port, code, kind))
        assert not await doubts(with_grpc(port, b"NOT_FOUND", kind))
        assert not await doubts(with_grpc(refused, b"", kind))
        assert await doubts(with_grpc(port, b"stop", kind))


async def test_smtp_leaves_doubt_only_when_the_connection_drops():
    async def send(port, command, timeout=AMPLE):
        with smtplib.SMTP("127.0.0.1", port, "here", timeout) as client:
            raise smtplib.SMTPResponseException(*client.docmd(command))

    with serving(Smtp) as port, refusing() as refused, never_accepting() as deaf:
        assert await doubts(send(port, "drop"))
        assert not await doubts(send(port, "502"))
        assert not await doubts(send(refused, ""))
        assert not await doubts(send(deaf, "", BRIEF))


async def test_asyncpg_leaves_doubt_only_when_a_statement_is_cut_off(database_url):
    assert await doubts(execute(database_url, "SELECT pg_terminate_backend(pg_backend_pid())"))
    assert not await doubts(execute(database_url, "SELECT 1 / 0"))
    with never_accepting() as port:
        assert not await doubts(asyncpg.connect(host="127.0.0.1", port=port, timeout=BRIEF))


async def test_a_time_limit_around_more_than_connecting_leaves_doubt():
    async def charge_and_connect(port):
        async with asyncio.timeout(BRIEF):
            await asyncio.open_connection("127.0.0.1", port)

    with never_accepting() as port:
        assert await doubts(charge_and_connect(port))


async def test_a_refusal_does_not_excuse_another_request_of_the_same_step(http):
    async def one_then_another(first, second):
        try:
            await first()
        except Exception:
            await second()

    async def time_out():
        raise TimeoutError

    with refusing() as port:

        def refused():
            return with_requests(f"http://127.0.0.1:{port}", AMPLE)

        for unsure in (time_out, lambda: with_httpx(f"{http}/reset", AMPLE)):
            assert await doubts(one_then_another(unsure, refused))
            assert await doubts(one_then_another(refused, unsure))
        assert not await doubts(one_then_another(refused, refused))


async def test_a_wrapped_error_is_judged_by_what_it_wraps(http):
    class PaymentTimeout(Exception): ...

    async def pay(url):
        try:
            await with_httpx(url, AMPLE)
        except httpx.TransportError:
            raise PaymentTimeout from None

    with refusing() as port:
        assert not await doubts(pay(f"http://127.0.0.1:{port}"))
    assert await doubts(pay(f"{http}/reset"))
    assert is_doubtful(encode_error(RuntimeError("held", ConnectionResetError())))
    assert not is_doubtful(encode_error(tarfile.ReadError()))


async def test_retries_that_all_met_a_gateway_error_leave_doubt(http):
    async def get():
        retry = requests.adapters.Retry(1, status_forcelist=[504], respect_retry_after_header=False)
        with requests.Session() as session:
            session.mount("http://", requests.adapters.HTTPAdapter(max_retries=retry))
            session.get(f"{http}/504")

    assert await doubts(get())


@pytest.mark.parametrize(
    ("error", "doubt"), [(httpx.ReadError, False), (httpx.ConnectTimeout, True)]
)
def test_a_stored_error_keeps_the_judgement_that_it_was_stored_with(error, doubt):
    text = json.dumps(json.loads(encode_error(error(""))) | {"doubt": doubt})
    assert is_doubtful(encode_error(restore_error(text))) == doubt


def test_a_cancel_is_never_rebuilt_as_one_and_leaves_no_trace_on_a_cleanup_error():
    text = encode_error(Cancelled("at 'train'"))
    assert type(restore_error(text)) is type(decode_error(text)) is StepAborted
    error = ValueError()
    error.__context__ = Cancelled()
    assert not is_doubtful(encode_error(error))
    assert restore_error(encode_error(error)).__context__ is None


@pytest.mark.parametrize(("fault", "undone"), [("504", True), ("reset", True), ("402", False)])
async def test_a_leg_in_doubt_is_undone(sandbox, http, fault, undone):
    refunds = []

    @step
    async def charge():
        await with_httpx(f"{http}/{fault}", AMPLE)

    @step
    async def refund():
        refunds.append(1)

    @workflow(name=f"pay-{fault}")
    async def pay():
        async with saga() as legs:
            await legs.run("charge", charge(), undo=refund())

    with pytest.raises(httpx.HTTPError):
        await sandbox.run(pay())
    assert bool(refunds) == undone


async def test_a_once_step_whose_connection_dropped_blocks(sandbox, http):
    @step(once=True)
    async def wire():
        await with_requests(f"{http}/drop", AMPLE)

    @workflow
    async def pay():
        await wire()

    with pytest.raises(RunBlocked):
        await sandbox.run(pay())
