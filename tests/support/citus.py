"""A Citus cluster of a test's own: a coordinator and its nodes, on loopback.

Root's servers run as `nobody`, who must be able to read the folder of binaries.
"""

import os
from contextlib import ExitStack
from pathlib import Path
from typing import Self

import pytest

from support.cluster import Cluster
from support.programs import lack

BINARIES = "EVERYSTEP_TEST_CITUS"
MISSING = f"{BINARIES} does not name the bin folder of a Postgres that has Citus"
_SETTINGS = {
    "shared_preload_libraries": "citus",
    "wal_level": "logical",  # to move a shard while it is written to
    "max_connections": 300,
    "max_prepared_transactions": 600,
    "max_locks_per_transaction": 256,
    "citus.enable_statistics_collection": "off",
    "citus.enable_unsafe_triggers": "on",  # some tests put triggers on the engine's tables
    "citus.local_hostname": "127.0.0.1",
    "citus.node_conninfo": "sslmode=disable",
    "citus.recover_2pc_interval": "1s",
}
# Citus tells servers apart by this, and ours begin as copies of one.
_NEW_IDENTITY = """
update pg_dist_node_metadata
set metadata = metadata || jsonb_build_object('server_id', gen_random_uuid())
"""


def require_citus() -> None:
    """In CI only an empty variable, which somebody chose, may skip a test."""
    if os.environ.get(BINARIES) == "":
        pytest.skip(MISSING)
    if not binaries():
        lack(MISSING)


def binaries() -> Path | None:
    folder = os.environ.get(BINARIES)
    return Path(folder).resolve() if folder else None


class Citus:
    """`with Citus(nodes=2) as citus:` listens at `citus.url`.

    `coordinator` and each of `nodes` is a `Cluster`, to crash, stop and start. Methods block until
    their effect is complete; under a live engine, call them in a thread.
    """

    def __init__(self, nodes: int = 2, **settings: object) -> None:
        self.nodes: list[Cluster] = []
        self._first_nodes = nodes
        self._settings = _SETTINGS | settings

    def __enter__(self) -> Self:
        if not binaries():
            raise RuntimeError(MISSING)
        with ExitStack() as self._stack:
            self._blank = self._server()
            self._blank.sql("create extension citus")
            self._blank.cheapen_logins()
            login = f"password={self._blank.password}"
            self._blank.sql(f"insert into pg_dist_authinfo values (0, 'postgres', '{login}')")
            self._blank.stop()
            self.coordinator = self._server(copy_of=self._blank)
            self.url = self.coordinator.url
            port = self.coordinator.port
            self.coordinator.sql(f"select citus_set_coordinator_host('127.0.0.1', {port})")
            for _ in range(self._first_nodes):
                self.add_node()
            self._stack = self._stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    @property
    def servers(self) -> list[Cluster]:
        return [self.coordinator, *self.nodes]

    def add_node(self) -> Cluster:
        """It holds no shard of an existing table until the cluster is rebalanced."""
        node = self._server(copy_of=self._blank)
        node.sql(_NEW_IDENTITY)
        self.coordinator.sql(f"select citus_add_node('127.0.0.1', {node.port})")
        self.nodes.append(node)
        return node

    def _server(self, copy_of: Cluster | None = None) -> Cluster:
        server = Cluster(binaries=binaries(), copy_of=copy_of, **self._settings)
        return self._stack.enter_context(server)
