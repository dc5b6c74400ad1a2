import asyncio
import contextlib
import gc
import logging

import anyio
import httpx
import pytest

from everystep import (
    DefinitionError,
    Limit,
    RunBlocked,
    parallel,
    receive,
    saga,
    sleep,
    step,
    workflow,
)


async def fetched():
    async with httpx.AsyncClient(transport=httpx.AsyncHTTPTransport(uds="missing.sock")) as client:
        await client.get("http://localhost/")


async def in_a_task(done):
    async with asyncio.TaskGroup() as tasks:
        tasks.create_task(asyncio.to_thread(done.append, "effect"))


FOREIGN = {
    "asyncio.to_thread": lambda done: asyncio.to_thread(done.append, "effect"),
    "asyncio.to_thread ": in_a_task,
    "anyio.run_sync": lambda done: anyio.to_thread.run_sync(done.append, "effect"),
    "asyncio.open_unix_connection": lambda done: asyncio.open_unix_connection("missing.sock"),
    "asyncio.create_subprocess_exec": lambda done: asyncio.create_subprocess_exec("true"),
    "anyio.run_process": lambda done: anyio.run_process(["true"]),
    "anyio.getaddrinfo": lambda done: anyio.getaddrinfo("localhost", 80),
    "httpx": lambda done: fetched(),
}


@pytest.mark.parametrize("name", FOREIGN)
async def test_a_foreign_await_blocks_the_run_before_it_has_an_effect(sandbox, note, done, name):
    @workflow
    async def flow():
        async with saga() as legs:
            await legs.run("leg", note("leg"), undo=note("undo"))
            try:
                await FOREIGN[name](done)
            except BaseException:
                await note("fallback")

    with pytest.raises(RunBlocked, match=rf"test_guard\.py:\d+: {name.strip()}"):
        await sandbox.run(flow())
    assert done == ["leg"]


async def test_awaiting_someone_elses_future_blocks_the_run_and_leaves_it_usable(sandbox):
    future = asyncio.get_running_loop().create_future()

    @workflow
    async def flow():
        await future

    with pytest.raises(RunBlocked, match=r"test_guard\.py:\d+"):
        await sandbox.run(flow())
    asyncio.get_running_loop().call_soon(future.set_result, 1)
    assert await future == 1


async def test_a_body_may_log_but_may_not_use_the_engine(sandbox, caplog):
    @workflow
    async def flow():
        logging.getLogger("app").warning("logged")
        await sandbox.list()

    with pytest.raises(RunBlocked, match="may not use the engine"):
        await sandbox.run(flow())
    assert "logged" in caplog.text


async def test_a_forgotten_await_blocks_the_run(sandbox, note):
    @workflow
    async def flow():
        note("forgotten")

    with pytest.raises(RunBlocked, match=r"test_guard\.py:\d+: .*note.* never awaited"):
        await sandbox.run(flow())


async def test_a_dropped_call_blocks_before_the_next_step_and_a_kept_one_does_not(
    sandbox, note, done
):
    @workflow
    async def flow():
        kept = note("kept")
        await note("first")
        await kept
        note("charge")
        await note("ship")

    with pytest.raises(RunBlocked, match="never awaited"):
        await sandbox.run(flow())
    assert done == ["first", "kept"]


async def test_a_call_is_single_use(sandbox, note, done):
    @workflow
    async def flow():
        call = note("once")
        await call
        await call

    with pytest.raises(RunBlocked, match="single-use"):
        await sandbox.run(flow())
    assert done == ["once"]


async def test_a_bare_list_of_branches_is_refused(sandbox, note):
    @workflow
    async def flow():
        await parallel([note(1), note(2)])

    with pytest.raises(RunBlocked, match=r"parallel\(\*calls\).*sequence"):
        await sandbox.run(flow())


async def test_a_wrong_duration_blocks_and_does_not_fail_the_run(sandbox):
    @workflow
    async def flow():
        await sleep("nap", "3 days")

    with pytest.raises(RunBlocked, match="seconds or a timedelta"):
        await sandbox.run(flow())


async def test_parking_runs_no_fallback_or_cleanup_step(sandbox, note, done):
    @contextlib.asynccontextmanager
    async def held():
        try:
            yield
        finally:
            await note("released")

    async def branch():
        try:
            async with held():
                await receive("go")
        except:  # noqa: E722
            await note("fallback")
        finally:
            await note("finally")

    @workflow
    async def flow():
        try:
            await parallel(branch())
        finally:
            await note("outer")

    handle = await sandbox.start(flow())
    await sandbox.settle()
    gc.collect()
    assert ((await handle.info()).status, done) == ("parked", [])
    await handle.send("go")
    await handle.result()
    assert done == ["released", "finally", "outer"]


@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
async def test_a_loop_that_swallows_everything_can_still_park(sandbox, note, done):
    @workflow
    async def flow():
        while True:
            try:
                return await note(await receive("go"))
            except BaseException:
                with contextlib.suppress(BaseException):
                    await note("fallback")

    handle = await sandbox.start(flow())
    await sandbox.settle()
    gc.collect()
    await handle.send("go", "sent")
    assert await handle.result() == "sent"
    assert done == ["sent"]


@pytest.mark.parametrize("use", [bool, lambda call: call["field"], list])
async def test_a_call_used_as_its_result_blocks_at_once(sandbox, note, done, use):
    @workflow
    async def flow():
        use(note("check"))
        await note("pay")

    with pytest.raises(RunBlocked, match="Put `await` before the call"):
        await sandbox.run(flow())
    assert done == []


async def test_a_timeout_in_the_place_of_receives_type_blocks(sandbox):
    @workflow
    async def flow():
        await receive("reply", 5)

    with pytest.raises(RunBlocked, match="Write timeout="):
        await sandbox.run(flow())


def test_a_limits_key_function_must_take_every_argument():
    with pytest.raises(DefinitionError, match=r"every argument of .*fetch\(url, depth\)"):

        @step(limit=Limit(2, by=lambda url: url))
        async def fetch(url, depth): ...
