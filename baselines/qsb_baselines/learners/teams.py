"""The players that a built-in learner stores."""

import copy
from abc import ABC, abstractmethod
from typing import Any, ClassVar

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from qsb_pettingzoo.game.config import GameConfig
from qsb_pettingzoo.game.policy import GamePolicy, Observations
from qsb_pettingzoo.game.turns import Turn

TEAMS: dict[str, type["Team"]] = {}  # by kind; each class enters itself


class Team(nn.Module, ABC):
    """Deterministic players.

    A team is rebuilt as `cls(config, **team.arguments)` and then given its `state_dict`, so both
    are part of the run folder's format.
    """

    kind: ClassVar[str]  # its name in the weights file
    arguments: dict[str, Any]

    def __init_subclass__(cls) -> None:
        TEAMS[cls.kind] = cls

    @abstractmethod
    def forward(self, turn: Turn, observations: Tensor) -> Tensor:
        """Map flat observations (B, D), all on `turn`, to bits (B, W) or operators (B, A)."""


class TeamPolicy(GamePolicy):
    """Plays a copy of a team in float64, where rounding does not decide near ties."""

    def __init__(self, config: GameConfig, team: Team) -> None:
        super().__init__(config)
        self._team = copy.deepcopy(team).double().eval()

    def _move(self, turn: Turn, observations: Observations) -> NDArray[Any]:
        with torch.no_grad(), torch.device("cpu"):
            moves = self._team(turn, torch.from_numpy(observations.astype(np.float64)))
        return np.asarray(moves[:, : turn.width].numpy())
