"""The rules. Each names itself in the violations that it reports.

Every execution of a step has a token of its own, which it notes in the ledger on its first line and
returns as its outcome. So the stored outcome says which execution won.

A run changes hands only once its last owner can no longer commit. So the winner is the last
execution to begin, and any that begins later is a *repeat*. One that began earlier is no repeat:
it was cut off, and steps run at least once. Only two things are excused, and both are counted.

- A *late effect*: an execution began before the winner did, and had its effect after that. Its own
  worker must have been paused or cut off from the database between its beginning and its effect.
- A *late beginning*: SIGSTOP fell between the engine's look at its lease and the step's first line.
  A worker has one event loop, so this can only be the very first step that it begins on waking.

Neither is excused for the `once` step, and a transactional step's rows must be the winner's alone.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import accumulate

from chaos.bank import SCREENERS, SCREENS, UNDO_OF, hashed
from chaos.entries import Began, Fault
from chaos.evidence import Case, Evidence
from chaos.schedule import OUTAGES

ENDED = ("done", "failed", "cancelled")
# A drain, a cut connection or a lost reply must cost no worker its runs, so they excuse nothing.
_ISOLATING = ("pause", "silence", *OUTAGES)
_SHOWN = 5

Found = Iterator[tuple[str, str]]


@dataclass
class Verdict:
    violations: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    faults: Counter[str] = field(default_factory=Counter)
    endings: Counter[str] = field(default_factory=Counter)
    parts: Counter[str] = field(default_factory=Counter)  # that transfers had
    steps: Counter[str] = field(default_factory=Counter)
    errands: Counter[str] = field(default_factory=Counter)
    recoveries: Counter[str] = field(default_factory=Counter)  # of two-phase commits

    def add(self, other: "Verdict") -> None:
        for rule, found in other.violations.items():
            self.violations[rule] += found
        self.faults += other.faults
        self.endings += other.endings
        self.parts += other.parts
        self.steps += other.steps
        self.errands += other.errands
        self.recoveries += other.recoveries

    def explain(self) -> str:
        """The first few violations of each rule, in full."""
        return "\n".join(
            f"{rule}: {violation}"
            for rule, found in self.violations.items()
            for violation in found[:_SHOWN]
        )


class Checker:
    def __init__(self, evidence: Evidence, lease: float) -> None:
        self._evidence = evidence
        self._lease = lease
        self._verdict = Verdict(faults=Counter(fault.kind for fault in evidence.faults))

    def check(self) -> Verdict:
        verdict = self._verdict
        for saga, case in self._evidence.cases.items():
            if case.plan is None:
                continue
            verdict.endings[case.row.status if case.row else "lost"] += 1
            verdict.parts.update(case.plan.extras)
            rules = [self._ending, self._repeats, self._once, self._transactions, self._events]
            rules += self._checkpoints, self._replays
            if case.row and case.row.status in (*ENDED, "blocked"):
                rules += self._money, self._undos, self._labels
            for rule in rules:
                for name, detail in rule(case):
                    verdict.violations[name].append(f"{saga}: {detail}")
        for name, detail in self._limit():
            verdict.violations[name].append(detail)
        return verdict

    def _limit(self) -> Found:
        """A winner had its permit from its first line to its effect. Others may have lost it."""
        changes = sorted(
            change
            for case in self._evidence.cases.values()
            for each in case.began
            if each.action in SCREENS and each.token in case.committed
            for change in ((each.at, 1), (case.effects[each.token].at, -1))
        )
        for (at, _), busy in zip(changes, accumulate(by for _, by in changes), strict=True):
            if busy == SCREENERS:
                self._verdict.steps["at the limit"] += 1
            if busy > SCREENERS:
                yield "limit", f"{busy} screeners were at work at {at}"

    def _replays(self, case: Case) -> Found:
        given = {}
        for each in case.began:
            if (first := given.setdefault(each.action, each.after)) != each.after:
                yield "replay", f"{each.action} was given {first}, and then {each.after}"

    def _labels(self, case: Case) -> Found:
        """Tags and the fair value, which a child inherits."""
        plan, tags = case.plan, {}
        if plan.tenant:
            debits = {each.token for each in case.began if each.action == "debit"} & case.committed
            tags = {"tenant": plan.tenant} | ({"debit": hashed(min(debits))} if debits else {})
        for row in case.row, *case.children:
            # A cancel may come between the debit's outcome and the line that tags it.
            cut_short = row.status == "cancelled" and row.tags == {"tenant": plan.tenant}
            if (row.tags != tags and not cut_short) or row.indexed != row.tags:
                yield "tags", f"it has {row.tags}, is listed under {row.indexed}, and had {tags}"
            if row.fair != case.row.fair or (row.fair is None) != (plan.tenant is None):
                yield "fairness", f"it is {plan.tenant}'s, and it or its child waits as {row.fair}"

    def _ending(self, case: Case) -> Found:
        row, told = case.row, case.told
        if row is None:
            yield "lost", "its start was acknowledged, and it does not exist"
            return
        for each in row, *case.children:
            if each.status not in (*ENDED, "blocked"):
                yield "stuck", f"{each.status} at {each.waiting_on}"
                return
        if len(case.children) > 1:
            yield "repeat", f"{len(case.children)} children were started"
        if row.status == "blocked" and not self._was_cut_off(case):
            yield "blocked", f"for {row.reason} at {row.waiting_on}, which no fault explains"
        if row.status not in (case.plan.ending, "blocked"):
            yield "ending", f"{row.status}, where it should be {case.plan.ending}"
        if told is None or (told.status, told.result) != (row.status, row.result):
            yield "ending", f"it is {row.status} with {row.result}, but its caller heard {told}"

    def _was_cut_off(self, case: Case) -> bool:
        """Whether a fault took the run from its worker between the `once` mark and the block."""
        row = case.row
        if (row.reason, row.waiting_on) != ("doubt", ["receipt"]) or row.marked_at is None:
            return False
        # If the step never began, the ledger cannot say who marked it.
        worker = next((each.worker for each in case.began if each.action == "receipt"), None)
        # A lease that a fault has run down may be reaped a little after that fault's end.
        since = row.marked_at - self._lease
        return any(self._faults(("kill", *_ISOLATING), worker, since, row.since))

    def _faults(
        self, kinds: tuple[str, ...], worker: int | None, since: float, until: float
    ) -> Iterator[Fault]:
        for fault in self._evidence.faults:
            its = worker is None or fault.worker in (None, worker)
            if fault.kind in kinds and its and fault.began <= until and since <= fault.ended:
                yield fault

    def _repeats(self, case: Case) -> Found:
        steps = self._verdict.steps
        winners = {each.action: each for each in case.began if each.token in case.committed}
        for each in case.began:
            steps["executed"] += 1
            if each.after and each.after not in case.committed:
                yield "outcome", f"{each.action} was given {each.after}, which is not stored"
            winner = winners.get(each.action)
            if winner is each:
                continue
            effect = case.effects.get(each.token)
            if each.token in case.committed:
                yield "repeat", f"{each.action} has two outcomes: {each.token}, {winner.token}"
            elif winner and each.at > winner.at:
                if self._is_first_on_waking(each, winner):
                    steps["late beginning"] += 1
                else:
                    yield "repeat", f"{each.action} ran as {each.token} after {winner.token} won"
            elif winner and effect and effect.at > winner.at:
                if any(self._faults(_ISOLATING, each.worker, each.at, effect.at)):
                    steps["late effect"] += 1
                else:
                    yield "repeat", f"{each.action} ran as {each.token} beside {winner.token}"
            else:
                steps["cut off"] += 1

    def _is_first_on_waking(self, late: Began, winner: Began) -> bool:
        pauses = self._faults(("pause",), late.worker, winner.at, late.at)
        woke = max((fault.ended for fault in pauses), default=math.inf)
        return woke <= late.at and not any(
            each.worker == late.worker and woke <= each.at < late.at
            for case in self._evidence.cases.values()
            for each in case.began
        )

    def _once(self, case: Case) -> Found:
        if len(tokens := [each.token for each in case.began if each.action == "receipt"]) > 1:
            yield "once", f"the receipt was issued by {tokens}"

    def _checkpoints(self, case: Case) -> Found:
        """Each execution adds its token to the checkpoint that it was given."""
        saved = {each.token: (each.action, [*each.checkpoint, each.token]) for each in case.began}
        winners = {each.action: each for each in case.began if each.token in case.committed}
        for each in (each for each in case.began if each.checkpoint):
            self._verdict.steps["from a checkpoint"] += 1
            if saved.get(each.checkpoint[-1]) != (each.action, each.checkpoint):
                yield (
                    "checkpoint",
                    f"{each.action} was given {each.checkpoint}, which it never saved",
                )
            final = winners.get(each.action, each).checkpoint
            if final[: len(each.checkpoint)] != each.checkpoint:
                yield "checkpoint", f"{each.action} went back from {each.checkpoint} to {final}"
        if case.leftovers:
            yield "checkpoint", f"those of {case.leftovers} have outlived the run"

    def _transactions(self, case: Case) -> Found:
        booked = sorted(token for _, token, _ in case.fees)
        began = {each.token for each in case.began if each.action in ("fee", "waive")}
        if booked != (stored := sorted(began & case.committed)):
            yield "transaction", f"the rows are those of {booked}, and the outcomes of {stored}"

    def _events(self, case: Case) -> Found:
        for each in case.began:
            if each.read is not None and each.read != list(range(case.plan.approvals)):
                yield "event", f"it read {each.read}, and was sent {case.sent}"
        row = case.row
        keys = row.waiting_on if row and row.status == "parked" else []
        if len(case.sent) == case.plan.approvals and any("approval" in key for key in keys):
            yield "event", f"parked at {row.waiting_on}, and was sent {case.sent}"

    def _money(self, case: Case) -> Found:
        plan, balances = case.plan, Counter()
        for effect in {each.key: each for each in case.effects.values()}.values():
            balances[effect.account] += effect.change
        surplus = balances.total() + sum(change for *_, change in case.fees)
        due = plan.amount if case.row.status in ("done", "blocked") else 0
        if surplus or balances[plan.target] != due:
            yield "money", f"{surplus} appeared, and {balances[plan.target]} of {due} arrived"

    def _undos(self, case: Case) -> Found:
        happened = {each.action for each in case.effects.values() if each.change}
        happened |= {action for action, *_ in case.fees}
        due = [undo for leg, undo in reversed(UNDO_OF.items()) if leg in happened]
        if case.row.status in ("done", "blocked"):
            due = []
        won = [each.action for each in case.began if each.token in case.committed]
        if (undone := [action for action in won if action in UNDO_OF.values()]) != due:
            yield "undo", f"it ran {undone}, where {due} were due"
