"""Starting and steering runs from synchronous code."""

from everystep.sync.client import Client, SyncHandle

__all__ = ["Client", "SyncHandle"]
