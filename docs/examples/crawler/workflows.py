"""Crawl breadth first. The frontier is plain local state, which a replay rebuilds."""

import re
from dataclasses import dataclass
from urllib.error import HTTPError
from urllib.parse import urljoin, urlsplit
from urllib.request import urlopen

from everystep import Limit, Retry, context, parallel, step, workflow

PER_HOST = 8


@dataclass
class Report:
    fetched: int
    broken: list[str]


def host(url: str) -> str:
    return urlsplit(url).netloc


# The limit holds across all crawls and all workers. A plain `def` step runs in a thread.
@step(limit=Limit(PER_HOST, by=host), retry=Retry(4, on=OSError))
def fetch(url: str) -> list[str]:
    """Gives a page's links. Only they are stored, and not the page."""
    try:
        with urlopen(url, timeout=10) as response:
            html = response.read().decode(errors="replace")
    except HTTPError as error:
        error.close()
        if error.code in (404, 410):
            raise LookupError(url) from None  # not worth a retry
        raise
    return [urljoin(url, link) for link in re.findall(r'href="([^"#]+)', html)]


@workflow
async def crawl(start: str, hosts: list[str]) -> Report:
    seen, frontier, report = {start}, [start], Report(0, [])
    while frontier:
        pages = await parallel(
            *(fetch(url, everystep_id="fetch-page") for url in frontier),
            everystep_id="level",
            return_exceptions=True,
        )
        found: set[str] = set()
        for url, links in zip(frontier, pages, strict=True):
            if isinstance(links, BaseException):
                report.broken.append(url)
            else:
                report.fetched += 1
                found.update(link for link in links if host(link) in hosts)
        frontier = sorted(found - seen)  # a set's own order differs between processes
        seen |= found
        context.current().publish(f"{report.fetched} fetched, {len(frontier)} to go")
    return report
