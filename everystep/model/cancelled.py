"""`Cancelled`, apart from the other exceptions so that the command line need not load asyncio."""

import asyncio


class Cancelled(asyncio.CancelledError):
    """Raised once in each open branch of a cancelled run. Cleanup steps work after it."""
