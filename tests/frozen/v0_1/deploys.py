"""The workflows that changed: under the first worker, under the second, and today."""

from everystep import patched, receive, workflow
from frozen.v0_1.steps import act, do, flaky


@workflow(name="order")
async def order_1():
    await do("charge")
    await do("fax")
    await act("unnamed")
    await receive("paid")
    await receive("go")


@workflow(name="order", renamed={"charge": "charge card", "fax": None, "1": "named"})
async def order_2():
    checked = await patched("fraud") and await do("check fraud")
    await act("charge", everystep_id="charge card")
    await act("unnamed", everystep_id="named")
    await receive("paid")
    await do("pack")
    await receive("go")
    return checked, await do("ship")


@workflow(name="payment")
async def payment_1():
    return await flaky("pay", everystep_id="pay")


@workflow(name="payment", renamed={"pay": "pay by card"})
async def payment_2():
    return await flaky("pay", everystep_id="pay by card")


@workflow(name="misfit")
async def misfit_1():
    return await do("before"), await receive("go"), await do("after")


@workflow(name="misfit")
async def misfit_2():
    return await do("renamed without a word"), await receive("go")


@workflow(name="quote")
async def quote_1():
    return await act("price", 1), await receive("go")


@workflow(name="quote")
async def quote_2():
    return await act("price", 2), await receive("go"), await do("after")


@workflow
async def refused():
    return await do("refused"), await do("after")


@workflow
async def unserved():
    return await do("work")


FIRST = [order_1, payment_1, misfit_1, quote_1, refused]
SECOND = [order_2, payment_2, misfit_2, quote_2, refused]
TODAY = [order_2, payment_2, misfit_1, quote_2, refused, unserved]
