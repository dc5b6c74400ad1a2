"""Clients' requests, responses and headers as plain data without credentials, and back."""

import email.message
import http.client
import importlib
import io
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any, NamedTuple

from everystep.codec.loaded import base_names
from everystep.codec.redaction import Redactor

MAX_BODY = 64 * 1024
# These describe the bytes that were sent, not the body kept here.
_FRAMING_HEADERS = ("content-encoding", "content-length", "transfer-encoding")
# A request's credential may go by any name, so only these of its headers are kept.
_REQUEST_HEADERS = (
    "accept",
    "content-type",
    "host",
    "idempotency-key",
    "user-agent",
    "x-request-id",
)
# By package, the only modules that rebuilding a stored error may import.
_LIBRARIES = {
    **{name: name for name in ("aiohttp", "httpx", "httpx2", "multidict", "requests", "yarl")},
    "botocore": "botocore.errorfactory",
    "grpc": "grpc.aio",
    "stripe": "stripe",
}


class _Adapter(NamedTuple):
    dump: Callable[[Any, Redactor], Any]
    # Takes the library's package, and the data.
    load: Callable[[Any, Any], Any]


def adapt(value: object, redactor: Redactor) -> tuple[str, Any] | None:
    """The kind of a client's object and its data, or None for any other value."""
    for kind in base_names(type(value)):
        if kind in _ADAPTERS:
            return kind, _ADAPTERS[kind].dump(value, redactor)
    return None


def rebuild(kind: str, data: Any) -> Any:
    """The client's object again. Raises if its library is not loaded."""
    return _ADAPTERS[kind].load(sys.modules[kind.partition(".")[0]], data)


def import_library(name: str) -> None:
    """Import the client that a kind or a module belongs to, if it is one of those known here."""
    if module := _LIBRARIES.get(name.partition(".")[0]):
        with suppress(ImportError):
            importlib.import_module(module)


def _request(request: Any, redactor: Redactor) -> dict[str, Any]:
    headers = redactor.headers(request.headers.items())
    kept = [pair for pair in headers if pair[0].lower() in _REQUEST_HEADERS]
    return {"method": request.method, "url": str(request.url), "headers": kept}


def _response(response: Any, headers: Iterable[Any], redactor: Redactor) -> dict[str, Any]:
    kept = [pair for pair in redactor.headers(headers) if pair[0].lower() not in _FRAMING_HEADERS]
    data = {"status_code": response.status_code, "headers": kept}
    with suppress(AttributeError, RuntimeError):  # one that was made by hand has no request
        data["request"] = _request(response.request, redactor)
    return data


def _body(content: bytes) -> bytes:
    if len(content) <= MAX_BODY:
        return content
    return content[:MAX_BODY] + b" [%d more bytes were not stored]" % (len(content) - MAX_BODY)


def _dump_httpx_response(response: Any, redactor: Redactor) -> dict[str, Any]:
    data = _response(response, response.headers.multi_items(), redactor)
    with suppress(RuntimeError):  # a streamed body may not have been read
        data["content"] = _body(response.content)
    return data


def _load_httpx_response(httpx: Any, data: dict[str, Any]) -> Any:
    request = httpx.Request(**data["request"]) if "request" in data else None
    # If the body was not read, reading it raises, as it did in the original.
    body = {"content": data["content"]} if "content" in data else {"stream": httpx.ByteStream(b"")}
    headers = [(name.encode(), value.encode()) for name, value in data["headers"]]
    return httpx.Response(data["status_code"], headers=headers, request=request, **body)


def _dump_requests_response(response: Any, redactor: Redactor) -> dict[str, Any]:
    data = _response(response, response.headers.items(), redactor)
    data |= {"url": response.url, "reason": response.reason, "encoding": response.encoding}
    # To ask for a body that is still to come would wait on the network.
    if not hasattr(response.raw, "release_conn") or response.raw.closed:
        with suppress(OSError, RuntimeError):
            data["content"] = _body(response.content or b"")
    return data


def _load_requests_response(requests: Any, data: dict[str, Any]) -> Any:
    response = requests.Response()
    for name in ("status_code", "url", "reason", "encoding"):
        setattr(response, name, data[name])
    response.headers.update(data["headers"])
    response.raw = io.BytesIO(data["content"]) if "content" in data else _UnreadBody()
    if "request" in data:
        response.request = _load_requests_request(requests, data["request"])
    return response


class _UnreadBody:
    def read(self, size: int) -> bytes:
        raise RuntimeError("the body was not stored with this error, since it had not been read")


def _load_requests_request(requests: Any, data: dict[str, Any]) -> Any:
    request = requests.PreparedRequest()
    request.method, request.url = data["method"], data["url"]
    request.headers = requests.structures.CaseInsensitiveDict(data["headers"])
    return request


def _load_aiohttp_request(aiohttp: Any, data: dict[str, Any]) -> Any:
    url = rebuild("yarl.URL", data["url"])
    headers = rebuild("multidict.CIMultiDictProxy", data["headers"])
    return aiohttp.RequestInfo(url, data["method"], headers, url)


def _load_message(_: Any, pairs: list[Any]) -> email.message.Message:
    message = http.client.HTTPMessage()
    for name, value in pairs:
        message[name] = value
    return message


def _headers(headers: Any, redactor: Redactor) -> list[list[Any]]:
    return redactor.headers(headers.items())


def _httpx_adapters(package: str) -> dict[str, _Adapter]:
    return {
        f"{package}.Request": _Adapter(_request, lambda httpx, data: httpx.Request(**data)),
        f"{package}.Response": _Adapter(_dump_httpx_response, _load_httpx_response),
        f"{package}.Headers": _Adapter(_headers, lambda httpx, pairs: httpx.Headers(pairs)),
        f"{package}.URL": _Adapter(lambda url, _: str(url), lambda httpx, url: httpx.URL(url)),
    }


_ADAPTERS = {
    **_httpx_adapters("httpx"),
    **_httpx_adapters("httpx2"),
    "requests.Response": _Adapter(_dump_requests_response, _load_requests_response),
    "requests.PreparedRequest": _Adapter(_request, _load_requests_request),
    "requests.CaseInsensitiveDict": _Adapter(
        _headers, lambda requests, pairs: requests.structures.CaseInsensitiveDict(pairs)
    ),
    "aiohttp.RequestInfo": _Adapter(_request, _load_aiohttp_request),
    "yarl.URL": _Adapter(lambda url, _: str(url), lambda yarl, url: yarl.URL(url)),
    "multidict.CIMultiDictProxy": _Adapter(
        _headers, lambda module, pairs: module.CIMultiDictProxy(module.CIMultiDict(pairs))
    ),
    "http.HTTPMessage": _Adapter(_headers, _load_message),
    "stripe.ErrorObject": _Adapter(
        lambda error, _: error.to_dict(),
        lambda stripe, data: stripe.ErrorObject.construct_from(data, None),
    ),
    "grpc.Metadata": _Adapter(
        lambda metadata, redactor: redactor.headers(metadata),
        lambda grpc, pairs: grpc.aio.Metadata(*map(tuple, pairs)),
    ),
}
