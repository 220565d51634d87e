"""The noisy channel: as a law for play, and as probabilities for sums over the game."""

import numpy as np

from qsb_pettingzoo.game.arrays import Array, Floats, Numbers, library_of


def transmit(bits: Array, noise: float, draws: Array) -> Array:
    """The bits (...) as they arrive. Each is flipped if its uniform draw is under `noise`."""
    return library_of(draws).where(draws < noise, 1 - bits, bits)


def through_channel(table: Numbers, noise: float, axis: int = 0) -> Floats:
    """Mix the 2**m entries along `axis` as the channel mixes messages.

    Probabilities by sent message become probabilities by received message. The channel is
    symmetric, so values by received message likewise become their means by sent message.
    """
    mixed: Floats = np.asarray(table, float)
    messages = np.arange(mixed.shape[axis])
    for bit in range(len(messages).bit_length() - 1 if noise else 0):
        mixed = (1 - noise) * mixed + noise * mixed.take(messages ^ 1 << bit, axis)
    return mixed


def channel_matrix(bits: int, noise: float) -> Floats:
    """The probability (2**bits, 2**bits) that one message arrives as another."""
    return through_channel(np.eye(2**bits), noise)
