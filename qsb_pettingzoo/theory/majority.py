"""What one majority bit is worth."""

from functools import lru_cache

import numpy as np

from qsb_pettingzoo.game.arrays import Floats


def no_message(enemy_probability: float) -> float:
    """The win rate of guessing the likelier value."""
    return max(enemy_probability, 1 - enemy_probability)


def rarer_chance(enemy_probability: float) -> float:
    """The chance of the rarer value of a cell."""
    return min(enemy_probability, 1 - enemy_probability)


def channel_strength(channel_noise: float) -> float:
    """How much of a bit's advantage survives the channel, if Bob inverts when that helps."""
    return abs(1 - 2 * channel_noise)


def majority_gains(cells: int, enemy_probability: float, strength: float) -> Floats:
    """For n = 0 to `cells`: how many more of n cells Bob gets right by their majority bit.

    "More" is against guessing the likelier value, and the bit is right with chance
    (1 + strength) / 2.
    """
    bias = abs(2 * enemy_probability - 1)
    return (
        strength * _extra_margins(cells, bias) - (1 - strength) * bias * np.arange(cells + 1)
    ) / 2


@lru_cache(maxsize=4)
def _extra_margins(cells: int, bias: float) -> Floats:
    """E|S_n| − E S_n for n = 0 to `cells`, where S_n sums n independent ±1 steps of mean `bias`.

    A step adds P(S_n = 0) + bias · E sign(S_n) to E|S_n|, and bias · P(S_n = 0) to E sign(S_n).
    Leaving out E S_n keeps the sums small, and so accurate up to the largest field.
    """
    pairs = np.arange(1, (cells + 1) // 2)
    ties = np.zeros(cells)
    ties[::2] = np.cumprod(np.r_[1.0, (1 - bias**2) * (1 - 0.5 / pairs)])
    signs = bias * np.r_[0.0, np.cumsum(ties[:-1])]
    return np.concatenate([[0.0], np.cumsum(ties - bias * (1 - signs))])
