"""The subscription on a `Sandbox`, where months pass in milliseconds."""

from datetime import UTC, datetime, timedelta

import pytest

from everystep.testing import Sandbox
from subscription.workflows import CardDeclined, Term, charge, subscription

DAY = timedelta(days=1)


@pytest.fixture
def charges(sandbox: Sandbox) -> list[datetime]:
    dates: list[datetime] = []
    sandbox.stub(charge, lambda customer, cents, due: dates.append(due))
    return dates


def test_a_short_month_does_not_move_the_billing_day() -> None:
    start = datetime(2030, 12, 31, tzinfo=UTC)
    assert [Term(start, paid).due.day for paid in range(5)] == [31, 31, 28, 31, 30]


async def test_it_bills_monthly_until_cancelled(sandbox: Sandbox, charges: list[datetime]) -> None:
    handle = await sandbox.start(subscription("c1", 900))
    await sandbox.advance(70 * DAY)
    await handle.send("command", "cancel")
    assert await handle.result() == "cancelled"
    assert len(charges) == 3


@pytest.mark.parametrize(("days", "billed"), [(10, 1), (100, 2)])
async def test_a_pause_is_free(
    sandbox: Sandbox, charges: list[datetime], days: int, billed: int
) -> None:
    handle = await sandbox.start(subscription("c1", 900))
    await sandbox.settle()
    await handle.send("command", "pause")
    await sandbox.advance(days * DAY)
    assert len(charges) == 1
    await handle.send("command", "resume")
    await sandbox.advance(DAY)
    assert len(charges) == billed


async def test_a_stray_command_changes_nothing(sandbox: Sandbox, charges: list[datetime]) -> None:
    handle = await sandbox.start(subscription("c1", 900))
    for command in "puase", "resume":
        await handle.send("command", command)
    await sandbox.advance(40 * DAY)
    assert len(charges) == 2


async def test_a_card_that_stays_declined_ends_it(sandbox: Sandbox) -> None:
    sandbox.stub(charge, CardDeclined())
    handle = await sandbox.start(subscription("c1", 900))
    await sandbox.advance(7 * DAY)
    assert await handle.result() == "unpaid"
