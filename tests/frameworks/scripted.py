"""A model that follows a script, and the like."""

import json

from pydantic_ai import Agent, ModelResponse, TextPart, ToolCallPart, ToolReturnPart, UserPromptPart
from pydantic_ai.models.function import DeltaToolCall, FunctionModel

from everystep.pydantic_ai import EverystepDurability


def scripted(*turns, asked=None):
    """Each turn is a list of calls, as (tool, arguments). Then it answers with their results."""

    def parts(messages):
        prompted = [any(isinstance(p, UserPromptPart) for p in each.parts) for each in messages]
        messages = messages[len(prompted) - 1 - prompted[::-1].index(True) :]
        turn = sum(isinstance(each, ModelResponse) for each in messages)
        if asked is not None:
            asked.append(turn)
        if turn < len(turns):
            return [ToolCallPart(tool, arguments) for tool, arguments in turns[turn]]
        returns = (p for each in messages for p in each.parts if isinstance(p, ToolReturnPart))
        return [TextPart(" ".join(["Done:", *(str(each.content) for each in returns)]))]

    async def respond(messages, info):
        return ModelResponse(parts(messages))

    async def stream(messages, info):
        for index, part in enumerate(parts(messages)):
            if isinstance(part, TextPart):
                first, *rest = part.content.split(" ")
                for word in first, *(f" {each}" for each in rest):
                    yield word
            else:
                yield {index: DeltaToolCall(part.tool_name, json.dumps(part.args))}

    return FunctionModel(respond, stream_function=stream)


def durable(model, *tools, name="bot", toolsets=(), capabilities=(), **options):
    capabilities = [*capabilities, EverystepDurability(**options)]
    return Agent(model, name=name, tools=tools, toolsets=toolsets, capabilities=capabilities)


async def keys(handle):
    return list(await handle.outcomes())
