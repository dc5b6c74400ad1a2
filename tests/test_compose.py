"""What docker-compose.yml says. No container is started."""

from pathlib import Path

import pytest
import yaml

COMPOSE = yaml.safe_load((Path(__file__).parents[1] / "docker-compose.yml").read_text())
SERVICES = COMPOSE["services"]
CITUS = "coordinator", "node-1", "node-2"


@pytest.mark.parametrize("name", ["postgres", *CITUS])
def test_a_server_is_on_loopback_at_most_with_its_own_volume_and_a_health_check(name):
    server = SERVICES[name]
    ports, [volume] = server.get("ports", []), server["volumes"]
    assert [port.partition(":")[0] for port in ports] == ([] if "node" in name else ["127.0.0.1"])
    assert volume.partition(":")[0] == f"{name}-data"
    assert f"{name}-data" in COMPOSE["volumes"]
    assert "pg_isready" in server["healthcheck"]["test"]


def test_the_cluster_starts_only_when_asked_for_and_is_joined_once_its_servers_are_up():
    assert [name for name, each in SERVICES.items() if "profiles" not in each] == ["postgres"]
    joiner = SERVICES["citus"]
    assert joiner["depends_on"] == {name: {"condition": "service_healthy"} for name in CITUS}
    assert all(name in joiner["command"][0] for name in CITUS)
