"""The workflows of the example agents, for a worker process."""

import sys
from importlib import import_module
from pathlib import Path

sys.path.append(str(Path(__file__).parents[2] / "docs/examples"))
FLOWS = [
    import_module(f"agent.with_{framework}").support
    for framework in ("pydantic_ai", "langgraph", "openai_agents")
]
