"""What goes wrong around a run does it no harm."""

import asyncio
import logging
import os
import sys
from contextlib import contextmanager, suppress

import pytest
import structlog

from everystep import DefinitionError, Retry, child, context, step, workflow
from everystep.worker.observer import Observer

HOOKS = [name for name in vars(Observer) if not name.startswith("_")]


@step(retry=Retry(2, delay=0))
async def flaky() -> int:
    return 6 // (context.current().attempt - 1)


@workflow
async def kid() -> int:
    return await flaky()


@workflow
async def parent() -> int:
    return await child("kid", kid()) + await step("in a thread", int, "1")


@pytest.mark.parametrize("hook", HOOKS)
async def test_an_observer_that_raises_harms_no_run_and_no_other_observer(serve, logged, hook):
    def fail(*args):
        raise asyncio.CancelledError if hook == "left" else KeyError("label")

    class Ends(Observer):
        def left(self, run, how):
            ended.append(run.workflow)

    ended, faulty = [], type("Faulty", (Observer,), {hook: fail})()
    engine = await serve(parent, kid, observers=[faulty, Ends()])
    assert await engine.run(parent(), timeout=20) == 7
    assert engine.healthy
    assert set(ended) == {"kid", "parent"}
    assert {(each["observer"], each["method"]) for each in logged("observer.failed")} == {
        ("Faulty", hook)
    }


@pytest.mark.parametrize("fault", ["entering", "leaving", "swallowing"])
async def test_an_observers_context_manager_neither_fails_a_step_nor_hides_its_error(serve, fault):
    class Around(Observer):
        @contextmanager
        def attempting(self, *args):
            if fault == "entering":
                raise KeyError
            with suppress(ZeroDivisionError):
                yield
            if fault == "leaving":
                raise KeyError

    engine = await serve(parent, kid, observers=[Around()])
    assert await engine.run(parent(), timeout=20) == 7


@pytest.mark.parametrize("through", ["logging", "structlog"])
async def test_a_broken_stderr_harms_no_run(serve, monkeypatch, through):
    reader, writer = os.pipe()
    os.close(reader)
    with suppress(BrokenPipeError), open(writer, "w", buffering=1) as broken:
        monkeypatch.setattr(sys, "stderr", broken)
        monkeypatch.setattr(logging.getLogger("everystep"), "propagate", False)
        if through == "structlog":
            structlog.configure(logger_factory=structlog.PrintLoggerFactory(broken))
        try:
            engine = await serve(parent, kid)
            result = await engine.run(parent(), timeout=20)
        finally:
            structlog.reset_defaults()
            monkeypatch.undo()
    assert result == 7
    assert engine.healthy


def factory(rate):
    @workflow
    async def price(cents):
        return cents * rate

    return price


async def test_a_factorys_second_workflow_is_refused_and_never_replaces_the_first(sandbox):
    double, triple = factory(2), factory(3)
    waiting = await sandbox.start(double(5), delay=60)
    with pytest.raises(DefinitionError, match="name="):
        await sandbox.start(triple(5))
    await sandbox.advance(60)
    assert await waiting.result() == 10


async def test_a_factorys_second_workflow_is_refused_by_a_listing_a_worker_and_a_client(serve):
    double, triple = factory(2), factory(3)
    with pytest.raises(DefinitionError, match="name="):
        await serve(double, triple)
    worker, client = await serve(double), await serve()
    with pytest.raises(DefinitionError, match="name="):
        await worker.start(triple(5))
    assert await client.run(double(5), timeout=20) == 10
    with pytest.raises(DefinitionError, match="name="):
        await client.start(triple(5))


async def test_a_factorys_workflow_can_be_deployed_in_place_of_another(sandbox):
    waiting = await sandbox.start(factory(2)(5), delay=60)
    await sandbox.restart([factory(3)])
    await sandbox.advance(60)
    assert await waiting.result() == 15
