"""Communication metrics, after the ideas of Lowe et al. 2019 (arXiv:1903.05168).

Signalling and listening hold fixed what a player has before moving, and that depends on the kind of
move.
"""

import math
from dataclasses import replace
from itertools import pairwise

import numpy as np

from qsb_pettingzoo.evaluation import score, tables, thresholds
from qsb_pettingzoo.evaluation.examiner import Examiner
from qsb_pettingzoo.evaluation.language import (
    Language,
    coin_entropy,
    conditional_information,
    entropy_of,
    information_of,
)
from qsb_pettingzoo.evaluation.reports import Communication, SpokenTurn
from qsb_pettingzoo.evaluation.tables import Enumeration, enumerate_game
from qsb_pettingzoo.game.arrays import Array, Floats, from_bits
from qsb_pettingzoo.game.channel import through_channel
from qsb_pettingzoo.game.config import GameConfig
from qsb_pettingzoo.game.turns import ALICE, BOB
from qsb_pettingzoo.scenarios.field_set import listed_fields
from qsb_pettingzoo.scenarios.fleet import Distribution
from qsb_pettingzoo.support.checks import BadValueError

# This is the entropy of the message given what Alice sees, listening, and Bob's probability (N,) of
# firing on another game's message.
Influence = tuple[float, float, Floats]


def measure(examiner: Examiner, games: int | None, symbol_bits: int | None) -> Communication:
    """Work out the metrics, exactly where that is possible; see `communication`."""
    config = examiner.config
    if config.question_size:
        return _of_a_talk(examiner, games)
    too_large = BadValueError(
        "communication needs a game that can be enumerated, or else at most "
        f"{thresholds.MOST_CELLS_FOR_EVERY_GUN} cells and comms_size "
        f"{thresholds.MOST_SAMPLED_BITS}; got {config.cells} and {config.comms_size}"
    )
    if config.cells > thresholds.MOST_CELLS_FOR_EVERY_GUN:
        raise too_large
    if games is None and _affords_exact(examiner) and (game := enumerate_game(examiner)):
        return _with_language(_exact(examiner, game), examiner, game, symbol_bits)
    if config.comms_size > thresholds.MOST_SAMPLED_BITS:
        raise too_large
    affordable = thresholds.default_games(config, True, examiner.is_deterministic)
    count = games or min(thresholds.MOST_METRIC_FIELDS, affordable)
    if count < thresholds.FEWEST_METRIC_FIELDS:
        raise BadValueError(
            f"communication needs games={thresholds.FEWEST_METRIC_FIELDS} or more, got "
            f"{games or 'a game so large that the default is too few'}"
        )
    return _with_language(_sampled(examiner, count), examiner, None, symbol_bits)


def _of_a_talk(examiner: Examiner, games: int | None) -> Communication:
    config = examiner.config
    most = thresholds.most_in_a_talk_table(config)
    is_small = games is None and thresholds.field_count(config) <= most
    listed = listed_fields(config) if is_small else None
    count = games or min(most, thresholds.MOST_METRIC_FIELDS)
    can_sample = (
        thresholds.FEWEST_METRIC_FIELDS <= count <= most
        and config.comms_size <= thresholds.MOST_SAMPLED_BITS
    )
    if config.cells > most or not (listed or can_sample):
        raise BadValueError(
            f"communication has room for {most} fields or guns with talk={config.spelled_talk!r}. "
            f"It needs all of them, or else games={thresholds.FEWEST_METRIC_FIELDS} or more and at "
            f"most {thresholds.MOST_SAMPLED_BITS} bits of Alice's"
        )
    by_turn, results = _by_turn(examiner, listed or tables.some_fields(examiner, count))
    if examiner.varying:
        raise BadValueError(
            "communication on a talk needs a policy's probabilities, but this one draws in a way "
            "that it does not state; turn off any dropout, and make a random policy with "
            "qsb.stochastic"
        )
    information = float(information_of(results).sum())
    return Communication(
        by_turn=by_turn, information_sum=information, exact=bool(listed), config=config
    )


def _by_turn(examiner: Examiner, fields: Distribution) -> tuple[tuple[SpokenTurn, ...], Floats]:
    """The measures of each turn, and the probabilities (N, 2, 2) by gun, cell and shot.

    Given what a player has said and heard, what comes next does not depend on their own field or
    gun. So listening is the same whether the move is the real one or is taken from another game.
    """
    config = examiner.config
    cells = config.cells
    hers = tables.talk_table(examiner, ALICE, fields[0])
    his = tables.talk_table(examiner, BOB, np.arange(cells))
    fires = tables.at_other_end(np.moveaxis(his[..., 1], 0, -1), config)
    sums = tables.AliceSums.of([(*fields, hers.reshape(len(hers), -1))], config)
    results = sums.results(fires.reshape(sums.table.shape[:-1]))
    hers = (hers.T * fields[1]).T
    # This is the probability of each field or gun with each transcript at that player's end.
    joint = {
        ALICE: hers * tables.at_other_end(his.sum(axis=-1).mean(axis=0), config),
        BOB: his * tables.at_other_end(hers.sum(axis=0), config)[..., None] / cells,
    }
    by_turn = []
    beginnings = 1
    for turn, reply in pairwise(config.turns):
        speaker = joint[turn.agent]
        listener = joint[reply.agent]
        moves = 2**turn.width
        said = speaker.reshape(len(speaker), beginnings, moves, -1).sum(axis=3)
        heard = listener.reshape(len(listener) * beginnings, moves, 2**reply.width, -1).sum(axis=3)
        entropy = float(entropy_of(said.sum(axis=(0, 1))))
        signalling = min(entropy, conditional_information(said.swapaxes(0, 1)))
        by_turn.append(SpokenTurn(turn.agent, entropy, signalling, conditional_information(heard)))
        beginnings *= moves
    return tuple(by_turn), results


def _exact(examiner: Examiner, game: Enumeration) -> Communication:
    config = examiner.config
    table = game.hers.table
    # With a Bob who always fires, this is the probability of each cell, its value and the message.
    always = config.born.identity if config.qubits else np.ones(table.shape[1])
    sent = np.einsum("mhgc,h->gcm", table, always).clip(min=0)
    received = through_channel(sent, config.channel_noise, axis=2)
    heard = received[0].sum(axis=0)
    fires = game.his @ table[:, :, 0].sum(axis=(0, 2)) @ heard
    influence = *_exact_influence(examiner, game, heard), fires
    return _summary(config, sent[0].sum(axis=0), received, game.results, influence)


def _sampled(examiner: Examiner, count: int) -> Communication:
    config = examiner.config
    cells = config.cells
    messages = 2**config.comms_size
    tally = score.Tally(cells)
    sent = np.zeros(messages, np.int64)
    received = np.zeros((cells, 2, messages), np.int64)
    for games, rows, shots in score.every_gun(examiner, count):
        fields = games.fields[rows]
        tally.add_fields(fields, shots[rows])
        sent += np.bincount(from_bits(games.message(ALICE)[rows]), minlength=messages)
        entries = (2 * np.arange(cells) + fields) * messages
        entries += from_bits(games.message(BOB)[rows])[:, None]
        received += np.bincount(entries.ravel(), minlength=received.size).reshape(received.shape)
    sample = _sampled_with_qubits if config.qubits else _sampled_with_bits
    influence = sample(examiner, received[0].sum(axis=0) / count, examiner.is_deterministic)
    return _summary(config, sent, received, tally.counts, influence)


def _summary(
    config: GameConfig, sent: Array, received: Array, results: Array, influence: Influence
) -> Communication:
    """The metrics, which are exact if they come from probabilities and not from counts.

    `sent` is by message (2**m,), `received` by cell, its value and message (N, 2, 2**m), and
    `results` by gun, the cell under it and the shot (N, 2, 2).
    """
    noise, listening, fires = influence
    entropy = min(float(entropy_of(sent)), config.comms_size)
    enemies = received[:, 1].sum(axis=1) / sent.sum()
    turn = SpokenTurn(
        ALICE, entropy, max(0.0, entropy - float(noise)), float(np.clip(listening, 0, 1))
    )
    return Communication(
        by_turn=(turn,),
        entropy=entropy,
        cell_information=information_of(received).clip(0, 1).reshape(config.shape),
        signalling=turn.signalling,
        listening=turn.listening,
        scrambled_win_rate=float((enemies * fires + (1 - enemies) * (1 - fires)).mean()),
        information_sum=max(0.0, float(information_of(results).sum())),
        exact=sent.dtype.kind == "f",
        config=config,
    )


def _with_language(
    talk: Communication, examiner: Examiner, game: Enumeration | None, symbol_bits: int | None
) -> Communication:
    config = examiner.config
    # A message that also depends on outcomes or on chance is no name for a field.
    if config.shared or ALICE in (*examiner.stochastic, *examiner.varying) or symbol_bits is None:
        return talk
    count = min(2**16, thresholds.LANGUAGE_CELLS // config.cells)
    fields, probs = game.fields if game else tables.some_fields(examiner, count)
    (messages,) = tables.walk(examiner, ALICE, fields).moves
    symbols = from_bits(messages.reshape(len(fields), -1, symbol_bits))
    language = Language(fields, symbols, probs)
    similarity, is_exact = language.topographic_similarity(examiner.rng)
    return replace(
        talk,
        exact=talk.exact and is_exact,
        topographic_similarity=similarity,
        positional_disentanglement=language.positional_disentanglement(),
    )


def _affords_exact(examiner: Examiner) -> bool:
    """Whether exact metrics take only some seconds, in a game that has an exact score."""
    config = examiner.config
    if examiner.summed:
        return all(thresholds.affords_sums(config, agent) for agent in (ALICE, BOB))
    swaps = (thresholds.exact_rows(config) or 0) * config.cells << config.comms_size
    return not config.qubits or swaps <= thresholds.MOST_SWAPS


def _exact_influence(examiner: Examiner, game: Enumeration, heard: Floats) -> tuple[float, float]:
    """The entropy of the message given what Alice sees, and listening.

    `heard` is the probability (2**m,) of each received message. A player who chooses bits has seen
    all outcomes, so the observation is held fixed. With qubits, a move is random even if the policy
    is not. Then Alice's field is held fixed, and Bob's gun with his qubits as she left them.
    """
    if examiner.config.qubits:
        chunks = tables.alice_chunks(examiner, *game.fields)
        shares = [_shares(hers, probs, game.his, heard) for _, probs, hers in chunks]
        return tuple(np.sum(shares, axis=0))
    if examiner.summed:
        (turn,), _ = _by_turn(examiner, game.fields)
        return turn.entropy - turn.signalling, turn.listening
    guns = np.arange(examiner.config.cells)
    fires = tables.replies(examiner, guns, np.arange(len(heard)))[..., 0] @ heard
    return 0.0, coin_entropy(fires).mean()


def _sampled_with_bits(examiner: Examiner, heard: Floats, deterministic: bool) -> Influence:
    """The influence from samples, for players who choose bits."""
    cells = examiner.config.cells
    guns = np.tile(np.arange(cells), -(-thresholds.SITUATIONS // cells))
    replays = thresholds.REPLAYS // len(guns)
    repeats = 1 if deterministic else math.isqrt(replays)  # These show Bob's own randomness.
    different = replays // repeats
    cumulative = heard.cumsum()
    fired = np.empty((len(guns), different), np.int64)
    for row, gun in enumerate(guns[:, None]):
        # Evenly spaced quantiles follow the messages' probabilities better than draws would.
        quantiles = (np.arange(different) + examiner.rng.random()) * cumulative[-1] / different
        messages = np.searchsorted(cumulative[:-1], quantiles, side="right")
        outcomes = examiner.rng.integers(
            2, size=(1, examiner.config.schedule.boxes), dtype=np.uint8
        )
        shots = tables.replies(examiner, gun, messages.repeat(repeats), outcomes=outcomes)
        fired[row] = shots.reshape(different, repeats).sum(axis=1)
    counts = np.stack([fired, repeats - fired], axis=-1)
    listening = information_of(counts.astype(float) if deterministic else counts).mean()
    fires = fired.reshape(-1, cells, different).mean(axis=(0, 2)) / repeats
    return 0.0 if deterministic else _alices_noise(examiner), listening, fires


def _sampled_with_qubits(examiner: Examiner, heard: Floats, deterministic: bool) -> Influence:
    """Likewise, from the effects of both players."""
    cells = examiner.config.cells
    rows = thresholds.REPLAYS // 2 // len(heard)  # Each player gets so many for each message.
    asks = 1 if deterministic else -(-rows // cells)
    repeats = 1 if deterministic else thresholds.ASKS // 4
    messages = np.arange(len(heard)).repeat(asks)
    by_gun = (tables.replies(examiner, gun, messages) for gun in np.arange(cells)[:, None])
    his = np.array([table.reshape(len(heard), asks, -1).mean(axis=1) for table in by_gun])
    count = max(16, rows // max(repeats, cells))
    totals = np.zeros(2)
    for games, dealt in examiner.deals(count):
        parts = -(-dealt.stop * repeats // (thresholds.ASKS // 4))
        for fields in np.array_split(games.fields[dealt], parts):
            asked = fields.repeat(repeats, axis=0)
            chunks = tables.alice_chunks(examiner, asked, np.ones(len(asked)))
            hers = np.concatenate([table for _, _, table in chunks])
            hers = hers.reshape(len(fields), repeats, -1).mean(axis=1)
            totals += _shares(hers, np.full(len(fields), 1 / count), his, heard)
    return *totals, his[..., 0] @ heard


def _alices_noise(examiner: Examiner) -> float:
    """The entropy of the message given Alice's observation, from asking her many times."""
    counts = []
    for games, rows in examiner.deals(thresholds.SITUATIONS):
        examiner.play(games, until=games.schedule.before_bob - 1)
        for observation in games.observe(ALICE)[rows]:
            bits = examiner.ask(np.tile(observation, (thresholds.ASKS, 1)), games.turn)
            counts.append(np.bincount(from_bits(bits), minlength=2**games.turn.width))
    return float(entropy_of(np.array(counts)).mean())


def _shares(hers: Floats, probs: Floats, his: Floats, heard: Floats) -> Floats:
    """What some fields add to the entropy of the message given the field, and to listening."""
    effects = hers.reshape(len(hers), len(heard), -1)
    sent = effects[..., 0].clip(0, 1)
    occurs = sent > 1e-12
    weights = (probs[:, None] * sent)[occurs]
    states = effects[occurs] / sent[occurs][:, None]
    listening = 0.0
    step = max(1, 2 * thresholds.CHUNK_FLOATS // his[..., 0].size)
    for start in range(0, len(states), step):
        fires = np.tensordot(states[start : start + step], his, axes=(1, 2))
        information = coin_entropy(fires @ heard) - coin_entropy(fires) @ heard
        listening += weights[start : start + step] @ information.mean(axis=1)
    return np.array([probs @ entropy_of(sent), listening])
