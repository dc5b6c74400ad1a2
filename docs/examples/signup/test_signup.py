"""The site as it is deployed: gunicorn with --preload, a worker, and a Postgres of their own."""

import os
import socket
import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import httpx
import pytest

from everystep import Client

HERE = Path(__file__).parent


@pytest.fixture(scope="module")
def client() -> Iterator[Client]:
    with Client("embedded:") as client:
        yield client


@contextmanager
def running(client: Client, *command: str, fd: int | None = None) -> Iterator[None]:
    with subprocess.Popen(
        [sys.executable, "-m", *command],
        cwd=HERE,
        env=os.environ | {"EVERYSTEP_URL": client.url},
        pass_fds=[fd] if fd else [],
    ) as process:
        try:
            yield
        finally:
            process.terminate()
    assert process.returncode == 0


@pytest.fixture(scope="module")
def site(client: Client) -> Iterator[httpx.Client]:
    environment = os.environ | {"EVERYSTEP_URL": client.url}
    subprocess.run([sys.executable, "manage.py", "migrate"], cwd=HERE, env=environment, check=True)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        fd, port = listener.fileno(), listener.getsockname()[1]
        options = "--preload", "--workers=2", "--threads=4", "--no-control-socket"
        with (
            running(client, "gunicorn", *options, f"--bind=fd://{fd}", "mysite.wsgi", fd=fd),
            running(client, "everystep", "worker", "mysite.worker"),
            httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=60, trust_env=False) as site,
        ):
            yield site


def sign_up(site: httpx.Client, name: str, email: str) -> httpx.Response:
    return site.post("/accounts", data={"name": name, "email": email})


def runs(client: Client) -> set[str]:
    return {run.id for run in client.list(workflow="onboard")}


def test_a_confirmed_account_becomes_active(site: httpx.Client, client: Client) -> None:
    assert sign_up(site, "ana", "ana@example.com").status_code == 202
    assert site.get("/accounts/ana").json()["is_active"] is False
    assert site.post("/accounts/ana/confirmation").json() == {"account": "active"}
    assert site.get("/accounts/ana").json() == {"is_active": True, "onboarding": "done"}
    assert [each.name for each in client.schedules()] == ["count-accounts"]


def test_a_rollback_leaves_no_run(site: httpx.Client, client: Client) -> None:
    assert sign_up(site, "bo", "bo@example.com").status_code == 202
    before = runs(client)
    assert sign_up(site, "bo-again", "bo@example.com").status_code == 409
    assert site.get("/accounts/bo-again").status_code == 404
    assert runs(client) == before


def test_rival_requests_leave_one_run_for_each_account(site: httpx.Client, client: Client) -> None:
    before = runs(client)
    with ThreadPoolExecutor(8) as pool:
        replies = list(
            pool.map(lambda n: sign_up(site, f"user-{n}", f"{n // 4}@example.com"), range(40))
        )
    assert sorted(reply.status_code for reply in replies) == [202] * 10 + [409] * 30
    assert runs(client) - before == {each.json()["run"] for each in replies if each.is_success}
