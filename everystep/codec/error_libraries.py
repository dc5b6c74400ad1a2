"""The parts of httpx's and pydantic's errors that handlers use, but that are not plain values."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from everystep.codec.classes import derives_from, loaded_class

_MAX_BODY = 8192
_MAX_LINE_ERRORS = 100
# Cookies are credentials. The others describe the bytes that were sent, not the body kept here.
_DROPPED_HEADERS = ("set-cookie", "content-encoding", "content-length", "transfer-encoding")


def summarize_http(value: Any) -> tuple[str, dict[str, Any]] | None:
    """The kind of an httpx request or response, and its data without credentials."""
    if derives_from(type(value), "httpx", "Request"):
        url = value.url.copy_with(userinfo=b"")
        return "Request", {"method": value.method, "url": str(url)}
    if derives_from(type(value), "httpx", "Response"):
        headers = [list(h) for h in value.headers.multi_items() if h[0] not in _DROPPED_HEADERS]
        data = {"status_code": value.status_code, "headers": headers}
        # A streamed body may not have been read.
        with suppress(RuntimeError):
            data["content"] = value.content[:_MAX_BODY]
        return "Response", data
    return None


def rebuild_http(attrs: dict[str, Any], kinds: dict[str, str]) -> None:
    """Turn the summaries among an error's attributes back into objects, if httpx is loaded."""
    built = {}
    for name, kind in kinds.items():
        if kind in ("Request", "Response") and (cls := loaded_class("httpx", kind)):
            built[kind] = attrs[name] = cls(**attrs[name])
    if len(built) == 2:
        built["Response"].request = built["Request"]


def is_validation_error(cls: type) -> bool:
    return derives_from(cls, "pydantic_core", "ValidationError")


def summarize_validation(error: Any, store: Callable[[Any], Any]) -> dict[str, Any]:
    # A model may keep its input out of errors because it is secret.
    hidden = "input_type=" not in str(error)
    lines = [
        {
            "type": store(line["type"]),
            "loc": store(line["loc"]),
            "msg": store(line["msg"]),
            "input": store(None if hidden else line["input"]),
            "ctx": [[store(key), store(item)] for key, item in line.get("ctx", {}).items()],
            "known": "url" in line,
        }
        for line in error.errors()[:_MAX_LINE_ERRORS]
    ]
    return {"title": store(error.title), "hidden": hidden, "lines": lines}


def rebuild_validation(cls: Any, stored: dict[str, Any], load: Callable[[Any], Any]) -> Any:
    """pydantic's error is written in Rust, and can be made only from its lines."""
    custom: Any = loaded_class("pydantic_core", "PydanticCustomError")
    title, messages, lines = load(stored["title"]), [], []
    for line in stored["lines"]:
        kind, message = load(line["type"]), load(line["msg"])
        context = {load(key): load(item) for key, item in line["ctx"]}
        rebuilt = {"loc": load(line["loc"]), "input": load(line["input"])}
        if not line["known"]:
            kind = custom(kind, message, context or None)
        elif context:
            rebuilt["ctx"] = context
        messages.append(message)
        lines.append({"type": kind, **rebuilt})
    # The wording of a line depends on what was validated, which the error does not reveal.
    for source in ("python", "json"):
        error = cls.from_exception_data(title, lines, source, stored["hidden"])
        if [line["msg"] for line in error.errors()] == messages:
            break
    return error
