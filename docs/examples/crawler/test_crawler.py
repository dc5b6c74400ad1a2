"""The crawler on a `Sandbox`, against a real site on loopback."""

import asyncio

from crawler.site import Site
from crawler.workflows import PER_HOST, Report, crawl
from everystep.testing import Sandbox

ADDRESSES = [("127.0.0.1", 0)] * 4


async def test_two_crawls_share_each_hosts_limit(sandbox: Sandbox) -> None:
    async with Site(200, ADDRESSES) as site:
        crawls = (sandbox.run(crawl(site.url(0), site.hosts)) for _ in range(2))
        assert await asyncio.gather(*crawls) == [Report(200, [site.url(200)])] * 2
    assert set(site.hits.values()) == {2}
    assert site.busiest <= PER_HOST


async def test_a_restart_fetches_only_what_is_missing(sandbox: Sandbox) -> None:
    async with Site(200, ADDRESSES) as site:
        site.flaky = {50}
        handle = await sandbox.start(crawl(site.url(0), site.hosts))
        await sandbox.settle()
        await sandbox.restart()
        await sandbox.advance(1)
        assert (await handle.result()).fetched == 200
    assert [page for page, hits in site.hits.items() if hits > 1] == [50]


async def test_other_hosts_are_left_alone(sandbox: Sandbox) -> None:
    async with Site(200, ADDRESSES) as site:
        await sandbox.run(crawl(site.url(0), site.hosts[:1]))
    assert {page % 4 for page in site.hits} == {0}
