"""The limits that a learner is held against."""

from functools import cache

import numpy as np

from qsb_pettingzoo import GameConfig, limits
from qsb_pettingzoo.game.boxes import TSIRELSON_P_HIGH
from qsb_pettingzoo.render.labels import limit_rows
from qsb_pettingzoo.theory.limits import Limits

LimitRows = dict[str, tuple[str, float, str]]


@cache
def known_limits(config: GameConfig) -> Limits:
    """`limits`, remembered, since a report asks about each game many times."""
    return limits(config=config)


def all_limits(config: GameConfig) -> LimitRows:
    """By name, the label, the win rate and the standing of each limit that is known."""
    rows = limit_rows(known_limits(config))
    if config.question_size:  # Without this floor, ignoring the question would look like learning.
        silent = known_limits(GameConfig(config=config, talk=f"A{config.comms_size}"))
        label, rate, standing = limit_rows(silent)["classical_best"]
        rows["no_question"] = f"{label} without the question", rate, standing
    return {name: (label, rate, how) for name, (label, rate, how) in rows.items() if rate}


def main_limits(config: GameConfig) -> LimitRows:
    """Those that a learning curve shows."""
    names = ["no_message", "no_question", "majority", "classical_best", "quantum_best"]
    if config.shared or not known_limits(config).proven:
        names.append(ceiling(config) or "")
    rows = all_limits(config)
    return {name: rows[name] for name in names if name in rows}


def ceiling(config: GameConfig) -> str | None:
    """The name of the tightest limit that binds this game's players, if any does."""
    names = ["quantum_bound", "information_causality"]
    if config.shared is None:
        names.insert(0, "classical_bound")
    elif config.boxes and np.abs(config.boxes.table).max() > 2 * TSIRELSON_P_HIGH - 1 + 1e-9:
        # The commands make only PR boxes, which escape every limit above Tsirelson's bound.
        return None
    rows = all_limits(config)
    return min((name for name in names if name in rows), key=lambda n: rows[n][1], default=None)
