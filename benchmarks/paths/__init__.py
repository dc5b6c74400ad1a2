"""The paths other than plain steps, each beside its floor: `python -m benchmarks.paths`."""
