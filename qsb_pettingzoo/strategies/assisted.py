"""Strategies that use boxes. They take any two-setting boxes for the nearest PR boxes."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import product

import numpy as np

from qsb_pettingzoo.game.arrays import Bits, Floats, Numbers, from_bits, to_bits
from qsb_pettingzoo.game.config import GameConfig
from qsb_pettingzoo.game.seen import Seen
from qsb_pettingzoo.game.turns import ALICE, BOB, Turn
from qsb_pettingzoo.strategies.classical import BlockCode
from qsb_pettingzoo.strategies.scripted import Scripted
from qsb_pettingzoo.support.checks import BadValueError
from qsb_pettingzoo.theory.classical.blocks import Blocks
from qsb_pettingzoo.theory.quantum.assisted import hybrid_blocks, pyramid_rounds, tiebreak_cells

Merit = Callable[[Floats], tuple[float, ...]]

_PR_SIGNS = np.array([[1, 1], [1, -1]])


@dataclass(frozen=True)
class Relabelling:
    """What one player changes on their own side of every box."""

    swap: int  # 1 to give the box the other setting than the one meant
    flips: tuple[int, int]  # by the setting given: 1 to invert its outcome


def best_relabellings(table: Floats, merit: Merit) -> tuple[Relabelling, Relabelling, Floats]:
    """Alice's and Bob's relabellings with the highest merit, and the strengths that they give.

    `merit` gets a strength for each pair of settings as meant, which is 1 where the relabelled box
    always does what a perfect PR box would, and -1 where it never does. Ties keep the labels.
    """
    own = [Relabelling(swap, (first, last)) for swap, first, last in product((0, 1), repeat=3)]
    choices = []
    for alice, bob in product(own, own):
        flipped = table * (-1.0) ** np.add.outer(alice.flips, bob.flips)
        strengths = np.roll(flipped, (alice.swap, bob.swap), axis=(0, 1)) * _PR_SIGNS
        choices.append((alice, bob, strengths))
    # Rounded to significant digits, because a product over many boxes can be tiny.
    return max(choices, key=lambda choice: [float(f"{value:.12g}") for value in merit(choice[2])])


class _OnPrBoxes(Scripted):
    """A one-bit strategy, written for PR boxes, which relabels whatever boxes it is given."""

    def __init__(
        self, name: str, config: GameConfig, rounds: tuple[int, ...], merit: Merit
    ) -> None:
        super().__init__(config)
        shared = config.boxes
        if not shared or (shared.rounds, shared.settings, config.comms_size) != (rounds, (2, 2), 1):
            raise BadValueError(
                f"{name} on {config.cells} cells needs comms_size=1 and two-setting boxes "
                f"such as shared=SharedBoxes.entangled(rounds={rounds}), or "
                f"--boxes {','.join(map(str, rounds))}"
            )
        alice, bob, self._strengths = best_relabellings(np.array(shared.table), merit)
        self._relabellings = {ALICE: alice, BOB: bob}

    def _move(self, turn: Turn, seen: Seen) -> Numbers:
        own = self._relabellings[turn.agent]
        outcomes = self._part(seen, "outcomes")
        if any(own.flips):
            outcomes ^= np.array(own.flips, np.uint8)[self._part(seen, "settings")]
        bits = self._pr_move(turn, seen, outcomes)
        return 1 - bits if own.swap and turn.kind == "measure" else bits

    def _pr_move(self, turn: Turn, seen: Seen, outcomes: Bits) -> Numbers:
        """The move with PR boxes that gave these outcomes (B, K)."""
        raise NotImplementedError


class Parity(_OnPrBoxes):
    """One box a cell, set by the field and the gun; all the outcomes XOR to the target cell."""

    def __init__(self, config: GameConfig) -> None:
        cells = config.cells
        enemy = _enemy_probability(config)

        def advantage(strengths: Floats) -> tuple[float]:
            elsewhere, at_gun = np.array([1 - enemy, enemy]) @ strengths
            return (elsewhere ** (cells - 1) * at_gun,)

        super().__init__("parity", config, (cells,), advantage)

    def _pr_move(self, turn: Turn, seen: Seen, outcomes: Bits) -> Numbers:
        if turn.kind == "measure":
            return self._own(seen)
        parity: Bits = np.bitwise_xor.reduce(outcomes, axis=1)[:, None]
        return parity if turn.kind == "send" else parity ^ self._message(seen)


class Pyramid(_OnPrBoxes):
    """Each level of boxes halves the field, and lets Bob recover either cell of a pair."""

    def __init__(self, config: GameConfig) -> None:
        rounds = pyramid_rounds(config.cells)
        if rounds is None:
            raise BadValueError(
                f"pyramid needs a field of 2, 4, 8, 16, ... cells, got {config.cells}"
            )

        def advantage(strengths: Floats) -> tuple[float]:
            # Only the first level is set by cells; outcomes make the later settings fair.
            return (_on_two_cells(strengths, config) * strengths.mean() ** (len(rounds) - 1),)

        super().__init__("pyramid", config, rounds, advantage)
        self._levels = [turn.boxes for turn in config.turns[: len(rounds)]]

    def _pr_move(self, turn: Turn, seen: Seen, outcomes: Bits) -> Numbers:
        if turn.agent == ALICE:
            # A pair becomes its first cell XOR her outcome, so only first cells live on.
            cells = self._own(seen)
            for boxes in self._levels[: turn.number]:
                cells = cells[:, ::2] ^ outcomes[:, boxes.start : boxes.stop]
            return cells if turn.kind == "send" else cells[:, ::2] ^ cells[:, 1::2]
        rows = np.arange(len(seen.own))
        gun = self._gun(seen)
        if turn.kind == "measure":
            settings = np.zeros((len(rows), turn.width), np.uint8)
            settings[rows, gun >> turn.number + 1] = gun >> turn.number & 1
            return settings
        shots = self._message(seen)
        for level, boxes in enumerate(self._levels):
            shots[:, 0] ^= outcomes[rows, boxes.start + (gun >> level + 1)]
        return shots


class Hybrid(_OnPrBoxes):
    """The majorities of two blocks, of which one box lets Bob read either."""

    def __init__(self, config: GameConfig) -> None:
        if config.cells < 2:
            raise BadValueError("hybrid needs a field of at least 2 cells, got 1")
        super().__init__("hybrid", config, (1,), self._merit)
        plan, _ = hybrid_blocks(config.layout, self._strengths.mean())
        self._code = BlockCode(plan, config)
        self._second_starts = plan[0].cells

    @staticmethod
    def _merit(strengths: Floats) -> tuple[float, ...]:
        """The mean strength; then that for the first, longer block, and for equal majorities."""
        return strengths.mean(), strengths[:, 0].mean(), strengths[0].mean(), strengths[0, 0]

    def _pr_move(self, turn: Turn, seen: Seen, outcomes: Bits) -> Numbers:
        if turn.agent == ALICE:
            first, second = np.hsplit(self._code.encode(self._own(seen), 2), 2)
            return first ^ (outcomes if turn.kind == "send" else second)
        gun = self._gun(seen)
        if turn.kind == "measure":
            return (gun >= self._second_starts)[:, None]
        read = self._message(seen) ^ outcomes
        return self._code.decode(read.repeat(2, axis=1), gun)[:, None]


class Tiebreak(_OnPrBoxes):
    """The majority of all cells but the first two, or if that is close, one box on those two.

    The idea is from SSF (robhendrik/SSF), a later project of QSeaBattle's author.
    """

    def __init__(self, config: GameConfig) -> None:
        if config.cells < 2:
            raise BadValueError("tiebreak needs a field of at least 2 cells, got 1")
        super().__init__("tiebreak", config, (1,), lambda each: (_on_two_cells(each, config),))
        self._strength = _on_two_cells(self._strengths, config)
        self._cells, _ = tiebreak_cells(config.layout, self._strength)
        self._code = BlockCode([Blocks(1, self._cells)], config)

    def _pr_move(self, turn: Turn, seen: Seen, outcomes: Bits) -> Numbers:
        if turn.agent == ALICE:
            field = self._own(seen)
            if turn.kind == "measure":
                return field[:, :1] ^ field[:, 1:2]
            lead = (2.0 * field[:, 2 : self._cells] - 1).sum(axis=1, keepdims=True)
            return np.where(abs(lead) < 2 * self._strength, field[:, :1] ^ outcomes, lead > 0)
        gun = self._gun(seen)
        if turn.kind == "measure":
            return np.equal(gun[:, None], 1)
        read = self._message(seen) ^ (outcomes & (gun[:, None] < 2))
        return self._code.decode(read, gun)[:, None]


class ThreeToOne(Scripted):
    """Three cells in one bit and one qubit pair (Pawłowski and Żukowski, arXiv:0906.0524)."""

    def __init__(self, config: GameConfig) -> None:
        super().__init__(config)
        shared = config.boxes
        sizes = config.cells, config.comms_size
        if sizes != (3, 1) or shared is None or (shared.rounds, shared.settings) != ((1,), (4, 3)):
            raise BadValueError(
                "three_to_one needs field_size=1, field_width=3, comms_size=1 and "
                "shared=SharedBoxes.entangled(alice=[(1, 1, 1), (1, -1, 1), (1, 1, -1), "
                "(1, -1, -1)], bob=[(1, 0, 0), (0, 1, 0), (0, 0, 1)])"
            )
        # Matching each field to a direction lets the user list the directions in any order.
        alignment = (1 - 2.0 * to_bits(np.arange(8), 3)) @ np.array(shared.table).T
        self._setting = np.abs(alignment).argmax(axis=1)
        self._opposed = alignment[np.arange(8), self._setting] < 0

    def _move(self, turn: Turn, seen: Seen) -> Numbers:
        outcome = self._part(seen, "outcomes")
        if turn.agent == ALICE:
            field = from_bits(self._own(seen))
            if turn.kind == "measure":
                return to_bits(self._setting[field], turn.width)
            message: Bits = outcome ^ self._opposed[field, None]
            return message
        if turn.kind == "measure":
            return to_bits(self._gun(seen), turn.width)
        return outcome ^ self._message(seen)


def _on_two_cells(strengths: Floats, config: GameConfig) -> float:
    """The mean strength of a box that Alice sets by the XOR of two cells, and Bob at random."""
    differ = 2 * _enemy_probability(config) * (1 - _enemy_probability(config))
    return float(np.array([1 - differ, differ]) @ strengths.mean(axis=1))


def _enemy_probability(config: GameConfig) -> float:
    """A generator states no probability, so its cells count as fair."""
    return config.enemy_probability if config.fields is None else 0.5
