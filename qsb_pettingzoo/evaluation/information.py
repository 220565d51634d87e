"""Communication metrics, after the definitions of Lowe et al. 2019 (arXiv:1903.05168)."""

from dataclasses import replace

import numpy as np

from qsb_pettingzoo.evaluation import budgets, sampled, tables
from qsb_pettingzoo.evaluation.entropy import entropy_of, information_of
from qsb_pettingzoo.evaluation.exact import Enumeration, enumerate_game
from qsb_pettingzoo.evaluation.examiner import Examiner
from qsb_pettingzoo.evaluation.influence import (
    Influence,
    affords_exact,
    exact_influence,
    sampled_with_bits,
    sampled_with_qubits,
)
from qsb_pettingzoo.evaluation.language import Language
from qsb_pettingzoo.evaluation.reports import Communication
from qsb_pettingzoo.game.arrays import Array
from qsb_pettingzoo.game.bits import from_bits
from qsb_pettingzoo.game.channel import through_channel
from qsb_pettingzoo.game.config import GameConfig
from qsb_pettingzoo.game.turns import ALICE, BOB
from qsb_pettingzoo.support.refusals import BadValueError


def measure(examiner: Examiner, games: int | None, symbol_bits: int | None) -> Communication:
    """Work out the metrics, exactly where that is possible; see `communication`."""
    config = examiner.config
    if len(config.speeches) > 1:
        raise BadValueError(
            "communication measures a message that depends on the field alone, so it needs "
            f"question_size=0, got {config.question_size}; use protocol to read a dialogue"
        )
    too_large = BadValueError(
        "communication needs a game that can be enumerated, or else at most "
        f"{budgets.MOST_CELLS_FOR_EVERY_GUN} cells and comms_size "
        f"{budgets.MOST_SAMPLED_BITS}; got {config.layout.cells} and {config.comms_size}"
    )
    if config.layout.cells > budgets.MOST_CELLS_FOR_EVERY_GUN:
        raise too_large
    deterministic = examiner.is_deterministic()
    listable = games is None and deterministic and affords_exact(config)
    if listable and (game := enumerate_game(examiner)):
        return _with_language(_exact(examiner, game), examiner, game, symbol_bits)
    if config.comms_size > budgets.MOST_SAMPLED_BITS:
        raise too_large
    affordable = budgets.default_games(config, True, deterministic)
    count = games or min(budgets.MOST_METRIC_FIELDS, affordable)
    if count < budgets.FEWEST_METRIC_FIELDS:
        raise BadValueError(
            f"communication needs games={budgets.FEWEST_METRIC_FIELDS} or more, got "
            f"{games or 'a game so large that the default is too few'}"
        )
    return _with_language(_sampled(examiner, count, deterministic), examiner, None, symbol_bits)


def _exact(examiner: Examiner, game: Enumeration) -> Communication:
    config = examiner.config
    table = game.hers.table
    # With a Bob who always fires, this is the chance of each cell, its value and the message.
    always = config.born.identity if config.qubits else np.ones(table.shape[1])
    sent = np.einsum("mhgc,h->gcm", table, always).clip(min=0)
    received = through_channel(sent, config.channel_noise, axis=2)
    heard = received[0].sum(axis=0)
    fires = game.his @ table[:, :, 0].sum(axis=(0, 2)) @ heard
    influence = *exact_influence(examiner, game, heard), fires
    return _summary(config, sent[0].sum(axis=0), received, game.results, influence)


def _sampled(examiner: Examiner, count: int, deterministic: bool) -> Communication:
    config = examiner.config
    cells = config.layout.cells
    messages = 2**config.comms_size
    tally = sampled.Tally(cells)
    sent = np.zeros(messages, np.int64)
    received = np.zeros((cells, 2, messages), np.int64)
    for games, rows, shots in sampled.every_gun(examiner, count, deterministic):
        fields = games.fields[rows]
        tally.add_fields(fields, shots[rows])
        sent += np.bincount(from_bits(games.message(ALICE)[rows]), minlength=messages)
        entries = (2 * np.arange(cells) + fields) * messages
        entries += from_bits(games.message(BOB)[rows])[:, None]
        received += np.bincount(entries.ravel(), minlength=received.size).reshape(received.shape)
    sample = sampled_with_qubits if config.qubits else sampled_with_bits
    influence = sample(examiner, received[0].sum(axis=0) / count, deterministic)
    return _summary(config, sent, received, tally.counts, influence)


def _summary(
    config: GameConfig, sent: Array, received: Array, results: Array, influence: Influence
) -> Communication:
    """The metrics, which are exact if they come from chances and not from counts.

    `sent` is by message (2**m,), `received` by cell, its value and message (N, 2, 2**m), and
    `results` by gun, the cell under it and the shot (N, 2, 2).
    """
    noise, listening, fires = influence
    entropy = min(float(entropy_of(sent)), config.comms_size)
    enemies = received[:, 1].sum(axis=1) / sent.sum()
    return Communication(
        entropy=entropy,
        cell_information=information_of(received).clip(0, 1).reshape(config.layout.shape),
        signalling=max(0.0, entropy - float(noise)),
        listening=float(np.clip(listening, 0, 1)),
        scrambled_win_rate=float((enemies * fires + (1 - enemies) * (1 - fires)).mean()),
        information_sum=max(0.0, float(information_of(results).sum())),
        exact=sent.dtype.kind == "f",
        config=config,
    )


def _with_language(
    talk: Communication, examiner: Examiner, game: Enumeration | None, symbol_bits: int | None
) -> Communication:
    config = examiner.config
    # With anything shared, the message depends on outcomes too, so it is no name for a field.
    if config.shared or symbol_bits is None:
        return talk
    if game:
        fields, chances = game.fields
    else:
        count = min(2**16, budgets.LANGUAGE_CELLS // config.layout.cells)
        fields = np.concatenate([games.fields[rows] for games, rows in examiner.deals(count)])
        chances = np.full(count, 1 / count)
    (messages,) = tables.walk(examiner, ALICE, fields).moves
    symbols = from_bits(messages.reshape(len(fields), -1, symbol_bits))
    language = Language(fields, symbols, chances)
    similarity, is_exact = language.topographic_similarity(examiner.rng)
    return replace(
        talk,
        exact=talk.exact and is_exact,
        topographic_similarity=similarity,
        positional_disentanglement=language.positional_disentanglement(),
    )
