"""A picture of a learned code: Bob's codewords, and what the message says about each cell."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from qsb_pettingzoo import GameConfig
from qsb_pettingzoo.evaluation.examiner import Examiner
from qsb_pettingzoo.game.bits import to_bits
from qsb_pettingzoo.game.policy import Policy
from qsb_pettingzoo.render.heat_map import draw_heat_map
from qsb_pettingzoo.support.figures import new_figure, save_figure

_MOST_CODEWORDS = 16


def codewords(policy: Policy, config: GameConfig, count: int) -> NDArray[np.uint8]:
    """Bob's shots (count, rows, cols) for the first messages, with any outcomes all 0."""
    message, gun = np.indices((count, config.layout.cells)).reshape(2, -1)
    outcomes = np.zeros((len(gun), config.schedule.boxes), np.uint8)
    shots, _ = Examiner(policy, config, 0).bob_moves(
        gun, to_bits(message, config.comms_size), outcomes
    )
    return shots.reshape(count, *config.layout.shape)


def save_code_picture(
    path: Path, policy: Policy, config: GameConfig, information: NDArray[np.float64]
) -> None:
    """Draw up to 16 codewords beside the heat map of `information` (rows, cols)."""
    messages = 2**config.comms_size
    count = min(messages, _MOST_CODEWORDS)
    figure = new_figure(9.5, 4.6)
    left, right = np.ravel(np.asarray(figure.subfigures(1, 2, width_ratios=(5, 4))))
    across = 2 if count <= 4 else 4
    panels = left.subplots(count // across, across, squeeze=False).flat
    for message, (axes, word) in enumerate(
        zip(panels, codewords(policy, config, count), strict=True)
    ):
        edge = 1.0 * (max(word.shape) <= 16)
        colours = np.array([(0.13, 0.31, 0.49), (0.96, 0.75, 0.33)])[word]
        axes.pcolormesh(colours[::-1], edgecolors="white", linewidth=edge)
        axes.set_title("".join(map(str, to_bits(message, config.comms_size))), fontsize=9, pad=2)
        axes.set_aspect("equal")
        axes.set_axis_off()
    notes = [f"first {count} of {messages}"] * (count < messages)
    notes += ["outcomes all 0"] * bool(config.shared)
    left.suptitle(", ".join(["Where Bob fires (yellow), by message", *notes]), fontsize=11)
    draw_heat_map(information, right.subplots())
    save_figure(figure, path)
