"""The parts of other libraries' errors that handlers read, but that are not plain values."""
