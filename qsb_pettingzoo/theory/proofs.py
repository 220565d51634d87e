"""Whether the best known plan is the classical optimum; docs/proofs.md has the proofs.

No test here accepts a score because it is close to a bound.
"""

import math
from collections.abc import Sequence
from fractions import Fraction

from qsb_pettingzoo.game.layout import GameLayout
from qsb_pettingzoo.theory.blocks import Blocks
from qsb_pettingzoo.theory.codes import MAX_TABLE_CELLS
from qsb_pettingzoo.theory.grouped import GroupedCode
from qsb_pettingzoo.theory.majority import rarer_chance

_MAX_CHECKS = 32  # beyond this no plan is a perfect covering, and floats would not be exact


def is_optimal(plan: Sequence[Blocks], layout: GameLayout) -> bool:
    """Whether `plan`, which is `best_plan(layout)`, is proven to be the best without boxes."""
    cells = layout.cells
    bits = layout.comms_size
    clean = layout.channel_noise in (0, 1)
    if bits == 1 or (bits == cells and clean) or _no_message_helps(layout):
        return True
    if layout.enemy_probability != 0.5:
        return False
    if bits >= cells - 1 or (bits == 2 and cells <= MAX_TABLE_CELLS):
        return True
    return clean and cells - bits <= _MAX_CHECKS and _covers_perfectly(plan, cells, bits)


def _no_message_helps(layout: GameLayout) -> bool:
    """Whether even the most telling message leaves the odds of each cell on the same side."""
    rarer = rarer_chance(layout.enemy_probability)
    noise = min(layout.channel_noise, 1 - layout.channel_noise)
    if rarer == 0 or noise == 0.5:
        return True
    if noise == 0:
        return False
    evidence = layout.comms_size * math.log1p((1 - 2 * noise) / noise)
    return evidence * (1 + 1e-12) < math.log1p((1 - 2 * rarer) / rarer)  # rounding errs towards no


def _covers_perfectly(plan: Sequence[Blocks], cells: int, bits: int) -> bool:
    """Whether a plan meets sphere covering, in exact fractions."""
    margin = Fraction()
    for part in plan:
        if isinstance(part.code, GroupedCode):
            return False  # its score is rounded
        if part.code:  # whole numbers over a power of two, which a float holds exactly
            margin += part.count * Fraction(part.code.margin(0.5, 1.0))
        elif part.cells:
            others = part.cells - 1
            margin += part.count * Fraction(part.cells * math.comb(others, others // 2), 2**others)
    left = 2 ** (cells - bits)
    distance = 0
    wrong = 0
    while left:
        taken = min(left, math.comb(cells, distance))
        left = left - taken
        wrong = wrong + taken * distance
        distance = distance + 1
    return margin == cells - 2 * Fraction(wrong, 2 ** (cells - bits))
