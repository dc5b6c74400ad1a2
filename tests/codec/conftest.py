import os
import sys
import textwrap
import types

import pytest
from codec_servers import Http, serving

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


@pytest.fixture
def only_loopback(monkeypatch, tmp_path):
    """No client uses a proxy, the user's own settings, or a metadata service."""
    for name in list(os.environ):
        if name.lower().endswith("_proxy") or name.startswith(("AWS_", "OPENAI_")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    for name in ("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "NETRC"):
        monkeypatch.setenv(name, str(tmp_path / "absent"))


@pytest.fixture
def http(only_loopback):
    with serving(Http) as port:
        yield f"http://127.0.0.1:{port}"
