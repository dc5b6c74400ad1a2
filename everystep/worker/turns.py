"""Gives bodies their turns: each takes its committed records, and goes as far as it can."""

from typing import Protocol

from everystep.replay import guard
from everystep.worker import collector


class Player(Protocol):
    """A pass, as `Turns` sees it. Its methods must handle their own errors."""

    def take_turn(self) -> None:
        """Called inside the guard."""

    def after_turn(self) -> None: ...


class Turns:
    """Gives turns at once or, inside `with turns:`, all together at the end of the block.

    Turns given together share one `guard.guarded`, whose system calls cost a tenth of a step.
    """

    def __init__(self) -> None:
        self._due: dict[Player, None] | None = None

    def __enter__(self) -> None:
        self._due = {}
        collector.pause()

    def __exit__(self, *error: object) -> None:
        due, self._due = self._due, None
        try:
            if due:
                _play(due)
        finally:
            collector.resume()

    def give(self, player: Player) -> None:
        if self._due is None:
            _play({player: None})
        else:
            self._due[player] = None


def _play(players: dict[Player, None]) -> None:
    guard.guarded(_take_turns, players)
    for player in players:
        player.after_turn()


def _take_turns(players: dict[Player, None]) -> None:
    for player in players:
        player.take_turn()
