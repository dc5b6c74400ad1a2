"""Roles with their own defaults, passwords that change, and proxies that look like poolers."""

import asyncio
import secrets
import threading

import pydantic
import pytest
import sqlalchemy
import structlog
from service_kit import PATIENCE
from support.network import Target
from support.pgbouncer import pgbouncer
from support.sql import execute, fetchval
from support.workers import until

from everystep import DatabaseError, Engine, context, step, workflow
from everystep.store.database import Database

pytestmark = pytest.mark.one_server("a cluster refuses these roles, or lacks their passwords")


@step(transaction=True)
async def settings(*names):
    db = context.current().db
    return [await db.fetchval("select current_setting($1)", name) for name in names]


@workflow
async def show(*names):
    return await settings(*names)


class Role:
    def __init__(self, admin_url):
        self._admin_url = admin_url
        self.name = f"role_{secrets.token_hex(6)}"

    def url(self, password=None):
        target, password = Target(self._admin_url), password or self.password
        where = f"/{target.database}?host={target.host}&port={target.port}"
        return f"postgresql://{self.name}:{password}@{where}"

    async def alter(self, clause):
        await execute(self._admin_url, f"alter role {self.name} {clause}")

    async def rotate(self):
        self.password = secrets.token_hex(8)
        await self.alter(f"password '{self.password}'")

    async def sessions(self, column="pid"):
        query = f"select array(select {column} from pg_stat_activity where usename = $1)"
        return await fetchval(self._admin_url, query, self.name)

    async def disconnect(self):
        await self.sessions("pg_terminate_backend(pid)")


@pytest.fixture
async def role(database_url, schema, stack):
    role = Role(database_url)
    await execute(database_url, f"create role {role.name} login superuser")
    stack.push_async_callback(execute, database_url, f"drop role {role.name}")
    stack.push_async_callback(execute, database_url, f"drop owned by {role.name} cascade")
    await role.rotate()
    return role


async def slow_down_records(url, schema):
    await execute(
        url,
        f"""create function {schema}.slow() returns trigger language plpgsql
            as 'begin perform pg_sleep(0.5); return null; end';
            create trigger slow before insert on {schema}.records
            execute function {schema}.slow()""",
    )


@pytest.mark.parametrize(
    ("isolation", "commit", "expected"),
    [
        ("repeatable read", "local", "on"),
        ("serializable", "off", "on"),
        ("read committed", "remote_write", "on"),
        ("read committed", "remote_apply", "remote_apply"),
    ],
)
async def test_no_default_of_the_role_weakens_any_connection(
    role, open_engine, schema, isolation, commit, expected
):
    await role.alter(f"set default_transaction_isolation = '{isolation}'")
    await role.alter(f"set synchronous_commit = {commit}")
    names = "transaction_isolation", "synchronous_commit"
    engine = await open_engine(show, url=role.url(), pool_size=1)
    for _ in range(2):  # the second time, the pool has reset the connection
        assert await engine.run(show(*names)) == ["read committed", expected]

    database = Database(role.url(), schema, PATIENCE, 2)
    database.sql["show"] = "select current_setting($1), current_setting($2)"
    await database.open()
    for run in database.fetch, database.attempt:
        assert list((await run("show", *names))[0]) == ["read committed", expected]
    await database.close()


@pytest.mark.parametrize(
    "default", ["synchronous_commit = local", "default_transaction_isolation = serializable"]
)
async def test_behind_a_pooler_a_weak_default_is_refused(role, open_engine, default):
    await role.alter(f"set {default}")
    with pgbouncer(role.url()) as url, pytest.raises(DatabaseError, match=default.split()[-1]):
        await open_engine(show, url=url)


@pytest.mark.parametrize("pooled", [False, True])
async def test_a_roles_time_limits_stop_none_of_the_engines_statements(
    role, open_engine, database_url, schema, stack, pooled
):
    @workflow
    async def flow():
        return await step("one", int, "1")

    await open_engine()
    await slow_down_records(database_url, schema)
    for limit in "statement_timeout", "lock_timeout", "idle_in_transaction_session_timeout":
        await role.alter(f"set {limit} = 400")
    if not pooled:
        await role.alter("set idle_session_timeout = 400")
    url = stack.enter_context(pgbouncer(role.url())) if pooled else role.url()
    engine = await open_engine(flow, url=url)
    assert await engine.run(flow(), timeout=PATIENCE) == 1


async def test_a_step_keeps_the_roles_limits_and_gets_libpqs_options(
    role, open_engine, monkeypatch
):
    await role.alter("set statement_timeout = '50s'")
    monkeypatch.setenv("PGOPTIONS", "-c work_mem=7MB -c synchronous_commit=off")
    engine = await open_engine(show, url=role.url())
    names = "statement_timeout", "work_mem", "synchronous_commit"
    assert await engine.run(show(*names)) == ["50s", "7MB", "on"]


async def test_a_service_chooses_the_database_and_the_login(
    role, open_engine, database_url, tmp_path, monkeypatch
):
    target = Target(database_url)
    (tmp_path / "services").write_text(
        f"[shop]\nhost={target.host}\nport={target.port}\ndbname={target.database}\n"
        f"user={role.name}\npassword={role.password}\n"
    )
    with monkeypatch.context() as environment:
        environment.setenv("PGSERVICEFILE", str(tmp_path / "services"))
        environment.setenv("PGSERVICE", "shop")
        engine = await open_engine(show, url="postgresql://")
        assert await engine.run(show("session_authorization")) == [role.name]


async def test_libpqs_variables_do_not_apply_to_an_embedded_database(monkeypatch):
    for setting in "PGCHANNELBINDING=require", "PGSSLMODE=verify-full", "PGSERVICE=unknown":
        monkeypatch.setenv(*setting.split("="))
    async with Engine("embedded:", workflows=[]) as engine:
        assert await engine.list() == []


@pytest.mark.parametrize("wrap", [sqlalchemy.make_url, pydantic.SecretStr])
async def test_an_engine_takes_a_url_object(role, open_engine, wrap):
    assert await (await open_engine(url=wrap(role.url()))).list() == []


@pytest.mark.parametrize("kind", ["plain", "async"])
async def test_every_connection_follows_a_rotating_password(role, open_engine, kind):
    loop, main = asyncio.get_running_loop(), threading.current_thread()

    def plain():
        assert threading.current_thread() is not main
        return role.password

    async def asynchronous():
        assert asyncio.get_running_loop() is loop
        return role.password

    password = plain if kind == "plain" else asynchronous
    engine = await open_engine(show, url=role.url("wrong"), password=password, lease=1)
    assert await engine.run(show("session_authorization")) == [role.name]
    await role.rotate()
    await role.disconnect()
    assert await engine.run(show("session_authorization"), timeout=PATIENCE) == [role.name]
    await asyncio.sleep(1)  # past the lease, unless its own connection has logged in again
    await until(lambda: engine.healthy)


async def test_a_failing_password_function_is_an_outage_and_its_message_is_not_logged(
    role, open_engine, caplog
):
    failing = False

    async def password():
        if failing:
            raise ValueError(f"cannot parse {role.password}")
        return role.password

    structlog.reset_defaults()
    engine = await open_engine(show, url=role.url(), password=password)
    failing = True
    await role.disconnect()
    result = asyncio.create_task(engine.run(show("session_authorization")))
    await until(lambda: not engine.healthy)
    await asyncio.sleep(0.2)
    failing = False
    assert await result == [role.name]
    assert role.password not in caplog.text
    failing = True
    with pytest.raises(DatabaseError, match="password= raised ValueError"):
        await open_engine(url=role.url(), password=password)


async def test_another_thread_can_connect_while_the_engines_loop_is_blocked(role, schema):
    async def password():
        return role.password

    async def connect():
        await (await database.connect()).close()
        connected.set()

    database = Database(role.url("wrong"), schema, PATIENCE, 2, password=password)
    connected = threading.Event()
    await database.open()
    thread = threading.Thread(target=lambda: asyncio.run(connect()))
    thread.start()
    thread.join(PATIENCE)
    await database.close()
    assert connected.is_set()


@pytest.mark.parametrize(
    "url",
    [lambda role: role.url("wrong-" + role.password), lambda role: role.url() + "&sslmode=no-such"],
)
async def test_an_error_that_the_application_logs_has_no_password_among_its_locals(
    role, schema, capsys, url
):
    engine = Engine(url(role), schema=schema, workflows=[])
    with pytest.raises(DatabaseError) as caught:
        await engine.__aenter__()
    event = structlog.processors.dict_tracebacks(None, "error", {"exc_info": caught.value})
    assert "connector" in repr(event)
    assert role.password not in repr(event)


@pytest.mark.parametrize(("suffix", "options"), [("&pooler=false", {}), ("", {"pooler": False})])
async def test_a_proxy_that_keeps_its_connections_can_be_called_direct(
    role, open_engine, stack, suffix, options
):
    await role.alter("set synchronous_commit = off")
    url = stack.enter_context(pgbouncer(role.url(), pool_mode="session"))
    engine = await open_engine(show, url=url + suffix, **options)
    assert await engine.run(show("synchronous_commit")) == ["on"]


@pytest.mark.parametrize(("suffix", "options"), [("&pooler=true", {}), ("", {"pooler": True})])
async def test_a_pooler_that_is_not_detected_can_be_declared(role, open_engine, suffix, options):
    await role.alter("set synchronous_commit = off")
    with pytest.raises(DatabaseError, match="behind a pooler"):
        await open_engine(url=role.url() + suffix, **options)
