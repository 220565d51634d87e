"""Blocks of the field that have qubits of their own, and what each gains in a game.

A *gain* is how many more of the block's cells Bob gets right than by guessing.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np

from qsb_pettingzoo.game.arrays import Floats, Integers
from qsb_pettingzoo.game.born import born_rule
from qsb_pettingzoo.game.channel import through_channel
from qsb_pettingzoo.game.fields import field_chances
from qsb_pettingzoo.game.layout import GameLayout
from qsb_pettingzoo.game.qubits import SharedQubits
from qsb_pettingzoo.theory import frames
from qsb_pettingzoo.theory.codes import signs
from qsb_pettingzoo.theory.majority import channel_strength, majority_gains


@dataclass(frozen=True)
class Framed:
    """One bit about `cells` cells: a frame on `pairs` pairs, and then `followers` cells."""

    cells: int
    pairs: int
    followers: int
    bits: int = 1


@dataclass(frozen=True)
class Tabled:
    """Stored actions for every field and message, with all observables."""

    cells: int
    bits: int
    pairs: int

    def tables(self) -> tuple[Floats, Floats]:
        """Alice's actions (2**cells, 2**bits − 1, A) and Bob's (cells, 2**bits, A)."""
        name = f"{self.cells} {self.bits} {self.pairs}"
        return frames.stored()[f"alice {name}"], frames.stored()[f"bob {name}"]


def framed(
    sizes: Integers, pairs: int, layout: GameLayout, visibility: float
) -> dict[Framed, float]:
    """For each size, the best split into a frame and followers, with its gain."""
    probability = layout.enemy_probability
    strength = channel_strength(layout.channel_noise)
    bias = abs(2 * probability - 1)
    # Beside followers only small frames are tried, as a large one does better on its own.
    small = np.arange(1, min(frames.MAX_STORED_CELLS, sizes.max()) + 1)
    followers = (sizes[:, None] - small).clip(min=0)
    leads = 2 * majority_gains(layout.cells, probability, 1.0)[followers] + bias * followers
    surplus = [frames.surplus(size, pairs, probability, visibility) for size in small.tolist()]
    mixed = leads + (frames.lead_chances(followers, probability) * surplus).sum(axis=-1)
    alone = [visibility * frames.mean_length(size, pairs, probability) for size in sizes.tolist()]
    margins = np.c_[alone, np.where(followers, mixed, 0)]
    chosen = np.c_[0 * sizes, followers][np.arange(len(sizes)), margins.argmax(axis=1)]
    gains = (strength * margins.max(axis=1) - bias * sizes) / 2
    return {
        Framed(size, pairs, count): gain
        for size, count, gain in zip(sizes.tolist(), chosen.tolist(), gains.tolist(), strict=True)
    }


def tabled(most_pairs: int, layout: GameLayout, visibility: float) -> dict[Tabled, float]:
    """Each stored table that fits, with its gain."""
    names = (name.split() for name in frames.stored())
    blocks = [Tabled(*map(int, sizes)) for kind, *sizes in names if kind == "alice"]
    return {
        block: _table_gain(block, layout, visibility)
        for block in blocks
        if block.cells <= layout.cells
        and block.bits <= layout.comms_size
        and block.pairs <= most_pairs
    }


def _table_gain(block: Tabled, layout: GameLayout, visibility: float) -> float:
    probability = layout.enemy_probability
    noise = (1 - channel_strength(layout.channel_noise)) / 2
    hers, his = _effects(block)
    weights = born_rule(SharedQubits(block.pairs, "all", visibility), block.bits).weights
    fires = np.einsum("fmk,gmk->fg", hers * weights, through_channel(his, noise, axis=1))
    fields = np.arange(len(hers))
    margins = (signs(fields, block.cells) * (2 * fires - 1)).sum(axis=1)
    margin = field_chances(np.bitwise_count(fields), block.cells, probability) @ margins
    return float(margin - abs(2 * probability - 1) * block.cells) / 2


@cache
def _effects(block: Tabled) -> tuple[Floats, Floats]:
    """The effects of Alice's messages by field, and of Bob's shots by gun and message."""
    born = born_rule(SharedQubits(block.pairs, "all"), block.bits)
    alice, bob = block.tables()
    return born.message_effects(alice), born.effects(bob)
