"""Everything that the seed decides: the transfers, and the faults."""

import random
from collections.abc import Iterator
from dataclasses import dataclass

from chaos.entries import Plan

WEIGHTS = {
    "kill": 4,
    "pause": 3,
    "terminate": 3,
    "cut": 3,
    "silence": 3,
    "lost-reply": 5,
    "crash": 2,
    "failover": 1,
}
ACTIONS = ("debit", "fee", "credit", "settle", "receipt", "recall", "waive", "refund")
# Bytes that only one kind of write sends: a step's own transaction, a record, a start, an end, a
# park, the reading of an event, the sending of one, a run's answer or send, an ask, and a delivery.
WRITES = (b"COMMIT", b"receipt", b'"starts"', b'"endings"', b'"leaves"', b'"consumed"', b"event-")
WRITES += b'"messages"', b"ask-", b"note-"
ACCOUNTS = 100


@dataclass(frozen=True)
class Settings:
    seed: int = 1
    sagas: int = 5_000
    faults: int = 24
    kinds: tuple[str, ...] = tuple(WEIGHTS)
    aims: tuple[str, ...] = ACTIONS  # where faults land, and which steps may be slow
    aim_for: float = 1  # how long a fault waits for its aim, before it lands anywhere
    slow_share: float = 0.2
    lease: float = 1.5
    overrun: float = 0.2  # the most that a fault lasts beyond its minimum
    window: int = 600  # transfers in flight
    talkers: int = 3  # callers that hold conversations beside the transfers
    patience: float = 30  # with no fault in force and nothing moving, before giving up
    sabotage: str | None = None


@dataclass(frozen=True)
class Blow:
    kind: str
    aim_for: float
    aim: str  # it hits the next worker to have this effect
    write: bytes  # whose reply to lose
    extra: float  # seconds that it lasts beyond its minimum


def plans(settings: Settings) -> Iterator[Plan]:
    dice = random.Random(f"plans {settings.seed}")
    for number in range(settings.sagas):
        source, target = dice.sample(range(1, ACCOUNTS + 1), 2)
        ending = dice.choices(["done", "failed", "cancelled"], [75, 20, 5])[0]
        # A transfer that is to be cancelled waits for an approval that never comes.
        approvals = 1 if ending == "cancelled" else dice.choices([0, 1, 2], [70, 20, 10])[0]
        nap = dice.uniform(0.01, 0.8) if dice.random() < 0.15 else 0.0
        slow = dice.choice(settings.aims) if dice.random() < settings.slow_share else None
        amount = dice.randint(1, 1000)
        yield Plan(f"saga-{number}", source, target, amount, ending, approvals, nap, slow)


def blows(settings: Settings) -> list[Blow]:
    """Each kind comes once before any comes twice, so that a short run has them all."""
    dice = random.Random(f"faults {settings.seed}")
    kinds = dice.sample(settings.kinds, len(settings.kinds))
    kinds += dice.choices(kinds, [WEIGHTS[kind] for kind in kinds], k=settings.faults)
    return [
        Blow(
            kind,
            settings.aim_for,
            dice.choice(settings.aims),
            dice.choice(WRITES),
            dice.uniform(0, settings.overrun),
        )
        for kind in kinds[: settings.faults]
    ]
