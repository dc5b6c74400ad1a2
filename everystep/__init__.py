"""Durable workflows for asyncio, on Postgres alone."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from everystep import context as context
    from everystep.client.handle import Handle as Handle
    from everystep.codec import register as register
    from everystep.engine import Engine as Engine
    from everystep.errors import DatabaseError as DatabaseError
    from everystep.errors import DatabaseUnavailable as DatabaseUnavailable
    from everystep.errors import DefinitionError as DefinitionError
    from everystep.errors import EverystepError as EverystepError
    from everystep.errors import InvalidPayload as InvalidPayload
    from everystep.errors import NotAnswering as NotAnswering
    from everystep.errors import RunBlocked as RunBlocked
    from everystep.errors import RunCancelled as RunCancelled
    from everystep.errors import RunConflict as RunConflict
    from everystep.errors import RunFinished as RunFinished
    from everystep.errors import RunNotFound as RunNotFound
    from everystep.errors import ScheduleNotFound as ScheduleNotFound
    from everystep.errors import StepAborted as StepAborted
    from everystep.errors import StillRunning as StillRunning
    from everystep.errors import UndecodableValue as UndecodableValue
    from everystep.errors import UnreadableValue as UnreadableValue
    from everystep.errors import UnstorableValue as UnstorableValue
    from everystep.model.cancelled import Cancelled as Cancelled
    from everystep.model.policies import Limit as Limit
    from everystep.model.policies import Retry as Retry
    from everystep.ops.answering import answering as answering
    from everystep.ops.children import child as child
    from everystep.ops.children import continue_as as continue_as
    from everystep.ops.children import spawn as spawn
    from everystep.ops.forks import parallel as parallel
    from everystep.ops.forks import race as race
    from everystep.ops.forks import sequence as sequence
    from everystep.ops.messages import cancel as cancel
    from everystep.ops.messages import send as send
    from everystep.ops.patches import patched as patched
    from everystep.ops.sagas import Saga as Saga
    from everystep.ops.sagas import saga as saga
    from everystep.ops.steps import once as once
    from everystep.ops.steps import step as step
    from everystep.ops.waits import now as now
    from everystep.ops.waits import receive as receive
    from everystep.ops.waits import sleep as sleep
    from everystep.replay.workflows import workflow as workflow
    from everystep.sync.client import Client as Client
else:
    # Loaded on first use, so that the command line starts quickly.
    _HOMES = {
        "model.policies": "Limit Retry",
        "replay.workflows": "workflow",
        "engine": "Engine",
        "sync.client": "Client",
        "model.cancelled": "Cancelled",
        "errors": "DatabaseError DatabaseUnavailable DefinitionError EverystepError "
        "InvalidPayload RunBlocked RunCancelled RunConflict RunFinished RunNotFound StepAborted "
        "NotAnswering StillRunning UndecodableValue UnreadableValue UnstorableValue "
        "ScheduleNotFound",
        "client.handle": "Handle",
        "ops.answering": "answering",
        "ops.children": "child continue_as spawn",
        "ops.forks": "parallel race sequence",
        "ops.messages": "cancel send",
        "ops.patches": "patched",
        "ops.sagas": "Saga saga",
        "ops.steps": "once step",
        "ops.waits": "now receive sleep",
        "codec": "register",
    }
    _HOME_OF = {name: home for home, names in _HOMES.items() for name in names.split()}
    __all__ = sorted([*_HOME_OF, "context"])

    def __getattr__(name):
        if name not in __all__:
            raise AttributeError(f"module 'everystep' has no attribute {name!r}")
        module = import_module(f"everystep.{_HOME_OF.get(name, name)}")
        globals()[name] = getattr(module, name) if name in _HOME_OF else module
        return globals()[name]

    def __dir__():
        return __all__
