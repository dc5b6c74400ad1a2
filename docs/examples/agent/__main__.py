"""Run the agent, and answer its requests at the terminal. From docs/examples:

    python -m agent

Or serve it with `everystep worker agent.workflows`, and then:

    everystep start agent order-7 --id agent-1
    everystep send agent-1 decision-1 '{"approved": true}'
"""

import asyncio

from agent.workflows import Decision, agent
from everystep import Engine


async def main() -> None:
    async with Engine("embedded:") as engine:
        handle = await engine.start(agent("order-7"))
        async for progress in handle.watch():
            request = progress.value
            question = f"Allow {request['tool']} of {request['argument']}? [y/N] "
            answer = await asyncio.to_thread(input, question)
            await handle.send(request["event"], Decision(answer == "y", "asked at the terminal"))
        print(await handle.result())


if __name__ == "__main__":
    asyncio.run(main())
