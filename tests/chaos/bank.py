"""The workflows. Two accounts are at an outside bank, and the fees are in the engine's database."""

import asyncio
import gc
import hashlib
import itertools
import os
import time
from contextlib import suppress
from functools import cache

from support import conversations
from support.ledger import Ledger

from chaos import repairs, turns
from chaos.entries import Began, Effect, Plan
from everystep import Limit, context, once, receive, saga, sleep, step, workflow

FEE = 3
DWELL = 0.15
SCREENERS = 4
SCREENS = "sanctions", "fraud"
UNDO_OF = {"debit": "refund", "fee": "waive", "credit": "recall"}  # in the order of the legs
# No unique key, so that a repeat shows as a second row.
TABLES = "create table fees (saga text, action text, token text, change integer)"

_numbers = itertools.count()
_ledger = cache(Ledger)
_screeners = Limit(SCREENERS, name="screeners")


class Declined(Exception):
    pass


async def act(
    id: str,
    slow: str | None,
    action: str,
    after: str | None,
    account: int = 0,
    change: int = 0,
    read: list[int] | None = None,
) -> str:
    began, here, worker = time.time(), context.current(), os.getpid()
    ledger, token = _ledger(here.resources), f"@{worker}.{next(_numbers)}"
    inherited = here.checkpoint or []
    ledger.write(Began(id, action, worker, token, after, read, began, inherited))
    here.heartbeat(None if action in ("fee", "waive") else [*inherited, token])
    if slow == action:
        await asyncio.sleep(DWELL)
    elif action in SCREENS:
        await asyncio.sleep(DWELL / 10)
    key = here.idempotency_key
    ledger.write(Effect(id, action, worker, token, key, account, change, time.time()))
    if slow == action:
        await asyncio.sleep(DWELL)
    return token


move = step(act)


@step(limit=_screeners)
async def sanctions(plan: Plan) -> str:
    return await act(*plan.about, "sanctions", None)


@step(limit=_screeners)
async def fraud(plan: Plan) -> str:
    return await act(*plan.about, "fraud", None)


@step(transaction=True)
async def book(plan: Plan, action: str, after: str, change: int) -> str:
    token = await act(*plan.about, action, after)
    insert = "insert into fees values ($1, $2, $3, $4)"
    await context.current().db.execute(insert, plan.id, action, token, change)
    return token


@step(interruptible=True)
async def settle(id: str, slow: str | None, after: str, read: list[int], declines: bool) -> str:
    outcome = await act(id, slow, "settle", after, read=read)
    if declines:
        raise Declined(outcome)
    return outcome


async def screen(plan: Plan) -> str:
    """Plain asyncio. Gives the outcome that came first, which every replay must agree on."""
    verdicts = asyncio.Queue()

    async def ask(screener, pause: float) -> None:
        await asyncio.sleep(pause)
        verdicts.put_nowait(await screener(plan))

    async with asyncio.timeout(3600), asyncio.TaskGroup() as tasks:
        tasks.create_task(ask(sanctions, 0))
        tasks.create_task(ask(fraud, plan.amount % 2 / 100))
        return await verdicts.get()


def hashed(token: str) -> str:
    """For a tag, which is stored in the clear."""
    return hashlib.sha256(token.encode()).hexdigest()[:12]


def credit(plan: Plan, after: str):
    return move(*plan.about, "credit", after, plan.target, plan.amount)


def recall(plan: Plan):
    return lambda credit: move(*plan.about, "recall", credit, plan.target, -plan.amount)


@workflow
async def deposit(plan: Plan, after: str) -> str:
    async with saga() as legs:
        return await legs.run("credit", credit(plan, after), undo=recall(plan))


@workflow(fair=lambda plan: plan.tenant)
async def transfer(plan: Plan) -> str:
    total = plan.amount + (FEE if "fee" in plan.extras else 0)
    last = await screen(plan) if "screening" in plan.extras else None
    async with saga() as legs:
        last = await legs.run(
            "debit",
            move(*plan.about, "debit", last, plan.source, -total),
            undo=lambda debit: move(*plan.about, "refund", debit, plan.source, total),
        )
        if plan.tenant:
            context.current().tag(debit=hashed(last))
        if "fee" in plan.extras:
            fee = book(plan, "fee", last, FEE)
            last = await legs.run("fee", fee, undo=lambda fee: book(plan, "waive", fee, -FEE))
        pay = deposit if "child" in plan.extras else credit
        last = await legs.run("deposit", pay(plan, last), undo=recall(plan))
        if plan.nap:
            await sleep("nap", plan.nap)
        read = [await receive("approval", int) for _ in range(plan.approvals)]
        if read:
            with suppress(TimeoutError):  # an event that came twice would show here
                read.append(await receive("surplus", int, event="approval", timeout=0.01))
        last = await legs.run("settle", settle(*plan.about, last, read, plan.ending == "failed"))
    if "receipt" in plan.extras:
        last = await once("receipt", act, *plan.about, "receipt", last)
    return last


def collect_seldom() -> None:
    """Looking for cycles would be a tenth of a worker's time."""
    gc.set_threshold(100_000)


WORKFLOWS = [transfer, deposit, *conversations.WORKFLOWS, *repairs.WORKFLOWS, *turns.WORKFLOWS]
