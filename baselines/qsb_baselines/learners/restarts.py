"""Restarts: copies of the players that train side by side, along the first axis of each weight."""

import torch
from torch import Tensor, nn

from qsb_pettingzoo import batch_env
from qsb_pettingzoo.game.config import GameConfig


def best_restarts(rewards: Tensor, count: int = 1) -> Tensor:
    """The places (..., count) of the restarts with the highest rewards (..., R)."""
    # Only argmax promises to take the first of several equals.
    return rewards.argmax(dim=-1, keepdim=True) if count == 1 else rewards.topk(count).indices


def weights_of(model: nn.Module, restarts: Tensor) -> dict[str, Tensor]:
    """The `state_dict` of a model that has only these restarts."""
    return {name: weights[restarts] for name, weights in model.state_dict().items()}


class RestartGames:
    """A batch of games for each of R restarts. When they end, new ones are dealt."""

    def __init__(self, config: GameConfig, restarts: int, batch_size: int, seed: int) -> None:
        self.env = batch_env(restarts * batch_size, config=config)
        self._shape = restarts, batch_size
        self._observations = self.env.reset(seed=seed)

    def observe(self) -> Tensor:
        """The mover's observations (R, B, D)."""
        return torch.from_numpy(self._observations).view(*self._shape, -1)

    def play(self, moves: Tensor) -> Tensor:
        """Play moves (R, B, W), and return the rewards (R, B)."""
        self._observations, rewards, _ = self.env.step(moves.flatten(0, 1).numpy())
        return torch.from_numpy(rewards).float().view(self._shape)
