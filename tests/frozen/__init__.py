"""Schemas as each release left them, which every later release must open and finish.

A release has a package here. Its `cases` module names the commit and lists the runs, and
`python -m frozen.freeze PACKAGE`, run in `tests/`, writes `dump.sql` and `expected.json` beside it.
Neither is edited by hand. The workflows change only together with them, since their names and
arguments are in the dump.

Everything here runs under the frozen release too, so it uses the public API alone.
"""
