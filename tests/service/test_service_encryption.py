"""What is stored with encryption keys, and what each kind of process can do with it."""

import asyncio
import logging
from contextlib import suppress

import psycopg
import pydantic
import pytest
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from service import encrypted_flows as flows
from service.encrypted_flows import (
    MARK,
    NEW,
    OLD,
    OTHER,
    PIN,
    WORKFLOWS,
    dump,
    holding,
    id_of,
    sealed_echo,
    sealed_parent,
    sealed_waiter,
)
from support.runs import reaches
from support.sql import connect, fetchval
from support.workers import until

from everystep import (
    Client,
    DatabaseError,
    Engine,
    NotAnswering,
    RunBlocked,
    RunCancelled,
    RunConflict,
    UnreadableValue,
    UnstorableValue,
    child,
    codec,
    context,
    receive,
    send,
    workflow,
)
from everystep.check import check_live
from everystep.replay.digests import digest_of
from everystep.store.rotation import Rotation
from everystep.telemetry import OpenTelemetry
from everystep.tools.presentation.values import plain

WITH_VALUES = "asks attempts events progress records runs schedules state uniques"
GIVEAWAYS = [
    MARK,
    str(PIN),
    str(digest_of((MARK,), {})),
    codec.fingerprint(codec.encode_input([MARK], {}, ())),
]


@pytest.fixture
def sql(database_url, schema):
    async def run(statement, *args):
        return await fetchval(database_url, statement.replace("everystep.", f"{schema}."), *args)

    return run


@pytest.fixture
def engine(database_url, schema):
    """`async with engine(OLD) as opened:` serves everything, unless told otherwise."""

    def make(*keys, **options):
        options = {"workflows": WORKFLOWS, "drain_timeout": 0, "lease": 60, **options}
        return Engine(database_url, schema=schema, encryption_keys=keys, **options)

    return make


async def use_every_way_in(engine, url, sql, keys):
    await engine.handle("not yet").send("early", MARK, hold=600)
    listener = await engine.start_by_name("sealed_waiter", [MARK], id="listener")
    everything = await engine.start(flows.sealed_everything(MARK, listener.id), id="everything")

    async def answers():
        with suppress(NotAnswering):
            return await everything.ask("question", MARK)

    assert await until(answers) == MARK * 2
    with pytest.raises(PermissionError, match=MARK):
        await everything.ask("question", f"{MARK}!")
    assert await everything.get("card") == MARK
    with pytest.raises(LookupError, match=MARK):
        await engine.run(flows.sealed_failure(MARK), id="failed")
    with pytest.raises(RunBlocked, match=MARK):
        await engine.run(flows.sealed_bug(MARK), id="blocked")
    for id, answer in ("resolved", {"result": MARK}), ("refuted", {"error": MARK}):
        doubt = await reaches(await engine.start(flows.sealed_doubt(MARK), id=id), "blocked")
        info = await doubt.info()
        for _ in range(2):
            await doubt.resolve(info.waiting_on[0], **answer, if_revision=info.revision)
    await engine.start(flows.sealed_saver(MARK), id="saver")
    await until(lambda: sql("select checkpoint from everystep.attempts"))
    await engine.start(flows.sealed_continuer(MARK), id="continuer")
    await engine.schedule("yearly", sealed_echo(MARK), cron="0 0 1 1 *")
    assert await (await engine.trigger("yearly")).result() == MARK
    await engine.deliver(flows.sealed_actor(MARK), "news", MARK, unique="actor")
    for _ in range(2):
        await engine.start(sealed_echo(MARK), unique="debounced", debounce=600)
    async with connect(url) as connection, connection.transaction():
        await engine.start(sealed_waiter(MARK), id="in a transaction", tx=connection)
        await listener.send("other", MARK, tx=connection)
        await engine.deliver(flows.sealed_actor(MARK), "news", MARK, unique="actor", tx=connection)

    def from_synchronous_code():
        options = {"schema": engine.schema, "encryption_keys": keys}
        with Client(url, **options) as client, psycopg.connect(url) as connection:
            client.start(sealed_waiter(MARK), id="synchronous", tx=connection)
            client.handle("listener").send("other", MARK)

    await asyncio.to_thread(from_synchronous_code)
    await reaches(engine.handle("resolved"), "parked")
    rewound = await engine.start(sealed_waiter(MARK), id="rewound")
    await rewound.send("go", MARK)
    await rewound.result()
    await (await rewound.rewind("go", into="copy")).result()
    await (await rewound.rewind("1")).result()


async def everything_goes_on(engine):
    actor = await engine.deliver(flows.sealed_actor(MARK), "go", unique="actor")
    assert await actor.result() == [MARK, MARK]
    successor = await engine.deliver(flows.sealed_actor(MARK), "go", unique="actor")
    assert await successor.result() == [MARK, MARK]
    assert await (await engine.trigger("yearly")).result() == MARK
    assert await engine.handle("saver").result() == MARK
    assert await engine.handle("everything").get("card") == MARK
    for id in "everything", "continuer", "resolved", "listener", "in a transaction", "synchronous":
        await engine.handle(id).send("go", MARK)
        assert await engine.handle(id).result() in (MARK, [MARK, MARK])
    assert [each.value async for each in engine.handle("everything").watch()] == [MARK]
    assert await (await engine.handle("copy").rewind("go")).result() == [MARK, MARK]
    assert (await engine.handle("rewound").timeline()).entries[0].earlier[0].value == MARK
    assert MARK in (await engine.handle("blocked").info()).error["message"]
    [entry] = (await engine.handle("failed").timeline()).entries
    assert [each.error["message"] for each in entry.attempts] == [MARK * 40] * 2


async def test_a_marked_string_is_in_no_table_log_trace_or_notification(
    engine, database_url, schema, sql, caplog
):
    caplog.set_level(logging.DEBUG)
    provider, spans, hints = TracerProvider(), InMemorySpanExporter(), []
    provider.add_span_processor(SimpleSpanProcessor(spans))
    async with connect(database_url) as listening:
        await listening.add_listener(schema, lambda *given: hints.append(given[-1]))
        async with engine(OLD, observers=[OpenTelemetry(provider)]) as opened:
            await use_every_way_in(opened, database_url, sql, [OLD])
            tables = await dump(database_url, schema)
        await until(lambda: hints)
    assert holding(tables, *GIVEAWAYS) == []
    assert holding(tables, f"~{id_of(OLD)}") == WITH_VALUES.split()
    traces = "".join(span.to_json() for span in spans.get_finished_spans())
    assert "run.blocked" in caplog.text
    assert "LookupError" in traces
    assert holding({"log": caplog.text, "traces": traces, "hints": str(hints)}, MARK, OLD) == []
    async with engine(OLD) as opened:
        await everything_goes_on(opened)


async def test_reencrypt_leaves_nothing_in_clear_or_under_an_old_key(
    engine, database_url, schema, sql
):
    async with engine() as opened:
        await use_every_way_in(opened, database_url, sql, [])
    tables = await dump(database_url, schema)
    assert holding(tables, MARK) == WITH_VALUES.split()
    assert all(holding(tables, each) for each in GIVEAWAYS)
    for keys in [OLD], [NEW, OLD]:
        async with engine(*keys, workflows=[]) as client:
            done = await Rotation(client.store.database).run()
            assert (done.moved > 50, done.unreadable, done.still_used) == (True, {}, [])
            assert (await Rotation(client.store.database).run()).moved == 0
        assert holding(await dump(database_url, schema), *GIVEAWAYS) == []
    assert holding(await dump(database_url, schema), id_of(OLD)) == []
    async with engine(NEW) as opened:
        await everything_goes_on(opened)


async def test_runs_go_on_with_clear_old_and_new_values_mixed(engine, database_url, sql):
    async with engine() as opened:
        await use_every_way_in(opened, database_url, sql, [])
    async with engine(OLD, workflows=[]) as client:
        await client.handle("listener").send("other", MARK)
    async with engine(NEW, OLD) as opened:
        await everything_goes_on(opened)


@pytest.mark.parametrize("first", [[], [OLD], [NEW]], ids=["clear", "old key", "same key"])
async def test_a_repeated_start_attaches_and_another_input_is_refused(engine, database_url, first):
    async with engine(*first) as opened:
        named = await opened.start(sealed_waiter(1), id="named")
        made_up = await opened.start(sealed_waiter(1))
        await opened.start(flows.sealed_continuer(1), id="continued")
        await reaches(opened.handle("continued"), "parked")
    async with engine(NEW, OLD) as opened, connect(database_url) as connection:
        await opened.start(flows.sealed_continuer(1), id="continued")
        for id in named.id, made_up.id:
            await opened.start(sealed_waiter(1), id=id)
            with pytest.raises(RunConflict):
                await opened.start(sealed_waiter(2), id=id)
            with pytest.raises(RunConflict):
                await opened.run(sealed_parent(2, id))
            parent = await reaches(await opened.start(sealed_parent(1, id)), "parked")
            await opened.handle(id).send("go", 3)
            assert await parent.result() == await opened.run(sealed_waiter(1), id=id) == [1, 3]
        async with connection.transaction():
            for _ in range(2):
                await opened.start(sealed_waiter(1), id="uncommitted", tx=connection)
            with pytest.raises(RunConflict):
                await opened.start(sealed_waiter(2), id="uncommitted", tx=connection)


@pytest.mark.parametrize("first", [[], [OLD]], ids=["clear", "old key"])
@pytest.mark.parametrize("moves", [False, True], ids=["as stored", "reencrypted"])
async def test_changed_arguments_are_noticed_across_a_change_of_key(engine, first, moves):
    def version(value):
        @workflow(name="drifting")
        async def drifting():
            await flows.echo(value)
            await receive("go")

        return drifting

    async with engine(*first, workflows=[before := version("a")]) as opened:
        await reaches(await opened.start(before(), id="run"), "parked")
    async with engine(NEW, OLD, workflows=[after := version("b")]) as opened:
        if moves:
            await Rotation(opened.store.database).run()
        assert [group.verdict for group in await check_live(opened, [after])] == ["blocks"]
        await opened.handle("run").send("go")
        assert (await (await reaches(opened.handle("run"), "blocked")).info()).reason == "arguments"


RECORD = "history = (select history from everystep.runs where id = '{}') and seq = 1"
PLACES = {
    "input": ("runs", "input", "id = '{}'"),
    "record": ("records", "value", RECORD),
    "event": ("events", "value", "run = '{}'"),
}
CHANGES = {
    "changed": lambda own, _: own[:40] + ("A" if own[40] != "A" else "B") + own[41:],
    "moved": lambda _, other: other,
    "in clear": lambda *_: '[["forged"],{}]',
}


async def test_a_changed_or_moved_value_blocks_its_run_until_it_is_restored(engine, sql):
    cases = {f"{place} {how}": (PLACES[place], CHANGES[how]) for place in PLACES for how in CHANGES}
    async with engine(OLD) as opened:
        for id in "other", *cases:
            await reaches(await opened.start(sealed_waiter(id), id=id), "parked")
    async with engine(OLD, workflows=[]) as client:
        for id in "other", *cases:
            await client.handle(id).send("go", id)
    restore = {}
    for id, ((table, column, where), change) in cases.items():
        read = f"select {column} from everystep.{table} where {where}"
        own, other = await sql(read.format(id)), await sql(read.format("other"))
        restore[id] = f"update everystep.{table} set {column} = $1 where {where.format(id)}", own
        await sql(restore[id][0], change(own, other))
    async with engine(NEW, OLD) as opened:
        assert await opened.handle("other").result() == ["other", "other"]
        for id in cases:
            with pytest.raises(RunBlocked, match=f"{id}' fails authentication"):
                await opened.handle(id).result()
        # It must not make them good by sealing them anew.
        done = await Rotation(opened.store.database).run()
        assert done.unreadable == {f"run {id}": 1 for id in cases}
        for id in cases:
            await sql(*restore[id])
            await opened.handle(id).resume()
            assert await opened.handle(id).result() == [id, id]


async def test_values_that_sql_copies_between_runs_are_refused_by_any_other_run(engine, sql):
    async with engine(OLD) as opened:
        await opened.run(sealed_echo("stranger"), id="stranger")
        await opened.run(sealed_echo("ended"), id="ended")
        parent = await reaches(await opened.start(sealed_parent(1, "child"), id="parent"), "parked")
    async with engine(OLD, workflows=[sealed_waiter]) as opened:
        await opened.handle("child").send("go")
        await opened.handle("child").result()
        await opened.schedule("yearly", sealed_echo(1), cron="0 0 1 1 *")
        await opened.deliver(flows.sealed_actor(1), "news", unique="actor")
        for id in "scheduled", "unique":
            await opened.start(sealed_echo(1), id=id)
    result = await sql("select result from everystep.runs where id = 'stranger'")
    await sql("update everystep.events set value = $1 where run = 'parent'", result)
    await sql("update everystep.runs set result = $1 where id = 'ended'", result)
    for id, table in ("scheduled", "schedules"), ("unique", "uniques"):
        input = await sql(f"select input from everystep.{table}")
        await sql("update everystep.runs set input = $1 where id = $2", input, id)
    async with engine(OLD) as opened:
        for id in parent.id, "scheduled", "unique":
            with pytest.raises(RunBlocked, match="fails authentication"):
                await opened.handle(id).result()
        with pytest.raises(UnreadableValue, match="fails authentication"):
            await opened.handle("ended").result()


async def test_a_changed_checkpoint_blocks_its_run_and_is_no_failure_of_the_step(engine, sql):
    async with engine(OLD) as opened:
        await opened.start(flows.sealed_saver(1), id="run")
        await until(lambda: sql("select checkpoint from everystep.attempts"))
    await sql("update everystep.attempts set checkpoint = checkpoint || 'AAAA'")
    async with engine(OLD) as opened:
        with pytest.raises(RunBlocked, match="fails authentication"):
            await opened.handle("run").result()
        assert await opened.handle("run").outcomes() == {}


def ways_to_store(engine, **tx):
    handle = engine.handle("parked")
    yield lambda: engine.start(sealed_echo(MARK), **tx)
    yield lambda: engine.start(sealed_echo(MARK), unique="u", **tx)
    yield lambda: engine.deliver(sealed_echo(MARK), "news", MARK, unique="u", **tx)
    yield lambda: handle.send("go", MARK, **tx)
    yield lambda: engine.handle("not yet").send("go", MARK, hold=60, **tx)
    if not tx:
        yield lambda: engine.run(sealed_echo(MARK))
        yield lambda: handle.ask("question", MARK)
        yield lambda: handle.resolve("key", result=MARK)
        yield lambda: engine.schedule("yearly", sealed_echo(MARK), cron="0 0 1 1 *")


@pytest.mark.parametrize(
    ("keys", "why"),
    [([], "has no keys"), ([OTHER], f"lacks the key {id_of(OLD)}")],
    ids=["no key", "a wrong key"],
)
async def test_a_process_without_the_keys_lists_and_cancels_and_no_more(engine, keys, why):
    async with engine(OLD) as opened:
        await reaches(await opened.start(flows.sealed_load(MARK), id="parked"), "parked")
        await opened.run(sealed_echo(MARK), id="done")
        await reaches(await opened.start(flows.sealed_failure(MARK), id="failed"), "failed")
        await reaches(await opened.start(flows.sealed_bug(MARK), id="blocked"), "blocked")
    with pytest.raises(DatabaseError, match=f"{why}.*cannot serve"):
        await engine(*keys).__aenter__()
    async with engine(*keys, workflows=[]) as client:
        errors = {run.id: run.error["message"] for run in await client.list() if run.error}
        assert sorted(errors) == ["blocked", "failed"]
        assert all(why in message for message in errors.values())
        for store in ways_to_store(client):
            with pytest.raises(DatabaseError, match=f"{why}.*cannot store"):
                await store()
        parked, done = client.handle("parked"), client.handle("done")
        info = await parked.info()
        values = *info.args, info.progress, info.state["value"], (await done.info()).result
        assert all(why in each.unreadable for each in values)
        assert why in (await done.timeline()).entries[0].value.unreadable
        assert why in (await client.handle("failed").timeline()).entries[0].error["message"]
        for read in done.result(), done.outcomes(), parked.get("value"), anext(parked.watch()):
            with pytest.raises(UnreadableValue, match=why):
                await read
        with pytest.raises(UnreadableValue, match=why):
            await check_live(client, WORKFLOWS)
        await parked.cancel()
        await done.delete()
        assert client.healthy
        async with engine(OLD):
            with pytest.raises(RunCancelled):
                await parked.result()


async def test_a_process_that_was_running_without_keys_stores_and_serves_no_more(
    engine, database_url, schema, sql
):
    async with engine(lease=1) as keyless, connect(database_url) as connection:
        await reaches(await keyless.start(sealed_waiter(1), id="parked"), "parked")
        await keyless.start(flows.sealed_saver(1), id="working")
        await until(lambda: sql("select checkpoint from everystep.attempts"))
        async with engine(OLD, workflows=[]):
            for store in ways_to_store(keyless):
                with pytest.raises(DatabaseError, match="has no keys"):
                    await store()
            for store in ways_to_store(keyless, tx=connection):
                with pytest.raises(Exception, match="has no keys"):
                    async with connection.transaction():
                        await store()
        with pytest.raises(DatabaseError, match="has no keys, so it cannot serve"):
            await keyless.wait_closed()
        assert not keyless.healthy
        assert len(await keyless.list()) == 2
        assert holding(await dump(database_url, schema), MARK) == []
        async with engine(OLD) as keyed:
            assert await keyed.handle("working").result() == 1


async def test_a_worker_that_meets_a_newer_key_hands_the_run_on_and_stops(engine):
    async with engine(OLD) as old, engine(NEW, OLD, workflows=[]) as client:
        await reaches(await old.start(sealed_waiter(1), id="run"), "parked")
        await client.handle("run").send("go", 2)
        with pytest.raises(DatabaseError, match=f"lacks the key {id_of(NEW)}"):
            await old.wait_closed()
        assert (await client.handle("run").info()).status == "queued"
        async with engine(OLD, NEW):
            assert await client.handle("run").result() == [1, 2]


async def test_a_value_that_is_marked_secret_is_stored_only_with_keys(engine, database_url, schema):
    secret = pydantic.SecretStr(MARK)

    @workflow
    async def keeper(value):
        context.current().set("value", await flows.echo(value))
        context.current().publish(value)
        await send("listener", "go", await child("child", sealed_echo(value)))
        return await receive("typed", pydantic.SecretStr)

    async with engine() as keyless:
        with pytest.raises(UnstorableValue, match=r"marked secret.*encryption keys"):
            await keyless.start(sealed_echo(secret))
    async with engine(OLD, workflows=[*WORKFLOWS, keeper]) as opened:
        listener = await opened.start(sealed_waiter(secret), id="listener")
        for _ in range(2):
            handle = await opened.start(keeper(secret), id="keeper")
        await handle.send("typed", MARK)
        assert await handle.result() == await handle.get("value") == secret
        assert await listener.result() == [secret, secret]
        assert MARK not in str(plain([await handle.info(), await handle.timeline()]))
    assert holding(await dump(database_url, schema), MARK) == []


async def test_only_looking_with_keys_does_not_encrypt_a_schema(engine):
    async with engine() as keyless, engine(OLD, workflows=[], migrate=False) as looking:
        await keyless.run(sealed_echo(1), id="run")
        assert await looking.handle("run").result() == 1
        assert await keyless.run(sealed_echo(2)) == 2
        await looking.start(sealed_echo(3))
        with pytest.raises(DatabaseError, match="has no keys"):
            await keyless.start(sealed_echo(4))
