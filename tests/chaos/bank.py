"""The workflows. Two accounts are at an outside bank, and the fees are in the engine's database."""

import asyncio
import itertools
import os
import time
from contextlib import suppress
from functools import cache

from support import conversations
from support.ledger import Ledger

from chaos.entries import Began, Effect, Plan
from everystep import context, once, receive, saga, sleep, step, workflow

FEE = 3
DWELL = 0.15
UNDO_OF = {"debit": "refund", "fee": "waive", "credit": "recall"}  # in the order of the legs
# No unique key, so that a repeat shows as a second row.
TABLES = "create table fees (saga text, action text, token text, change integer)"

_numbers = itertools.count()
_ledger = cache(Ledger)


class Declined(Exception):
    pass


async def act(
    plan: Plan,
    action: str,
    after: str | None,
    account: int = 0,
    change: int = 0,
    read: list[int] | None = None,
) -> str:
    began, here, worker = time.time(), context.current(), os.getpid()
    ledger, token = _ledger(here.resources), f"@{worker}.{next(_numbers)}"
    inherited = here.checkpoint or []
    ledger.write(Began(plan.id, action, worker, token, after, read, began, inherited))
    here.heartbeat(None if action in ("fee", "waive") else [*inherited, token])
    if plan.slow == action:
        await asyncio.sleep(DWELL)
    key = here.idempotency_key
    ledger.write(Effect(plan.id, action, worker, token, key, account, change, time.time()))
    if plan.slow == action:
        await asyncio.sleep(DWELL)
    return token


move = step(act)


@step(transaction=True)
async def book(plan: Plan, action: str, after: str, change: int) -> str:
    token = await act(plan, action, after)
    insert = "insert into fees values ($1, $2, $3, $4)"
    await context.current().db.execute(insert, plan.id, action, token, change)
    return token


@step(interruptible=True)
async def settle(plan: Plan, after: str, read: list[int]) -> str:
    token = await act(plan, "settle", after, read=read)
    if plan.ending == "failed":
        raise Declined(token)
    return token


def recall(plan: Plan):
    return lambda credit: move(plan, "recall", credit, plan.target, -plan.amount)


@workflow
async def deposit(plan: Plan, after: str) -> str:
    async with saga() as legs:
        credit = move(plan, "credit", after, plan.target, plan.amount)
        return await legs.run("credit", credit, undo=recall(plan))


@workflow
async def transfer(plan: Plan) -> str:
    total = plan.amount + FEE
    async with saga() as legs:
        token = await legs.run(
            "debit",
            move(plan, "debit", None, plan.source, -total),
            undo=lambda debit: move(plan, "refund", debit, plan.source, total),
        )
        token = await legs.run(
            "fee", book(plan, "fee", token, FEE), undo=lambda fee: book(plan, "waive", fee, -FEE)
        )
        token = await legs.run("deposit", deposit(plan, token), undo=recall(plan))
        if plan.nap:
            await sleep("nap", plan.nap)
        read = [await receive("approval", int) for _ in range(plan.approvals)]
        if read:
            with suppress(TimeoutError):  # an event that came twice would show here
                read.append(await receive("surplus", int, event="approval", timeout=0.01))
        token = await legs.run("settle", settle(plan, token, read))
    return await once("receipt", act, plan, "receipt", token)


WORKFLOWS = [transfer, deposit, *conversations.WORKFLOWS]
