"""Schemas as each release left them, which every later release must open and finish.

A release has a package here. Its `cases` module names the commit and lists the runs, and its
`schema` module has the engine's options and all that concerns more than one run.
`python -m frozen.freeze PACKAGE`, run in `tests/`, writes `dump.sql`, `expected.json` and any
`blobs.zip` beside them. None is edited by hand. The workflows change only together with those,
since their names and arguments are in the dump.

Everything here runs under the frozen release too, so it uses the public API alone.
"""
