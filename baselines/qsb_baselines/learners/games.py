"""The game as tensors: batches to play, and the payoffs for the learners that are given them."""

import numpy as np
import torch
from torch import Tensor

from qsb_pettingzoo import GameConfig, batch_env
from qsb_pettingzoo.batch.games import Games
from qsb_pettingzoo.game.rewards import payoffs
from qsb_pettingzoo.support.checks import BadValueError


class Batch:
    """Games in lock-step, of which either player's side can be seen."""

    def __init__(self, config: GameConfig, size: int, seed: int) -> None:
        self.games = Games(config, size, np.random.default_rng(seed))

    def deal(self) -> int:
        """Begin fresh games, and return their number."""
        self.games.deal()
        return self.games.count

    def observe(self, agent: str) -> Tensor:
        """What an agent sees (B, D)."""
        return torch.from_numpy(self.games.observe(agent))

    def play(self, moves: Tensor) -> Tensor:
        """Play the mover's moves (B, W), and return the rewards (B,)."""
        return torch.from_numpy(self.games.play_checked(moves.numpy())).float()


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


def known_payoffs(config: GameConfig, algo: str) -> Tensor:
    """The expected reward (N, 2, 2) by gun, the cell under it and the shot, in float64.

    Raises:
        ValueError: The reward model is random and does not give its expectation.
    """
    rewards = payoffs(config.reward_model, config.shape)
    if rewards is None:
        raise BadValueError(
            f"{algo} needs a reward_model with expected_reward, got {config.reward_model!r}; "
            "reinforce learns from sampled rewards"
        )
    return torch.tensor(rewards)
