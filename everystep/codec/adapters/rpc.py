"""gRPC's errors answer through methods, from state that cannot be stored."""

from contextlib import suppress
from typing import Any

from everystep.codec.loaded import base_names
from everystep.codec.masking import is_credential_header

_METHODS = ("code", "details", "initial_metadata", "trailing_metadata", "debug_error_string")


def method_answers(error: BaseException) -> dict[str, Any]:
    """What each method that handlers call returns."""
    answers = {}
    for name in _METHODS if "grpc.RpcError" in base_names(type(error)) else ():
        with suppress(Exception):
            answer = getattr(error, name)()
            if type(answer) is tuple:
                answer = tuple(pair for pair in answer if not is_credential_header(pair[0]))
            answers[name] = answer
    return answers
