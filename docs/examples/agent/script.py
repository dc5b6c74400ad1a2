"""Stand-ins for a model, one for each framework, so that the examples need no network.

Each looks up the orders that it is given, all at once, refunds the first, and reports.
"""

import json
from collections.abc import AsyncIterator
from typing import Any

ToolCall = tuple[str, str, str]  # an id, a tool and an order


def reply(task: str, results: list[str]) -> list[ToolCall] | str:
    orders = task.split()
    if not results:
        return [(f"look-{order}", "look_up", order) for order in orders]
    if len(results) == len(orders):
        return [("refund", "refund", orders[0])]
    return "; ".join(results)


def for_pydantic_ai() -> Any:
    from pydantic_ai.models.function import DeltaToolCall, FunctionModel

    async def stream(messages: list[Any], info: object) -> AsyncIterator[Any]:
        parts = [part for message in messages for part in message.parts]
        results = [part.content for part in parts if part.part_kind == "tool-return"]
        if isinstance(answer := reply(parts[0].content, results), str):
            for letter in answer:
                yield letter
        else:
            for index, (id, tool, order) in enumerate(answer):
                yield {index: DeltaToolCall(tool, json.dumps({"order": order}), tool_call_id=id)}

    return FunctionModel(stream_function=stream)


def for_langgraph() -> Any:
    from langchain_core.messages import AIMessage
    from langchain_core.runnables import RunnableLambda

    async def respond(messages: list[Any]) -> AIMessage:
        results = [message.content for message in messages if message.type == "tool"]
        if isinstance(answer := reply(messages[0].content, results), str):
            return AIMessage(answer)
        calls = [{"id": id, "name": tool, "args": {"order": order}} for id, tool, order in answer]
        return AIMessage("", tool_calls=calls)

    return RunnableLambda(respond)


def for_openai_agents() -> Any:
    from agents import ModelResponse, Usage
    from openai.types.responses import ResponseFunctionToolCall, ResponseOutputMessage

    class Scripted:
        async def get_response(self, *, input: list[Any], **_: object) -> ModelResponse:
            results = [item["output"] for item in input if "output" in item]
            output: list[Any]
            if isinstance(answer := reply(input[0]["content"], results), str):
                text = {"type": "output_text", "text": answer, "annotations": []}
                message = {"id": "1", "type": "message", "role": "assistant", "status": "completed"}
                output = [ResponseOutputMessage.model_validate(message | {"content": [text]})]
            else:
                output = [
                    ResponseFunctionToolCall(
                        type="function_call",
                        call_id=id,
                        name=tool,
                        arguments=json.dumps({"order": order}),
                    )
                    for id, tool, order in answer
                ]
            return ModelResponse(output, Usage(requests=1), None)

    return Scripted()
