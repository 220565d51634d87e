"""Every Alice with every Bob. Each player's table is made once, and then used for all pairs."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.optimize import linear_sum_assignment

from qsb_pettingzoo.evaluation import tables, thresholds
from qsb_pettingzoo.evaluation.examiner import Examiner
from qsb_pettingzoo.evaluation.score import score
from qsb_pettingzoo.game.arrays import Floats
from qsb_pettingzoo.game.config import GameConfig
from qsb_pettingzoo.game.player import side_of
from qsb_pettingzoo.game.policy import Policy
from qsb_pettingzoo.game.turns import ALICE, BOB
from qsb_pettingzoo.scenarios.field_set import listed_fields


def pairings(
    policies: Sequence[Policy], config: GameConfig, games: int | None, seed: int | None
) -> tuple[Floats, Floats | None, bool]:
    """Plain and aligned win rates (P, P), and whether they are exact; see `cross_play`."""
    seed = int(np.random.default_rng(seed).integers(2**63))  # the same games for every Alice
    if not thresholds.affords_cross_play_tables(config, len(policies)):
        return _one_by_one(policies, config, games, seed)
    return _from_tables([Examiner(policy, config, seed) for policy in policies], games)


def _from_tables(
    examiners: list[Examiner], games: int | None
) -> tuple[Floats, Floats | None, bool]:
    config = examiners[0].config
    enumerable = [examiner.is_enumerable for examiner in examiners]
    listable = games is None and all(enumerable) and thresholds.exact_rows(config)
    listed = listed_fields(config) if listable else None
    asks = [1 if repeats else thresholds.cross_play_asks(config) for repeats in enumerable]
    bobs = [tables.by_sent(his, config) for his in map(tables.bob_table, examiners, asks)]
    count = games or thresholds.cross_play_fields(config)

    def alice(examiner: Examiner) -> tables.AliceSums:
        chunks = tables.alice_chunks(examiner, *listed) if listed else _sampled(examiner, count)
        return tables.AliceSums.of(chunks, config)

    # With several turns under noise, a relabelling would have to know what was flipped.
    is_clean = len(config.speeches) == 1 or not (config.channel_noise or config.question_noise)
    aligns = (
        is_clean and config.comms_size + config.question_size <= thresholds.MOST_RELABELLED_BITS
    )
    plain, aligned = np.empty((2, len(examiners), len(examiners)))
    for row, examiner in enumerate(examiners):
        hers = alice(examiner)
        # A relabelling that was scored on the fields that chose it would look too good.
        trial = hers if listed else alice(examiner)
        for col, his in enumerate(bobs):
            plain[row, col] = tables.win_rate(hers.results(his))
            if aligns:
                gains = np.stack([trial.gains(his, config), hers.gains(his, config)], axis=2)
                aligned[row, col] = min(1, hers.cells[:, 0].mean() + _relabelled(gains, config))
    if enumerable != [examiner.is_enumerable for examiner in examiners]:
        return _from_tables(examiners, games)  # The tables have shown that a player varies.
    return plain, aligned if aligns else None, listed is not None


def _relabelled(gains: Floats, config: GameConfig) -> float:
    """The sum of the second gains (T, T, 2), under the relabelling that is best for the first.

    Each turn's moves are matched one to one, anew for each pair of beginnings, from the last back.
    """
    if not config.shared:
        entries = tables.entries_by_turn(config).ravel()
        gains = gains[np.ix_(entries, entries)]
    for speech in reversed(config.speeches):
        moves = 2**speech.bits
        beginnings = len(gains) // moves
        blocks = gains.reshape(beginnings, moves, beginnings, moves, 2).swapaxes(1, 2)
        best = [
            block[linear_sum_assignment(block[..., 0], maximize=True)]
            for block in blocks.reshape(-1, moves, moves, 2)
        ]
        gains = np.sum(best, axis=1).reshape(beginnings, beginnings, 2)
    return float(gains[0, 0, 1])


def _sampled(examiner: Examiner, count: int) -> Iterator[tables.Chunk]:
    for games, rows in examiner.deals(count):
        fields = games.fields[rows]
        yield from tables.alice_chunks(
            examiner, fields, np.full(len(fields), 1 / count), examiner.rng
        )


def _one_by_one(
    policies: Sequence[Policy], config: GameConfig, games: int | None, seed: int
) -> tuple[Floats, None, bool]:
    scores = [
        score(Examiner({ALICE: side_of(hers, ALICE), BOB: side_of(his, BOB)}, config, seed), games)
        for hers in policies
        for his in policies
    ]
    rates = np.reshape([each.win_rate for each in scores], (len(policies), -1))
    return rates, None, all(each.exact for each in scores)
