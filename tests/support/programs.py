"""Programs that tests need and pip cannot install."""

import os
import shutil
from typing import NoReturn

import pytest


def require(program: str) -> str:
    # Debian puts servers in /usr/sbin, which is not on an ordinary user's PATH.
    if path := shutil.which(program) or shutil.which(program, path="/usr/sbin"):
        return path
    lack(f"{program} is not installed")


def lack(reason: str) -> NoReturn:
    """Skip the test, except in CI, where it fails."""
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)
