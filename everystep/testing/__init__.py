"""Testing workflows on the real engine, and steps on their own."""

from everystep.testing.crashes import CrashReport
from everystep.testing.sandbox import Sandbox
from everystep.testing.steps import step_context

__all__ = ["CrashReport", "Sandbox", "step_context"]
