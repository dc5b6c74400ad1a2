"""The loop. Each reply of the model is recorded, so a replay never asks it again."""

from dataclasses import dataclass
from datetime import timedelta

from agent.model import ToolCall, scripted_model
from everystep import InvalidPayload, Retry, context, once, receive, step, workflow

MAX_TURNS = 10


@dataclass
class Decision:
    approved: bool
    reason: str = ""


@step(retry=Retry(5, on=(ConnectionError, TimeoutError)), timeout=120)
async def ask_model(transcript: list[str]) -> ToolCall | str:
    return await scripted_model(transcript)


@step
async def look_up(order: str) -> str:
    return f"{order} arrived broken"


@step
async def refund(order: str) -> str:
    return f"refunded {order}"


async def ask_person(call: ToolCall, turn: int) -> Decision:
    # Each request has its own event, so a late or doubled answer cannot approve the next one.
    event = f"decision-{turn}"
    context.current().publish({"event": event, "tool": call.tool, "argument": call.argument})
    while True:
        try:
            return await receive("decision", Decision, event=event, timeout=timedelta(days=2))
        except InvalidPayload:
            continue  # a malformed answer is no answer
        except TimeoutError:
            return Decision(False, "nobody answered")


async def use_tool(call: ToolCall, turn: int) -> str:
    match call.tool:
        case "look_up":
            return await look_up(call.argument, everystep_id="look-up-order")
        case "refund":
            decision = await ask_person(call, turn)
            if not decision.approved:
                return f"refused: {decision.reason}"
            # One approval allows one try. If a crash hides its outcome, the run blocks.
            return await once("refund-order", refund, call.argument)
        case _:
            return f"there is no tool {call.tool}"


@workflow
async def agent(task: str) -> str:
    transcript = [task]
    for turn in range(MAX_TURNS):
        reply = await ask_model(transcript, everystep_id="ask-model")
        if isinstance(reply, str):
            return reply
        transcript.append(await use_tool(reply, turn))
    return "Out of turns."
