"""Holding Python's cycle collector off while the runs of one commit have their turns.

They make thousands of objects, which are freed a commit or two later. Collected every 700, those
are promoted, and then set off full collections: a third of the cost of a child run.
"""

import gc
import os

_is_paused = False


def pause() -> None:
    global _is_paused
    if gc.isenabled():  # else the application has its own plans
        _is_paused = True
        gc.disable()


def resume() -> None:
    global _is_paused
    if _is_paused:
        _is_paused = False
        gc.enable()


if hasattr(os, "register_at_fork"):  # a step's thread may fork during a pause
    os.register_at_fork(after_in_child=resume)
