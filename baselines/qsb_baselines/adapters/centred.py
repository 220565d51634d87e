"""The input scaling of the SB3 learners."""

import gymnasium
import torch
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from torch import Tensor

from qsb_pettingzoo.game.config import GameConfig

_LOUDNESS = 4.0  # Bob must hear the message over his one-hot gun


class Centred(BaseFeaturesExtractor):
    """Centres Alice's cells and Bob's message on zero, and makes the message loud.

    With 0 and 1, learning to use a bit also shifts the bias, and a code takes far longer to
    emerge. The map is linear, so a stored team absorbs it and takes plain observations.
    """

    def __init__(self, space: gymnasium.spaces.Box, config: GameConfig) -> None:
        super().__init__(space, config.schedule.size)
        parts, roles = config.schedule.slices, config.schedule.slices["role"]
        self.scale, self.shift = torch.ones(self.features_dim), torch.zeros(2, self.features_dim)
        self._roles = roles
        for role, (name, size) in enumerate(
            [("field", 0.5), ("comm", _LOUDNESS / config.comms_size**0.5)]
        ):
            self.scale[parts[name]] = 2 * size
            self.shift[role, parts[name]] = -size

    def forward(self, observations: Tensor) -> Tensor:
        return observations * self.scale + observations[:, self._roles] @ self.shift

    def absorb(self, weight: Tensor) -> None:
        """Change the next layer's weights in place, so that it needs this map no more."""
        offsets = weight @ self.shift.T
        weight *= self.scale
        weight[:, self._roles] += offsets
