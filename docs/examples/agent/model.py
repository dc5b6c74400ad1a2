"""A scripted stand-in for a language model. It calls no real one."""

from dataclasses import dataclass


@dataclass
class ToolCall:
    tool: str
    argument: str


async def scripted_model(transcript: list[str]) -> ToolCall | str:
    """Gives the next tool to use, or the final answer."""
    match transcript:
        case [order]:
            return ToolCall("look_up", order)
        case [order, _]:
            return ToolCall("refund", order)
        case _:
            return f"The outcome: {transcript[-1]}"
