"""Bonuses for speaking and for listening, after Eccles et al. (2019, arXiv:1912.05676).

Each needs only the mover's own network. Probabilities and their logarithms are (moves, B).
"""

import math

from torch import Tensor


def signalling(log_probs: Tensor, transcript: Tensor, transcripts: int) -> Tensor:
    """High if speech varies over the batch, and has half its greatest entropy in each game.

    The paper takes the variety over all games. This takes it among games with the same transcript
    (B,), so that a speaker gains nothing by repeating what has been said.
    """
    probs = log_probs.exp()
    moves, games = probs.shape
    joint = probs.new_zeros(moves, transcripts).index_add(1, transcript, probs) / games + 1e-9
    variety = -(joint * (joint / joint.sum(dim=0)).log()).sum()
    entropies = -(probs * log_probs).sum(dim=0)
    return variety - 0.3 * (entropies - math.log(moves) / 2).square().mean()


def listening(probs: Tensor, misled: Tensor) -> Tensor:
    """High if a move depends on the talk. `misled` is the policy after another game's talk.

    The paper takes the distance from a second policy, which is fitted without hearing anything.
    """
    return (probs - misled).abs().sum(dim=0).mean()
