"""The best stored use of a game's qubits, and its exact win rate."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from qsb_pettingzoo.game.bits import to_bits
from qsb_pettingzoo.game.born import Floats, born_rule
from qsb_pettingzoo.game.channel import through_channel
from qsb_pettingzoo.game.fields import field_chances
from qsb_pettingzoo.game.layout import GameLayout
from qsb_pettingzoo.game.qubits import SharedQubits, anticommute
from qsb_pettingzoo.theory.blocks import Blocks, equal_blocks
from qsb_pettingzoo.theory.frames import MAX_STORED_CELLS, mean_length, stored
from qsb_pettingzoo.theory.majority import channel_strength, majority_gains, no_message


@dataclass(frozen=True)
class Framed:
    """`count` blocks of `cells` cells, each with one bit, `pairs` pairs of its own and a frame.

    The other bits send the majorities of `rest`. Bob guesses any cells that are left over.
    """

    count: int
    cells: int
    pairs: int
    rest: list[Blocks]


@dataclass(frozen=True)
class Tabled:
    """Every action, as `looked_up` takes them, for all observables on `pairs` pairs."""

    alice: Floats
    bob: Floats
    pairs: int


def best_use(layout: GameLayout, qubits: SharedQubits) -> tuple[Framed | Tabled, float]:
    """The best plan that measures the qubits, and its win rate. Classical play may beat it."""
    scored = [*_framed(layout, qubits), *_tabled(layout, qubits)]
    return max(scored, key=lambda plan_and_rate: plan_and_rate[1])


def _framed(layout: GameLayout, qubits: SharedQubits) -> Iterator[tuple[Framed | Tabled, float]]:
    cells, bits, probability = layout.cells, layout.comms_size, layout.enemy_probability
    strength, bias = channel_strength(layout.channel_noise), abs(2 * probability - 1)
    majorities = majority_gains(cells, probability, strength)
    # Only with all observables can Alice measure one pair and leave another alone.
    for count in range(1, 2 if anticommute(qubits) else min(bits, qubits.pairs) + 1):
        pairs, others = qubits.pairs // count, bits - count
        most = (cells - others) // count
        larger = (int(cells / bits * share) for share in np.linspace(1, 2, 9))
        for size in sorted(
            {min(most, size) for size in (*range(1, MAX_STORED_CELLS + 1), *larger)}
        ):
            rest = equal_blocks(cells - count * size, others) if others else []
            length = mean_length(size, pairs, probability)
            gain = count * (strength * qubits.visibility * length - bias * size) / 2
            gain += sum(part.count * majorities[part.cells] for part in rest)
            yield Framed(count, size, pairs, rest), no_message(probability) + float(gain) / cells


def _tabled(layout: GameLayout, qubits: SharedQubits) -> Iterator[tuple[Framed | Tabled, float]]:
    for pairs in range(1, 2 if anticommute(qubits) else qubits.pairs + 1):
        if f"alice {(name := f'{layout.cells} {layout.comms_size} {pairs}')}" in stored():
            alice, bob = (stored()[f"{player} {name}"] for player in ("alice", "bob"))
            plan = Tabled(alice, bob[:, ::-1] if layout.channel_noise > 0.5 else bob, pairs)
            born = born_rule(SharedQubits(pairs, "all", qubits.visibility), layout.comms_size)
            his = through_channel(born.effects(plan.bob), layout.channel_noise, axis=1)
            fires = np.einsum("fmk,gmk->fg", born.message_effects(alice) * born.weights, his)
            fields = to_bits(np.arange(len(alice)), layout.cells)
            chances = field_chances(fields.sum(axis=1), layout.cells, layout.enemy_probability)
            yield plan, float(chances @ np.where(fields, fires, 1 - fires).mean(axis=1))
