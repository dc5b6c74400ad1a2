"""Addresses on the loopback interface."""

import asyncio
import getpass
import socket
from urllib.parse import quote

from everystep.store.url import connect_options


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class Target:
    """Where a URL leads (its first host), and as whom."""

    def __init__(self, url: str) -> None:
        options = connect_options(url)
        self.host: str = options["host"][0]
        self.port: int = options["port"][0]
        self.user: str = options.get("user") or getpass.getuser()
        self.password: str = options.get("password", "")
        self.database: str = options.get("database", self.user)

    async def open(self) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
        if self.host.startswith("/"):
            return await asyncio.open_unix_connection(f"{self.host}/.s.PGSQL.{self.port}")
        return await asyncio.open_connection(self.host, self.port)

    def through(self, port: int) -> str:
        """The same login on a loopback port, without TLS so that a proxy can read the traffic."""
        login = f"{quote(self.user, safe='')}:{quote(self.password, safe='')}"
        return f"postgresql://{login}@127.0.0.1:{port}/{quote(self.database)}?sslmode=disable"
