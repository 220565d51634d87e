"""The whole distribution of a game, from both players' tables over every field."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from qsb_pettingzoo.evaluation import budgets, tables
from qsb_pettingzoo.evaluation.examiner import Examiner
from qsb_pettingzoo.game.arrays import Floats
from qsb_pettingzoo.scenarios.fleet import Distribution
from qsb_pettingzoo.scenarios.listing import listed_fields


@dataclass(frozen=True)
class Enumeration:
    """Exact chances under a deterministic policy."""

    fields: Distribution
    hers: tables.AliceSums
    his: Floats  # (N, 2**m, H), by gun and received message
    results: Floats  # (N, 2, 2), by gun, the cell under it and the shot
    worst_case: float  # the lowest chance to win, over fields that can occur and guns


def enumerate_game(examiner: Examiner) -> Enumeration | None:
    """Enumerate the game; None if it is too large or the policy's answers do not repeat."""
    config = examiner.config
    if budgets.exact_rows(config) is None or (listed := listed_fields(config)) is None:
        return None
    examiner.ask_again(len(listed[0]))
    his = tables.bob_table(examiner)
    at_her_end = tables.by_sent(his, config)
    worst_cases = []

    def chunks() -> Iterator[tables.Chunk]:
        for fields, chances, table in tables.alice_chunks(examiner, *listed):
            fires = (table @ at_her_end.reshape(-1, len(his))).clip(0, 1)
            worst_cases.append(float(np.where(fields, fires, 1 - fires).min()))
            yield fields, chances, table

    hers = tables.AliceSums.of(chunks(), config)
    if examiner.wavered:
        return None
    return Enumeration(listed, hers, his, hers.results(at_her_end), min(worst_cases))
