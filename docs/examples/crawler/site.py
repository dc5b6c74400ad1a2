"""A made-up web site on loopback, spread over several hosts."""

import asyncio
from collections import Counter
from contextlib import AsyncExitStack
from functools import partial
from typing import Self


class Site(AsyncExitStack):
    """Page n links to ten further pages, and home. The home page also has a dead link."""

    def __init__(self, pages: int, addresses: list[tuple[str, int]]) -> None:
        super().__init__()
        self.pages, self.addresses = pages, addresses
        self.hosts: list[str] = []
        self.hits: Counter[int] = Counter()
        self.flaky: set[int] = set()  # pages whose first answer is a 503
        self.busiest = 0  # the most requests that one host has had at once
        self._busy: Counter[int] = Counter()

    async def __aenter__(self) -> Self:
        for index, (ip, port) in enumerate(self.addresses):
            server = await asyncio.start_server(partial(self._serve, index), ip, port)
            await self.enter_async_context(server)
            self.hosts.append(f"{ip}:{server.sockets[0].getsockname()[1]}")
        return self

    def url(self, page: int) -> str:
        return f"http://{self.hosts[page % len(self.hosts)]}/{page}"

    def _answer(self, page: int) -> str:
        self.hits[page] += 1
        if page >= self.pages:
            return "HTTP/1.0 404 Not Found\r\n\r\n"
        if page in self.flaky and self.hits[page] == 1:
            return "HTTP/1.0 503 Service Unavailable\r\n\r\n"
        links = [*range(10 * page + 1, min(10 * page + 11, self.pages)), 0 if page else self.pages]
        return "HTTP/1.0 200 OK\r\n\r\n" + "".join(f'<a href="{self.url(n)}">.</a>' for n in links)

    async def _serve(
        self, host: int, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
    ) -> None:
        self._busy[host] += 1
        self.busiest = max(self.busiest, self._busy[host])
        try:
            request = await reader.readuntil(b"\r\n\r\n")
            await asyncio.sleep(0.005)
            writer.write(self._answer(int(request.split()[1][1:])).encode())
        except (asyncio.IncompleteReadError, ConnectionError):
            pass  # the client went away
        finally:
            self._busy[host] -= 1
            writer.close()
