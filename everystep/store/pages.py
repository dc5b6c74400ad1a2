"""The most that one statement reads or deletes, so that none takes long or much memory."""

ROWS = 10_000
BYTES = 4 * 2**20  # the row that passes this is the last
