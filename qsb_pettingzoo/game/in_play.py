"""The order of play, for one game and for a batch alike."""

import numpy as np

from qsb_pettingzoo.game.config import GameConfig
from qsb_pettingzoo.game.stream import Stream
from qsb_pettingzoo.game.turns import Turn


class InPlay:
    """A random stream, and a count of the turns played since the deal."""

    def __init__(self, config: GameConfig, rng: np.random.Generator | None = None) -> None:
        self.config = config
        self.schedule = config.schedule
        self.stream = Stream(rng)
        self.dealt = False
        self.played = 0

    @property
    def rng(self) -> np.random.Generator:
        """The generator to draw from now."""
        return self.stream.rng

    @property
    def over(self) -> bool:
        """Whether Bob has shot."""
        return self.played == len(self.schedule.turns)

    @property
    def turn(self) -> Turn:
        """The turn to be played; RuntimeError if there is none."""
        turns = self.schedule.turns
        if self.dealt and self.played < len(turns):
            return turns[self.played]
        self.require_deal()
        raise RuntimeError("the game is over: call reset() to start another")

    def require_deal(self) -> None:
        """Raise RuntimeError unless something has been dealt."""
        if not self.dealt:
            raise RuntimeError("there is no game yet: call reset() first")
