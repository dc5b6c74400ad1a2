import sys
import textwrap
import types

import pytest

PRELUDE = """
import enum, typing, msgspec, pydantic
from dataclasses import dataclass, field
"""


class Modules:
    """Loads and unloads modules, as a deploy does."""

    def __init__(self):
        self.names = set()

    def load(self, name, source):
        module = sys.modules[name] = types.ModuleType(name)
        self.names.add(name)
        exec(PRELUDE + textwrap.dedent(source), vars(module))
        return module

    def unload(self):
        while self.names:
            del sys.modules[self.names.pop()]


@pytest.fixture
def modules():
    loaded = Modules()
    yield loaded
    loaded.unload()
