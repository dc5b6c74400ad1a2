from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from django.db import close_old_connections

from accounts.models import Account, Address
from everystep import Retry, receive, step, workflow


@contextmanager
def orm() -> Iterator[None]:
    """Django tidies up a thread's connection after a request, and a step is none."""
    try:
        yield
    finally:
        close_old_connections()


@step(retry=Retry(5))
@orm()
def send_welcome(account: int) -> None:
    print("Please confirm", Address.objects.get(account=account).email)


@step(retry=Retry(5))
@orm()
def activate(account: int) -> None:
    Account.objects.filter(pk=account).update(is_active=True)


@step(retry=Retry(5))
@orm()
def remove(account: int) -> None:
    Account.objects.filter(pk=account).delete()


@step
@orm()
def count_active() -> int:
    return Account.objects.filter(is_active=True).count()


@workflow
async def onboard(account: int) -> str:
    await step("send-welcome", send_welcome, account)
    try:
        await receive("confirmation", timeout=timedelta(days=3))
    except TimeoutError:
        await step("remove", remove, account)
        return "removed"
    await step("activate", activate, account)
    return "active"


@workflow
async def count_accounts() -> int:
    return await step("count", count_active)
