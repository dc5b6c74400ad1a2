"""`renamed={"old": "new", "gone": None}`: reading old keys under today's names."""

import re
from collections.abc import Collection, Mapping

from everystep.core.branch import BRANCH_INDEX

# What may follow a name inside a key: a turn, a branch index, a saga's suffix, or nothing.
_BOUNDARY = re.compile(r"#\d+(?=\.|$)|\.\d+\.|\.(?:undo|end)$|$", re.ASCII)


class Renames:
    """All entries apply at once, so two names can swap and positions can shift."""

    def __init__(self, entries: Mapping[str, str | None]) -> None:
        self.entries = dict(entries)
        self._back = {new: old for old, new in reversed(self.entries.items()) if new is not None}

    def forward(self, key: str, except_for: Collection[str] = ()) -> str | None:
        """Today's key for a stored one, or None if it is gone."""
        return _rewrite(key, self.entries, except_for)

    def original(self, key: str) -> str:
        """The key before any rename. An old name in new use is kept apart from its former self."""
        if not self.entries:
            return key
        old = _rewrite(key, self._back, ())
        return old if old is not None and self.forward(old) == key else f"{key}\0"


def _rewrite(key: str, table: Mapping[str, str | None], skip: Collection[str]) -> str | None:
    """Replace names and whole prefixes. A position matches only from the start of the key."""
    done, at = "", 0
    while True:
        fits = [
            old
            for old in table
            if key.startswith(old, at)
            and _BOUNDARY.match(key, at + len(old))
            and old not in skip
            and not (at and old[0].isdigit() and old.split(".")[0].isdigit())
        ]
        if fits:
            old = max(fits, key=len)
            if (new := table[old]) is None:
                return None
            done, at = done + new, at + len(old)
        if not (dot := BRANCH_INDEX.search(key, at)):
            return done + key[at:]
        scope_end = key.index(".", dot.end()) + 1
        done, at = done + key[at:scope_end], scope_end
