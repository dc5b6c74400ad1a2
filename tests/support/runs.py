"""Bringing a run to the point at which a test looks at it."""

from support.workers import until

DAY = 86_400


async def reaches(handle, status):
    """Wait until the run has this status, and return its handle."""

    async def has_status():
        return (await handle.info(max_value=0)).status == status  # fetches no blob

    await until(has_status)
    return handle


async def settled(sandbox, call, id="r", **options):
    """Start a run, and let it get as far as it can."""
    handle = await sandbox.start(call, id=id, **options)
    await sandbox.settle()
    return handle
