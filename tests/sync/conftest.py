import secrets

import psycopg
import pytest
from support.workers import Workers

from everystep import Client


@pytest.fixture
def client(database_url, schema):
    with Client(database_url, schema=schema) as client:
        yield client


@pytest.fixture(scope="module")
def served(database_url, tmp_path_factory):
    """The schema of a worker process, which one module's tests share."""
    schema, folder = f"test_{secrets.token_hex(6)}", tmp_path_factory.mktemp("worker")
    with Workers("sync.sync_flows:WORKFLOWS", folder, url=database_url, schema=schema) as workers:
        workers.spawn()
        yield schema
    with psycopg.connect(database_url) as db:
        db.execute(f"drop schema if exists {schema} cascade")
