"""The limits when Bob asks first; docs/proofs.md has the proof.

A question splits the guns into at most 2**k sets, and on each the players play the game without a
question. A *gain* is how many more cells of a set Bob gets right than by guessing.
"""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import combinations_with_replacement

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from qsb_pettingzoo.game.arrays import Bits, Floats, Integers
from qsb_pettingzoo.game.channel import channel_matrix
from qsb_pettingzoo.theory.classical import blocks, bounds
from qsb_pettingzoo.theory.classical.blocks import (
    Blocks,
    Layout,
    Subgame,
    as_rate,
    channel_strength,
    majority_gains,
    no_message,
    rarer_prob,
)
from qsb_pettingzoo.theory.classical.bounds import is_optimal
from qsb_pettingzoo.theory.classical.codes import MAX_TABLE_CELLS, Code, run_sums
from qsb_pettingzoo.theory.classical.planner import Offers, best_plan, forecast_gains, pack

_MAX_PROVEN_CELLS = 1024  # Beyond this, a ceiling for each size of set would take too long.
_REACH = 64  # On a larger field, each part of a split is this near to an equal share of the cells.
_NEARBY = 3  # With several bits, large sets this near to the mean size are always tried.
_ROUNDING = 1e-13  # a ceiling is rounded up
_MOST_NOISY_CASES = 2**22  # These are splits, each with every count of enemies in its sets.


@dataclass(frozen=True)
class Sets:
    """`count` runs of `cells` cells. Each has a question of its own, and is played by `plan`."""

    count: int
    cells: int
    plan: Sequence[Blocks]


def equal_sets(
    layout: Layout, question_size: int, plan: Callable[[int, int], Sequence[Blocks]]
) -> list[Sets]:
    """Near-equal runs, each played by `plan(cells, bits)` with no more bits than cells."""
    runs = blocks.equal_blocks(layout.cells, min(layout.cells, 2**question_size))
    return [
        Sets(run.count, run.cells, plan(run.cells, min(run.cells, layout.comms_size)))
        for run in runs
    ]


def gain(split: Sequence[Sets], layout: Layout) -> float:
    """The exact gain of a split."""
    strength = channel_strength(layout.channel_noise)
    return sum(sets.count * blocks.gain(sets.plan, layout, strength) for sets in split)


@lru_cache(maxsize=512)
def best_split(layout: Layout, question_size: int) -> tuple[Sets, ...]:
    """The split that `best_classical` plays."""
    if not question_size:
        return (Sets(1, layout.cells, _best_on(layout.cells, layout)),)
    gains = _known_gains(layout, question_size)
    # A set may leave some of its cells to a guess, and play the plan of a smaller one.
    most = np.maximum.accumulate(gains)
    used = np.maximum.accumulate(np.arange(len(gains)) * (gains == most))
    sizes = sorted(_most_gain(most, question_size).items(), reverse=True)
    found = [Sets(count, size, _best_on(int(used[size]), layout)) for size, count in sizes]
    # Equal sets are easier to read, so they win a tie.
    equal = equal_sets(layout, question_size, lambda cells, _: _best_on(cells, layout))
    return tuple(max(equal, found, key=lambda split: as_rate(gain(split, layout), layout)))


def ceiling(layout: Layout, question_size: int) -> float | None:
    """A win rate that no players pass; None if `best_split` is proven to be the optimum."""
    cells = layout.cells
    if cells > _MAX_PROVEN_CELLS:
        bits = min(cells, 2**question_size) * layout.comms_size
        if bits >= cells and layout.channel_noise in (0, 1):
            return None  # Bob is always right
        # Entropy is concave, so the sets do no better than one field with all of their bits.
        together = replace(_on(cells, layout), comms_size=bits)
        return bounds.information_causality(together) + _ROUNDING
    gains = _known_gains(layout, question_size)
    proven = np.ones(cells + 1, bool)
    for size in range(1, cells + 1) if layout.comms_size > 1 else ():
        own = _on(size, layout)
        proven[size] = gains[size] > -np.inf and _is_optimal(own)
        if not proven[size]:
            above = bounds.classical_bound(own) - no_message(layout.enemy_probability)
            gains[size] = size * (above + _ROUNDING)
    sizes = _most_gain(gains, question_size)
    if proven[list(sizes)].all():
        return None
    return as_rate(sum(sets * gains[size] for size, sets in sizes.items()), layout)


@lru_cache(maxsize=64)
def best_noisy_split(
    layout: Layout, question_size: int, noise: float
) -> tuple[float, tuple[int, ...]] | None:
    """The optimal gain under a noisy question, and each gun's question in it.

    None unless the cells are fair, the answer is one bit, and every split can be tried.
    """
    cells = layout.cells
    questions = 2**question_size
    is_small = (
        cells <= _MAX_PROVEN_CELLS
        and math.comb(cells + 2 * questions - 1, cells) <= _MOST_NOISY_CASES
    )
    if not (is_small and layout.comms_size == 1 and layout.enemy_probability == 0.5):
        return None
    channel = channel_matrix(question_size, noise)

    def margin(asked: tuple[int, ...]) -> float:
        """The mean size of Alice's weighted sum, added up over the questions that she may hear."""
        sums = np.zeros((1, questions))
        probs = np.ones(1)
        for question, size in Counter(asked).items():
            leads, own = run_sums(size, 0.5)
            sums = (sums[:, None] + np.outer(leads, channel[question])).reshape(-1, questions)
            probs = np.outer(probs, own).ravel()
        return float(probs @ np.abs(sums).sum(axis=1))

    best = max(combinations_with_replacement(range(questions), cells), key=margin)
    return channel_strength(layout.channel_noise) * margin(best) / 2, best


def _known_gains(layout: Layout, question_size: int) -> Floats:
    """The gain of our best plan on 0 to N cells, and −inf for the sizes that are not tried."""
    strength = channel_strength(layout.channel_noise)
    if layout.comms_size == 1:
        return np.maximum.accumulate(
            majority_gains(layout.cells, layout.enemy_probability, strength)
        )
    cells = layout.cells
    mean = cells >> question_size
    tried = {*range(MAX_TABLE_CELLS + 1), *range(max(0, mean - _NEARBY), mean + _NEARBY + 1)}
    # Scoring every size would be slow, so forecasts say which others are worth it.
    largest = min(cells, mean + _REACH)
    if (forecasts := forecast_gains(_on(largest, layout))) is not None:
        tried.update(_most_gain(np.pad(forecasts[-1], (0, cells - largest), "edge"), question_size))
    gains = np.full(cells + 1, -np.inf)
    for size in tried:
        if size <= cells:
            gains[size] = blocks.gain(_best_on(size, layout), _on(size, layout), strength)
    return gains


def _most_gain(gains: Floats, question_size: int) -> Counter[int]:
    """How many sets of each size, at most 2**k in all, cover the field with the most gain."""
    cells = len(gains) - 1
    cuts = []
    for bit in reversed(range(question_size)):  # Each bit cuts a total in two, in the best way.
        totals = _shares(cells, bit)
        firsts = _shares(cells, bit + 1)
        # A window on the reversed gains holds those of what each first part leaves of a total.
        rests = sliding_window_view(np.r_[gains[::-1], np.full(cells, -np.inf)], len(firsts))
        sums = gains[firsts] + rests[cells - totals + firsts[0]]
        cuts.append((totals[0], firsts[sums.argmax(axis=1)]))
        gains = np.full(cells + 1, -np.inf)
        gains[totals] = sums.max(axis=1)
    sizes = np.array([cells])
    for least, best in reversed(cuts):
        sizes = np.r_[best[sizes - least], sizes - best[sizes - least]]
    return Counter(sizes[sizes > 0].tolist())


def _shares(cells: int, bits: int) -> Integers:
    """The numbers of cells that are tried for the sets whose questions agree in so many bits."""
    reach = _REACH if cells > _MAX_PROVEN_CELLS else cells
    return np.arange(max(0, (cells >> bits) - reach), min(cells, (cells >> bits) + reach) + 1)


def _best_on(cells: int, layout: Layout) -> Sequence[Blocks]:
    if cells >= layout.comms_size:
        return best_plan(_on(cells, layout))[0]
    return repeated(_on(cells, layout)) if cells else ()


def _is_optimal(own: Layout) -> bool:
    if own.cells >= own.comms_size:
        return is_optimal(best_plan(own)[0], own)
    # Under noise, spare bits can serve as a check. For one cell, repeating it is the best check.
    return own.cells == 1 or own.channel_noise in (0, 0.5, 1) or own.enemy_probability in (0, 1)


def _on(cells: int, layout: Layout) -> Subgame:
    return Subgame(cells, layout.comms_size, layout.enemy_probability, layout.channel_noise)


@dataclass(frozen=True)
class Repetition(Code):
    """One cell, sent `bits` times. Bob says 1 if at least `needed` of them arrive as 1."""

    bits: int
    needed: int
    cells: int = 1

    def encode(self, fields: Bits, strength: float) -> Bits:
        return fields.repeat(self.bits, axis=1)

    def decode(self, messages: Bits, places: Integers) -> Bits:
        return np.asarray(messages.sum(axis=1) >= self.needed, np.uint8)

    def margin(self, probability: float, strength: float) -> float:
        from scipy.special import bdtrc  # SciPy is slow to import

        hit, false_alarm = bdtrc(
            self.needed - 1, self.bits, [(1 + strength) / 2, (1 - strength) / 2]
        )
        return float(2 * (probability * hit + (1 - probability) * (1 - false_alarm)) - 1)


def repeated(layout: Layout) -> list[Blocks]:
    """The best way to share the bits among the cells, if each cell is only repeated."""
    rarer = rarer_prob(layout.enemy_probability)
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
