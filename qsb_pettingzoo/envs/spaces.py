"""The schedule's widths and parts as Gymnasium spaces.

Throughout, an agent of None stands for one policy that moves for both.
"""

from typing import Any

import numpy as np
from gymnasium import spaces

from qsb_pettingzoo.game.config import GameConfig


def flat_space(size: int) -> spaces.Box:
    """A vector of `size` floats from 0 to 1."""
    return spaces.Box(0, 1, (size,), np.float32)


def observation_space(config: GameConfig, agent: str | None) -> spaces.Space[Any]:
    """The flat `Box`, or with spaces="role" a `Dict` of the agent's own parts."""
    if config.spaces == "uniform":
        return flat_space(config.schedule.size)
    parts = config.schedule.parts(agent).items()
    return spaces.Dict([(name, flat_space(part.stop - part.start)) for name, part in parts])


def action_space(config: GameConfig, agent: str | None) -> Any:
    """`Discrete(2**W)`, or with actions="bits" `MultiDiscrete([2] * W)`; with qubits a `Box`."""
    return config.moves.space(spaces, agent)
