"""Applying a definition's `limit=` to one call."""

import functools
import inspect
from collections.abc import Callable, Sequence
from hashlib import blake2b
from typing import Any

from everystep import codec
from everystep.errors import DefinitionError
from everystep.model.commands import Permit
from everystep.model.policies import Limit, Limits, positive_seconds


def as_limits(given: Limits, function: Callable[..., Any]) -> tuple[Limit, ...]:
    limits = () if given is None else tuple(given) if isinstance(given, Sequence) else (given,)
    if not all(isinstance(limit, Limit) for limit in limits):
        raise DefinitionError(f"limit= takes Limit(...) or a list of them, not {given!r}")
    for limit in limits:
        if limit.by:
            _check_by(limit.by, function)
    return limits


def _check_by(by: Callable[..., object], function: Callable[..., Any]) -> None:
    parameters = _signature(function).parameters.values()
    args = [None for each in parameters if each.kind <= each.POSITIONAL_OR_KEYWORD]
    kwargs = {each.name: None for each in parameters if each.kind == each.KEYWORD_ONLY}
    if inspect.isfunction(by) and len(args) + len(kwargs) == len(parameters):
        try:
            _signature(by).bind(*args, **kwargs)
        except TypeError:
            call = f"{codec.qualified_name(function)}({', '.join(p.name for p in parameters)})"
            raise DefinitionError(f"Limit's by= must take every argument of {call}") from None


_signature = functools.lru_cache(maxsize=1024)(codec.signature)


def quotas(
    owner: str,
    limits: Sequence[Limit],
    function: Callable[..., Any],
    args: Sequence[Any],
    kwargs: dict[str, Any],
) -> list[Permit]:
    """The buckets that one call counts against.

    A bucket's name leaves out `n` and the limit's place among other kinds, so that slots taken
    before a deploy still count after it.
    """
    if any(limit.by for limit in limits):
        bound = _signature(function).bind(*args, **kwargs)
        bound.apply_defaults()
        args, kwargs = bound.args, bound.kwargs
    found = []
    kinds: list[str] = []
    for limit in limits:
        period = positive_seconds(limit.per, "Limit's per")
        kind = f"{period or 'at once'}{' by key' if limit.by else ''}"
        kinds.append(kind)
        key = codec.encode(limit.by(*args, **kwargs)) if limit.by else ""
        if len(key) > 64 or key[:1] in ("{", "["):
            key = codec.fingerprint(key)
        bucket = f"{owner}/{kind}/{kinds.count(kind)}/{key}"
        if len(bucket) > 300:
            bucket = blake2b(bucket.encode(), digest_size=16).hexdigest()
        found.append(Permit(bucket, limit.n, period))
    return found
