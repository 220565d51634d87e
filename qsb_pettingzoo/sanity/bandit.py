"""The probe for a broken update or sign."""

from typing import Any

import numpy as np

from qsb_pettingzoo.game.turns import BOB
from qsb_pettingzoo.sanity.probe import FlatProbe, Probe
from qsb_pettingzoo.support.checks import real, whole
from qsb_pettingzoo.support.refusals import BadValueError


def make_bandit(
    num_actions: int = 10,
    reward_scale: float = 1,
    reward_noise: float = 1,
    hard_fixed_seed: int = 42,
) -> Probe:
    """Bob pulls one of `num_actions` arms (at least 2), and scores 1 if it is the best.

    The best arm pays `reward_scale` (above 0) on average and the others 0, with normal noise of
    standard deviation `reward_noise`. `hard_fixed_seed` alone decides which arm is best, so
    all copies agree. A bad argument raises ValueError or TypeError.
    """
    if real("reward_scale", reward_scale) == 0:
        raise BadValueError(f"reward_scale must be above 0, got {reward_scale}")
    return Bandit(
        whole("num_actions", num_actions, 2, 2**16),
        float(reward_scale),
        real("reward_noise", reward_noise),
        whole("hard_fixed_seed", hard_fixed_seed, 0),
    )


class Bandit(FlatProbe):
    def __init__(self, num_actions: int, scale: float, noise: float, seed: int) -> None:
        super().__init__("bandit", 1, {}, num_actions)
        self._scale = scale
        self._noise = noise
        # Never arm 0, which argmax picks from values that are all equal or all NaN.
        self.best_arm = 1 + int(np.random.default_rng(seed).integers(num_actions - 1))

    def _movers(self) -> tuple[str, ...]:
        return (BOB,)

    def _play(self, moves: dict[str, Any]) -> float:
        self._score = float(moves[BOB] == self.best_arm)
        return self._scale * self._score + self._noise * self.np_random.standard_normal()
