"""The rules as chances and payoffs, for whatever computes with the game instead of playing it."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from qsb_pettingzoo.game.boxes import SharedBoxes, disagreement
from qsb_pettingzoo.game.config import GameConfig
from qsb_pettingzoo.game.rewards import known_means, positions

Chances = NDArray[np.float64]


def through_channel(table: NDArray[Any], noise: float, axis: int = 0) -> Chances:
    """Mix the 2**m entries along `axis` as the channel mixes messages.

    Chances by sent message become chances by received message. The channel is symmetric, so values
    by received message likewise become their means by sent message.
    """
    mixed: Chances = np.asarray(table, float)
    messages = np.arange(mixed.shape[axis])
    for bit in range(len(messages).bit_length() - 1 if noise else 0):
        mixed = (1 - noise) * mixed + noise * mixed.take(messages ^ 1 << bit, axis)
    return mixed


def channel_matrix(bits: int, noise: float) -> Chances:
    """The chance (2**bits, 2**bits) that one message arrives as another."""
    return through_channel(np.eye(2**bits), noise)


def box_kernel(boxes: SharedBoxes | None) -> Chances:
    """The chance of a box's two outcomes, by Alice's setting, her outcome, Bob's and his."""
    differ = disagreement(boxes)[:, None, :, None]
    equal = np.eye(2, dtype=bool)[None, :, None, :]
    return np.where(equal, 1 - differ, differ) / 2


def payoffs(config: GameConfig) -> Chances | None:
    """The expected reward (N, 2, 2) by gun, the cell under it and the shot.

    None if the reward model is random and does not give its expectation.
    """
    guns, cells, shots = np.indices((config.layout.cells, 2, 2)).reshape(3, -1)
    model, places = config.reward_model, positions(guns, config.layout.shape)
    rewards = 1.0 * (cells == shots) if model is None else known_means(model, cells, places, shots)
    return None if rewards is None else rewards.reshape(-1, 2, 2)
