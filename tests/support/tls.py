"""TLS in front of a Postgres that was built without it."""

import asyncio
import ssl
from contextlib import suppress
from pathlib import Path
from typing import Self

import trustme

from support.network import Target

_SSL_REQUEST = bytes.fromhex("0000000804d2162f")


class TlsFront:
    """`async with TlsFront(url, folder) as front:` takes only TLS, on loopback at `front.url`.

    `front.root` is the file of the authority that signed its certificate.
    """

    def __init__(self, url: str, folder: Path) -> None:
        self._target = Target(url)
        self._authority = trustme.CA()
        self._links: set[asyncio.Task] = set()
        self.root = str(folder / "root.pem")
        self._authority.cert_pem.write_to_path(self.root)
        self.logins = 0
        self.show()

    def show(self, host: str = "127.0.0.1", *, trusted: bool = True) -> None:
        """Change the certificate, and drop every open connection."""
        self._context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        authority = self._authority if trusted else trustme.CA()
        authority.issue_cert(host).configure_cert(self._context)
        for link in self._links:
            link.cancel()

    async def __aenter__(self) -> Self:
        self._listener = await asyncio.start_server(self._accept, "127.0.0.1", 0)
        self.url = self._target.through(self._listener.sockets[0].getsockname()[1]).split("?")[0]
        return self

    async def __aexit__(self, *_: object) -> None:
        self._listener.close()
        self.show()
        await asyncio.gather(*self._links, return_exceptions=True)

    def _accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._links.add(link := asyncio.create_task(self._serve(reader, writer)))
        link.add_done_callback(self._links.discard)
        link.add_done_callback(lambda _: writer.transport.abort())

    async def _serve(self, requests: asyncio.StreamReader, client: asyncio.StreamWriter) -> None:
        with suppress(OSError, asyncio.IncompleteReadError):
            if await requests.readexactly(8) != _SSL_REQUEST:
                return
            client.write(b"S")
            await client.start_tls(self._context)
            replies, server = await self._target.open()
            self.logins += 1
            pumps = [
                asyncio.create_task(_pump(*way)) for way in [(requests, server), (replies, client)]
            ]
            try:
                await asyncio.wait(pumps, return_when=asyncio.FIRST_COMPLETED)
            finally:
                server.transport.abort()
                for pump in pumps:
                    pump.cancel()


async def _pump(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    with suppress(OSError):
        while chunk := await reader.read(1 << 16):
            writer.write(chunk)
            await writer.drain()
