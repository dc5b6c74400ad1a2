import ast
from pathlib import Path

import everystep

PACKAGE = Path(everystep.__file__).parent

# A module imports only from its own part and from rows above it.
LAYERS = [
    {"errors", "logs"},
    {"extras"},
    {"model", "views"},
    {"codec"},
    {"source"},
    {"replay"},
    {"ops", "context"},
    {"store"},
    {"client"},
    {"worker"},
    {"lifetime"},
    {"engine"},
    {"testing", "telemetry"},
    {"tools"},
    {"check", "dashboard", "pytest_plugin"},
    {"__main__", "__init__"},
]
ROW = {part: row for row, parts in enumerate(LAYERS) for part in parts}


def imported_parts(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.ImportFrom):
            names = [f"{node.module}.{each.name}" for each in node.names]
        else:
            names = [each.name for each in node.names] if isinstance(node, ast.Import) else []
        for name in names:
            package, _, rest = name.partition(".")
            if package == "everystep" and rest:
                part = rest.split(".")[0]
                yield part if part in ROW else "engine"  # a public name


def test_imports_go_one_way():
    upward = []
    for path in PACKAGE.rglob("*.py"):
        own = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
        parts = imported_parts(path)
        upward += [f"{path}: {part}" for part in parts if part != own and ROW[part] >= ROW[own]]
    assert upward == []


def test_the_core_does_no_io():
    for path in [*(PACKAGE / "replay").glob("*.py"), *(PACKAGE / "ops").glob("*.py")]:
        assert "asyncpg" not in path.read_text(), path
