import ast
import re
from pathlib import Path

import everystep
from everystep import testing
from everystep.client.client import AsyncClient

NAMES = """
    Client Engine Handle Limit Retry Saga context register
    step once workflow parallel sequence race child spawn sleep receive saga now patched continue_as
    Cancelled DatabaseError DatabaseUnavailable DefinitionError EverystepError InvalidPayload
    RunBlocked RunCancelled RunConflict RunFinished RunNotFound StepAborted StillRunning
    UndecodableValue UnreadableValue UnstorableValue ScheduleNotFound
    answering send cancel NotAnswering
""".split()  # noqa: SIM905


def public_things():
    """Each public name with its object, methods and properties included."""
    things = {name: getattr(everystep, name) for name in NAMES}
    things |= {name: getattr(testing, name) for name in testing.__all__}
    classes = everystep.Engine, everystep.Handle, everystep.context.Context, testing.Sandbox
    for cls in (AsyncClient, *classes, everystep.Saga):
        for name, member in vars(cls).items():
            if not name.startswith("_") and (callable(member) or isinstance(member, property)):
                things.setdefault(f"method.{name}", member)
    return things


def test_the_public_names_are_these_for_python_and_for_type_checkers():
    assert everystep.__all__ == sorted(NAMES)
    nodes = ast.walk(ast.parse(Path(everystep.__file__).read_text()))
    exported = [node.asname for node in nodes if isinstance(node, ast.alias) and node.asname]
    assert sorted(exported) == sorted(NAMES)


def test_everything_public_has_a_docstring():
    assert [name for name, thing in public_things().items() if not thing.__doc__] == []


def test_everything_public_is_in_the_reference():
    reference = (Path(__file__).parents[1] / "docs/reference.md").read_text()
    words = set(re.findall(r"\w+", " ".join(re.findall(r"`([^`]+)`", reference))))
    assert [name for name in public_things() if name.split(".")[-1] not in words] == []
