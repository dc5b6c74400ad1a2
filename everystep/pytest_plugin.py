"""The `sandbox` fixture. pytest loads this in every project that has everystep installed."""

from collections.abc import AsyncIterator
from importlib import import_module
from importlib.util import find_spec
from typing import Any

_fixture: Any = import_module("pytest_asyncio" if find_spec("pytest_asyncio") else "pytest").fixture


@_fixture  # type: ignore[untyped-decorator]
async def sandbox() -> AsyncIterator[Any]:
    """An open `everystep.testing.Sandbox`."""
    from everystep.testing import Sandbox

    async with Sandbox() as opened:
        yield opened
