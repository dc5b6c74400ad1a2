"""What the tests of an agent's steps share."""

from datetime import timedelta

from everystep import (
    sleep,
    workflow,
)


async def double(n: int) -> int:
    return 2 * n


def asks(agent, **options):
    """A workflow that runs the agent, and then parks, so that all of it is replayed."""

    @workflow
    async def ask(prompt="go"):
        result = await agent.run(prompt, **options)
        await sleep("rest", 60)
        return result.output

    return ask


async def finish(sandbox, call):
    handle = await sandbox.start(call)
    await sandbox.advance(timedelta(days=1))
    return handle, await handle.result(timeout=10)
