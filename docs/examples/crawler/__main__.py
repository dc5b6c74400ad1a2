"""Serve a site of 20,000 pages on loopback, and crawl it. From docs/examples:

    python -m crawler

With `EVERYSTEP_URL=embedded:db`, kill it midway and run it again: it goes on.
"""

import asyncio
import os

from crawler.site import Site
from crawler.workflows import crawl
from everystep import Engine


async def main() -> None:
    site = Site(20_000, [("127.0.0.1", port) for port in range(8401, 8405)])
    async with site, Engine(os.environ.get("EVERYSTEP_URL", "embedded:")) as engine:
        handle = await engine.start(crawl(site.url(0), site.hosts), id="crawl-1")
        async for progress in handle.watch():
            print(progress.value)
        print(await handle.result())
    print(f"The site had {site.hits.total()} requests, at most {site.busiest} at once per host.")


if __name__ == "__main__":
    asyncio.run(main())
