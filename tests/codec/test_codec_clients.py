"""What handlers read from real clients' errors, and that no credential is stored with it."""

import base64
import json
import re
import traceback

import grpc
import httpx
import pytest
import requests
from codec_servers import (
    BODY,
    failure,
    refusing,
    serving_grpc,
    with_aiohttp,
    with_botocore,
    with_grpc,
    with_httpx,
    with_openai,
    with_requests,
    with_stripe,
    with_urllib,
)

from everystep.codec import encode_error, restore_error

pytestmark = pytest.mark.usefixtures("only_loopback")


def stored_twice(error):
    """As a parent gets the error of a child's step."""
    back = error
    for _ in range(2):
        text = encode_error(back)
        binary = re.findall(r'"\$":"bytes","v":"(.*?)"', text)
        assert "hunter2" not in text + str([*map(base64.b64decode, binary)])
        back = restore_error(text)
    assert type(back).__name__ == type(error).__name__ and isinstance(back, type(error))
    assert "hunter2" not in "".join(traceback.format_exception(back)) + repr(back)
    return back


@pytest.mark.parametrize("client", [with_httpx, with_requests, with_openai])
async def test_the_response_and_the_request_are_there(http, client):
    error = await failure(client(f"{http}/429", 30))
    back = stored_twice(error)
    response = back.response
    assert (type(back), type(response)) == (type(error), type(error.response))
    assert (response.status_code, response.headers["Retry-After"]) == (429, "3")
    assert (response.json(), response.text) == (BODY, json.dumps(BODY))
    assert back.request.method == response.request.method == "POST"
    assert str(back.request.url).startswith(f"{http}/429") and response.url == back.request.url
    assert "set-cookie" not in response.headers and "authorization" not in back.request.headers


async def test_an_openai_error_has_its_code_and_body(http):
    back = stored_twice(await failure(with_openai(f"{http}/429", 30)))
    assert (back.status_code, back.code, back.body) == (429, "declined", BODY["error"])


async def test_an_aiohttp_error_has_its_status_headers_and_request(http):
    error = await failure(with_aiohttp(f"{http}/429", 30))
    back = stored_twice(error)
    assert type(back) is type(error)
    assert (back.status, back.message, back.headers["retry-after"]) == (429, "Oops", "3")
    assert (back.request_info.method, back.request_info.url.path) == ("POST", "/429")


async def test_a_stripe_error_has_its_error_object(http):
    back = stored_twice(await failure(with_stripe(f"{http}/402", 30)))
    assert (back.http_status, back.code, back.user_message) == (402, "declined", "no")
    assert (back.error.decline_code, back.error.param, back.json_body) == ("poor", None, BODY)
    assert back.headers["retry-after"] == "3"


async def test_a_botocore_error_has_its_response(http):
    back = stored_twice(await failure(with_botocore(f"{http}/404", 30)))
    assert (back.response["Error"]["Code"], back.operation_name) == ("NoSuchKey", "GetObject")
    assert back.response["ResponseMetadata"]["HTTPHeaders"]["retry-after"] == "3"


async def test_a_urllib_error_has_its_code_and_headers_and_says_that_its_body_is_gone(http):
    back = stored_twice(await failure(with_urllib(f"{http}/429", 30)))
    assert (back.code, back.reason, back.headers["Retry-After"]) == (429, "Oops", "3")
    with pytest.raises(AttributeError, match="left out"):
        back.read()


@pytest.mark.parametrize("kind", ["unary", "stream", "aio"])
async def test_a_grpc_error_has_its_code_details_and_metadata(kind):
    with serving_grpc() as port:
        back = stored_twice(await failure(with_grpc(port, b"NOT_FOUND", kind)))
    assert (back.code(), back.details()) == (grpc.StatusCode.NOT_FOUND, "as asked")
    assert [tuple(pair) for pair in back.trailing_metadata()] == [("retry-after", "3")]
    assert "as asked" in str(back)


async def test_a_connection_error_has_its_causes_as_their_own_classes():
    with refusing() as port:
        url = f"http://127.0.0.1:{port}"
        from_openai = stored_twice(await failure(with_openai(url, 30)))
        from_requests = stored_twice(await failure(with_requests(url, 30)))
        from_aiohttp = stored_twice(await failure(with_aiohttp(url, 30)))
    assert type(from_openai.__cause__).__name__ == "ConnectError"
    assert from_requests.__cause__ is None
    assert type(from_requests.args[0].reason).__name__ == "NewConnectionError"
    assert type(from_aiohttp.__cause__) is type(from_aiohttp.os_error) is ConnectionRefusedError
    assert from_aiohttp.port == port


def test_a_body_that_is_cut_or_was_never_read_says_so(http):
    request = httpx.Request("GET", http)
    response = httpx.Response(500, content=b"x" * 100_000, request=request)
    back = stored_twice(httpx.HTTPStatusError("", request=request, response=response))
    assert back.response.text.endswith("more bytes were not stored]")
    with requests.get(f"{http}/429", stream=True) as streamed:
        back = stored_twice(requests.HTTPError(response=streamed))
    with pytest.raises(RuntimeError, match="not stored"):
        back.response.json()


def test_an_httpx_error_in_the_first_stored_form_still_has_its_response():
    stored = {
        "classes": ["httpx:HTTPStatusError", "builtins:Exception"],
        "attrs": {
            "_request": {"method": "GET", "url": "http://shop.invalid/a"},
            "response": {"status_code": 429, "headers": [["retry-after", "3"]]},
        },
        "httpx": {"_request": "Request", "response": "Response"},
    }
    back = restore_error(json.dumps(stored))
    assert (back.response.headers["retry-after"], back.response.url.path) == ("3", "/a")
