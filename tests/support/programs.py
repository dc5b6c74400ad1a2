"""Programs that tests need and pip cannot install."""

import os
import shutil

import pytest


def require(program: str) -> str:
    """The program's path. Where it is missing the test is skipped, except in CI, where it fails."""
    # Debian puts servers in /usr/sbin, which is not on an ordinary user's PATH.
    if path := shutil.which(program) or shutil.which(program, path="/usr/sbin"):
        return path
    reason = f"{program} is not installed"
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)
