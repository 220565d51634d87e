"""Heads turn a network's outputs into moves: categorical for bits, and Gaussian for operators.

An action is what a head draws, and a move is that action as the game takes it. Games lie along
the last axis of outputs and actions, where a softmax over a few symbols is fast.
"""

from abc import ABC, abstractmethod

import torch
from torch import Tensor, nn

from qsb_baselines.learners.weights import check_finite
from qsb_pettingzoo.game.config import GameConfig
from qsb_pettingzoo.game.turns import Turn


class Head(ABC):
    """The distribution of the actions of one turn, given a network's outputs (size, B)."""

    size: int

    @abstractmethod
    def sample(self, outputs: Tensor) -> Tensor:
        """Draw an action for each game."""

    @abstractmethod
    def mode(self, outputs: Tensor) -> Tensor:
        """The likeliest action for each game."""

    @abstractmethod
    def evaluate(self, outputs: Tensor, actions: Tensor) -> tuple[Tensor, Tensor]:
        """The actions' log probabilities (B,) and the mean entropy, each up to a constant."""

    @abstractmethod
    def moves(self, actions: Tensor) -> Tensor:
        """The moves (B, W) that these actions stand for."""


class Categorical(Head):
    """A move of bits, cut into S symbols with a softmax over K values each. Actions are (S, B)."""

    def __init__(self, bits: int, symbol_bits: int = 1) -> None:
        self._symbol_bits, self._values = symbol_bits, 2**symbol_bits
        self.size = bits // symbol_bits * self._values

    def logits(self, outputs: Tensor) -> Tensor:
        """The outputs as logits (S, K, B)."""
        logits: Tensor = outputs.unflatten(0, (-1, self._values))
        return logits

    def sample(self, outputs: Tensor) -> Tensor:
        return draw(self.logits(outputs).softmax(dim=1))

    def mode(self, outputs: Tensor) -> Tensor:
        return self.logits(outputs).max(dim=1).indices

    def evaluate(self, outputs: Tensor, actions: Tensor) -> tuple[Tensor, Tensor]:
        log_probs = self.logits(outputs).log_softmax(dim=1)
        entropy = -(log_probs.exp() * log_probs).sum() / log_probs.shape[-1]
        return log_probs.gather(1, actions[:, None]).sum(dim=(0, 1)), entropy

    def moves(self, actions: Tensor) -> Tensor:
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


class Gaussian(Head):
    """An operator's A coefficients, drawn around the outputs. Actions are (A, B)."""

    def __init__(self, log_std: Tensor) -> None:
        self._log_std, self.size = log_std, len(log_std)

    def sample(self, outputs: Tensor) -> Tensor:
        actions = outputs + self._log_std.exp() * torch.randn_like(outputs)
        check_finite([actions])  # a finite log_std can still overflow
        return actions

    def mode(self, outputs: Tensor) -> Tensor:
        return outputs

    def evaluate(self, outputs: Tensor, actions: Tensor) -> tuple[Tensor, Tensor]:
        squares = ((actions - outputs) / self._log_std.exp()).square().sum(dim=0)
        return -squares / 2 - self._log_std.sum(), self._log_std.sum()

    def moves(self, actions: Tensor) -> Tensor:
        return actions.T


class Heads:
    """The head for each turn of a game.

    Attributes:
        message: Spells and reads the message, in symbols of `symbol_bits` bits.
        question: The same for any question, which is one symbol.
        log_stds: Each player's log standard deviations (A, 1), if its heads are Gaussian. They
            serve only to explore, so they are not stored with the players.
    """

    def __init__(self, config: GameConfig, symbol_bits: int, log_std_init: float = 0.0) -> None:
        self.message = Categorical(config.comms_size, symbol_bits)
        self.question = Categorical(config.question_size, max(1, config.question_size))
        self.log_stds = nn.ParameterDict()
        self._heads: dict[Turn, Head] = {}
        for turn in config.schedule.turns:
            if config.qubits:
                log_std = torch.ones(turn.width, 1) * log_std_init
                self._heads[turn] = Gaussian(self.log_stds.setdefault(turn.agent, log_std))
            else:
                spoken = {"send": self.message, "ask": self.question}
                self._heads[turn] = spoken.get(turn.kind) or Categorical(turn.width)

    def __getitem__(self, turn: Turn) -> Head:
        return self._heads[turn]


def draw(probs: Tensor) -> Tensor:
    """Sample symbols (S, B) from their probabilities (S, K, B)."""
    below = probs[:, :-1].cumsum(dim=1) < torch.rand_like(probs[:, :1])
    return below.sum(dim=1)
