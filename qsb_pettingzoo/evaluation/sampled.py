"""Scores from fresh games on the batch engine, in constant memory."""

import math
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

from qsb_pettingzoo.batch.games import Games
from qsb_pettingzoo.batch.view import View
from qsb_pettingzoo.evaluation import qubits
from qsb_pettingzoo.evaluation.examiner import Examiner
from qsb_pettingzoo.game.bits import Bits, from_bits, to_bits
from qsb_pettingzoo.game.config import GameConfig
from qsb_pettingzoo.game.model import box_kernel
from qsb_pettingzoo.game.turns import ALICE, BOB

MAX_CELLS_FOR_EVERY_GUN = 1024
_MAX_REMEMBERED_SHOTS = 2**22
_DEFAULT_FLOATS = 2**28  # observed in all, when the caller names no number of games
_MOST_FLOATS = 3 * _DEFAULT_FLOATS  # that the fewest games, or a table of Bob's shots, may take
_FEWEST_GAMES, _MOST_GAMES = 100, 10**6


class Tally:
    """Counts results over independent fields, each played against one gun or against all."""

    def __init__(self, cells: int) -> None:
        self.counts = np.zeros((cells, 2, 2), np.int64)  # by gun, the cell under it and the shot
        self.fields = 0
        self._guns = self._wins = self._squares = 0  # integers, so that no variance is rounded

    def add_games(self, games: Games, rows: slice) -> None:
        """Count finished games."""
        entries = 4 * games.guns[rows] + 2 * games.targets[rows] + games.shots[rows]
        np.add.at(self.counts.reshape(-1), entries, 1)
        self._add(games.wins[rows, None])

    def add_fields(self, fields: Bits, shots: Bits) -> None:
        """Count fields (B, N) with the shots (B, N) that Bob makes at each of their cells."""
        kinds = 2 * fields + shots
        for kind in range(4):
            self.counts.reshape(-1, 4)[:, kind] += (kinds == kind).sum(axis=0, dtype=np.int32)
        self._add(fields == shots)

    def win_rate(self) -> tuple[float, float, float]:
        """The mean over fields, and the ends of its 95% interval.

        This is Wilson's interval, for the number of single games that would have the same
        variance, so it stays within [0, 1] and keeps a width when every game is won.
        """
        count, rate = self.fields, self._wins / (self.fields * self._guns)
        spread = count * self._squares - self._wins**2
        games, z = float(count), float(stdtrit(math.inf, 0.975))
        if spread and self._guns > 1:
            variance = spread / (count * (count - 1) * self._guns**2)
            games, z = count * rate * (1 - rate) / variance, float(stdtrit(count - 1, 0.975))
        pull = z**2 / games
        half = math.sqrt(pull * rate * (1 - rate) + pull**2 / 4)
        low, high = ((rate + pull / 2 + side * half) / (1 + pull) for side in (-1, 1))
        return rate, min(max(low, 0.0), rate), max(min(high, 1.0), rate)

    def _add(self, wins: NDArray[np.bool_]) -> None:
        per_field = wins.sum(axis=1, dtype=np.int32).astype(np.int64)
        self.fields += len(wins)
        self._guns = wins.shape[1]
        self._wins += int(per_field.sum())
        self._squares += int(per_field @ per_field)


def default_games(config: GameConfig, every_gun: bool, deterministic: bool = True) -> int:
    """As many games as take a few seconds: a million on small fields, and at least 100."""
    affordable = _DEFAULT_FLOATS // _floats_per_field(config, every_gun, deterministic)
    return max(_FEWEST_GAMES, min(_MOST_GAMES, affordable))


def affords_every_gun(config: GameConfig) -> bool:
    """Whether the default number of fields takes a few seconds against every gun."""
    return _FEWEST_GAMES * _floats_per_field(config, True, True) <= _MOST_FLOATS


def single_games(
    examiner: Examiner, count: int
) -> Iterator[tuple[Games, slice, NDArray[np.float64]]]:
    """Yield finished games a chunk at a time, with the rows that count and all rewards."""
    for games, rows in examiner.deals(count):
        yield games, rows, examiner.play(games, "shoot")


def every_gun(
    examiner: Examiner, count: int, deterministic: bool
) -> Iterator[tuple[Games, slice, Bits]]:
    """Yield games in which Alice has played, the rows that count, and Bob's shots (B, N)."""
    config = examiner.config
    remembered = deterministic and _remembers_bob(config)
    shots: Callable[[Games], Bits] = partial(_replays, examiner)
    if config.qubits:
        his = qubits.bob_effects(examiner) if remembered else None
        shots = partial(qubits.shots_at_every_gun, examiner, his)
    elif remembered:
        shots = _BobsShots(examiner).shots
    for games, rows in examiner.deals(count):
        examiner.play(games, "send")
        yield games, rows, shots(games)


def _replays(examiner: Examiner, games: Games) -> Bits:
    """Bob's shots (B, N) at every gun, with outcomes drawn each time to go with Alice's."""
    config, alice = examiner.config, games.views[ALICE]
    bob, cells = View(config, BOB, games.count), config.layout.cells
    bob.guns[:], bob.message[:] = games.guns, games.message(BOB).T
    bob.outcomes[:] = alice.outcomes  # coins stay so, and boxes are drawn below
    joint = box_kernel(config.boxes)
    chance_of_one = joint[..., 1] / joint.sum(axis=-1)

    def measured(boxes: range) -> None:
        rows = slice(boxes.start, boxes.stop)
        chances = chance_of_one[alice.settings[rows], alice.outcomes[rows], bob.settings[rows]]
        bob.outcomes[rows] = examiner.rng.random(chances.shape) < chances

    shots = np.empty((games.count, cells), np.uint8)
    for _ in range(cells):
        bob.guns[:] = (bob.guns + 1) % cells
        shots[np.arange(games.count), bob.guns] = examiner.moves(bob, measured)[:, 0]
    return shots


def _floats_per_field(config: GameConfig, every_gun: bool, deterministic: bool) -> int:
    """How many floats the policy must read for one more field."""
    cells, size, turns = config.layout.cells, config.schedule.size, len(config.schedule.turns)
    if config.qubits:  # what a measurement costs, in the time of reading a float
        size += config.born.floats * (4 if config.born.closed_form else 16)
    if not every_gun:
        return turns * size
    remembered = deterministic and _remembers_bob(config)
    if remembered and (cells << config.comms_size) * size <= _MOST_FLOATS:
        return size * (config.comms_size if config.qubits else 1)
    return (turns + cells if config.qubits else turns // 2 * (1 + cells)) * size


def _remembers_bob(config: GameConfig) -> bool:
    each = config.born.floats if config.qubits else 1
    return (
        not config.boxes
        and each * config.layout.cells << config.comms_size <= _MAX_REMEMBERED_SHOTS
    )


class _BobsShots:
    """Without boxes a deterministic Bob needs asking only once for each message and gun."""

    def __init__(self, examiner: Examiner) -> None:
        self._examiner = examiner
        self._table = np.zeros((2**examiner.config.comms_size, examiner.config.layout.cells), "u1")
        self._known = np.zeros(len(self._table), bool)

    def shots(self, games: Games) -> Bits:
        messages = games.message(BOB)
        numbers, cells = from_bits(messages), self._table.shape[1]
        new = np.unique(numbers[~self._known[numbers]])
        if new.size:
            guns, asked = np.tile(np.arange(cells), len(new)), to_bits(new, messages.shape[1])
            no_outcomes = np.zeros((len(guns), 0), np.uint8)
            shots, _ = self._examiner.bob_moves(guns, asked.repeat(cells, axis=0), no_outcomes)
            self._table[new], self._known[new] = shots.reshape(len(new), cells), True
        return self._table[numbers]
