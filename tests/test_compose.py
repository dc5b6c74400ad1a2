"""What docker-compose.yml says. No container is started."""

from pathlib import Path

import yaml


def test_postgres_is_on_loopback_with_a_volume_and_a_health_check():
    compose = yaml.safe_load((Path(__file__).parents[1] / "docker-compose.yml").read_text())
    postgres = compose["services"]["postgres"]
    [port], [volume] = postgres["ports"], postgres["volumes"]
    assert port.startswith("127.0.0.1:")
    assert volume.partition(":")[0] in compose["volumes"]
    assert "pg_isready" in postgres["healthcheck"]["test"]
