"""Live through a year of a subscription, on a sandbox's clock. From docs/examples:

    python -m subscription

In real time, serve it with `everystep worker subscription.workflows`, and then:

    everystep start subscription customer-1 900 --id subscription-1
    everystep send subscription-1 command pause
"""

import asyncio
from datetime import timedelta

from everystep.testing import Sandbox
from subscription.workflows import subscription


async def main() -> None:
    async with Sandbox() as sandbox:
        handle = await sandbox.start(subscription("customer-1", 900))
        for days, command in (100, "pause"), (150, "resume"), (115, "cancel"):
            await sandbox.advance(timedelta(days=days))
            print(f"{command} on {await sandbox.now():%Y-%m-%d}")
            await handle.send("command", command)
        print(await handle.result())


if __name__ == "__main__":
    asyncio.run(main())
