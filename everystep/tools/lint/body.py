"""What a body may not do: reach out of the process, or have effects of its own."""

import ast
import inspect
import os
import re
from collections.abc import Iterator
from types import FunctionType

from everystep.source.advice import Finding, replacement
from everystep.source.bindings import own_nodes
from everystep.source.frames import bound
from everystep.source.objects import dotted, is_a, unwrap
from everystep.source.places import Place, finding
from everystep.source.walk import Walk
from everystep.tools.lint.effects import CLOCK, ENVIRONMENT, effect

_LOOP = r"asyncio\.(get_(running|event)_loop\(\)|\w*EventLoop)"
# Merely calling one of these is an error. They are matched against a place's `library`.
_OUTSIDE = re.compile(
    r"asyncio\.(to_thread|run|run_coroutine_threadsafe|wrap_future|create_subprocess_\w+)"
    r"|asyncio\.(open_(unix_)?connection|start_(unix_)?server)"
    rf"|{_LOOP}\.(get\w+info|sock_\w+|subprocess_\w+|add_(reader|writer|signal_handler))"
    rf"|{_LOOP}\.(create_\w*(connection|server|endpoint)|connect_\w+)|.*\.run_in_executor"
    r"|anyio\.(run_sync|(run|open)_process|connect_\w+|create_\w+_(listener|socket)|get\w+info)"
    r"|anyio\.(open_file|open_signal_receiver|wait_(socket_)?(readable|writable))"
    r"|threading\.(Thread|Timer)|thread\.start_new_thread|concurrent\.\w+PoolExecutor(\.\w+)?"
    r"|multiprocessing\.(Process|\w*Context\.Pool)"
)
# These have harmless parts, such as `httpx.URL`, so only what is awaited counts.
_CLIENTS = re.compile(
    r"(aio_pika|aioboto3|aiobotocore|aiofiles|aiohttp|aiokafka|aiomysql|aiosmtplib|aiosqlite"
    r"|anthropic|asyncmy|asyncpg|asyncssh|elasticsearch|grpc|httpcore|httpx|motor|openai|psycopg"
    r"|psycopg_pool|pymongo|redis|sqlalchemy|stripe|valkey|websockets)\..*"
    r"|anyio\.Path\b.*|everystep\.(Engine|Handle|Sandbox|\w*Client)\b.*"
)


def leaves_the_process(walked: Walk) -> Iterator[Finding]:
    for place in walked.places:
        if not effect(place.callee) and _is_outside(place):
            advice = replacement(place.library)
            yield place.finding("ES105", f"a body may not use `{place.text}`: {advice}")


def _is_outside(place: Place) -> bool:
    function = unwrap(bound(place.callee).function)
    awaited = place.use in ("awaited", "entered", "handed") or (
        is_a(function, FunctionType) and inspect.iscoroutinefunction(function)
    )
    return bool(
        _OUTSIDE.fullmatch(place.library) or (awaited and _CLIENTS.fullmatch(place.library))
    )


def unrecorded_effects(walked: Walk) -> Iterator[Finding]:
    for place in walked.places:
        if what := effect(place.callee):
            fix = "use `await now()`" if what == CLOCK else replacement(dotted(place.callee))
            yield place.finding("ES204", f"`{place.text}` {what}, anew on each replay: {fix}")
    for frame in walked.frames:
        for node in own_nodes(frame.node):
            if isinstance(node, ast.Name | ast.Attribute) and frame.options(node)[0] is os.environ:
                message = f"this {ENVIRONMENT}, anew on each replay: read it in a step"
                yield finding(frame, node, "ES204", message)


def unreadable(walked: Walk) -> Iterator[Finding]:
    # Plain functions are left out: libraries generate them, and lambdas can be ambiguous.
    for function in filter(inspect.iscoroutinefunction, walked.sourceless):
        code = function.__code__
        message = (
            f"`{code.co_name}` was not checked, since its source is missing or has changed since "
            "it was imported: check it from its .py file"
        )
        yield Finding(code.co_filename, code.co_firstlineno, 1, "ES208", "warning", message)
