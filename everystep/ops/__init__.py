"""The operations that a body may await, as ordinary coroutines over the interpreter's requests."""
