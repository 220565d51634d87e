"""Pictures of a run: its learning curve, and the code that it has learned."""

from pathlib import Path

import pandas as pd

from qsb_baselines.runs.folder import Metrics
from qsb_baselines.runs.limits import main_limits
from qsb_pettingzoo import GameConfig
from qsb_pettingzoo.evaluation.examiner import Examiner
from qsb_pettingzoo.game.arrays import Floats
from qsb_pettingzoo.game.policy import Policy
from qsb_pettingzoo.protocols.codewords import (
    MOST_CODEWORDS,
    MOST_TALK_CELLS,
    draw_codewords,
    first_codewords,
    talk_figure,
)
from qsb_pettingzoo.protocols.protocol import Protocol
from qsb_pettingzoo.protocols.tabulate import tabulate
from qsb_pettingzoo.render.charts import draw_heat_map
from qsb_pettingzoo.render.labels import LIMIT_STYLES, describe_game
from qsb_pettingzoo.support.figures import new_figure, save_figure

_STYLES = LIMIT_STYLES | {"no_question": {"color": "#4a4f58", "linestyle": "--"}}


def save_curve(path: Path, metrics: Metrics, config: GameConfig, label: str, unit: str) -> None:
    """Draw one run's win rate against the limits, with its interval where it was sampled."""
    curve = pd.DataFrame(metrics)
    figure = new_figure()
    axes = figure.subplots()
    axes.plot(curve.step, curve.win_rate, "o-", color="#1f4fb0", ms=3, label=label, zorder=3)
    axes.fill_between(curve.step, curve.low, curve.high, color="#1f4fb0", alpha=0.15, lw=0)
    for name, (words, rate, _) in main_limits(config).items():
        axes.axhline(rate, label=f"{words} {rate:.4f}", lw=1.2, **_STYLES[name])
    axes.set(xlabel=unit, ylabel="win rate")
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.locator_params("x", nbins=6)
    axes.set_title(describe_game(config), fontsize=10, wrap=True)
    axes.legend(frameon=False, loc="best")
    save_figure(figure, path)


def save_code_picture(
    path: Path, policy: Policy, config: GameConfig, information: Floats | None
) -> bool:
    """Draw up to 256 codewords beside the heat map of `information`, and say if that was possible.

    A talk is drawn turn by turn, boxes their formulas, and one qubit pair its directions. What is
    left gets the heat map (rows, cols) alone.
    """
    if config.question_size and config.cells <= MOST_TALK_CELLS:
        figure = talk_figure(policy, config)
    elif information is None:
        return False
    elif config.shared:
        drawable = config.qubits is None or config.qubits.pairs == 1
        found = tabulate(policy, config) if drawable else None
        if isinstance(found, Protocol) and (config.qubits or "fields" not in found.tables):
            figure = found.plot()
        else:
            figure = new_figure(5)
            draw_heat_map(information, figure.subplots())
    else:
        codebook = first_codewords(Examiner(policy, config, 0), MOST_CODEWORDS)
        side = 4.6 if len(codebook) <= 16 else 10
        figure = new_figure(side + 4.9, side)
        left, right = figure.subplots(1, 2, width_ratios=(side, 4))
        draw_codewords(left, codebook, config.comms_size)
        draw_heat_map(information, right)
    save_figure(figure, path)
    return True
