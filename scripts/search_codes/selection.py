"""Forecast each code's margin in any game, and keep the codes that are best in some game."""

import itertools

import numpy as np

from qsb_pettingzoo.game.arrays import Floats, from_bits, to_bits
from qsb_pettingzoo.theory.classical.blocks import majority_gains
from qsb_pettingzoo.theory.classical.codes import (
    GroupedCode,
    LinearCode,
    TableCode,
    signs,
    walsh_transform,
)
from qsb_pettingzoo.theory.classical.library import Library
from qsb_pettingzoo.theory.classical.planner import Offers, best_gains

_PROBABILITIES = (0.5, 0.45, 0.4, 0.35, 0.3, 0.25, 0.2, 0.15, 0.1, 0.05)
_NOISES = (0, 0.01, 0.02, 0.035, 0.05, 0.075, 0.1, 0.15, 0.2, 0.25, 0.3, 0.4)
_FITTED_STRENGTHS = (1.0, 0.9, 0.8, 0.6, 0.3)
_JUDGED_CELLS = 64
_TIE = 2e-6  # in cells; the file holds forecasts in single precision


def table_forecast(code: TableCode, strength: float) -> Floats:
    """The margin in any game, if Alice keeps the messages that are best at this strength."""
    fields, count = np.arange(2**code.cells), 2**code.bits
    messages = from_bits(code.encode(to_bits(fields, code.cells), strength))
    enemies = np.bitwise_count(fields).astype(np.int64)
    places, size = messages * (code.cells + 1) + enemies, count * (code.cells + 1)
    sums = np.array([np.bincount(places, cell, size) for cell in signs(fields, code.cells).T])
    # The channel scales each term of the transform by strength ** (the bits in the term).
    sent = walsh_transform(sums.T.reshape(count, code.cells + 1, code.cells))
    terms = np.einsum("uwi,ui->wu", sent, walsh_transform(signs(code.words, code.cells))) / count
    degrees = np.eye(code.bits + 1)[np.bitwise_count(np.arange(count))]
    return np.asarray(terms @ degrees / np.bincount(enemies)[:, None])


def long_forecast(code: LinearCode | GroupedCode, margin: float, strength: float) -> Floats:
    """Share a margin for fair cells among the cells, by how well the channel lets Bob hear each."""
    cells = np.bincount(code.degrees)
    heard = strength ** np.arange(len(cells))
    return np.asarray(margin * cells * heard / (cells @ heard**2))[None]


def fitted_forecast(code: GroupedCode) -> Floats:
    """The polynomial through the exact margins for fair cells at several strengths.

    A code that was made for one noise can be the best at another, which `long_forecast` misses.
    """
    margins = [code.margin(0.5, strength) for strength in _FITTED_STRENGTHS]
    degrees = range(1, len(margins) + 1)  # A dead channel has no margin.
    return np.array([np.polynomial.polynomial.polyfit(_FITTED_STRENGTHS, margins, degrees)], float)


def useful(library: Library) -> list[int]:
    """The codes that in some game beat every other way to fill their size, and all long ones."""
    kept = set(np.flatnonzero(library.cells > _JUDGED_CELLS).tolist())
    sizes = np.arange(1, _JUDGED_CELLS + 1)
    for probability, noise in itertools.product(_PROBABILITIES, _NOISES):
        strength = 1 - 2 * noise
        gains = (library.margins(probability, strength) - (1 - 2 * probability) * library.cells) / 2
        offers = Offers(
            numbers=np.r_[np.arange(len(gains)), -np.ones_like(sizes)],
            cells=np.r_[library.cells, sizes],
            bits=np.r_[library.bits, np.ones_like(sizes)],
            gains=np.r_[gains, majority_gains(_JUDGED_CELLS, probability, strength)[1:]],
        ).within(_JUDGED_CELLS, _JUDGED_CELLS)
        table = best_gains(offers, _JUDGED_CELLS, _JUDGED_CELLS)
        for number, cells, bits, gain in zip(*vars(offers).values(), strict=True):
            inside = table[: bits + 1, : cells + 1]
            two_parts = (inside + inside[::-1, ::-1]).ravel()[1:-1]
            if number >= 0 and gain > two_parts.max() + _TIE:
                kept.add(int(number))
    return sorted(kept)
