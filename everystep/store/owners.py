"""Whom an encrypted payload belongs to. It can be read for no one else.

Most belong to one run. The rest are those that SQL copies from run to run.
"""

RUN = "run "
RESULT = "result "


def of_run(id: str) -> str:
    return RUN + id


def of_result(id: str) -> str:
    """A run's result or error, which those who await it get too."""
    return RESULT + id


def of_schedule(name: str) -> str:
    """The input of each of a schedule's runs."""
    return f"schedule {name}"


def of_unique(workflow: str, value: str) -> str:
    """Inputs and deliveries, which go to whichever run has the unique value."""
    return f"unique {len(workflow)} {workflow} {value}"
