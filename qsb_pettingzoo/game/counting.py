"""Count the games that some code plays on our engines, so that a budget needs no trust."""

import contextlib
from collections.abc import Iterator
from contextvars import ContextVar
from dataclasses import dataclass


@dataclass
class GameCounter:
    """The games in which a shot was scored. A score over F fields and N guns counts as F · N."""

    games: int = 0

    @contextlib.contextmanager
    def counting(self) -> Iterator[None]:
        """Count the games that this thread plays within the block."""
        token = _counters.set((*_counters.get(), self))
        try:
            yield
        finally:
            _counters.reset(token)


_counters: ContextVar[tuple[GameCounter, ...]] = ContextVar("counters", default=())


def count_games(games: int) -> None:
    """Tell whoever is counting that so many games have been scored."""
    for counter in _counters.get():
        counter.games += games
