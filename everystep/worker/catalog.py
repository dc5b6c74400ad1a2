"""The workflows that one engine serves."""

from collections.abc import Iterable
from typing import Any

from everystep import codec
from everystep.errors import DefinitionError
from everystep.logs import log
from everystep.model import ids
from everystep.model.claims import Offer
from everystep.model.policies import DEFAULT_QUEUE
from everystep.replay import workflows
from everystep.replay.definitions import WorkflowSpec


class Catalog:
    """Either a fixed list, or every workflow of the process, also those defined later.

    Of those, it serves the ones in its `queues`, where None stands for all. So a workflow's queue
    is the one in today's code, and a deploy that changes it moves the live runs too.
    """

    def __init__(self, listed: Iterable[Any] | None, queues: list[str] | None = None) -> None:
        self.queues = queues
        self._listed = None if listed is None else [workflows.spec_of(each) for each in listed]
        self._met: set[WorkflowSpec] = set()
        self._started: dict[str, WorkflowSpec] = {}  # the last of each name that was started here
        self.specs: dict[str, WorkflowSpec] = {}

    @property
    def is_client(self) -> bool:
        return self._listed == []

    def serves(self, workflow: str) -> bool:
        spec = self.specs.get(workflow)
        return spec is not None and (self.queues is None or spec.queue in self.queues)

    def served(self) -> list[WorkflowSpec]:
        return [spec for spec in list(self.specs.values()) if self.serves(spec.name)]

    def offer(self) -> Offer:
        """What this worker can claim. This is called from the lease's thread too."""
        routes = {
            it.name: it.queue for it in list(self.specs.values()) if it.queue != DEFAULT_QUEUE
        }
        queues = self.queues or sorted({DEFAULT_QUEUE, *routes.values()})
        return Offer([spec.name for spec in self.served()], queues, routes)

    def open(self) -> None:
        """Check every definition, helpers included."""
        self.specs = {}
        for spec in workflows.defined() if self._listed is None else self._listed:
            self.add(spec)

    def refresh(self) -> None:
        """Add the workflows that have been defined since the last look."""
        for spec in workflows.defined() if self._listed is None else ():
            try:
                if spec not in self._met:
                    self.add(spec)
            except DefinitionError as error:
                log.error("workflow.refused", workflow=spec.name, error=str(error))

    def meet(self, spec: WorkflowSpec) -> None:
        """Note that a run of this workflow is being started here."""
        if self.specs.get(spec.name) is not spec:
            if self._listed is None:
                self.add(spec)
            else:
                self.refuse_twin(spec, self.specs.get(spec.name))
        self._started[spec.name] = spec

    def refuse_twin(self, spec: WorkflowSpec, served: WorkflowSpec | None) -> None:
        """Refuse a second workflow that one factory made under the same name.

        A run knows its workflow only by name, so it might be given the other one's code.
        """
        started = self._started.get(spec.name)
        for other in served, started:
            if other and other is not spec and spec.conflicts_with(other, other is started):
                raise DefinitionError(
                    f"{spec.place}: the workflow {spec.name!r} was made more than once, with "
                    "different variables around it, and a run cannot tell which is meant. Give "
                    "each its own @workflow(name=...), or pass what differs as an argument"
                )

    def add(self, spec: WorkflowSpec) -> None:
        self._met.add(spec)
        other = self.specs.get(spec.name, spec)
        self.refuse_twin(spec, other)
        redefined = self._listed is None and _origin(other) == _origin(spec)
        if other is not spec and not redefined:
            raise DefinitionError(
                f"{spec.place}: the workflow name {spec.name!r} is also used at {other.place}. "
                "Give one @workflow(name=...), or list only one in Engine(workflows=...)"
            )
        spec.version  # noqa: B018 - reads the source now, before a deploy can replace the files
        self.specs[spec.name] = spec


def check_queues(queues: Iterable[str]) -> list[str]:
    if isinstance(queues, str) or not isinstance(queues, Iterable):
        raise TypeError(f"queues= takes a list of names, such as ['gpu'], not {queues!r}")
    if not (names := sorted({ids.check_id(each, "a queue's name") for each in queues})):
        raise ValueError("queues= needs at least one name. For a pure client, pass workflows=[]")
    return names


def _origin(spec: WorkflowSpec) -> str:
    return codec.qualified_name(spec.function)
