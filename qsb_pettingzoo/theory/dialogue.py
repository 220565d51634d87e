"""The limits when Bob asks first; docs/dialogue.md has the proof.

A question splits the guns into at most 2**k sets, and on each the players play the game without a
question. A *gain* is how many more cells of a set Bob gets right than by guessing.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from qsb_pettingzoo.game.layout import GameLayout
from qsb_pettingzoo.theory import blocks, bounds
from qsb_pettingzoo.theory.blocks import Blocks
from qsb_pettingzoo.theory.codes import MAX_TABLE_CELLS, Floats
from qsb_pettingzoo.theory.majority import channel_strength, majority_gains, no_message
from qsb_pettingzoo.theory.planner import best_plan
from qsb_pettingzoo.theory.proofs import is_optimal
from qsb_pettingzoo.theory.repetition import repeated

MAX_SPLIT_CELLS = 1024  # beyond this, only near-equal sets are tried
_NEARBY = 3  # with several bits, large sets are tried this near to the mean size
_ROUNDING = 1e-13  # a ceiling is rounded up


@dataclass(frozen=True)
class Sets:
    """`count` runs of `cells` cells. Each has a question of its own, and is played by `plan`."""

    count: int
    cells: int
    plan: Sequence[Blocks]


class _SetLayout(GameLayout):
    """The game on one set, which may have fewer cells than Alice has bits."""

    def __post_init__(self) -> None:
        pass


def equal_sets(
    layout: GameLayout, question_size: int, plan: Callable[[int, int], Sequence[Blocks]]
) -> list[Sets]:
    """Near-equal runs, each played by `plan(cells, bits)` with no more bits than cells."""
    runs = blocks.equal_blocks(layout.cells, min(layout.cells, 2**question_size))
    return [
        Sets(run.count, run.cells, plan(run.cells, min(run.cells, layout.comms_size)))
        for run in runs
    ]


def win_rate(split: Sequence[Sets], layout: GameLayout) -> float:
    """The exact win rate of a split."""
    return _as_rate(
        sum(sets.count * _gain(sets.plan, sets.cells, layout) for sets in split), layout
    )


@lru_cache(maxsize=64)
def best_split(layout: GameLayout, question_size: int) -> tuple[Sets, ...]:
    """The split that `best_classical` plays."""
    cells, count = layout.cells, min(layout.cells, 2**question_size)
    options = [
        [Sets(sets, room, _best_on(room, layout)) for sets, room in rooms if sets]
        for rooms in blocks.near_equal_splits(cells, count)
    ]
    if cells <= MAX_SPLIT_CELLS:
        gains = _known_gains(layout, count)
        # A set may leave some of its cells to a guess, and play the plan of a smaller one.
        most = np.maximum.accumulate(gains)
        used = np.maximum.accumulate(np.arange(cells + 1) * (gains == most))
        sizes = sorted(_most_gain(most, question_size).items())
        options.append(
            [Sets(sets, size, _best_on(int(used[size]), layout)) for size, sets in sizes]
        )
    whole = [split for split in options if sum(s.count * s.cells for s in split) == cells]
    return tuple(max(whole, key=lambda split: win_rate(split, layout)))


def ceiling(layout: GameLayout, question_size: int) -> float | None:
    """A win rate that no players pass; None if `best_split` is proven to be the optimum."""
    cells, count = layout.cells, min(layout.cells, 2**question_size)
    if cells > MAX_SPLIT_CELLS:
        if count * layout.comms_size >= cells and layout.channel_noise in (0, 1):
            return None  # Bob is always right
        # Entropy is concave, so the sets do no better than one field with all of their bits.
        together = replace(_on(cells, layout), comms_size=count * layout.comms_size)
        return bounds.information_causality(together) + _ROUNDING
    gains, proven = _known_gains(layout, count), np.ones(cells + 1, bool)
    for size in range(1, cells + 1) if layout.comms_size > 1 else ():
        own = _on(size, layout)
        proven[size] = gains[size] > -np.inf and _is_optimal(own)
        if not proven[size]:
            above = bounds.classical_bound(own) - no_message(layout.enemy_probability)
            gains[size] = size * (above + _ROUNDING)
    sizes = _most_gain(gains, question_size)
    if proven[list(sizes)].all():
        return None
    return _as_rate(sum(sets * gains[size] for size, sets in sizes.items()), layout)


def _known_gains(layout: GameLayout, count: int) -> Floats:
    """The gain of our best plan on 0 to N cells, and −inf for the sizes that are not tried."""
    if layout.comms_size == 1:
        strength = channel_strength(layout.channel_noise)
        return np.maximum.accumulate(
            majority_gains(layout.cells, layout.enemy_probability, strength)
        )
    mean, gains = layout.cells // count, np.full(layout.cells + 1, -np.inf)
    for size in range(layout.cells + 1):
        if size <= MAX_TABLE_CELLS or abs(size - mean) <= _NEARBY:
            gains[size] = _gain(_best_on(size, layout), size, layout)
    return gains


def _most_gain(gains: Floats, question_size: int) -> Counter[int]:
    """How many sets of each size, at most 2**k in all, cover the field with the most gain."""
    totals, halves = np.arange(len(gains)), []
    rest = totals[:, None] - totals
    for _ in range(question_size):  # each bit cuts a total into two parts, in the best way
        sums = np.where(rest >= 0, gains + gains[rest], -np.inf)
        halves.append(sums.argmax(axis=1))
        gains = sums.max(axis=1)
    sizes = totals[-1:]
    for first in reversed(halves):
        sizes = np.r_[first[sizes], sizes - first[sizes]]
    return Counter(sizes[sizes > 0].tolist())


def _best_on(cells: int, layout: GameLayout) -> Sequence[Blocks]:
    if cells >= layout.comms_size:
        return best_plan(_on(cells, layout))[0]
    return repeated(_on(cells, layout)) if cells else ()


def _is_optimal(own: GameLayout) -> bool:
    if own.cells >= own.comms_size:
        return is_optimal(best_plan(own)[0], own)
    # Under noise, spare bits can serve as a check. For one cell, repeating it is the best check.
    return own.cells == 1 or own.channel_noise in (0, 0.5, 1) or own.enemy_probability in (0, 1)


def _on(cells: int, layout: GameLayout) -> GameLayout:
    chances = layout.enemy_probability, layout.channel_noise
    return _SetLayout(1, layout.comms_size, *chances, field_width=cells)


def _gain(plan: Sequence[Blocks], cells: int, layout: GameLayout) -> float:
    return (
        blocks.gain(plan, _on(cells, layout), channel_strength(layout.channel_noise))
        if plan
        else 0.0
    )


def _as_rate(gain: float, layout: GameLayout) -> float:
    return min(1.0, no_message(layout.enemy_probability) + float(gain) / layout.cells)
