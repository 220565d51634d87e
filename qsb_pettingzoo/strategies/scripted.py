"""What scripted policies share, and the one that ignores what it sees."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from qsb_pettingzoo.game.bits import Bits
from qsb_pettingzoo.game.config import GameConfig
from qsb_pettingzoo.game.policy import GamePolicy, Observations
from qsb_pettingzoo.game.stream import Stream
from qsb_pettingzoo.game.turns import Turn


class Scripted(GamePolicy):
    """A policy that reads named parts of its own observation."""

    def _part(self, observations: Observations, name: str) -> Bits:
        return observations[:, self.config.schedule.slices[name]].astype(np.uint8)

    def _gun(self, observations: Observations) -> NDArray[np.intp]:
        guns: NDArray[np.intp] = observations[:, self.config.schedule.slices["gun"]].argmax(axis=1)
        return guns

    def _message(self, observations: Observations) -> Bits:
        """The message as Bob should read it: inverted if the channel flips more than it keeps."""
        return self._part(observations, "comm") ^ np.uint8(self.config.channel_noise > 0.5)


class Random(GamePolicy):
    """Fair coins for every bit."""

    def __init__(self, config: GameConfig, rng: np.random.Generator | None = None) -> None:
        super().__init__(config)
        self._stream = Stream(rng)

    def _move(self, turn: Turn, observations: Observations) -> NDArray[Any]:
        return self._stream.rng.integers(2, size=(len(observations), turn.width), dtype=np.uint8)

    def _drawing_from(self, rng: np.random.Generator) -> GamePolicy:
        return Random(self.config, rng)
