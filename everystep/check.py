"""`check_live`: what new code would do with the runs that have not ended."""

from everystep.tools.check import Group, check_live

__all__ = ["Group", "check_live"]
