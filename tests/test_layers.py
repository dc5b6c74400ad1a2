import ast
from pathlib import Path

import pytest
from support.layers import circles, io_in_replay, private_reads, read, upward_imports

import everystep

# A module imports only from its own part and from rows above it.
LAYERS = [
    {"errors", "logs"},
    {"extras", "offload"},
    {"model", "views"},
    {"codec"},
    {"source"},
    {"replay"},
    {"ops", "context"},
    {"store"},
    {"client"},
    {"worker"},
    {"lifetime"},
    {"engine"},
    {"sync", "testing", "telemetry", "pydantic_ai"},
    {"tools"},
    {"check", "dashboard", "pytest_plugin"},
    {"__main__", "__init__"},
]


@pytest.fixture(scope="module")
def package():
    return read(Path(everystep.__file__).parent)


def breaches(rule, files):
    return [f"{file}: {problem}" for file, problem in rule(files)]


def made_up(**files):
    """A package. In a file's name, `__` stands for a slash."""
    return {f"{name.replace('__', '/')}.py": ast.parse(text) for name, text in files.items()}


def test_imports_go_one_way(package):
    assert list(upward_imports(package, LAYERS)) == []


def test_no_files_import_each_other_in_a_circle(package):
    assert breaches(circles, package) == []


def test_replay_touches_no_socket_file_thread_or_clock(package):
    assert breaches(io_in_replay, package) == []


def test_no_module_reads_another_objects_private_fields(package):
    assert breaches(private_reads, package) == []


IMPORTS = [
    "import everystep.worker.a",
    "from everystep.worker import a",
    "from everystep.worker.a import A as B",
    "from ..worker.a import A",
    "if TYPE_CHECKING:\n from everystep.worker.a import A",
    "def late():\n from everystep.worker import a",
    "importlib.import_module('everystep.worker.a')",
]


@pytest.mark.parametrize("line", IMPORTS)
def test_an_upward_import_is_caught(line):
    files = made_up(worker__a="from everystep.store import b", store__b=line)
    assert list(upward_imports(files, LAYERS)) == [("store/b.py", "imports worker")]


@pytest.mark.parametrize("line", IMPORTS)
def test_a_circle_is_caught(line):
    chain = {"worker__a": "from . import b", "worker__b": "from .c import C", "worker__d": line}
    assert breaches(circles, made_up(**chain, worker__c="")) == []
    found = breaches(circles, made_up(**chain, worker__c=line))
    assert len(found) == 3
    assert found[0] == "worker/a.py: worker/a.py -> worker/b.py -> worker/c.py -> worker/a.py"


@pytest.mark.parametrize(
    "text",
    [
        "import socket",
        "import asyncpg",
        "import asyncio\nasyncio.open_connection(host)",
        "open(path)",
        "from pathlib import Path",
        "path.read_text()",
        "def late():\n import threading",
        "from anyio import to_thread",
        "import asyncio as aio\nhand_off = aio.to_thread",
        "loop.run_in_executor(None, work)",
        "from time import monotonic",
        "from datetime import datetime as moment\nmoment.now()",
        "import datetime\ndatetime.date.today()",
    ],
)
def test_io_in_replay_is_caught(text):
    assert breaches(io_in_replay, made_up(replay__a=text))
    assert breaches(io_in_replay, made_up(ops__a=text))
    assert not breaches(io_in_replay, made_up(store__a=text))


def test_a_loop_of_our_own_is_no_io():
    text = """import asyncio, datetime
class Loop(asyncio.AbstractEventLoop):
    def time(self): return datetime.datetime.fromtimestamp(self.fork.open)
    def create_task(self, work): return asyncio.Task(work, loop=self), asyncio.Future(loop=self)
    def run_in_executor(self, *args): self.refuse(self.time())"""
    assert breaches(io_in_replay, made_up(replay__a=text)) == []


OWNER = """_table = {}
class Owner:
    _count = 0
    def __init__(self): self._queue = []
    def _flush(self): ...
"""
NAMESAKE = "class Other:\n def __init__(self): self._queue = self._mine = []\n "


@pytest.mark.parametrize(
    "text",
    [
        "owner._queue",
        "owner._count = 1",
        "make()._flush()",
        "getattr(owner, '_queue')",
        "from everystep.worker.a import _table",
        "from everystep.worker import a\na._table",
        "class Other:\n def peek(self): return self.owner._queue",
        NAMESAKE + "def peek(self, owner: Owner): return owner._queue",
        NAMESAKE + "def peek(self): return self.owner._queue",
        NAMESAKE + "pass\ndef peek(other: Other): return other._mine",
    ],
)
def test_a_private_read_is_caught(text):
    (found,) = breaches(private_reads, made_up(worker__a=OWNER, worker__b=text))
    assert found.startswith("worker/b.py")


@pytest.mark.parametrize(
    "text",
    [
        "class Child(Owner):\n def peek(self): return self._queue, super()._flush()",
        NAMESAKE + "def same(self, other: Self): return other._queue, self.parent._mine",
        NAMESAKE + "def copy(self): made = Other(); made._queue = []",
        "import asyncio\nasyncio._queue, task._fut_waiter, owner.__dict__",
    ],
)
def test_ones_own_private_fields_and_a_librarys_may_be_read(text):
    assert breaches(private_reads, made_up(worker__a=OWNER, worker__b=text)) == []
