"""Publishing a model's text, from inside the step of its request."""

from collections.abc import AsyncIterable, AsyncIterator
from typing import Any

from pydantic_ai import (
    AgentStreamEvent,
    PartDeltaEvent,
    PartStartEvent,
    RunContext,
    TextPart,
    TextPartDelta,
)
from pydantic_ai.agent import EventStreamHandler

from everystep.replay import context


async def publish_text(
    handler: EventStreamHandler[Any] | None,
    ctx: RunContext[Any],
    events: AsyncIterable[AgentStreamEvent],
) -> None:
    """Each piece is published as it comes. The whole is kept, for a reader that comes late."""
    here, pieces = context.current(), []

    async def published() -> AsyncIterator[AgentStreamEvent]:
        async for event in events:
            here.heartbeat()
            if piece := _text_in(event):
                pieces.append(piece)
                here.publish({"delta": piece}, keep=False)
            yield event

    stream = published()
    if handler:
        await handler(ctx, stream)
    async for _ in stream:  # whatever the handler has left
        pass
    # Published even if empty, to replace any text from an attempt that was cut off.
    here.publish({"text": "".join(pieces)})


def _text_in(event: AgentStreamEvent) -> str:
    match event:
        case PartStartEvent(part=TextPart(content=text)):
            return text
        case PartDeltaEvent(delta=TextPartDelta(content_delta=text)):
            return text
    return ""
