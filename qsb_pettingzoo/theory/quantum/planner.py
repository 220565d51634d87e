"""The best way that we know to share a game out among quantum blocks and a classical code.

Such a block of the field has qubits of its own. Its *gain* is how many more of its cells Bob gets
right than by guessing.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, lru_cache

import numpy as np

from qsb_pettingzoo.game.arrays import Floats, Integers
from qsb_pettingzoo.game.born import born_rule
from qsb_pettingzoo.game.channel import through_channel
from qsb_pettingzoo.game.fields import field_probs
from qsb_pettingzoo.game.layout import GameLayout
from qsb_pettingzoo.game.qubits import SharedQubits, anticommute
from qsb_pettingzoo.theory.classical import blocks
from qsb_pettingzoo.theory.classical.blocks import (
    Blocks,
    Majorities,
    channel_strength,
    majority_gains,
    no_message,
)
from qsb_pettingzoo.theory.classical.codes import signs
from qsb_pettingzoo.theory.classical.planner import best_plan, forecast_gains
from qsb_pettingzoo.theory.quantum import frames
from qsb_pettingzoo.theory.quantum.frames import MAX_STORED_CELLS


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
    small = np.arange(1, min(MAX_STORED_CELLS, sizes.max()) + 1)
    followers = (sizes[:, None] - small).clip(min=0)
    leads = 2 * majority_gains(layout.cells, probability, 1.0)[followers] + bias * followers
    surplus = [frames.surplus(size, pairs, probability, visibility) for size in small.tolist()]
    mixed = leads + (frames.lead_probs(followers, probability) * surplus).sum(axis=-1)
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
    margin = field_probs(np.bitwise_count(fields), block.cells, probability) @ margins
    return float(margin - abs(2 * probability - 1) * block.cells) / 2


@cache
def _effects(block: Tabled) -> tuple[Floats, Floats]:
    """The effects of Alice's messages by field, and of Bob's shots by gun and message."""
    born = born_rule(SharedQubits(block.pairs, "all"), block.bits)
    alice, bob = block.tables()
    return born.message_effects(alice), born.effects(bob)


Block = Framed | Tabled
Mix = tuple[float, tuple[Block, ...]]  # a gain, and the blocks that earn it

_TIE = 1e-14  # classical play is kept unless the qubits win more than rounding could explain


@dataclass(frozen=True)
class Use:
    """Blocks whose cells, bits and pairs follow on from the start, and a plan for the rest."""

    blocks: Sequence[Block]
    rest: Sequence[Blocks]
    win_rate: float


@lru_cache(maxsize=256)
def best_use(layout: GameLayout, qubits: SharedQubits) -> Use | None:
    """What `best_quantum` plays, with its exact win rate; None if classical play is as good."""
    mixes = _mixes(layout, qubits)
    forecast = _forecaster(layout)
    if not mixes:
        return None
    totals = {
        (cells, bits): gain + forecast(layout.cells - cells, layout.comms_size - bits)
        for (cells, bits), (gain, _) in mixes.items()
    }
    cells, bits = max(totals, key=totals.__getitem__)
    floor = no_message(layout.enemy_probability)
    to_beat = best_plan(layout)[1] + _TIE
    if floor + totals[cells, bits] / layout.cells <= to_beat:
        return None
    gain, chosen = mixes[cells, bits]
    rest: Sequence[Blocks] = ()
    if room := min(layout.cells - cells, layout.comms_size - bits):
        own = replace(layout, field_size=1, field_width=layout.cells - cells, comms_size=room)
        rest = best_plan(own)[0]
        gain += blocks.gain(rest, own, channel_strength(layout.channel_noise))
    win_rate = floor + gain / layout.cells
    return Use(chosen, rest, win_rate) if win_rate > to_beat else None


def _mixes(layout: GameLayout, qubits: SharedQubits) -> dict[tuple[int, int], Mix]:
    """The best quantum blocks for each number of cells and of bits that they take in all."""
    # Only with all observables can Alice measure one pair and leave another alone.
    most_blocks = 1 if anticommute(qubits) else min(layout.comms_size, qubits.pairs)
    offers = _offers(layout, qubits, most_blocks)
    best: dict[tuple[int, int], Mix] = {}
    mixes: dict[tuple[int, int, int], Mix] = {(0, 0, 0): (0.0, ())}  # by cells, bits and pairs
    for _ in range(most_blocks):
        longer: dict[tuple[int, int, int], Mix] = {}
        for (cells, bits, pairs), (gain, chosen) in mixes.items():
            for block, own in offers:
                if pairs + block.pairs > qubits.pairs:
                    break
                used = cells + block.cells, bits + block.bits, pairs + block.pairs
                fits = used[0] <= layout.cells and used[1] <= layout.comms_size
                if fits and (used not in longer or gain + own > longer[used][0]):
                    longer[used] = gain + own, (*chosen, block)
        mixes = longer
        for (cells, bits, _), mix in mixes.items():
            if (cells, bits) not in best or mix[0] > best[cells, bits][0]:
                best[cells, bits] = mix
    return best


def _offers(
    layout: GameLayout, qubits: SharedQubits, most_blocks: int
) -> list[tuple[Block, float]]:
    """The blocks that are worth trying, each with its gain, in the order of their pairs."""
    sizes = _sizes(layout, most_blocks)
    visibility = qubits.visibility
    gains: dict[Block, float] = {}
    gains.update(tabled(1 if anticommute(qubits) else qubits.pairs, layout, visibility).items())
    for pairs in range(1 if most_blocks > 1 else qubits.pairs, qubits.pairs + 1):
        gains.update(framed(sizes, pairs, layout, visibility).items())
    offers = [(block, gain) for block, gain in gains.items() if gain > 0]
    if layout.cells > MAX_STORED_CELLS * layout.comms_size:
        # Where each bit has room for a large block, only a bias can call for a small one.
        small = [offer for offer in offers if offer[0].cells <= MAX_STORED_CELLS]
        offers = [offer for offer in offers if offer[0].cells > MAX_STORED_CELLS]
        small.sort(key=lambda offer: offer[1])
        offers += {offer[0].pairs: offer for offer in small}.values()  # the best for those pairs
    return sorted(offers, key=lambda offer: offer[0].pairs)


def _sizes(layout: GameLayout, most_blocks: int) -> Integers:
    """Every small size, from one to two equal shares of the field, and the most that can fit."""
    cells = layout.cells
    bits = layout.comms_size
    shares = [math.ceil(cells / bits), *(cells / bits * np.linspace(1, 2, 9)).astype(int)]
    fullest = [(cells - bits) // count + 1 for count in range(1, most_blocks + 1)]
    sizes = np.r_[1 : MAX_STORED_CELLS + 1, shares, np.minimum(fullest, max(shares))]
    return np.unique(sizes.clip(max=cells))


def _forecaster(layout: GameLayout) -> Callable[[int, int], float]:
    """A quick forecast of the classical gain on any cells and bits that the blocks leave."""
    majorities = Majorities(layout, channel_strength(layout.channel_noise))
    table = forecast_gains(layout) if layout.comms_size > 2 else None

    def forecast(cells: int, bits: int) -> float:
        if not (bits := min(cells, bits)):
            return 0.0
        gain = majorities.gain(cells, bits)
        return gain if table is None else max(gain, float(table[bits, cells]))

    return forecast
