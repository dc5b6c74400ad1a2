"""PgBouncer in transaction mode."""

import shutil
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from everystep.store.embedded import as_owner, scratch_folder
from support.network import Target, free_port
from support.programs import require


@contextmanager
def pgbouncer(url: str, **settings: object) -> Iterator[str]:
    """Yield a URL that reaches `url` through PgBouncer. `settings` go into its configuration."""
    program, target, port = require("pgbouncer"), Target(url), free_port()
    settings = {
        "listen_addr": "127.0.0.1",
        "listen_port": port,
        "unix_socket_dir": "",
        "pool_mode": "transaction",
        "auth_type": "scram-sha-256" if target.password else "trust",
        "auth_file": "users",
        "max_client_conn": 500,
        # Hands out server connections in turn, which exposes any reliance on connection state.
        "server_round_robin": 1,
        **settings,
    }
    lines = ["[databases]", f"* = host={target.host} port={target.port}", "[pgbouncer]"]
    lines += [f"{name} = {value}" for name, value in settings.items()]
    password = target.password.replace('"', '""')

    with ExitStack() as stack:
        folder = scratch_folder()
        stack.callback(shutil.rmtree, folder)
        for name, text in ("ini", "\n".join(lines)), ("users", f'"{target.user}" "{password}"'):
            (folder / name).write_text(text + "\n")
            (folder / name).chmod(0o644)
        log = stack.enter_context(open(folder / "log", "wb"))
        process = subprocess.Popen([program, "ini"], stdout=log, stderr=log, **as_owner(folder))
        stack.enter_context(process)
        stack.callback(process.kill)
        if not _listens(process, port):
            raise RuntimeError(f"PgBouncer did not start:\n{(folder / 'log').read_text()}")
        yield target.through(port)


def _listens(process: subprocess.Popen, port: int) -> bool:
    deadline = time.monotonic() + 30
    while process.poll() is None and time.monotonic() < deadline:
        with suppress(ConnectionRefusedError), socket.create_connection(("127.0.0.1", port)):
            return True
        time.sleep(0.02)
    return False
