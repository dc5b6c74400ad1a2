"""The databases that a run can have, and the faults of each. Every method blocks.

A crash kills processes, not the machine.
"""

import re
import time
from collections import Counter
from contextlib import ExitStack
from typing import Self

from support.citus import Citus
from support.cluster import Cluster

from chaos.schedule import Blow, Settings

_POSTGRES = {
    "max_connections": 150,
    "max_wal_size": "256MB",
    "wal_keep_size": "256MB",
    "wal_retrieve_retry_interval": "50ms",
}
_SEEK_FOR = 20
# Citus names a prepared transaction after the server that leads it, and the coordinator is 0.
_PREPARED = "select gid from pg_prepared_xacts where starts_with(gid, 'citus_0_')"
_SHARDS = """
pg_dist_shard join pg_dist_shard_placement using (shardid)
where logicalrelid = 'everystep.runs'::regclass
"""
_PLACES = f"select nodeport from {_SHARDS}"
_MOVE = f"""
select 'moved', citus_move_shard_placement(shardid, nodename, nodeport, nodename, {{1}})
from (select * from {_SHARDS} and nodeport = {{0}} limit 1) s
"""
_RECOVERED = re.compile(r"recovered a prepared transaction.*\n.*(COMMIT|ROLLBACK) PREPARED")


class Replicated:
    """A primary, with a synchronous standby if it is to fail over."""

    def __init__(self, settings: Settings) -> None:
        self._needs_standby = settings.faults and "failover" in settings.kinds
        self._clusters: list[Cluster] = []  # the primary, then its standby

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            stack.push(self)
            self._clusters.append(Cluster(**_POSTGRES).__enter__())
            self._clusters[0].cheapen_logins()
            if self._needs_standby:
                self._add_standby()
            stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        while self._clusters:
            self._clusters.pop().__exit__()

    @property
    def url(self) -> str:
        return self._clusters[0].url

    def crash(self, blow: Blow) -> bool:
        return _crash(self._clusters[0], blow)

    def lose_primary(self) -> None:
        self._clusters.pop(0).__exit__()

    def promote(self) -> None:
        self._clusters[0].promote()
        self._add_standby()

    def recoveries(self) -> Counter[str]:
        return Counter()

    def _add_standby(self) -> None:
        self._clusters.append(self._clusters[0].standby().__enter__())
        # This commit waits for the standby, which then has all that came before it too.
        self._clusters[0].sql("select pg_logical_emit_message(true, 'chaos', '')")


class Distributed(Citus):
    def __init__(self, settings: Settings) -> None:
        super().__init__(settings.nodes, max_wal_size=_POSTGRES["max_wal_size"])

    def crash(self, blow: Blow) -> bool:
        return _crash(self.coordinator, blow)

    def node_crash(self, blow: Blow) -> bool:
        return _crash(self.nodes[blow.node], blow)

    def crash_in_commit(self, blow: Blow) -> bool:
        return self._freeze_in_commit(blow) and self.crash(blow)

    def node_crash_in_commit(self, blow: Blow) -> bool:
        if not self._freeze_in_commit(blow):
            return False
        node = self.nodes[blow.node]
        node.crash()
        self.coordinator.thaw()
        time.sleep(blow.extra)
        node.start()
        return True

    def move(self, blow: Blow) -> bool:
        """A shard goes from the fullest node to the emptiest, as in a rebalance."""
        ports = [str(node.port) for node in self.nodes]
        target, *_, source = sorted(ports, key=self.coordinator.sql(_PLACES).split().count)
        return "moved" in self.coordinator.sql(_MOVE.format(source, target))

    def recoveries(self) -> Counter[str]:
        """How Citus has ended the two-phase commits that crashes cut short, by its own logs."""
        found = (how for server in self.servers for how in _RECOVERED.findall(server.log()))
        return Counter("committed" if how == "COMMIT" else "rolled back" for how in found)

    def _freeze_in_commit(self, blow: Blow) -> bool:
        """Leave the coordinator frozen between the two phases of a commit on the blow's node."""
        node, deadline = self.nodes[blow.node], time.monotonic() + _SEEK_FOR
        ours = f"{_PREPARED} and prepared > '{node.sql('select now()')}'"
        while time.monotonic() < deadline:
            self.coordinator.freeze()
            # Twice, since a second phase may have been on its way.
            if (found := node.sql(ours)) and found == node.sql(ours):
                return True
            self.coordinator.thaw()
            time.sleep(0.05)
        return False


def _crash(server: Cluster, blow: Blow) -> bool:
    server.crash()
    time.sleep(blow.extra)
    server.start()
    return True
