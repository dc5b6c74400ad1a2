"""One run for each subscription, for as long as it lasts. Steer it with `command` events."""

from calendar import monthrange
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Literal

from everystep import (
    InvalidPayload,
    Retry,
    context,
    continue_as,
    now,
    race,
    receive,
    sleep,
    step,
    workflow,
)

Command = Literal["pause", "resume", "cancel"]


@dataclass(frozen=True)
class Term:
    """Months count from `start`, so a term begun on the 31st returns to it after February."""

    start: datetime
    paid: int = 0

    @property
    def due(self) -> datetime:
        year, month = divmod(self.start.year * 12 + self.start.month - 1 + self.paid, 12)
        day = min(self.start.day, monthrange(year, month + 1)[1])
        return self.start.replace(year=year, month=month + 1, day=day)


class CardDeclined(Exception):
    pass


# A declined card is tried again after about 1, 2 and 4 days. The run parks meanwhile.
@step(retry=Retry(4, on=(CardDeclined, ConnectionError), delay=timedelta(days=1)))
async def charge(customer: str, cents: int, due: datetime) -> None:
    """A stand-in for a payment provider. Give a real one `context.current().idempotency_key`."""
    print(f"charged {customer} {cents} cents for the month from {due:%Y-%m-%d}")


async def next_command(*wanted: Command) -> Command:
    """Skips what is misspelt or does not apply, so that no typo ends a subscription."""
    while True:
        try:
            command: Command = await receive("command", Command)
        except InvalidPayload:
            continue
        if command in wanted:
            return command


@workflow
async def subscription(customer: str, cents: int, term: Term | None = None) -> str:
    term = term or Term(await now())
    context.current().publish("active")
    _, command = await race("month", next_command("pause", "cancel"), sleep("due", term.due))
    if command is None:
        try:
            await charge(customer, cents, term.due, everystep_id="charge-card")
        except CardDeclined:
            return "unpaid"
        term = replace(term, paid=term.paid + 1)
    elif command == "pause":
        context.current().publish("paused")
        command = await next_command("resume", "cancel")
        if (resumed := await now()) > term.due:
            term = Term(resumed)  # the months in between are not billed
    if command == "cancel":
        return "cancelled"
    await continue_as(subscription(customer, cents, term))  # keeps the history short
