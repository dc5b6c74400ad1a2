"""Durable pydantic-ai agents: `Agent(model, name=..., capabilities=[EverystepDurability()])`."""

from everystep.extras import missing_extra

try:
    import pydantic_ai.durable_exec  # noqa: F401
except ImportError:
    raise missing_extra("pydantic-ai") from None

from everystep.pydantic_ai.durability import EverystepDurability
from everystep.pydantic_ai.external_events import fail_external_event, resolve_external_event
from everystep.pydantic_ai.options import StepOptions

__all__ = ["EverystepDurability", "StepOptions", "fail_external_event", "resolve_external_event"]
