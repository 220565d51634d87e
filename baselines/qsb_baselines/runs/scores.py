"""Scores as result.json holds them."""

import dataclasses
from typing import Any

import numpy as np

from qsb_pettingzoo.evaluation.reports import Evaluation


def as_result(score: Evaluation) -> dict[str, Any]:
    """A score in values that JSON can hold."""
    by_cell = None if score.by_cell is None else score.by_cell.tolist()
    return dataclasses.asdict(score) | {"worst_case": score.worst_case, "by_cell": by_cell}


def score_in(result: dict[str, Any]) -> Evaluation:
    """The score that `as_result` stored."""
    values = {field.name: result[field.name] for field in dataclasses.fields(Evaluation)}
    by_cell = np.array(result["by_cell"]) if result.get("by_cell") else None
    return Evaluation(**values, by_cell=by_cell, worst_case=result.get("worst_case"))
