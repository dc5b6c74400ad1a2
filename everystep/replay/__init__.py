"""Replay itself: no I/O, no clock, and no knowledge of particular operations."""
