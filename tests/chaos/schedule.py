"""Everything that the seed decides: the transfers, and the faults."""

import itertools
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
# On Citus a crash is the coordinator's. "In commit" is between the two phases of one.
CITUS_WEIGHTS = {kind: weight for kind, weight in WEIGHTS.items() if kind != "failover"}
CITUS_WEIGHTS |= {"node-crash": 5, "crash-in-commit": 4, "node-crash-in-commit": 4, "move": 1}
OUTAGES = "crash", "failover", "node-crash", "crash-in-commit", "node-crash-in-commit"
# Each transfer debits, credits and settles. This is the share of them that has each further part.
EXTRAS = {
    "receipt": 0.15,  # a `once` step
    "child": 0.1,
    "fee": 0.08,  # a transactional step
    "approval": 0.06,  # events
    "nap": 0.05,
    "tenant": 0.05,  # tags, and a fair value
    "screening": 0.02,  # asyncio tasks, under a named limit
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
    nodes: int = 0  # of a Citus cluster
    encrypted: bool = False
    only: tuple[str, ...] = ()  # these kinds of fault
    extras: float = 1  # multiplies the share of transfers that has each optional part
    latency: float = 0.002  # of the network, each way
    aims: tuple[str, ...] = ACTIONS  # where faults land, and which steps may be slow
    aim_for: float = 1  # how long a fault waits for its aim, before it lands anywhere
    slow_share: float = 0.1
    lease: float = 1.5
    overrun: float = 0.2  # the most that a fault lasts beyond its minimum
    window: int = 600  # transfers in flight
    errands: int = 1  # that callers run during each fault
    patience: float = 30  # with no fault in force and nothing moving, before giving up
    sabotage: str | None = None

    @property
    def weights(self) -> dict[str, int]:
        return CITUS_WEIGHTS if self.nodes else WEIGHTS

    @property
    def kinds(self) -> tuple[str, ...]:
        return self.only or tuple(self.weights)


@dataclass(frozen=True)
class Blow:
    kind: str
    aim_for: float
    aim: str  # it hits the next worker to have this effect
    write: bytes  # whose reply to lose
    extra: float  # seconds that it lasts beyond its minimum
    node: int


def plans(settings: Settings) -> Iterator[Plan]:
    dice = random.Random(f"plans {settings.seed}")
    for number in range(settings.sagas):
        source, target = dice.sample(range(1, ACCOUNTS + 1), 2)
        extras = tuple(x for x, share in EXTRAS.items() if dice.random() < share * settings.extras)
        ending = dice.choices(["done", "failed", "cancelled"], [83, 15, 2])[0]
        approvals = dice.choice([1, 1, 2]) if "approval" in extras else 0
        # A transfer that is to be cancelled waits for an approval that never comes.
        approvals = 1 if ending == "cancelled" else approvals
        nap = dice.uniform(0.01, 0.8) if "nap" in extras else 0.0
        slow = dice.choice(settings.aims) if dice.random() < settings.slow_share else None
        amount = dice.randint(1, 1000)
        yield Plan(f"saga-{number}", source, target, amount, ending, approvals, nap, slow, extras)


def blows(settings: Settings) -> Iterator[Blow]:
    """Each kind comes once before any comes twice, so that a short run has them all."""
    dice = random.Random(f"faults {settings.seed}")
    kinds = dice.sample(settings.kinds, len(settings.kinds))
    weights = [settings.weights[kind] for kind in kinds]
    for number in itertools.count():
        yield Blow(
            kinds[number] if number < len(kinds) else dice.choices(kinds, weights)[0],
            settings.aim_for,
            dice.choice(settings.aims),
            dice.choice(WRITES),
            dice.uniform(0, settings.overrun),
            dice.randrange(settings.nodes or 1),
        )
