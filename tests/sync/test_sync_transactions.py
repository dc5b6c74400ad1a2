"""`tx=` with each synchronous driver, and with psycopg's asynchronous connection."""

from contextlib import closing, contextmanager, nullcontext, suppress

import django
import psycopg
import psycopg2
import psycopg2.extras
import pytest
from django.conf import settings
from django.db import connection, connections, transaction
from django.db.utils import ConnectionHandler
from psycopg.conninfo import conninfo_to_dict
from psycopg.rows import dict_row
from sqlalchemy import NullPool, create_engine
from sqlalchemy.orm import Session, scoped_session, sessionmaker

from everystep import Engine, RunConflict, RunNotFound
from sync.sync_flows import echo

AWKWARD = "100% '$1' :p1 %(p1)s \\ é"


class RollBack(Exception):
    pass


def alchemy(url, driver="psycopg", **options):
    arguments = conninfo_to_dict(url)
    return create_engine(
        f"postgresql+{driver}://", connect_args=arguments, poolclass=NullPool, **options
    )


@contextmanager
def with_django(url, is_atomic=True):
    if not settings.configured:
        settings.configure(LOGGING_CONFIG=None)
        django.setup()
    options = conninfo_to_dict(url)
    database = {"ENGINE": "django.db.backends.postgresql", "NAME": options.pop("dbname")}
    connections["default"] = ConnectionHandler({"default": database | {"OPTIONS": options}})[
        "default"
    ]
    with closing(connection), transaction.atomic() if is_atomic else nullcontext():
        yield connection


@contextmanager
def with_psycopg(url):
    odd = {"row_factory": dict_row, "cursor_factory": psycopg.RawCursor}
    with psycopg.connect(url, **odd) as db:
        yield db


@contextmanager
def with_psycopg_block(url):
    with psycopg.connect(url, autocommit=True) as db, db.transaction():
        yield db


@contextmanager
def with_psycopg2(url):
    with closing(psycopg2.connect(url, cursor_factory=psycopg2.extras.RealDictCursor)) as db, db:
        yield db


@contextmanager
def with_session(url):
    with Session(alchemy(url)) as session, session.begin():
        yield session


@contextmanager
def with_scoped_session(url):
    scoped = scoped_session(sessionmaker(alchemy(url, "psycopg2")))
    with closing(scoped), scoped.begin():
        yield scoped


def with_alchemy_connection(url):
    return alchemy(url).begin()


BEGINS = [
    with_django,
    with_psycopg,
    with_psycopg_block,
    with_psycopg2,
    with_session,
    with_scoped_session,
    with_alchemy_connection,
]


@pytest.mark.parametrize("begin", BEGINS)
def test_a_start_and_a_send_exist_only_if_the_transaction_commits(begin, client):
    with begin(client.url) as tx:
        kept = client.start(echo(AWKWARD), id="kept", tx=tx)
        kept.send("kept", AWKWARD, tx=tx)
        assert client.list() == []
    with suppress(RollBack), begin(client.url) as tx:
        lost = client.start(echo(2), tx=tx)
        kept.send("lost", tx=tx)
        raise RollBack
    assert (kept.info().args, kept.info().unread) == ([AWKWARD], {"kept": 1})
    with pytest.raises(RunNotFound):
        lost.info()


@pytest.mark.parametrize("begin", [with_django, with_psycopg, with_psycopg2, with_session])
def test_deliveries_debounced_starts_and_held_events_follow_the_transaction_too(begin, client):
    for name in "kept", "lost":
        with suppress(RollBack), begin(client.url) as tx:
            client.deliver(echo(1), "word", AWKWARD, unique=f"{name} actor", tx=tx)
            client.start(echo(1), unique=f"{name} edit", debounce=60, tx=tx)
            client.handle("early").send(name, hold=60, tx=tx)
            if name == "lost":
                raise RollBack
    runs = [client.handle(run.id).info() for run in client.list()]
    assert {run.unique: run.unread for run in runs} == {"kept actor": {"word": 1}, "kept edit": {}}
    assert client.start(echo(1), id="early").info().unread == {"kept": 1}


def test_a_refusal_leaves_the_transaction_usable(client):
    client.start(echo(1), id="taken")
    with with_django(client.url) as tx:
        with pytest.raises(RunConflict):
            client.start(echo(2), id="taken", tx=tx)
        with pytest.raises(RunNotFound):
            client.handle("nobody").send("word", tx=tx)
        with suppress(RollBack), transaction.atomic():
            client.start(echo(3), id="savepoint", tx=tx)
            raise RollBack
        client.start(echo(4), id="after", tx=tx)
    assert {run.id for run in client.list()} == {"taken", "after"}


def test_a_drivers_error_reaches_the_caller_as_it_is(client):
    with psycopg.connect(client.url) as db:
        db.read_only = True
        with pytest.raises(psycopg.errors.ReadOnlySqlTransaction):
            client.start(echo(1), tx=db)
    assert client.list() == []


@contextmanager
def autocommitting_psycopg2(url):
    with closing(psycopg2.connect(url)) as db:
        db.autocommit = True
        yield db


@pytest.mark.parametrize(
    "connect",
    [
        lambda url: with_django(url, is_atomic=False),
        lambda url: psycopg.connect(url, autocommit=True),
        autocommitting_psycopg2,
        lambda url: Session(alchemy(url, isolation_level="AUTOCOMMIT")),
    ],
)
def test_a_connection_that_would_commit_at_once_is_refused(connect, client):
    with connect(client.url) as tx, pytest.raises(ValueError, match="autocommits"):
        client.start(echo(1), tx=tx)
    assert client.list() == []


async def test_each_kind_of_connection_is_sent_to_the_face_that_takes_it(client):
    async with await psycopg.AsyncConnection.connect(client.url) as db:
        with pytest.raises(TypeError, match=r"not a AsyncConnection\. .* use an Engine"):
            client.start(echo(1), tx=db)
    async with Engine(client.url, schema=client.schema, workflows=[]) as engine:
        with (
            psycopg.connect(client.url) as db,
            pytest.raises(TypeError, match=r"everystep\.Client"),
        ):
            await engine.start(echo(1), tx=db)


async def test_the_engine_takes_psycopgs_async_connection(database_url, schema):
    async with (
        Engine(database_url, schema=schema, workflows=[]) as engine,
        await psycopg.AsyncConnection.connect(database_url, autocommit=True) as db,
    ):
        with pytest.raises(ValueError, match="autocommits"):
            await engine.start(echo(0), tx=db)
        async with db.transaction():
            kept = await engine.start(echo(AWKWARD), tx=db)
        async with db.transaction(force_rollback=True):
            await engine.start(echo(2), tx=db)
            await kept.send("lost", tx=db)
        assert [run.id for run in await engine.list()] == [kept.id]
        assert (await kept.info()).unread == {}
