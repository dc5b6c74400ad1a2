"""Run the pydantic-ai agent, and answer it at the terminal. From docs/examples:

python -m agent
"""

import asyncio

from pydantic_ai import DeferredToolResults

from agent.with_pydantic_ai import support
from everystep import Engine
from everystep.pydantic_ai import resolve_external_event


async def main() -> None:
    async with Engine("embedded:") as engine:
        handle = await engine.start(support("order-7 order-8"))
        async for progress in handle.watch():
            match progress.value:
                case {"delta": piece}:
                    print(piece, end="", flush=True)
                case {"token": token, "calls": calls}:
                    results = DeferredToolResults()
                    for id, call in calls.items():
                        answer = await asyncio.to_thread(input, f"Allow {call}? [y/N] ")
                        results.approvals[id] = answer == "y"
                    await resolve_external_event(engine, token, results)
        print()


if __name__ == "__main__":
    asyncio.run(main())
