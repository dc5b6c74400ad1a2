"""Applying a definition's `limit=` and `fair=` to one call."""

import functools
import inspect
from collections.abc import Callable, Sequence
from hashlib import blake2b
from typing import Any

from everystep import codec
from everystep.errors import DefinitionError
from everystep.model import buckets
from everystep.model.commands import Permit
from everystep.model.policies import Limit, Limits, check_not_async, positive_seconds

# By the function's full name, so that a reloaded module or a notebook cell replaces its own.
named_limits: dict[tuple[str, str], Limit] = {}


def as_limits(given: Limits, function: Callable[..., Any]) -> tuple[Limit, ...]:
    limits = () if given is None else tuple(given) if isinstance(given, Sequence) else (given,)
    if not all(isinstance(limit, Limit) for limit in limits):
        raise DefinitionError(f"limit= takes Limit(...) or a list of them, not {given!r}")
    for limit in limits:
        if limit.by:
            check_takes_arguments(limit.by, function, "Limit's by=")
    names = [limit.name for limit in limits if limit.name]
    for limit in limits:
        if names.count(limit.name or "") > 1:
            raise DefinitionError(
                f"the name {limit.name!r} is one allowance, and is on two limits of "
                f"{codec.qualified_name(function)}. Give each its own name"
            )
        if limit.name:
            named_limits[codec.qualified_name(function), limit.name] = limit
    return limits


def check_takes_arguments(
    by: Callable[..., object], function: Callable[..., Any], what: str
) -> None:
    """Refuse a key function that cannot be called with all of `function`'s arguments."""
    parameters = _signature(function).parameters.values()
    args = [None for each in parameters if each.kind <= each.POSITIONAL_OR_KEYWORD]
    kwargs = {each.name: None for each in parameters if each.kind == each.KEYWORD_ONLY}
    if inspect.isfunction(by) and len(args) + len(kwargs) == len(parameters):
        try:
            _signature(by).bind(*args, **kwargs)
        except TypeError:
            call = f"{codec.qualified_name(function)}({', '.join(p.name for p in parameters)})"
            raise DefinitionError(f"{what} must take every argument of {call}") from None


_signature = functools.lru_cache(maxsize=1024)(codec.signature)


@functools.lru_cache(maxsize=1024)
def _positional(function: Callable[..., Any]) -> int:
    parameters = _signature(function).parameters.values()
    return sum(each.kind <= each.POSITIONAL_OR_KEYWORD for each in parameters)


def with_defaults(
    function: Callable[..., Any], args: Sequence[Any], kwargs: dict[str, Any]
) -> tuple[Sequence[Any], dict[str, Any]]:
    """The arguments with every default filled in, as a key function gets them."""
    signature = _signature(function)
    if not kwargs and len(args) == len(signature.parameters) == _positional(function):
        return args, kwargs
    bound = signature.bind(*args, **kwargs)
    bound.apply_defaults()
    return bound.args, bound.kwargs


def key_text(key: object) -> str:
    """How a key of `by` is spelled in a bucket's name."""
    text = codec.encode(key)
    return codec.fingerprint(text) if len(text) > 64 or text[:1] in ("{", "[") else text


def check_fair(fair: Callable[..., object] | None, function: Callable[..., Any]) -> None:
    if fair is not None:
        if not callable(fair):
            raise DefinitionError(f"fair= takes a function of the arguments, not {fair!r}")
        check_not_async(fair, "fair=")
        check_takes_arguments(fair, function, "fair=")


def fair_hash(value: object) -> int | None:
    """The stored form of a `fair=` value: a hash from 1 to under 2**62, or None for None."""
    if value is None:
        return None
    digest = blake2b(key_text(value).encode(), digest_size=8).digest()
    return int.from_bytes(digest) >> 2 or 1


def permits_for(
    owner: str,
    limits: Sequence[Limit],
    function: Callable[..., Any],
    args: Sequence[Any],
    kwargs: dict[str, Any],
    held: Sequence[str] | None = None,
) -> list[Permit]:
    """The permits that one call needs, except those in `held`: their holder waits for the call.

    A bucket's name leaves out `n` and the limit's place among other kinds, so that permits granted
    before a deploy still count after it.
    """
    if any(limit.by for limit in limits):
        args, kwargs = with_defaults(function, args, kwargs)
    found = []
    kinds: list[str] = []
    for limit in limits:
        period = positive_seconds(limit.per, "Limit's per")
        kind = f"{period or 'at once'}{' by key' if limit.by else ''}"
        kinds.append(kind)
        key = key_text(limit.by(*args, **kwargs)) if limit.by else ""
        if limit.name:
            bucket = f"{buckets.of_name(limit.name)}/{key}"
        elif len(bucket := f"{owner}/{kind}/{kinds.count(kind)}/{key}") > 300:
            bucket = blake2b(bucket.encode(), digest_size=16).hexdigest()
        if bucket not in (held or ()):
            found.append(Permit(bucket, limit.n, period))
    return found
