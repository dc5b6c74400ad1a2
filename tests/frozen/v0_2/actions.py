"""Actions that use what 0.2 adds."""

import asyncio

from frozen.script import eventually
from frozen.v0_1.steps import AGES


def engine(method, *args, **options):
    return lambda subject: getattr(subject.engine, method)(*args, **options)


def handle(method, *args, **options):
    return lambda subject: getattr(subject.handle, method)(*args, **options)


def ask(amount, id):
    return handle("ask", "add", amount, id=id, timeout=None)


def gives(action, expected):
    """The action must give this, or raise an error of this class."""

    async def checked(subject):
        try:
            given = await action(subject)
        except Exception as error:
            given = type(error)
        given = getattr(given, "id", given)  # of a handle
        assert given == expected, f"{given!r} in place of {expected!r}"

    return checked


def comes_to(action, expected):
    async def holds(subject):
        return await action(subject) == expected

    return eventually(holds)


def leave_ask(amount, id):
    """Ask, and go away. Nothing shows an ask that is not yet taken, so this gives it some time."""

    async def action(subject):
        asking = asyncio.create_task(subject.handle.ask("add", amount, id=id, timeout=AGES))
        await asyncio.sleep(2)
        assert asking.cancel()

    return action


@eventually
async def beating(subject):
    entries = (await subject.handle.timeline()).entries
    return any(attempt.heartbeat_at for entry in entries for attempt in entry.attempts)


def published(value):
    async def holds(subject):
        return (await subject.handle.info()).progress == value

    return eventually(holds)


def past_its_missed_ticks(name):
    async def holds(subject):
        [schedule] = [each for each in await subject.engine.schedules() if each.name == name]
        return schedule.next_at.year > 2025

    return eventually(holds)


def took_turns(*ids):
    async def action(subject):
        assert tuple(each.run for each in subject.world.work() if each.run in ids) == ids

    return action
