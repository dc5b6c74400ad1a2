"""Servers on loopback that fail in each way that a real one can, and clients aimed at them."""

import json
import socket
import socketserver
import struct
import threading
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

KEY = "sk_test_hunter2hunter2"
BODY = {
    "error": {"type": "card_error", "code": "declined", "message": "no", "decline_code": "poor"}
}
S3_BODY = "<Error><Code>NoSuchKey</Code><Message>gone</Message></Error>"


def reset(connection):
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    connection.close()


class Http(socketserver.StreamRequestHandler):
    """Does what the first part of the path says."""

    def handle(self):
        action = self.rfile.readline().split()[1].decode().split("/")[1].partition("?")[0]
        headers = dict(line.lower().split(b":", 1) for line in iter(self.rfile.readline, b"\r\n"))
        self.rfile.read(int(headers.get(b"content-length", 0)))
        if action == "reset":
            self.rfile.close()
            reset(self.connection)
        elif action == "hang":
            self.rfile.read()
        elif action == "partial":
            self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: 100\r\n\r\n{")
        elif action != "drop":
            body = S3_BODY if action == "404" else json.dumps(BODY)
            head = f"HTTP/1.1 {action} Oops\r\nContent-Length: {len(body)}\r\nConnection: close"
            more = "Content-Type: application/json\r\nRetry-After: 3\r\nSet-Cookie: id=hunter2"
            self.wfile.write(f"{head}\r\n{more}\r\n\r\n{body}".encode())


class Redis(socketserver.BaseRequestHandler):
    def handle(self):
        while data := self.request.recv(4096):
            if b"reset" in data:
                return reset(self.request)
            if b"drop" in data:
                return None
            if b"hang" not in data:
                self.request.sendall(b"-ERR no\r\n" * data.count(b"*"))


class Smtp(socketserver.StreamRequestHandler):
    def handle(self):
        self.wfile.write(b"220 here\r\n")
        for line in self.rfile:
            if b"drop" in line:
                return
            self.wfile.write(b"502 not implemented\r\n" if b"502" in line else b"250 ok\r\n")


@contextmanager
def serving(handler):
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), handler) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield server.server_address[1]
        finally:
            server.shutdown()


@contextmanager
def refusing():
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        yield unheard.getsockname()[1]


@contextmanager
def never_accepting():
    """Once its queue is full, a listener ignores whoever connects."""
    with ExitStack() as stack:
        listener = stack.enter_context(socket.create_server(("127.0.0.1", 0), backlog=0))
        for _ in range(3):
            filler = stack.enter_context(socket.socket())
            filler.setblocking(False)
            filler.connect_ex(listener.getsockname())
        yield listener.getsockname()[1]


@contextmanager
def serving_grpc():
    """A request names the status to answer with, or says to stop the server."""
    import grpc

    def answer(request, context):
        if request == b"stop":
            server.stop(0).wait(0.01)
            return b""
        context.set_trailing_metadata([("retry-after", "3"), ("x-api-key", KEY)])
        context.abort(grpc.StatusCode[request.decode()], "as asked")

    methods = {
        "One": grpc.unary_unary_rpc_method_handler(answer),
        "Many": grpc.unary_stream_rpc_method_handler(answer),
    }
    with ThreadPoolExecutor(2) as threads:
        server = grpc.server(threads, [grpc.method_handlers_generic_handler("Shop", methods)])
        port = server.add_insecure_port("127.0.0.1:0")
        server.start()
        try:
            yield port
        finally:
            server.stop(0).wait()


async def with_grpc(port, request, kind="unary"):
    import grpc

    target = f"127.0.0.1:{port}"
    if kind == "aio":
        async with grpc.aio.insecure_channel(target) as channel:
            await channel.unary_unary("/Shop/One")(request)
    with grpc.insecure_channel(target) as channel:
        if kind == "stream":
            list(channel.unary_stream("/Shop/Many")(request))
        channel.unary_unary("/Shop/One")(request)


async def with_httpx(url, timeout):
    import httpx

    async with httpx.AsyncClient(timeout=timeout, verify=False) as client:
        headers = {"Authorization": f"Bearer {KEY}"}
        (await client.post(f"{url}?api_key={KEY}", headers=headers)).raise_for_status()


async def with_requests(url, timeout):
    import requests

    headers = {"X-Odd-Name": KEY, "Cookie": f"id={KEY}"}
    requests.post(f"{url}?api_key={KEY}", headers=headers, timeout=timeout).raise_for_status()


async def with_aiohttp(url, timeout):
    import aiohttp

    limits = aiohttp.ClientTimeout(sock_connect=timeout, sock_read=timeout)
    async with aiohttp.ClientSession(timeout=limits, raise_for_status=True) as session:
        headers = {"Authorization": f"Token {KEY}"}
        async with session.post(f"{url}?api_key={KEY}", headers=headers) as response:
            await response.read()


async def with_urllib(url, timeout):
    try:
        with urllib.request.urlopen(f"{url}?api_key={KEY}", b"", timeout) as response:
            response.read()
    except urllib.error.HTTPError as error:
        error.close()
        raise


async def with_openai(url, timeout):
    import openai

    http = openai.DefaultHttpxClient(verify=False)
    with openai.OpenAI(api_key=KEY, base_url=url, max_retries=0, http_client=http) as client:
        client.embeddings.create(model="m", input="a", timeout=timeout)


async def with_stripe(url, timeout):
    import requests
    import stripe

    stripe.enable_telemetry = False
    with requests.Session() as session:
        http = stripe.RequestsClient(timeout=timeout, session=session)
        options = {"base_addresses": {"api": url}, "max_network_retries": 0, "http_client": http}
        stripe.StripeClient(KEY, **options).v1.charges.create({"amount": 1})


def aws_client(service, url, timeout=10, session=None):
    import botocore.config
    import botocore.session

    limits = {"connect_timeout": timeout, "read_timeout": timeout}
    config = botocore.config.Config(retries={"total_max_attempts": 1}, **limits)
    session = session or botocore.session.get_session()
    login = {"aws_access_key_id": "dummy", "aws_secret_access_key": KEY, "aws_session_token": KEY}
    return session.create_client(service, "us-east-1", endpoint_url=url, config=config, **login)


_sessions = []


async def with_botocore(url, timeout):
    import botocore.session

    _sessions[:] = _sessions or [botocore.session.get_session()]
    client = aws_client("s3", url, timeout, _sessions[0])
    try:
        client.get_object(Bucket="bucket", Key="key")["Body"].read()
    finally:
        client.close()


HTTP_CLIENTS = [
    *(with_httpx, with_requests, with_aiohttp, with_urllib),
    *(with_openai, with_stripe, with_botocore),
]


async def failure(call):
    try:
        await call
    except Exception as error:
        return error
    raise AssertionError("nothing was raised")
