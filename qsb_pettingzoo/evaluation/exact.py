"""The whole distribution of a game, by enumeration.

Alice is asked about every field with every run of outcomes, and Bob about every gun, message and
run of outcomes. The channel and each box then act on one axis each of a table of chances. With
qubits, she is asked after every run of bits that she may have sent, and the Born rule applies.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qsb_pettingzoo.evaluation import qubits
from qsb_pettingzoo.evaluation.examiner import REPEATS, Examiner, Moves
from qsb_pettingzoo.game.bits import Bits, from_bits, to_bits
from qsb_pettingzoo.game.boxes import disagreement
from qsb_pettingzoo.game.config import GameConfig
from qsb_pettingzoo.game.model import Chances, box_kernel, through_channel
from qsb_pettingzoo.scenarios.fleet import Distribution, Fleet, distribution
from qsb_pettingzoo.theory.codes import field_chances

MAX_ROWS = 2**20  # of either player
_MAX_FLOATS = 2**27  # in all of one player's observations
_MAX_MATRIX_FLOATS = 2**26
_MAX_TABLE = 2**22


@dataclass(frozen=True)
class Enumeration:
    """Exact chances under a deterministic policy."""

    results: Chances  # (N, 2, 2), by gun, the cell under it and the shot
    sent: Chances  # (2**m,)
    received: Chances  # (N, 2, 2**m): for each cell, by its value and the received message
    shots: NDArray[Any]  # (N, 2**m, 2**K): Bob's chance to fire by gun, message and outcomes
    worst_case: float  # the lowest chance to win, over fields that can occur and guns
    fields: Distribution


def enumeration_rows(config: GameConfig) -> int | None:
    """How many rows the longer player's enumeration takes, or None if that is too much."""
    cells, boxes, bits = config.layout.cells, config.schedule.boxes, config.comms_size
    if config.fields is None:
        fields = 2 ** min(cells, 64)
    elif listed := listed_fields(config):
        fields = len(listed[0])
    else:
        return None
    if boxes + bits > 20:
        return None
    if config.qubits:
        rows: int = max(fields, cells) << bits
        most = 2 * _MAX_FLOATS if config.born.closed_form else _MAX_MATRIX_FLOATS
        fits = rows * max(config.born.floats, config.schedule.size) <= most
        return rows if fits and rows <= 2 * MAX_ROWS else None
    rows = max(fields, cells << bits) << boxes
    table = (cells << bits) * (2 * max(disagreement(config.boxes).shape)) ** boxes
    fits = rows <= MAX_ROWS and rows * config.schedule.size <= _MAX_FLOATS and table <= _MAX_TABLE
    return rows if fits else None


def enumerate_game(examiner: Examiner) -> Enumeration | None:
    """Enumerate the game; None if it is too large or the policy's answers do not repeat."""
    config = examiner.config
    if enumeration_rows(config) is None or (listed := listed_fields(config)) is None:
        return None
    fields, chances = listed
    if config.qubits:
        return _by_the_born_rule(examiner, fields, chances)
    cells, boxes, bits = config.layout.cells, config.schedule.boxes, config.comms_size
    hers, his = disagreement(config.boxes).shape

    field, her_run = np.divmod(np.arange(len(fields) << boxes), 2**boxes)
    her_outcomes = to_bits(her_run, boxes)
    alice = _repeatable(examiner, examiner.alice_moves, fields[field], her_outcomes)
    gun, message, his_run = np.indices((cells, 2**bits, 2**boxes)).reshape(3, -1)
    his_outcomes = to_bits(his_run, boxes)
    bob = _repeatable(examiner, examiner.bob_moves, gun, to_bits(message, bits), his_outcomes)
    if alice is None or bob is None:
        return None

    messages, shots = from_bits(alice[0]), bob[0].reshape(cells, -1)
    her_entry = table_entries(messages, alice[1], her_outcomes, hers).reshape(len(fields), -1)
    his_entry = table_entries(message, bob[1], his_outcomes, his).reshape(cells, -1)
    weights, possible = chances[field] / 2**boxes, _can_occur(fields, config)
    results, as_sent = np.zeros((cells, 2, 2)), np.zeros((cells, 2, 2**bits))
    worst_case = 1.0
    for cell in range(cells):
        table = np.zeros((2, 2**bits * (2 * his) ** boxes))
        table[shots[cell], his_entry[cell]] = 1
        by_field = as_alice_sees_it(table, config).take(her_entry, axis=1).sum(axis=2)
        value = fields[:, cell].astype(np.int64)
        results[cell].T[:] = [np.bincount(value, chances * row, 2) / cells for row in by_field]
        wins = np.where(value, by_field[1], by_field[0])
        worst_case = min(worst_case, float(wins[possible].min()))
        as_sent[cell].flat = np.bincount(value[field] << bits | messages, weights, 2 << bits)
    sent, received = as_sent[0].sum(axis=0), through_channel(as_sent, config.channel_noise, axis=2)
    return Enumeration(
        results, sent, received, shots.reshape(cells, 2**bits, -1), worst_case, listed
    )


def listed_fields(config: GameConfig) -> Distribution | None:
    """Every field of a small game with its chance; None if its generator cannot list them."""
    if isinstance(config.fields, Fleet):
        # A subclass may deal other fields than those that are listed.
        unchanged = type(config.fields).__call__ is Fleet.__call__
        return distribution(config.fields, config.layout.shape) if unchanged else None
    if config.fields is not None:
        return None
    cells = config.layout.cells
    numbers = np.arange(2**cells)
    chances = field_chances(np.bitwise_count(numbers), cells, config.enemy_probability)
    return to_bits(numbers, cells), chances


def _by_the_born_rule(examiner: Examiner, fields: Bits, chances: Chances) -> Enumeration:
    config, born = examiner.config, examiner.config.born
    cells, noise, possible = config.layout.cells, config.channel_noise, _can_occur(fields, config)
    his = qubits.bob_effects(examiner)
    by_sent = through_channel(his, noise, axis=1)
    results, as_sent, worst_case = np.zeros((cells, 2, 2)), np.zeros((cells, 2, his.shape[1])), 1.0
    for rows, hers in qubits.alice_effects(examiner, fields):
        fires = born.fires(hers, by_sent)
        weights = np.stack([1 - fields[rows], fields[rows]], axis=2) * chances[rows, None, None]
        results += np.einsum("fgc,sfg->gcs", weights, [1 - fires, fires]) / cells
        as_sent += np.tensordot(weights, hers[..., 0].clip(0, 1), axes=(0, 0))
        wins = np.where(fields[rows], fires, 1 - fires)
        worst_case = float(wins[possible[rows]].min(initial=worst_case))
    received = through_channel(as_sent, noise, axis=2)
    return Enumeration(
        results, as_sent[0].sum(axis=0), received, his[..., :1], worst_case, (fields, chances)
    )


def _repeatable(examiner: Examiner, moves_for: Any, *rows: NDArray[Any]) -> Moves | None:
    """A player's moves on all rows, if a random choice of the rows gives the same again."""
    moves: Moves = moves_for(*rows)
    again = examiner.rng.integers(len(rows[0]), size=REPEATS)
    repeated = moves_for(*(part[again] for part in rows))
    same = np.array_equal(moves[0][again], repeated[0]) and np.array_equal(
        moves[1][again], repeated[1]
    )
    return moves if same else None


def table_entries(
    messages: NDArray[Any], settings: NDArray[Any], outcomes: Bits, choices: int
) -> NDArray[np.int64]:
    """Flat places in a table with an axis for the message and one (setting, outcome) per box."""
    entries = messages.astype(np.int64)
    for box in range(outcomes.shape[1]):
        entries = (entries * choices + settings[:, box]) * 2 + outcomes[:, box]
    return entries


def _can_occur(fields: Bits, config: GameConfig) -> NDArray[np.bool_]:
    """Which listed fields are ever dealt. Their chances cannot tell, as tiny ones round to 0."""
    if config.fields is None and config.enemy_probability in (0, 1):
        return np.asarray((fields == config.enemy_probability).all(axis=1))
    return np.ones(len(fields), bool)


def as_alice_sees_it(table: Chances, config: GameConfig) -> Chances:
    """Turn Bob's entries (2, ·), marked by shot, into the chance of each of Alice's with that shot.

    The chance of two runs of outcomes is a product over boxes, even when settings depend on
    earlier outcomes, because each outcome alone is a fair coin.
    """
    joint = box_kernel(config.boxes)
    pair = joint.reshape(2 * len(joint), -1)
    table = table.reshape(2, 2**config.comms_size, *[pair.shape[1]] * config.schedule.boxes)
    for _ in range(config.schedule.boxes):
        table = np.tensordot(table, pair, axes=(2, 1))  # the new axis goes last, so order returns
    return through_channel(table, config.channel_noise, axis=1).reshape(2, -1)
