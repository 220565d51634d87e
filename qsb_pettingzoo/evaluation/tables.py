"""One walk over the turns gives a table for each player, behind scores, protocols and metrics.

Alice's table is by field and transcript, and Bob's by gun and transcript. Their product, summed
over the transcripts, is the probability that he fires. A resource adds one hidden axis: with boxes
her settings and outcomes, and with qubits the coefficients of an effect.

An *entry* is a transcript with a place on that axis. Entries are numbered by Alice's bits first, so
a table can be read as (2**m, H), by her message and all else. A table *by turn* has an axis for the
move of each turn instead.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from qsb_pettingzoo.evaluation import thresholds
from qsb_pettingzoo.evaluation.examiner import Examiner
from qsb_pettingzoo.game.arrays import Bits, Floats, Integers, Numbers, to_bits
from qsb_pettingzoo.game.boxes import SharedBoxes, box_kernel
from qsb_pettingzoo.game.channel import through_channel
from qsb_pettingzoo.game.config import GameConfig
from qsb_pettingzoo.game.core import count_games
from qsb_pettingzoo.game.resources import Boxes
from qsb_pettingzoo.game.turns import ALICE, BOB
from qsb_pettingzoo.scenarios.field_set import listed_fields
from qsb_pettingzoo.scenarios.fleet import Distribution

Chunk = tuple[Bits, Floats, Any]  # These are fields (F, N), their probabilities (F,) and her table.


class Branches(NamedTuple):
    """All that one player does, on each of I inputs and each of R branches.

    A branch is all that the player hears or measures, numbered by its bits, the earliest lowest.

    Attributes:
        moves: For each of the player's turns, the move (R, I, width), by the branch up to then.
        history: The player's whole history (places, R · I) after the last of them.
    """

    moves: list[Numbers]
    history: Bits


def walk(examiner: Examiner, agent: str, inputs: Numbers, **given: Bits) -> Branches:
    """Put a player's turns to the policy, following its own moves and branching on all else.

    Args:
        inputs: Alice's fields (I, N), or Bob's guns (I,).
        **given: By the name of a part, its bits (I, length), on which the walk need not branch.
    """
    config = examiner.config
    schedule = config.schedule
    history = np.zeros((schedule.history_size, len(inputs)), np.uint8)
    for part, bits in given.items():
        history[schedule.span(part).rows] = bits.T
    moves = []
    branched = 0
    for played, turn in enumerate(schedule.turns):
        if turn.agent != agent:
            continue
        received = schedule.received(agent, played)
        for part, start, stop in received[branched:]:
            if part not in given:
                values = to_bits(np.arange(2 ** (stop - start)), stop - start)
                earlier = history.shape[1]
                history = np.tile(history, len(values))
                history[start:stop] = values.T.repeat(earlier, axis=1)
        branched = len(received)
        move = examiner.answers(played, inputs, history)
        if turn.boxes and isinstance(config.resource, Boxes):
            _, move = config.resource.settings(agent, move)
        if turn.move:
            history[turn.move.rows] = move.T
        moves.append(move.reshape(-1, len(inputs), turn.width))
    return Branches(moves, history)


def talk_table(examiner: Examiner, agent: str, inputs: Numbers) -> Floats:
    """The probability that a player makes their own moves of a transcript, on hearing the others.

    It is by field or gun, and then by turn. Bob's includes the shot. Nothing may be shared.
    """
    schedule = examiner.config.schedule
    table = np.ones(len(inputs))
    for played, turn in enumerate(schedule.turns if agent == BOB else schedule.turns[:-1]):
        probs = np.ones((*table.shape, 2**turn.width))
        if turn.agent == agent:
            rows, *said = np.nonzero(table)
            history = np.zeros((schedule.history_size, len(rows)), np.uint8)
            for span, moves in zip(schedule.channels, said, strict=False):
                history[span.rows] = to_bits(moves, span.stop - span.start).T
            probs[rows, *said] = examiner.answers(played, inputs[rows], history, probs=True)
        table = table[..., None] * probs
    return table


def entries_by_turn(config: GameConfig) -> Integers:
    """The number of each transcript's entry, by turn, for a game with no hidden axis."""
    entries = np.zeros((), np.int64)
    for span in config.schedule.channels:
        moves = np.arange(2 ** (span.stop - span.start))
        entries = np.add.outer(entries, moves * _place_values(config)[span.start])
    return entries


def at_other_end(table: Floats, config: GameConfig) -> Floats:
    """Take a table whose first axes are by turn to the other end of the channels."""
    for axis, speech in enumerate(config.speeches):
        table = through_channel(table, speech.noise, axis)
    return table


def _by_entry(table: Floats, config: GameConfig) -> Floats:
    return table.reshape(len(table), -1)[:, entries_by_turn(config).argsort(axis=None)]


def alice_table(examiner: Examiner, fields: Bits, rng: np.random.Generator | None = None) -> Any:
    """Her table (F, 2**m · H) for fields (F, N). It is sparse, unless it holds qubits or sums.

    With `rng` it rests on one sampled run of outcomes for each field, and is right on average.
    """
    config = examiner.config
    if ALICE in examiner.summed:
        return _by_entry(talk_table(examiner, ALICE, fields), config)
    if config.qubits:
        actions = np.concatenate(walk(examiner, ALICE, fields).moves).swapaxes(0, 1)
        return config.born.message_effects(actions).reshape(len(fields), -1)
    boxes = config.schedule.boxes
    if rng is None:
        branches = walk(examiner, ALICE, fields)
        prob = 0.5**boxes
    else:
        outcomes = rng.integers(2, size=(len(fields), boxes), dtype=np.uint8)
        branches = walk(examiner, ALICE, fields, outcomes=outcomes)
        prob = 1.0
    entries = (_place_values(config) @ branches.history).reshape(-1, len(fields)).T
    starts = np.arange(len(fields) + 1) * entries.shape[1]
    shape = len(fields), thresholds.entries(config)
    return csr_array((np.full(entries.size, prob), entries.ravel(), starts), shape)


def bob_table(examiner: Examiner, asks: int = 1) -> Floats:
    """His table (N, 2**m, H) of probabilities of firing, by the bits at his end of the channels.

    It is the mean of so many asks, for a Bob who is random.
    """
    config = examiner.config
    guns = np.arange(config.cells)
    table = np.zeros((len(guns), thresholds.entries(config)))
    for _ in range(asks):
        for rows in thresholds.table_chunks(len(guns), config, BOB in examiner.summed):
            if BOB in examiner.summed:
                table[rows] += _by_entry(talk_table(examiner, BOB, guns[rows])[..., 1], config)
                continue
            branches = walk(examiner, BOB, guns[rows])
            shots = branches.moves[-1]
            if config.qubits:
                table[rows] += _effects(shots, config).swapaxes(0, 1).reshape(shots.shape[1], -1)
            else:
                entries = (_place_values(config) @ branches.history).reshape(len(shots), -1)
                table[guns[rows], entries] += shots[..., 0]
    if config.boxes:
        table = _given_her_outcomes(table, config.boxes)
    return table.reshape(len(guns), 2**config.comms_size, -1) / asks


def replies(examiner: Examiner, guns: Numbers, messages: Numbers, **given: Bits) -> Any:
    """Bob's last move (R, G, M, ·) for each gun (G,) with each of some received messages (M,).

    That is his shot, or with qubits its effect. R counts the runs of outcomes that are not given.
    """
    config = examiner.config
    heard = to_bits(np.tile(messages, len(guns)), config.comms_size)
    shots = walk(examiner, BOB, guns.repeat(len(messages)), comm=heard, **given).moves[-1]
    shots = shots.reshape(len(shots), len(guns), len(messages), -1)
    return _effects(shots, config) if config.qubits else shots


def by_sent(his: Floats, config: GameConfig) -> Floats:
    """His table as (2**m, H, N), by the bits at Alice's end of the channels."""
    table = np.moveaxis(his, 0, 2)
    for turn in config.turns:
        if turn.channel and turn.noise:
            _, start, stop = turn.channel
            lower = _place_values(config)[start] * len(his)
            table = through_channel(table.reshape(-1, 2 ** (stop - start), lower), turn.noise, 1)
    return np.ascontiguousarray(table).reshape(2**config.comms_size, -1, len(his))


@dataclass(frozen=True)
class AliceSums:
    """Her table summed over the fields, apart for each cell and each value that it has.

    Attributes:
        table: (2**m, H, N, 2), by entry, cell and value.
        cells: The probability (N, 2) of each value of each cell.
    """

    table: Floats
    cells: Floats

    @classmethod
    def of(cls, chunks: Iterable[Chunk], config: GameConfig) -> "AliceSums":
        """Add up the chunks of her table."""
        table = cells = np.zeros(())
        for fields, probs, hers in chunks:
            weights = np.stack([1 - fields, fields], axis=2) * probs[:, None, None]
            count_games(fields.size)
            table = table + hers.T @ weights.reshape(len(fields), -1)
            cells = cells + weights.sum(axis=0)
        return cls(table.reshape(2**config.comms_size, -1, *cells.shape), cells)

    def results(self, his: Floats) -> Floats:
        """The probability (N, 2, 2) of each gun, cell under it and shot, given Bob's `by_sent`."""
        fires = np.einsum("mhgc,mhg->gc", self.table, his).clip(0, self.cells)
        return np.asarray(np.stack([self.cells - fires, fires], axis=2) / len(self.cells))

    def gains(self, his: Floats, config: GameConfig) -> Floats:
        """What each of her transcripts adds to the win rate (T, T), if taken for each other."""
        transcripts = 2 ** (config.comms_size + config.question_size)
        payoffs = (self.table[..., 1] - self.table[..., 0]).reshape(transcripts, -1)
        return np.asarray(payoffs @ his.reshape(transcripts, -1).T / len(self.cells))


def alice_chunks(
    examiner: Examiner, fields: Bits, probs: Floats, rng: np.random.Generator | None = None
) -> Iterator[Chunk]:
    """Her table, for some of the fields at a time. With `rng`, her outcomes are sampled."""
    config = examiner.config
    for rows in thresholds.table_chunks(len(fields), config, ALICE in examiner.summed):
        yield fields[rows], probs[rows], alice_table(examiner, fields[rows], rng)


def some_fields(examiner: Examiner, count: int) -> Distribution:
    """So many dealt fields, with equal probabilities."""
    fields = np.concatenate([games.fields[rows] for games, rows in examiner.deals(count)])
    return fields, np.full(count, 1 / count)


def win_rate(results: Floats) -> float:
    """The probability that the shot is the cell, from those (N, 2, 2) by gun, cell and shot."""
    return min(1.0, float(np.einsum("gcc->", results)))


def _place_values(config: GameConfig) -> Integers:
    """What each bit of a history adds to the number of its entry."""
    schedule = config.schedule
    hidden = thresholds.hidden_entries(config)
    question = hidden << np.arange(config.question_size)
    comm = hidden << config.question_size << np.arange(config.comms_size)
    digit = 2 * max(config.boxes.settings) if config.boxes else 1  # Each box is one digit.
    outcomes = digit ** np.arange(schedule.boxes)[::-1]
    settings = outcomes[:, None] << np.arange(1, 1 + schedule.setting_bits)
    return np.concatenate([comm, question, settings.ravel(), outcomes])


def _effects(actions: Numbers, config: GameConfig) -> Floats:
    return np.asarray(config.born.effects(actions) * config.born.weights)


def _given_her_outcomes(table: Floats, boxes: SharedBoxes) -> Floats:
    """Turn Bob's settings and outcomes on the hidden axis into Alice's, one box at a time.

    The probability of his outcomes given hers is a product over the boxes, even if settings depend
    on earlier outcomes, because each outcome alone is a fair coin.
    """
    hers, his = boxes.settings
    choices = max(hers, his)
    kernel = np.zeros((choices, 2, choices, 2))
    kernel[:hers, :, :his] = 2 * box_kernel(boxes)
    table = table.reshape(-1, *[2 * choices] * boxes.count)
    for _ in range(boxes.count):  # Each new axis goes last, so the order returns.
        table = np.tensordot(table, kernel.reshape(2 * choices, -1), axes=(1, 1))
    return table


@dataclass(frozen=True)
class Enumeration:
    """Exact probabilities under a policy that is deterministic, or states its own."""

    fields: Distribution
    hers: AliceSums
    his: Floats  # (N, 2**m, H), by gun and received message
    results: Floats  # (N, 2, 2), by gun, the cell under it and the shot
    worst_case: float  # the lowest probability of winning, over fields that can occur and guns


def enumerate_game(examiner: Examiner) -> Enumeration | None:
    """Enumerate the game; None if it is too large or the policy's answers vary."""
    config = examiner.config
    is_possible = examiner.is_enumerable and thresholds.exact_rows(config)
    if not is_possible or (listed := listed_fields(config)) is None:
        return None
    his = bob_table(examiner)
    at_her_end = by_sent(his, config)
    worst_cases = []

    def chunks() -> Iterator[Chunk]:
        for fields, probs, table in alice_chunks(examiner, *listed):
            fires = (table @ at_her_end.reshape(-1, len(his))).clip(0, 1)
            fires -= 1 - fields  # Up to its sign, this is the probability of winning.
            worst_cases.append(float(np.abs(fires, out=fires).min()))
            yield fields, probs, table

    hers = AliceSums.of(chunks(), config)
    if examiner.varying:
        return None
    return Enumeration(listed, hers, his, hers.results(at_her_end), min(worst_cases))
