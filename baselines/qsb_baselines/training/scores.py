"""Scores for the points of a learning curve, and scores as result.json holds them."""

import dataclasses
from typing import Any

import numpy as np

from qsb_pettingzoo import evaluate
from qsb_pettingzoo.evaluation.exact import enumeration_rows
from qsb_pettingzoo.evaluation.examiner import Examiner
from qsb_pettingzoo.evaluation.reports import Evaluation
from qsb_pettingzoo.evaluation.sampled import MAX_CELLS_FOR_EVERY_GUN
from qsb_pettingzoo.evaluation.score import score_every_gun, score_single_games
from qsb_pettingzoo.game.policy import GamePolicy

_QUICK_ROWS = 2**18
_QUICK_FLOATS = 2**25 + 2**20  # room for 16 messages on 32 × 32


def quick_score(policy: GamePolicy, seed: int, deterministic: bool) -> Evaluation:
    """The most precise score that a fraction of a second gives."""
    config = policy.config
    if deterministic and (enumeration_rows(config) or _QUICK_ROWS + 1) <= _QUICK_ROWS:
        return evaluate(policy, seed=seed)
    examiner, cells = Examiner(policy, config, seed), config.layout.cells
    budget = _QUICK_FLOATS // config.schedule.size  # rows that the policy may be asked about
    if config.boxes or cells > MAX_CELLS_FOR_EVERY_GUN or not deterministic:
        return score_single_games(examiner, max(10, budget // 2 // len(config.schedule.turns)))
    # Bob is asked about every gun once for each message, so with few messages fields are cheap.
    few_messages = cells << config.comms_size <= budget
    return score_every_gun(examiner, max(3, budget // (16 if few_messages else cells)))


def as_result(score: Evaluation) -> dict[str, Any]:
    """A score in values that JSON can hold."""
    by_cell = None if score.by_cell is None else score.by_cell.tolist()
    return dataclasses.asdict(score) | {"worst_case": score.worst_case, "by_cell": by_cell}


def score_in(result: dict[str, Any]) -> Evaluation:
    """The score that `as_result` stored."""
    values = {field.name: result[field.name] for field in dataclasses.fields(Evaluation)}
    by_cell = np.array(result["by_cell"]) if result.get("by_cell") else None
    return Evaluation(**values, by_cell=by_cell, worst_case=result.get("worst_case"))
