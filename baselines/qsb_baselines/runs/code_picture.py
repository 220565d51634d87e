"""A picture of a learned code: Bob's codewords, and what the message says about each cell."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from qsb_pettingzoo import GameConfig
from qsb_pettingzoo.evaluation.examiner import Examiner
from qsb_pettingzoo.game.bits import to_bits
from qsb_pettingzoo.game.policy import Policy
from qsb_pettingzoo.protocols.codewords import MOST_CODEWORDS, draw_codewords
from qsb_pettingzoo.protocols.dialogue import DialogueProtocol
from qsb_pettingzoo.protocols.tables import Protocol
from qsb_pettingzoo.protocols.tabulate import tabulate
from qsb_pettingzoo.render.heat_map import draw_heat_map
from qsb_pettingzoo.support.figures import new_figure, save_figure


def codewords(policy: Policy, config: GameConfig, count: int) -> NDArray[np.uint8]:
    """Bob's shots (count, rows, cols) for the first messages of a game with nothing shared."""
    message, gun = np.indices((count, config.layout.cells)).reshape(2, -1)
    shooting, bits = config.schedule.turns[-1:], to_bits(message, config.comms_size)
    shots, _ = Examiner(policy, config, 0).answers(shooting, gun=gun, comm=bits)
    return shots.reshape(count, *config.layout.shape)


def save_code_picture(
    path: Path, policy: Policy, config: GameConfig, information: NDArray[np.float64]
) -> None:
    """Draw up to 256 codewords beside the heat map of `information` (rows, cols).

    Boxes get their formulas and one qubit pair its directions. What is left gets the heat map.
    """
    if config.shared:
        drawable = config.qubits is None or config.qubits.pairs == 1
        found = tabulate(policy, config) if drawable else None
        if isinstance(found, Protocol) and (config.qubits or "fields" not in found.tables):
            figure = found.plot()
        else:
            draw_heat_map(information, (figure := new_figure(5)).subplots())
    else:
        count = min(2**config.comms_size, MOST_CODEWORDS)
        side = 4.6 if count <= 16 else 10
        figure = new_figure(side + 4.9, side)
        left, right = figure.subplots(1, 2, width_ratios=(side, 4))
        draw_codewords(left, codewords(policy, config, count), config.comms_size)
        draw_heat_map(information, right)
    save_figure(figure, path)


def can_draw_dialogue(config: GameConfig) -> bool:
    """Whether a game has a question, and few enough codewords for `save_dialogue_picture`."""
    return config.question_size > 0 and 2**config.comms_size <= MOST_CODEWORDS


def save_dialogue_picture(path: Path, policy: Policy, config: GameConfig) -> None:
    """Draw what Bob asks at each gun, beside his codewords."""
    if not isinstance(policy, DialogueProtocol):
        # The picture shows Bob alone, so one field will do, however large the game is.
        field = np.zeros((1, config.layout.cells), np.uint8)
        policy = DialogueProtocol(config, DialogueProtocol.ask(Examiner(policy, config, 0), field))
    save_figure(policy.plot(), path)
