"""What the functions of asyncio and anyio do with the work that they are given.

Each pattern is matched against a place's `library`.
"""

import ast
import re
from functools import cache

# These take calls and await them. Each call runs in a task, and so in a scope of its own, except
# under `wait_for`.
TAKES_CALLS = re.compile(
    r"asyncio\.(gather|ensure_future|shield|wait_for|wait|as_completed)|.*\.create_task"
)
KEEPS_SCOPE = "asyncio.wait_for"
# These take a function and then its arguments.
TAKES_FUNCTION = re.compile(
    r".*\.(start_soon|push_async_callback)|anyio\.(TaskGroup|create_task_group\(\))\.start"
)

# Where each timer takes its time: the position, if it has one, and the keyword.
TIMERS = {
    "asyncio.sleep": (0, "delay"),
    "asyncio.timeout": (0, "delay"),
    "asyncio.timeout_at": (0, "when"),
    "asyncio.wait_for": (1, "timeout"),
    "asyncio.wait": (None, "timeout"),
    "asyncio.as_completed": (None, "timeout"),
    "anyio.sleep": (0, "delay"),
    "anyio.sleep_until": (0, "deadline"),
    "anyio.fail_after": (0, "delay"),
    "anyio.move_on_after": (0, "delay"),
    "anyio.CancelScope": (None, "deadline"),
}


@cache  # places are compared by node, so one call must always give the same node
def implied_call(node: ast.Call) -> ast.Call:
    """`function(a, b)`, for `group.start_soon(function, a, b)`."""
    function, *arguments = node.args
    return ast.copy_location(ast.Call(function, arguments, []), function)
