"""Random workflow bodies: trees of operations, and the workflow that walks one.

To add an operation, write an `async def name(node, env)` under `@operation(...)`. Whatever it gives
to `env.note` has to come out the same, and in the same order, on every pass.
"""

# Importing these registers their operations. Their order decides which tree a seed draws.
from random_bodies import basic, concurrent, durable  # noqa: F401
from random_bodies.trees import LONG, as_input, body, draw, program

__all__ = ["LONG", "as_input", "body", "draw", "program"]
