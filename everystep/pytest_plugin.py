"""The `sandbox` fixture. pytest loads this in every project that has everystep installed."""

from collections.abc import AsyncIterator
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import pytest


def _opener(decorate: Any, loop: str, **options: str) -> Any:
    async def opened() -> AsyncIterator[Any]:
        from everystep.testing import Sandbox

        async with Sandbox() as sandbox:
            yield sandbox

    return decorate(opened, name=f"_everystep_sandbox_on_{loop}_loop", **options)


# A fixture's event loop is fixed where it is defined, so there is one for each that a test may use.
_on_anyio_loop = _opener(pytest.fixture, "anyio")
if _HAS_PYTEST_ASYNCIO := bool(find_spec("pytest_asyncio")):
    _fixture = import_module("pytest_asyncio").fixture
    _on_default_loop = _opener(_fixture, "default")
    for _scope in "function", "class", "module", "package", "session":
        globals()[f"_on_{_scope}_loop"] = _opener(_fixture, _scope, loop_scope=_scope)


def _loop_of_test(request: pytest.FixtureRequest) -> str:
    marker = request.node.get_closest_marker("asyncio")
    if not _HAS_PYTEST_ASYNCIO or (marker is None and "anyio_backend" in request.fixturenames):
        return "anyio"
    if marker is None:
        return "default"
    default = request.config.getini("asyncio_default_test_loop_scope")
    return str(marker.kwargs.get("loop_scope") or marker.kwargs.get("scope") or default)


@pytest.fixture
def sandbox(request: pytest.FixtureRequest) -> Any:
    """An open `everystep.testing.Sandbox`, on the event loop that the test runs on."""
    return request.getfixturevalue(f"_everystep_sandbox_on_{_loop_of_test(request)}_loop")
