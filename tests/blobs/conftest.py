from contextlib import nullcontext
from functools import partial
from pathlib import Path
from shutil import which

import pytest
from blob_kit import FLOWS, Bucket, Folder
from support.programs import lack
from support.seaweed import seaweed, use_only_its_credentials

from everystep import Engine
from everystep.worker import supervisor, worker


def needs_a_bucket(item):
    params = item.callspec.params if hasattr(item, "callspec") else {}
    return "bucket" in item.fixturenames or params.get("storage") == "bucket"


def pytest_collection_modifyitems(items):
    """The server is slow to warm up, which it can do during the other tests."""
    items.sort(key=lambda item: Path(__file__).parent in item.path.parents and needs_a_bucket(item))


@pytest.fixture(scope="session", autouse=True)
def starting(tmp_path_factory):
    with seaweed(tmp_path_factory.mktemp("seaweed")) if which("weed") else nullcontext() as server:
        yield server


@pytest.fixture(scope="session")
def s3(starting):
    return starting.ready() if starting else lack("weed (SeaweedFS) is not installed")


@pytest.fixture(autouse=True)
def upkeep_interval(monkeypatch):
    """Tests sweep when they choose to, and would otherwise race the workers' own rounds."""
    interval = {"seconds": 3600}

    def every(seconds, chore):
        is_sweep = chore.__name__ in ("clear_out", "sweep_blobs")
        return supervisor.every(interval["seconds"] if is_sweep else seconds, chore)

    monkeypatch.setattr(worker, "every", every)
    return interval


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path / "large values")


@pytest.fixture
def bucket(s3, schema, monkeypatch):
    use_only_its_credentials(monkeypatch)
    return Bucket(s3, schema)


@pytest.fixture
def storage(request):
    """A folder, unless the test says "bucket"."""
    return request.getfixturevalue(getattr(request, "param", "folder"))


@pytest.fixture
def new_engine(database_url, schema, storage):
    return partial(Engine, database_url, schema=schema, blobs=storage.url, workflows=FLOWS)


@pytest.fixture
async def engine(new_engine):
    async with new_engine() as opened:
        yield opened
