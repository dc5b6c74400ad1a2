"""Pauses Python's garbage collector while the runs of one commit have their turns.

Those turns make thousands of objects, which are freed a commit or two later. The collector runs
every 700 allocations, so it would promote them to older generations, and that sets off full
collections. Those were a third of the cost of a child run.
"""

import gc
import os

_is_paused = False


def pause() -> None:
    global _is_paused
    if gc.isenabled():  # if the application has disabled it, it stays so
        _is_paused = True
        gc.disable()


def resume() -> None:
    global _is_paused
    if _is_paused:
        _is_paused = False
        gc.enable()


if hasattr(os, "register_at_fork"):  # a step's thread may fork during a pause
    os.register_at_fork(after_in_child=resume)
