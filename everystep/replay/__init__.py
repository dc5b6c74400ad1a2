"""Replay itself: no I/O, no tasks, and no knowledge of particular operations."""
