"""Heads turn a network's outputs into moves: categorical for bits, and Gaussian for operators.

An action is what a head draws, and a move is that action as the game takes it. Games lie along
the last axis of outputs (size, B) and of actions, where a softmax over a few symbols is fast.
"""

import torch
from torch import Tensor

from qsb_baselines.learners.frame import check_finite


class Categorical:
    """A move of bits, cut into S symbols with a softmax over K values each. Actions are (S, B)."""

    def __init__(self, bits: int, symbol_bits: int) -> None:
        self._symbol_bits = symbol_bits
        self._values = 2**symbol_bits
        self.size = bits // symbol_bits * self._values

    def logits(self, outputs: Tensor) -> Tensor:
        """The outputs as logits (S, K, B)."""
        return torch.unflatten(outputs, 0, (-1, self._values))

    def sample(self, outputs: Tensor) -> Tensor:
        """Draw an action for each game."""
        return draw(self.logits(outputs).softmax(dim=1))

    def mode(self, outputs: Tensor) -> Tensor:
        """The likeliest action for each game."""
        return self.logits(outputs).max(dim=1).indices

    def evaluate(self, outputs: Tensor, actions: Tensor) -> tuple[Tensor, Tensor]:
        """The actions' log probabilities (B,), and the mean entropy."""
        log_probs = self.logits(outputs).log_softmax(dim=1)
        entropy = -(log_probs.exp() * log_probs).sum() / log_probs.shape[-1]
        return log_probs.gather(1, actions[:, None]).sum(dim=(0, 1)), entropy

    def moves(self, actions: Tensor) -> Tensor:
        """The bits (B, W) that these actions stand for."""
        places = torch.arange(self._symbol_bits)[:, None]
        return (actions[:, None] >> places & 1).flatten(0, 1).T.to(torch.uint8)

    def symbols(self, bits: Tensor) -> Tensor:
        """Read the bits (W, B) of moves back as symbols (S, B)."""
        weights = 2 ** torch.arange(self._symbol_bits).to(bits)
        return (weights @ bits.reshape(-1, self._symbol_bits, bits.shape[1])).long()

    def one_hots(self, bits: Tensor) -> Tensor:
        """Read the bits (W, B) of moves as a one-hot of each symbol (S, K, B)."""
        symbols = self.symbols(bits)[:, None]
        return bits.new_zeros(len(symbols), self._values, bits.shape[1]).scatter_(1, symbols, 1.0)


class Gaussian:
    """An operator's A coefficients, drawn around the outputs. Actions are (A, B).

    It has the methods of `Categorical`, and leaves constants out of its logarithms.
    """

    def __init__(self, log_std: Tensor) -> None:
        self._log_std = log_std
        self.size = len(log_std)

    def sample(self, outputs: Tensor) -> Tensor:
        actions = outputs + self._log_std.exp() * torch.randn_like(outputs)
        check_finite([actions])  # A finite log_std can still overflow.
        return actions

    def mode(self, outputs: Tensor) -> Tensor:
        return outputs

    def evaluate(self, outputs: Tensor, actions: Tensor) -> tuple[Tensor, Tensor]:
        squares = ((actions - outputs) / self._log_std.exp()).square().sum(dim=0)
        return -squares / 2 - self._log_std.sum(), self._log_std.sum()

    def moves(self, actions: Tensor) -> Tensor:
        return actions.T


def draw(probs: Tensor) -> Tensor:
    """Sample symbols (S, B) from their probabilities (S, K, B)."""
    below = probs[:, :-1].cumsum(dim=1) < torch.rand_like(probs[:, :1])
    return below.sum(dim=1)
