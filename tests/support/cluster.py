"""A Postgres cluster of a test's own, to stop, crash and fail over."""

import os
import secrets
import shutil
import signal
import subprocess
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Self

import psutil

from everystep.store.embedded import as_owner, runnable_binaries, scratch_folder
from support.network import free_port


class Cluster:
    """`with Cluster(max_connections=20) as cluster:` listens on loopback at `cluster.url`.

    Methods block until their effect is complete; under a live engine, call them in a thread.
    The programs come from `binaries`, or the folder EVERYSTEP_TEST_PGBIN, or are the embedded ones.
    """

    def __init__(
        self,
        *,
        standby_of: "Cluster | None" = None,
        copy_of: "Cluster | None" = None,
        binaries: Path | None = None,
        **settings: object,
    ) -> None:
        """A `copy_of` a stopped server begins with that one's data, which is quicker to make."""
        self.port = free_port()
        self._primary, self._original = standby_of, copy_of
        self._binaries = binaries or os.environ.get("EVERYSTEP_TEST_PGBIN")
        source = standby_of or copy_of
        self.password = source.password if source else secrets.token_hex(16)
        self._settings = {
            "listen_addresses": "127.0.0.1",
            "port": self.port,
            "unix_socket_directories": "",
            **settings,
        }
        self._process: subprocess.Popen | None = None
        self.url = url_of(self)

    def __enter__(self) -> Self:
        self.folder = scratch_folder()
        try:
            self._bin = Path(self._binaries or runnable_binaries(self.folder))
            if self._primary:
                self._follow(self._primary)
            elif self._original:
                self._run("/bin/cp", "-a", str(self._original.folder / "data"), "data")
                self.start()
            else:
                self._create()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.crash()
        shutil.rmtree(self.folder)

    def start(self) -> None:
        settings = [f"--{name}={value}" for name, value in self._settings.items()]
        with open(self.folder / "log", "ab") as log:
            self._process = subprocess.Popen(
                [self._bin / "postgres", "-D", "data", *settings],
                stdout=log,
                stderr=log,
                **as_owner(self.folder),
            )
        self._wait_until(lambda: self._run("pg_isready", "-d", self.url, check=False), "accepting")

    def stop(self) -> None:
        """Shut down cleanly, disconnecting clients."""
        if process := self._process:
            process.send_signal(signal.SIGINT)
            process.wait(60)
            self._process = None

    def crash(self) -> None:
        """Kill every server process, so that the next start recovers from the log."""
        if not (process := self._process):
            return
        self._process = None
        if process.poll() is not None:
            return
        for backend in _signal_all(process, signal.SIGKILL):
            with suppress(psutil.NoSuchProcess):
                while backend.status() != psutil.STATUS_ZOMBIE:
                    time.sleep(0.005)
        process.kill()
        process.wait()
        self._free_shared_memory()

    def cheapen_logins(self) -> None:
        """Hash the password once, not thousands of times. It is random, so that loses nothing."""
        self.sql(f"set scram_iterations = 1; alter role postgres password '{self.password}'")

    def freeze(self) -> None:
        """Stop every server process where it is, until `thaw` or `crash`."""
        _signal_all(self._process, signal.SIGSTOP)

    def thaw(self) -> None:
        _signal_all(self._process, signal.SIGCONT)
        self._process.send_signal(signal.SIGCONT)

    def log(self) -> str:
        return (self.folder / "log").read_text(errors="replace")

    def restart(self) -> None:
        self.stop()
        self.start()

    def standby(self) -> "Cluster":
        """A synchronous standby, to enter with `with`. Commits here wait while it is down."""
        return Cluster(standby_of=self, **self._settings_to_inherit())

    def promote(self) -> None:
        """Make this standby a primary. Crash or stop the old primary first."""
        self._synchronize_with("")
        self.sql("SELECT pg_promote()")

    def sql(self, statement: str) -> str:
        return self._run("psql", "-XAt", "-d", self.url, "-c", statement).strip()

    def cpu_seconds(self) -> float:
        """What the server's processes, living and ended, have used since it last started."""
        server = psutil.Process(self._process.pid)
        total = 0.0
        for process in [*server.children(), server]:
            with suppress(psutil.NoSuchProcess):
                total += sum(process.cpu_times()[:4])
        return total

    def _create(self) -> None:
        password = self.folder / "password"
        password.write_text(self.password)
        password.chmod(0o644)
        login = ["-Upostgres", "--auth=scram-sha-256", "--pwfile=password"]
        self._run("initdb", "-D", "data", *login, "--encoding=UTF8", "--no-locale", "--no-sync")
        self.start()

    def _follow(self, primary: "Cluster") -> None:
        name = f"standby_{self.port}"
        source = f"{primary.url}?application_name={name}"
        self._run("pg_basebackup", "-D", "data", "-d", source, "-R", "-cfast", "--no-sync")
        self.start()
        primary._synchronize_with(name)
        state = f"SELECT sync_state FROM pg_stat_replication WHERE application_name = '{name}'"
        self._wait_until(lambda: primary.sql(state), "sync")

    def _settings_to_inherit(self) -> dict[str, object]:
        return {name: value for name, value in self._settings.items() if name != "port"}

    def _synchronize_with(self, standby: str) -> None:
        self.sql(f"ALTER SYSTEM SET synchronous_standby_names = '{standby}'")
        self.sql("SELECT pg_reload_conf()")

    def _free_shared_memory(self) -> None:
        # A killed server leaves its System V segment behind, and the kernel has only so many.
        with suppress(OSError, IndexError):
            lines = (self.folder / "data" / "postmaster.pid").read_text().splitlines()
            subprocess.run(["ipcrm", "-m", lines[6].split()[1]], capture_output=True)

    def _wait_until(self, probe: Callable[[], str], word: str) -> None:
        deadline = time.monotonic() + 60
        while word not in probe().split():
            if self._process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"Postgres is not ready:\n{self.log()}")
            time.sleep(0.02)

    def _run(self, program: str, *args: str, check: bool = True) -> str:
        command = [self._bin / program, *args]
        done = subprocess.run(command, capture_output=True, text=True, **as_owner(self.folder))
        if check and done.returncode:
            raise RuntimeError(f"{program} failed: {done.stderr}")
        return done.stdout


def _signal_all(server: subprocess.Popen, number: int) -> list[psutil.Process]:
    """Signal the server's children. It is left stopped, so that it forks none after the listing."""
    server.send_signal(signal.SIGSTOP)
    backends = psutil.Process(server.pid).children()
    for backend in backends:
        with suppress(psutil.NoSuchProcess):
            backend.send_signal(number)
    return backends


def url_of(*clusters: Cluster) -> str:
    """One URL for a primary and its standbys."""
    hosts = ",".join(f"127.0.0.1:{cluster.port}" for cluster in clusters)
    return f"postgresql://postgres:{clusters[0].password}@{hosts}/postgres"
