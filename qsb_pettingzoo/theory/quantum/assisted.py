"""Win rates of the strategies that use PR boxes, or entangled pairs of the same strength.

Under p_high = ½ one player inverts every outcome, so the boxes are worth those of 1 − p_high.
"""

import numpy as np

from qsb_pettingzoo.game.config import GameConfig
from qsb_pettingzoo.game.layout import GameLayout
from qsb_pettingzoo.theory.classical.blocks import (
    Blocks,
    Majorities,
    as_rate,
    channel_strength,
    majority_gains,
    win_rate,
)

_TIE = 1e-12


def assisted_win_rates(config: GameConfig, p_high: float) -> dict[str, float | None]:
    """The strategies' win rates by name. They need one bit about several independent cells."""
    rates: dict[str, float | None] = dict.fromkeys(["hybrid", "tiebreak", "pyramid"])
    if config.fields or config.question_size or config.comms_size > 1 or config.cells < 2:
        return rates
    layout = config.layout
    strength = abs(2 * p_high - 1)
    rates["hybrid"] = hybrid_blocks(layout, strength)[1]
    rates["tiebreak"] = as_rate(tiebreak_cells(layout, strength)[1], layout)
    if rounds := pyramid_rounds(config.cells):  # Each level acts as one more noisy channel.
        survives = channel_strength(config.channel_noise) * strength ** len(rounds)
        rates["pyramid"] = (1 + survives) / 2
    return rates


def pyramid_rounds(cells: int) -> tuple[int, ...] | None:
    """(N/2, ..., 1), or None unless N is a power of two above 1."""
    if cells < 2 or cells & (cells - 1):
        return None
    return tuple(cells >> level for level in range(1, cells.bit_length()))


def hybrid_blocks(layout: GameLayout, box_strength: float) -> tuple[list[Blocks], float]:
    """The best two majority blocks, of which one box lets Bob read either, and their win rate."""
    strength = channel_strength(layout.channel_noise) * box_strength
    plan = Majorities(layout, strength).plan(layout.cells, 2)
    return plan, win_rate(plan, layout, strength)


def tiebreak_cells(layout: GameLayout, box_strength: float) -> tuple[int, float]:
    """How many cells `tiebreak` does best to describe, and its gain. Bob guesses the others.

    Two go through the box, which gets 2 · `box_strength` more of them right than wrong. The rest
    vote, and Alice uses the box when their lead is smaller than that.
    """
    probability = layout.enemy_probability
    strength = channel_strength(layout.channel_noise)
    voters = np.arange(layout.cells - 1)
    least_lead = voters % 2
    # The probability of the least lead among n voters is C(n, n // 2) · (p (1 − p)) ** (n // 2).
    ratios = np.where(least_lead, 2 * voters / (voters + 1), 2 * probability * (1 - probability))
    ratios[0] = 1
    from_box = strength * ratios.cumprod() * (box_strength - least_lead / 2).clip(min=0)
    gains = majority_gains(layout.cells - 2, probability, strength) + from_box
    gains -= abs(2 * probability - 1)  # Guessing the box's two cells would gain this much.
    best = int(voters[gains >= gains.max() - _TIE][-1])
    return (best + 2, gains[best]) if gains[best] >= 0 else (0, 0.0)
