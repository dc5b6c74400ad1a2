"""A real S3-compatible server on the loopback interface."""

import json
import os
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import botocore.session
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from support.programs import require

BUCKET, KEY_ID, SECRET = "blobs", "AKIAEVERYSTEPTESTS", "not-a-real-secret-7f3a"
_SERVICES = "master", "volume", "filer", "s3"


class Seaweed:
    def __init__(self, port: int, process: subprocess.Popen, log: Path) -> None:
        self.port, self._process, self._log = port, process, log
        self.s3 = botocore.session.Session().create_client(
            "s3",
            "us-east-1",
            endpoint_url=f"http://127.0.0.1:{port}",
            aws_access_key_id=KEY_ID,
            aws_secret_access_key=SECRET,
            config=Config(proxies={}, retries={"total_max_attempts": 1}, read_timeout=30),
        )

    def url(self, prefix: str, port: int | None = None) -> str:
        return f"s3://{BUCKET}/{prefix}?endpoint=http://127.0.0.1:{port or self.port}"

    def ready(self) -> "Seaweed":
        """For its first 15 s, a new server keeps every write but the first waiting."""
        deadline = time.monotonic() + 90
        while self._process.poll() is None and time.monotonic() < deadline:
            try:
                if not self.s3.list_buckets()["Buckets"]:
                    self.s3.create_bucket(Bucket=BUCKET)
                for _ in range(2):
                    self.s3.put_object(Bucket=BUCKET, Key="ready", Body=bytes(2**20))
                return self
            except (BotoCoreError, ClientError):
                time.sleep(0.1)
        raise RuntimeError(f"SeaweedFS did not start:\n{self._log.read_text()[-3000:]}")

    def close(self) -> None:
        self.s3.close()


def use_only_its_credentials(monkeypatch) -> None:
    """With these given, no client looks for a metadata service."""
    for name in list(os.environ):
        if name.lower().endswith("_proxy") or name.startswith("AWS_"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", KEY_ID)
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", SECRET)


def _free_ports(count: int) -> list[int]:
    with ExitStack() as stack:
        listeners = [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)
        ]
        return [listener.getsockname()[1] for listener in listeners]


@contextmanager
def seaweed(folder: Path) -> Iterator[Seaweed]:
    program, ports = require("weed"), _free_ports(2 * len(_SERVICES))
    login = {"accessKey": KEY_ID, "secretKey": SECRET}
    identity = {"name": "tests", "credentials": [login], "actions": ["Admin", "Read", "Write"]}
    (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
    options = [
        *("-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false", f"-dir={folder}"),
        *("-master.peers=none", "-master.volumeSizeLimitMB=20000", "-volume.max=16"),
        *("-s3", "-s3.config=s3.json", "-s3.port.iceberg=0"),
        *("-filer.localSocket=filer.sock", "-s3.localSocket=s3.sock"),
    ]
    for service, http, grpc in zip(_SERVICES, ports[::2], ports[1::2], strict=True):
        options += f"-{service}.port={http}", f"-{service}.port.grpc={grpc}"
    settings = os.environ | {"WEED_MASTER_VOLUME_GROWTH_COPY_1": "1"}
    with (
        (folder / "log").open("w") as log,
        subprocess.Popen(
            [program, "server", *options], cwd=folder, env=settings, stdout=log, stderr=log
        ) as weed,
    ):
        try:
            with closing(Seaweed(ports[-2], weed, folder / "log")) as server:
                yield server
        finally:
            weed.kill()
            for service, port in zip(_SERVICES, ports[1::2], strict=True):
                Path(f"/tmp/seaweedfs-{service}-grpc-{port}.sock").unlink(missing_ok=True)
