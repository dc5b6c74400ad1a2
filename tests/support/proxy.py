"""A loopback TCP proxy that gives a database an unreliable network."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Self

from support.network import Target

# ReadyForQuery outside a transaction: whatever the request did is now committed or rolled back.
_IDLE = b"Z\x00\x00\x00\x05I"


@dataclass
class _Trap:
    matches: Callable[[bytes], bool]
    sprung: asyncio.Event


@dataclass(eq=False)
class _Link:
    client: asyncio.StreamWriter
    server: asyncio.StreamWriter | None = None
    trap: _Trap | None = None
    silent: bool = False

    def cut(self) -> None:
        for writer in filter(None, (self.client, self.server)):
            writer.transport.abort()

    def silence(self) -> None:
        self.silent = True


class Proxy:
    """`async with Proxy(url) as proxy:` serves `proxy.url` on the running loop.

    Set `delay` to add that many seconds in each direction, and `refusing` to drop new connections.
    """

    def __init__(self, url: str, *, delay: float = 0) -> None:
        self.delay = delay
        self.refusing = False
        self._target = Target(url)
        self._flowing = asyncio.Event()
        self._flowing.set()
        self._links: dict[_Link, asyncio.Task] = {}
        self._traps: list[_Trap] = []
        self._held: dict[bytes, tuple[asyncio.Event, asyncio.Event]] = {}
        self._sought: dict[bytes, asyncio.Future[_Link]] = {}

    async def __aenter__(self) -> Self:
        self._listener = await asyncio.start_server(self._accept, "127.0.0.1", 0)
        self.url = self._target.through(self._listener.sockets[0].getsockname()[1])
        return self

    async def __aexit__(self, *_: object) -> None:
        self.refusing = True
        self._listener.close()
        tasks = list(self._links.values())
        self.cut()
        await asyncio.gather(*tasks, return_exceptions=True)
        await self._listener.wait_closed()

    def cut(self) -> None:
        """Drop every open connection."""
        for link, task in self._links.items():
            link.cut()
            task.cancel()

    def silence(self) -> None:
        """Deliver nothing and close nothing, on old and new connections, until `restore`."""
        self._flowing.clear()

    def restore(self) -> None:
        """End silence and refusal. What was held back arrives late, unless it was `cut`."""
        self.refusing = False
        self._flowing.set()

    def lose_reply(self, matching: bytes | Callable[[bytes], bool]) -> asyncio.Event:
        """Let the next matching request run, then cut its connection in place of the reply.

        The returned event is set at that moment. A prepared statement's text is sent only once,
        so match one of its arguments, or `b"COMMIT"`.
        """
        matches = matching if callable(matching) else lambda request: matching in request
        self._traps.append(trap := _Trap(matches, asyncio.Event()))
        return trap.sprung

    def disarm(self) -> None:
        """Forget every `lose_reply` that no request has matched."""
        self._traps.clear()

    def find(self, request: bytes) -> asyncio.Future[_Link]:
        """The next connection to send these bytes, to `cut` or `silence` alone."""
        return self._sought.setdefault(request, asyncio.get_running_loop().create_future())

    def hold(self, request: bytes, until: asyncio.Event) -> asyncio.Event:
        """Keep back the next request with these bytes. The returned event is set when it comes."""
        self._held[request] = (arrived := asyncio.Event()), until
        return arrived

    def redirect(self, url: str) -> None:
        """Send new connections to another server."""
        self._target = Target(url)

    def _accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        link = _Link(writer)
        if self.refusing:
            link.cut()
            return
        self._links[link] = task = asyncio.create_task(self._serve(link, reader))
        task.add_done_callback(lambda _: self._links.pop(link))

    async def _serve(self, link: _Link, requests: asyncio.StreamReader) -> None:
        try:
            with suppress(OSError):
                replies, link.server = await self._target.open()
                async with asyncio.TaskGroup() as tasks:
                    for reader, forward in (requests, self._request), (replies, self._reply):
                        queue = asyncio.Queue(64)
                        tasks.create_task(self._read(reader, queue))
                        tasks.create_task(self._deliver(queue, link, forward))
        except* OSError:
            pass
        finally:
            link.client.close()
            if link.server:
                link.server.close()

    async def _read(self, reader: asyncio.StreamReader, queue: asyncio.Queue) -> None:
        # Chunks are stamped on arrival, so that a delay adds latency without capping throughput.
        with suppress(OSError):
            while chunk := await reader.read(1 << 16):
                await queue.put((asyncio.get_running_loop().time() + self.delay, chunk))
        await queue.put((0, b""))

    async def _deliver(self, queue: asyncio.Queue, link: _Link, forward: Callable) -> None:
        while True:
            due, chunk = await queue.get()
            if (wait := due - asyncio.get_running_loop().time()) > 0:
                await asyncio.sleep(wait)
            await self._flowing.wait()
            if not chunk:
                raise ConnectionResetError
            if not link.silent:
                await forward(link, chunk)

    async def _request(self, link: _Link, chunk: bytes) -> None:
        if not link.trap and (trap := next((t for t in self._traps if t.matches(chunk)), None)):
            self._traps.remove(trap)
            link.trap = trap
        if held := next((each for each in self._held if each in chunk), None):
            arrived, released = self._held.pop(held)
            arrived.set()
            await released.wait()
        for request in [each for each in self._sought if each in chunk]:
            self._sought.pop(request).set_result(link)
        await _write(link.server, chunk)

    async def _reply(self, link: _Link, chunk: bytes) -> None:
        # Earlier replies pass, since the client may need them to get as far as its commit.
        if link.trap and chunk.endswith(_IDLE):
            link.trap.sprung.set()
            raise ConnectionResetError
        await _write(link.client, chunk)


async def _write(writer: asyncio.StreamWriter, chunk: bytes) -> None:
    if writer.is_closing():  # for which uvloop would raise a RuntimeError
        raise ConnectionResetError
    writer.write(chunk)
    await writer.drain()
