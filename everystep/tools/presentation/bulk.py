"""Wording for an action on many runs."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from everystep.tools.presentation.text import counted, listed

EFFECTS = {
    "cancel": "Started steps finish, then undos and cleanup run. "
    "Awaited children are cancelled too.",
    "resume": "What has succeeded stays. What failed or blocked is tried again.",
    "rewind": "The key and all that was recorded after it are set aside, and run again with "
    "today's code. Steps keep their idempotency keys.",
    "delete": "History, values and ended children go too. This cannot be undone.",
}
# Why a rewind skips a run.
NO_KEY = "without that key"
REWOUND_BEFORE = "rewound to that key already"
SKIPS = NO_KEY, REWOUND_BEFORE


def tally(words: Iterable[str]) -> str:
    """As in "1,200 queued, 4 parked"."""
    return listed([f"{count:,} {word}" for word, count in Counter(words).most_common()], 8)


def skips(counts: Mapping[str, int]) -> str:
    return f"Skipped {joined([f'{count:,} {why}' for why, count in counts.items()], 'and')}."


def progress(past: str, done: int, total: int) -> str:
    return f"{past.capitalize()} {done:,} of {counted(total, 'run')}."


def joined(words: Sequence[str], last: str) -> str:
    """As in "done, failed or cancelled"."""
    return f" {last} ".join(filter(None, (", ".join(words[:-1]), words[-1])))
