"""A case is one run: how it gets into the state in which it is frozen, and how it is finished."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass

from everystep import Engine, RunConflict, RunNotFound
from frozen.world import World

ENDED = ("done", "failed", "cancelled")


@dataclass
class Subject:
    engine: Engine
    world: World
    id: str

    @property
    def handle(self):
        return self.engine.handle(self.id)


Action = Callable[[Subject], Awaitable[object]]


@dataclass
class Case:
    id: str
    frozen: str  # its status in the dump
    ends: str
    first: Sequence[Action] = ()  # under the first worker, which is then killed
    second: Sequence[Action] = ()  # under the second, which has newer code and is killed too
    last: Sequence[Action] = ()  # with no worker alive
    finish: Sequence[Action] = ()  # under the release that is tested
    optional: Sequence[str] = ()  # work that a later release may rightly add


async def play(engine, world, cases, stage):
    """Take all cases through one stage, side by side."""

    async def one(case):
        subject = Subject(engine, world, case.id)
        ending = [until(*ENDED)] if stage == "finish" else []
        try:
            async with asyncio.timeout(40 if stage == "finish" else 200):
                for action in [*getattr(case, stage), *ending]:
                    await action(subject)
        except Exception as error:
            info = await subject.handle.info()
            why = info.error and info.error["message"]
            return f"{case.id}: {error!r}. It is {info.status} at {info.waiting_on}: {why}"

    problems = [problem for problem in await asyncio.gather(*map(one, cases)) if problem]
    assert not problems, "\n".join(problems)


def eventually(holds):
    async def action(subject):
        while True:
            try:
                if await holds(subject):
                    return
            except RunNotFound:  # another run has yet to start it
                pass
            await asyncio.sleep(0.2)

    return action


def start(workflow, *args, **options):
    return lambda subject: subject.engine.start(workflow(*args), id=subject.id, **options)


def start_by_name(name, *args):
    return lambda subject: subject.engine.start_by_name(name, args, id=subject.id)


def send(event, value=None, **options):
    return lambda subject: subject.handle.send(event, value, **options)


def cancel(force=False):
    return lambda subject: subject.handle.cancel(force)


def resolve(key, **answer):
    return lambda subject: subject.handle.resolve(key, **answer)


def resume():
    async def accepted(subject):
        try:
            await subject.handle.resume()
        except RunConflict:  # new code tries a blocked run by itself, and may have it just now
            return (await subject.handle.info()).status == "done"
        return True

    return eventually(accepted)


def until(*statuses):
    async def holds(subject):
        return (await subject.handle.info()).status in statuses

    return eventually(holds)


def parked_at(*keys):
    async def holds(subject):
        info = await subject.handle.info()
        return info.status == "parked" and set(keys) == set(info.waiting_on)

    return eventually(holds)


def recorded(key):
    async def holds(subject):
        return key in await subject.handle.outcomes()

    return eventually(holds)


def cancel_recorded():
    async def holds(subject):
        return any(mark.kind == "cancel" for mark in (await subject.handle.timeline()).marks)

    return eventually(holds)


def began(what):
    async def holds(subject):
        return any((each.run, each.what) == (subject.id, what) for each in subject.world.work())

    return eventually(holds)


def release(what):
    async def action(subject):
        subject.world.release(subject.id, what)

    return action


def still(status):
    async def action(subject):
        assert (await subject.handle.info()).status == status

    return action


def of(id, action):
    """The action, on another run."""
    return lambda subject: action(Subject(subject.engine, subject.world, id))
