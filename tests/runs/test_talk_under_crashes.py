"""Asks, state, sends, deliveries and debounces, with crashes at any commit.

EVERYSTEP_SEEDS=START:STOP tries other seeds.
"""

import asyncio
import os
import random
from collections import Counter

import pytest
from support.conversations import WORKFLOWS, Conversation

from everystep.testing import Sandbox
from everystep.worker.observer import Observer

SEEDS = range(*map(int, os.environ.get("EVERYSTEP_SEEDS", "0:4").split(":")))


class Crashes(Observer):
    """There is a chance before each commit and one after. Each is taken at most once."""

    def __init__(self, rate):
        self.count = 0
        self._rate = rate
        self._dice = random.Random(rate)
        self._met = set()

    def crashes(self, run, when, write):
        place = run.history, when, getattr(write, "key", None), getattr(write, "kind", type(write))
        crashes = place not in self._met and self._dice.random() < self._rate
        self._met.add(place)
        self.count += crashes
        return crashes


@pytest.mark.parametrize("rate", [0.2, 1])
async def test_every_answer_is_true_and_no_delivery_send_or_last_edit_is_lost(database_url, rate):
    crashes = Crashes(rate)
    async with Sandbox(url=database_url, workflows=WORKFLOWS, observers=[crashes]) as sandbox:
        conversations = [Conversation(sandbox, str(seed)) for seed in SEEDS]
        broken = await asyncio.gather(*(each.hold() for each in conversations))
    assert [each for found in broken for each in found] == []
    counts = sum((each.counts for each in conversations), Counter())
    print(crashes.count, counts)
    assert crashes.count > len(SEEDS) and counts["ask answered"] and counts["actor done"]
