"""Remembering what has been worked out about a class."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar

T = TypeVar("T")


def per_class(function: Callable[[Any], T]) -> Callable[[Any], T]:
    # Bounded, because a class defined inside a step is a new class each time.
    return functools.lru_cache(maxsize=2048)(function)
