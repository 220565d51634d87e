"""Every Alice with every Bob. Each player's table is made once, and then used for all pairs."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.optimize import linear_sum_assignment

from qsb_pettingzoo.evaluation import tables, thresholds
from qsb_pettingzoo.evaluation.examiner import Examiner
from qsb_pettingzoo.evaluation.score import score
from qsb_pettingzoo.game.arrays import Floats
from qsb_pettingzoo.game.config import GameConfig
from qsb_pettingzoo.game.policy import Policy, side_of
from qsb_pettingzoo.game.turns import ALICE, BOB
from qsb_pettingzoo.scenarios.field_set import listed_fields


def pairings(
    policies: Sequence[Policy], config: GameConfig, games: int | None, seed: int | None
) -> tuple[Floats, Floats | None, bool]:
    """Plain and aligned win rates (P, P), and whether they are exact; see `cross_play`."""
    seed = int(np.random.default_rng(seed).integers(2**63))  # the same games for every Alice
    examiners = [Examiner(policy, config, seed) for policy in policies]
    if not thresholds.affords_cross_play_tables(config, len(policies)):
        return _one_by_one(policies, config, games, seed)
    deterministic = [examiner.is_deterministic() for examiner in examiners]
    listable = games is None and all(deterministic) and thresholds.exact_rows(config)
    listed = listed_fields(config) if listable else None
    if listed:
        for examiner in examiners:
            examiner.ask_again(len(listed[0]))
    asks = [1 if repeats else thresholds.cross_play_asks(config) for repeats in deterministic]
    bobs = [tables.by_sent(his, config) for his in map(tables.bob_table, examiners, asks)]
    count = games or thresholds.cross_play_fields(config)

    def alice(examiner: Examiner) -> tables.AliceSums:
        chunks = tables.alice_chunks(examiner, *listed) if listed else _sampled(examiner, count)
        return tables.AliceSums.of(chunks, config)

    plain, aligned = np.empty((2, len(policies), len(policies)))
    for row, examiner in enumerate(examiners):
        hers = alice(examiner)
        # A relabelling that was scored on the fields that chose it would look too good.
        trial = hers if listed else alice(examiner)
        for col, his in enumerate(bobs):
            _, labels = linear_sum_assignment(trial.gains(his), maximize=True)
            plain[row, col] = tables.win_rate(hers.results(his))
            aligned[row, col] = tables.win_rate(hers.results(his[labels]))
    if any(examiner.wavered for examiner in examiners):
        return pairings(policies, config, count, seed)
    # A dialogue has two vocabularies, so renaming her messages alone would mislead.
    return plain, aligned if len(config.speeches) == 1 else None, listed is not None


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
