DAY = 86_400


async def settled(sandbox, call, id="r", **options):
    """Start a run, and let it get as far as it can."""
    handle = await sandbox.start(call, id=id, **options)
    await sandbox.settle()
    return handle
