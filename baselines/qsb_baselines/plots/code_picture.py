"""A picture of a learned code: Bob's codewords, and what the message says about each cell."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from qsb_pettingzoo import GameConfig
from qsb_pettingzoo.evaluation.examiner import Examiner
from qsb_pettingzoo.game.bits import to_bits
from qsb_pettingzoo.game.policy import Policy
from qsb_pettingzoo.protocols.codewords import draw_codewords
from qsb_pettingzoo.protocols.tables import Protocol
from qsb_pettingzoo.protocols.tabulate import tabulate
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
    """Draw up to 16 codewords beside the heat map of `information` (rows, cols).

    With qubits there are no codewords: one pair gets its directions, and more get the heat map.
    """
    if qubits := config.qubits:
        found = tabulate(policy, config) if qubits.pairs == 1 else None
        if isinstance(found, Protocol):
            save_figure(found.plot(), path)
        else:
            draw_heat_map(information, (figure := new_figure(5)).subplots())
            save_figure(figure, path)
        return
    figure = new_figure(9.5, 4.6)
    left, right = figure.subplots(1, 2, width_ratios=(5, 4))
    count = min(2**config.comms_size, _MOST_CODEWORDS)
    draw_codewords(left, codewords(policy, config, count), config.comms_size)
    if config.shared:
        left.set_title(f"{left.get_title()}; outcomes all 0", fontsize=11, pad=18)
    draw_heat_map(information, right)
    save_figure(figure, path)
