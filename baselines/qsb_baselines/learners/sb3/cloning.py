"""Start an SB3 network from a scripted strategy."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, mse_loss, one_hot

from qsb_baselines.learners import imitate
from qsb_pettingzoo.game.policy import GamePolicy
from qsb_pettingzoo.game.turns import Turn


def clone(
    actor: nn.Module,
    teacher: GamePolicy,
    options: imitate.ImitationOptions,
    rng: np.random.Generator,
    *,
    per_bit: bool,
    q_values: bool,
) -> int:
    """Fit `actor`, which gives logits or else `q_values`, and return the games that it watched."""

    def loss_of(turn: Turn, observations: Tensor, bits: Tensor) -> tuple[Tensor, float]:
        scores, chosen = _choices(actor(observations), bits.T.long(), per_bit)
        errors = float((scores.argmax(dim=1) != chosen).float().mean())
        if q_values:  # on the scale of a win rate, so that training does not wipe them out
            return mse_loss(scores, 0.3 + 0.4 * one_hot(chosen, scores.shape[1])), errors
        return cross_entropy(scores, chosen), errors

    adam = torch.optim.Adam(actor.parameters())
    advice = "; reinforce has networks that can copy long XORs"
    return imitate.clone(teacher, loss_of, adam, options, rng, tolerance=0.01, advice=advice)


def _choices(scores: Tensor, bits: Tensor, per_bit: bool) -> tuple[Tensor, Tensor]:
    """Scores (choices, options) and the teacher's option for each choice."""
    if per_bit:
        return scores[:, : 2 * bits.shape[1]].reshape(-1, 2), bits.reshape(-1)
    return scores, bits @ 2 ** torch.arange(bits.shape[1])
