"""Start an SB3 network from a scripted strategy."""

import warnings
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, mse_loss, one_hot

from qsb_baselines.learners.lessons import watch
from qsb_pettingzoo.batch.games import Games
from qsb_pettingzoo.game.config import GameConfig
from qsb_pettingzoo.game.policy import GamePolicy, Player
from qsb_pettingzoo.game.turns import AGENTS


def clone(
    actor: nn.Module,
    teacher: GamePolicy,
    game: GameConfig,
    values: bool,
    options: Any,
    rng: np.random.Generator,
) -> int:
    """Fit `actor`, which gives logits or else action `values`; return the games watched."""
    config = teacher.config
    games = Games(config, max(16, min(options.imitate_batch, 2**22 // config.layout.cells)), rng)
    players = {agent: Player(teacher, agent, config, rng) for agent in AGENTS}
    optimizer = torch.optim.Adam(actor.parameters())
    updates: int = options.imitate_updates
    for update in range(updates):
        optimizer.param_groups[0]["lr"] = options.imitate_rate * (1 - update / updates)
        optimizer.zero_grad()
        worst = 0.0
        for observations, bits in watch(games, players, rng):
            scores, chosen = _choices(actor(observations), bits.T.long(), game.actions == "bits")
            if values:  # on the scale of a win rate, so that training does not wipe them out
                loss = mse_loss(scores, 0.3 + 0.4 * one_hot(chosen, scores.shape[1]))
            else:
                loss = cross_entropy(scores, chosen)
            loss.backward()
            worst = max(worst, float((scores.argmax(dim=1) != chosen).float().mean()))
        optimizer.step()
    actor.zero_grad()
    if worst > 0.01:
        warnings.warn(
            f"the copy of the teacher is imperfect: on one turn {worst:.1%} of its moves differ; "
            "reinforce has networks that can copy long XORs",
            stacklevel=2,
        )
    return updates * games.count


def _choices(scores: Tensor, bits: Tensor, per_bit: bool) -> tuple[Tensor, Tensor]:
    """Scores (choices, options) and the teacher's option for each choice."""
    if per_bit:
        return scores[:, : 2 * bits.shape[1]].reshape(-1, 2), bits.reshape(-1)
    return scores, bits @ 2 ** torch.arange(bits.shape[1])
