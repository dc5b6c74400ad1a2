"""The names of an agent's steps. Histories hold them, so they never change."""

from collections.abc import Iterator
from typing import Any

from pydantic_ai import AbstractToolset, FunctionToolset
from pydantic_ai.durable_exec import (
    CapabilityOperationId,
    DurableOperationId,
    EventStreamHandlerId,
    JournalOperationNamer,
    ModelCancelSuspendedResponseId,
    ModelCompactMessagesId,
    ModelCountTokensId,
    ModelRequestId,
    ToolsetCallToolId,
    ToolsetGetInstructionsId,
    ToolsetGetToolsId,
    ToolsetValidateToolArgumentsId,
)

from everystep.source import Pattern

ANSWER = "agent.answer"  # the label of every wait for an external event
_OWN_TOOLS = "<agent>"  # the id of the toolset that `@agent.tool` adds to


def of_operation(agent: str, operation: DurableOperationId, tool: str) -> str:
    """An operation's step name. It omits the model and streaming, which a deploy may change."""
    match operation:
        case ModelRequestId():
            return f"{agent}.model"
        case ModelCountTokensId():
            return f"{agent}.model:count"
        case ModelCompactMessagesId():
            return f"{agent}.model:compact"
        case ModelCancelSuspendedResponseId():
            return f"{agent}.model:cancel"
        case ToolsetCallToolId(toolset_id=toolset):
            return f"{_of_toolset(agent, toolset)}.{_escaped(tool)}"
        case ToolsetValidateToolArgumentsId(toolset_id=toolset):
            return f"{_of_toolset(agent, toolset)}:validate.{_escaped(tool)}"
        case ToolsetGetToolsId(toolset_id=toolset):
            return f"{_of_toolset(agent, toolset)}:list"
        case ToolsetGetInstructionsId(toolset_id=toolset):
            return f"{_of_toolset(agent, toolset)}:instructions"
        case EventStreamHandlerId():
            return of_own(agent, "event")
        case CapabilityOperationId(capability_id=capability, operation=name):
            return of_own(agent, f"{capability}.{_escaped(name)}")
    # A kind that a later release of the library has added.
    return of_own(agent, JournalOperationNamer("").operation_name(operation))


def of_own(agent: str, what: str) -> str:
    """For a step that is neither the model's nor a toolset's."""
    return f"{agent}:{what}"


def of_hand_out(agent: str, wait: str) -> str:
    """For the step that hands out a wait's token."""
    return of_own(agent, f"ask-{wait}")


def is_hand_out(name: str) -> bool:
    return of_hand_out("", "") in name


def _of_toolset(agent: str, toolset: str | None) -> str:
    return f"{agent}.{'tool' if toolset == _OWN_TOOLS else toolset}"


def _escaped(name: str) -> str:
    """A tool may well be called `undo` or `end`, which would read as a generated key."""
    return f"{name}_" if name.rpartition(".")[2] in ("undo", "end") else name


def patterns(agent: str, toolsets: list[AbstractToolset[Any]] | None) -> Iterator[Pattern]:
    """Every name that this agent's steps may have. None stands for toolsets that are unknown."""
    yield Pattern((ANSWER,))
    yield Pattern((of_own(agent, ""), ""))
    if toolsets is None:
        yield Pattern((f"{agent}.", ""))
        return
    yield Pattern((f"{agent}.model",))
    yield Pattern((f"{agent}.model:", ""))
    for toolset in toolsets:
        stem = _of_toolset(agent, toolset.id)
        yield Pattern((f"{stem}:", ""))
        if isinstance(toolset, FunctionToolset):
            yield from (Pattern((f"{stem}.{_escaped(tool)}",)) for tool in toolset.tools)
        else:
            yield Pattern((f"{stem}.", ""))
