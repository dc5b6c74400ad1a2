"""The steps that do what 0.1 could not."""

from everystep import Limit, Retry, context, step
from frozen.v0_1.steps import HOUR, note
from frozen.v0_1.values import Declined
from frozen.v0_2.values import Samples, every_value, scan

API = Limit(2, by=lambda key: key, name="api")


@step
async def set_stage():
    note("set")
    context.current().set("stage", "set by a step")


@step(heartbeat=HOUR, interruptible=True, retry=Retry(2, delay=lambda error, attempt: HOUR))
async def export(fails):
    here, world = context.current(), note("export")
    if here.checkpoint:
        return here.checkpoint
    here.heartbeat({"page": 2})
    if fails:
        raise Declined(code=91)
    await world.hang("export")


@step
async def stream(what):
    here, world = context.current(), note(what)
    for number in range(2):
        here.publish(f"{what} {number}", keep=False)
    await world.hang(what)
    here.publish(f"{what}, whole")


@step(limit=API)
async def call_api(key):
    note(f"call {key}")


@step
async def make_samples():
    note("samples")
    return Samples(every_value())


@step
async def make_scan(number):
    note("scan")
    return scan(number)
