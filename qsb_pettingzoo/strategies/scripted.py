"""What scripted policies share, the random one, and how classical ones play with qubits."""

import functools
from collections.abc import Callable

import numpy as np

from qsb_pettingzoo.game.arrays import Bits, Integers, Numbers
from qsb_pettingzoo.game.config import GameConfig
from qsb_pettingzoo.game.policy import GamePolicy
from qsb_pettingzoo.game.seen import Seen
from qsb_pettingzoo.game.stream import Stream
from qsb_pettingzoo.game.turns import ALICE, Turn


class Scripted(GamePolicy):
    """A policy that reads named parts of its own observation."""

    def _part(self, seen: Seen, name: str) -> Bits:
        return np.array(seen.observations[:, self.config.schedule.slices[name]], np.uint8)

    def _own(self, seen: Seen) -> Bits:
        return np.asarray(seen.own, np.uint8)

    def _gun(self, seen: Seen) -> Integers:
        guns: Integers = seen.own.argmax(axis=1)
        return guns

    def _message(self, seen: Seen) -> Bits:
        """The message as Bob should read it: inverted if the channel flips more than it keeps."""
        return self._part(seen, "comm") ^ np.uint8(self.config.channel_noise > 0.5)


class Random(GamePolicy):
    """Fair coins for every bit."""

    _varies = True

    def __init__(self, config: GameConfig, rng: np.random.Generator | None = None) -> None:
        super().__init__(config)
        self._stream = Stream(rng)

    def _move(self, turn: Turn, seen: Seen) -> Numbers:
        return self._stream.rng.integers(2, size=(len(seen.own), turn.width), dtype=np.uint8)

    def _drawing_from(self, rng: np.random.Generator) -> GamePolicy:
        return Random(self.config, rng)


class Unmeasured(GamePolicy):
    """Plays a classical policy's bits as ± the identity, which leaves the qubits alone."""

    def __init__(self, config: GameConfig, classical: GamePolicy) -> None:
        super().__init__(config)
        self._classical = classical
        self._varies = classical._varies

    def _move(self, turn: Turn, seen: Seen) -> Numbers:
        # The field, the gun and the message lie at the same places in both games.
        send, shoot = self._classical.config.turns
        bits = self._classical._move(send if turn.agent == ALICE else shoot, seen)
        return np.outer(2.0 * bits[:, turn.number] - 1, self.config.born.identity)

    def _drawing_from(self, rng: np.random.Generator) -> GamePolicy:
        return Unmeasured(self.config, self._classical._drawing_from(rng))


def also_with_qubits(
    make: Callable[[GameConfig], GamePolicy],
) -> Callable[[GameConfig], GamePolicy]:
    """Let the maker of a classical strategy take a game with qubits too."""

    @functools.wraps(make, updated=())
    def either(config: GameConfig) -> GamePolicy:
        if config.qubits is None:
            return make(config)
        return Unmeasured(config, make(GameConfig(config=config, shared=None, actions="bits")))

    return either
