"""What a workflow's source says: its names, its labels and its mistakes. None of it is called."""

from everystep.source.advice import RULES, Finding, replacement
from everystep.source.definition import check_body
from everystep.source.name_sources import NameSource
from everystep.source.names import name_problem
from everystep.source.outlines import Outline, outline
from everystep.source.patterns import Pattern

__all__ = [
    "RULES",
    "Finding",
    "NameSource",
    "Outline",
    "Pattern",
    "check_body",
    "name_problem",
    "outline",
    "replacement",
]
