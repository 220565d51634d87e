"""Use spare bits against noise, by sending cells several times."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from qsb_pettingzoo.game.bits import Bits
from qsb_pettingzoo.game.layout import GameLayout
from qsb_pettingzoo.theory.blocks import Blocks
from qsb_pettingzoo.theory.codes import Code
from qsb_pettingzoo.theory.majority import channel_strength, rarer_chance
from qsb_pettingzoo.theory.packing import Offers, pack


@dataclass(frozen=True)
class Repetition(Code):
    """One cell, sent `bits` times. Bob says 1 if at least `needed` of them arrive as 1."""

    bits: int
    needed: int
    cells: int = 1

    def encode(self, fields: Bits, strength: float) -> Bits:
        return fields.repeat(self.bits, axis=1)

    def decode(self, messages: Bits, places: NDArray[np.intp]) -> Bits:
        return np.asarray(messages.sum(axis=1) >= self.needed, np.uint8)

    def margin(self, probability: float, strength: float) -> float:
        from scipy.special import bdtrc  # SciPy is slow to import

        hit, false_alarm = bdtrc(
            self.needed - 1, self.bits, [(1 + strength) / 2, (1 - strength) / 2]
        )
        return float(2 * (probability * hit + (1 - probability) * (1 - false_alarm)) - 1)


def repeated(layout: GameLayout) -> list[Blocks]:
    """The best way to share the bits among the cells, if each cell is only repeated."""
    rarer = rarer_chance(layout.enemy_probability)
    strength = channel_strength(layout.channel_noise)
    if strength == 1:
        return [Blocks(layout.cells, 1)]
    if strength == 0 or rarer == 0:
        return []
    # Bob says 1 once the 1s lead the 0s by enough to outweigh the odds against the rarer value.
    lead = math.log((1 - rarer) / rarer) / (2 * math.atanh(strength))
    lengths = np.arange(1, layout.comms_size + 1)
    codes = [Repetition(bits, min(bits, math.ceil((bits + lead) / 2))) for bits in lengths.tolist()]
    gains = np.array([(code.margin(rarer, strength) - (1 - 2 * rarer)) / 2 for code in codes])
    taken = pack(
        Offers(lengths - 1, np.ones_like(lengths), lengths, gains), layout.cells, len(codes)
    )
    return [Blocks(count, 1, codes[number]) for number, count in sorted(taken.items())]
