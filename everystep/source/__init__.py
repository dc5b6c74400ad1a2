"""Static analysis of a workflow's source: the names and labels in it, and its mistakes.

The workflow and its helpers are only read, and never called.
"""

from everystep.source.advice import RULES, Finding, replacement
from everystep.source.definition import check_body
from everystep.source.name_sources import NameSource
from everystep.source.names import name_problem
from everystep.source.objects import closure
from everystep.source.outlines import Outline, outline
from everystep.source.patterns import Pattern

__all__ = [
    "RULES",
    "Finding",
    "NameSource",
    "Outline",
    "Pattern",
    "check_body",
    "closure",
    "name_problem",
    "outline",
    "replacement",
]
