"""The standard workloads, on an engine with an encryption key."""

import os

from everystep.store.keys import ENVIRONMENT_VARIABLE, new_key
from everystep.tools.bench.standard import chain, fanout, many, replay, request, transactions

__all__ = ["chain", "fanout", "many", "replay", "request", "transactions"]

os.environ[ENVIRONMENT_VARIABLE] = new_key()  # each measurement has a process of its own
