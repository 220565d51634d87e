"""The model of the game as tensors, for the learners that are given it."""

import torch
from torch import Tensor

from qsb_pettingzoo.game.config import GameConfig
from qsb_pettingzoo.game.rewards import payoffs
from qsb_pettingzoo.support.refusals import BadValueError


def known_payoffs(config: GameConfig, algo: str) -> Tensor:
    """The expected reward (N, 2, 2) by gun, the cell under it and the shot, in float64.

    Raises:
        ValueError: The reward model is random and does not give its expectation.
    """
    if (rewards := payoffs(config.reward_model, config.layout.shape)) is None:
        raise BadValueError(
            f"{algo} needs a reward_model with expected_reward, got {config.reward_model!r}; "
            "reinforce learns from sampled rewards"
        )
    return torch.tensor(rewards)
