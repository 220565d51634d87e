"""The best classical plan that we know for a game."""

from functools import lru_cache

import numpy as np

from qsb_pettingzoo.game.arrays import Floats, Integers
from qsb_pettingzoo.game.layout import GameLayout
from qsb_pettingzoo.theory.blocks import Blocks, Majorities, equal_blocks, win_rate
from qsb_pettingzoo.theory.codes import MAX_TABLE_CELLS
from qsb_pettingzoo.theory.library import stored
from qsb_pettingzoo.theory.linear import hamming, hamming_margin
from qsb_pettingzoo.theory.majority import channel_strength, majority_gains, rarer_chance
from qsb_pettingzoo.theory.packing import Offers, best_gains, pack

_LONGEST_PACKED_MAJORITY = 4096
_NEARLY_FAIR = 0.4
_MAX_FORECASTS = 4096  # cells × bits
_RESCORED_WORK = 2**25  # codes × fields × messages


@lru_cache(maxsize=256)
def best_plan(layout: GameLayout) -> tuple[tuple[Blocks, ...], float]:
    """The plan that `best_classical` plays, and its exact win rate."""
    cells = layout.cells
    bits = layout.comms_size
    rarer = rarer_chance(layout.enemy_probability)
    strength = channel_strength(layout.channel_noise)
    plans = [Majorities(layout, strength).plan(cells, bits), equal_blocks(cells, bits), []]
    if bits > 1:
        plans.append(_packed(cells, bits, rarer, strength))
        if cells <= MAX_TABLE_CELLS:
            plans += _single_codes(cells, bits, rarer, strength)
        elif _NEARLY_FAIR < rarer < 0.5:  # the forecasts of long codes miss what a bias adds
            plans.append(_packed(cells, bits, 0.5, strength))
    rates = [win_rate(plan, layout, strength) for plan in plans]
    return tuple(plans[int(np.argmax(rates))]), max(rates)


def forecast_gains(layout: GameLayout) -> Floats | None:
    """The forecast gain (m + 1, N + 1) of the best mix in each smaller game; None if too large."""
    cells = layout.cells
    bits = layout.comms_size
    if cells * bits > _MAX_FORECASTS:
        return None
    rarer = rarer_chance(layout.enemy_probability)
    strength = channel_strength(layout.channel_noise)
    return best_gains(_offers(cells, bits, rarer, strength)[0].within(cells, bits), cells, bits)


@lru_cache(maxsize=16)
def _stored_margins(rarer: float, strength: float) -> Floats:
    return stored().margins(rarer, strength)


def _offers(
    cells: int, bits: int, rarer: float, strength: float
) -> tuple[Offers, Integers, Integers]:
    """Majorities, Hamming codes and stored codes; the sizes of the first, and the next's checks."""
    library = stored()
    bias = 1 - 2 * rarer
    sizes = np.arange(1, min(cells, _LONGEST_PACKED_MAJORITY, 4 * cells // bits + 16) + 1)
    checks = np.arange(3, min(cells - bits + 1, (cells + 1).bit_length()))
    code_cells = np.r_[2**checks - 1, library.cells]
    margins = np.r_[hamming_margin(checks, strength), _stored_margins(rarer, strength)]
    offers = Offers(
        numbers=np.arange(len(sizes) + len(code_cells)),
        cells=np.r_[sizes, code_cells],
        bits=np.r_[np.ones_like(sizes), 2**checks - 1 - checks, library.bits],
        gains=np.r_[
            majority_gains(len(sizes), rarer, strength)[1:], (margins - bias * code_cells) / 2
        ],
    )
    return offers, sizes, checks


def _packed(cells: int, bits: int, rarer: float, strength: float) -> list[Blocks]:
    """The mix of majorities, Hamming codes and stored codes with the best forecast."""
    library = stored()
    offers, sizes, checks = _offers(cells, bits, rarer, strength)
    plan = []
    for number, count in sorted(pack(offers, cells, bits).items()):
        if (place := number - len(sizes)) < 0:
            plan.append(Blocks(count, int(sizes[number])))
        else:
            is_stored = place >= len(checks)
            code = library.codes[place - len(checks)] if is_stored else hamming(int(checks[place]))
            plan.append(Blocks(count, code.cells, code))
    return plan


def _single_codes(cells: int, bits: int, rarer: float, strength: float) -> list[list[Blocks]]:
    """The likeliest codes of just this size, since a forecast can be low between two noises.

    For two bits these are all of them, on which the proof of the optimum relies.
    """
    library = stored()
    numbers = np.flatnonzero((library.cells == cells) & (library.bits == bits))
    ranked = numbers[np.argsort(-_stored_margins(rarer, strength)[numbers], kind="stable")]
    count = None if bits == 2 else max(2, _RESCORED_WORK >> cells + bits)
    return [[Blocks(1, cells, library.codes[number])] for number in ranked[:count]]
