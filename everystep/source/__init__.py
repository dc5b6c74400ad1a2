"""What a workflow's source says: its names, its labels and its mistakes. No user code is run."""

from collections.abc import Callable, Iterable

from everystep.source.advice import RULES, Finding, replacement
from everystep.source.definition import check_body
from everystep.source.names import name_problem
from everystep.source.outlines import Outline, outline

__all__ = [
    "RULES",
    "Finding",
    "Outline",
    "check_body",
    "findings",
    "name_problem",
    "outline",
    "replacement",
]


def findings(workflow_functions: Iterable[Callable[..., object]]) -> list[Finding]:
    """Every error and warning in these workflows, their helpers and their steps, in file order."""
    from everystep.source.lint import lint  # only `everystep check` pays for loading the rules

    return lint(workflow_functions)
