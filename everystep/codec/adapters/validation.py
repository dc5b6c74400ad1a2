"""pydantic's `ValidationError`, which keeps its lines where no attribute shows them."""

import re
from collections.abc import Callable, Iterator
from typing import Any

from everystep.codec.loaded import derives_from, loaded_class

_MAX_LINE_ERRORS = 100
# A stored text keeps both its ends, and neither has room for more lines than this.
_MAX_PRINTED_LINES = 400
# pydantic shortens an input to about 50 bytes.
PRINTED_INPUT = re.compile(r"(?<=input_value=).{0,100}?(?=, input_type=)", re.DOTALL)


def is_validation_error(cls: type) -> bool:
    return derives_from(cls, "pydantic_core", "ValidationError")


def summarize_validation(error: Any, store: Callable[..., Any]) -> dict[str, Any]:
    """The error as plain data. `store` encodes a value, and may be given its field's name."""
    # A model may keep its input out of errors because it is secret.
    hidden = "input_type=" not in str(error)
    lines = [
        {
            "type": store(line["type"]),
            "loc": store(line["loc"]),
            "msg": store(line["msg"]),
            "input": store(None if hidden else line["input"], *line["loc"][-1:]),
            "ctx": [[store(key), store(item)] for key, item in line.get("ctx", {}).items()],
            "known": "url" in line,
        }
        for line in error.errors()[:_MAX_LINE_ERRORS]
    ]
    return {"title": store(error.title), "hidden": hidden, "lines": lines}


def secret_inputs(error: Any, is_secret: Callable[..., bool]) -> Iterator[str]:
    """The inputs to hide, as the message prints them. `is_secret` is called like `store`."""
    lines = error.errors()
    del lines[_MAX_PRINTED_LINES:-_MAX_PRINTED_LINES]
    for index, line in enumerate(lines):
        # Looking into an input is slow, so those of lines that are not stored are all hidden.
        if index >= _MAX_LINE_ERRORS or is_secret(line["input"], *line["loc"][-1:]):
            alone = error.from_exception_data("", [{"type": "missing", "input": line["input"]}])
            yield from PRINTED_INPUT.findall(str(alone))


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
