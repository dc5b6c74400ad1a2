"""Everything that `everystep check` reports without a database."""

import re
from collections.abc import Iterable

from everystep.replay.workflows import defined
from everystep.source.advice import Finding
from everystep.source.definition import breaches
from everystep.source.files import read
from everystep.source.outlines import steps_at
from everystep.source.walk import walk
from everystep.tools.lint import body, calls, limits, naming, sets, steps

_CHECKS = (
    body.leaves_the_process,
    body.unrecorded_effects,
    body.unreadable,
    calls.never_run,
    calls.wrong_arguments,
    calls.taken_for_results,
    naming.unstable,
    naming.generic,
    naming.ambiguous,
    naming.unnamed,
    sets.unordered,
    steps.too_large,
)
_IGNORE = re.compile(r"#\s*everystep:\s*ignore\[([^]]*)]")


def findings(functions: Iterable[object]) -> list[Finding]:
    """Every error and warning in these workflows, their helpers and their steps, in file order."""
    found: list[Finding] = []
    definitions: list[object] = []
    workflows: dict[object, object] = {spec.function: spec for spec in defined()}
    for function in functions:
        walked = walk(function, "check")
        found += breaches(walked)  # never silenced, since the engine would still refuse to start
        found += [each for check in _CHECKS for each in check(walked) if not _silenced(each)]
        definitions += filter(None, [workflows.get(function), *steps_at(walked.places)])
    found += [each for each in limits.wrongly_shared(definitions) if not _silenced(each)]
    # A helper is walked once for each call of it, but is reported once.
    return sorted({(f.file, f.line, f.col, f.code): f for f in reversed(found)}.values())


def _silenced(finding: Finding) -> bool:
    line = "".join(read(finding.file).split("\n")[finding.line - 1 : finding.line])
    return any(finding.code in re.findall(r"\w+", codes) for codes in _IGNORE.findall(line))
