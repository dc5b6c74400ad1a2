"""What the tests of rewinding one run share."""

DAY = 86_400


async def ended(sandbox, call, id="r", **options):
    handle = await sandbox.start(call, id=id, **options)
    await sandbox.settle()
    return handle
