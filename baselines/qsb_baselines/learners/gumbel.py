"""The straight-through Gumbel-softmax (Jang et al. 2017, arXiv:1611.01144).

Alice samples real symbols, so Bob always hears what he would hear in play. Backwards, each counts
as the softmax of the same noisy logits, and Bob's loss on the cell under the gun reaches Alice.
"""

import math
from typing import Literal

import torch
from torch import Tensor, nn

from qsb_baselines.learners import actors
from qsb_baselines.learners.actors import ActorLearner, ActorOptions, Actors, SymbolBits
from qsb_baselines.learners.frame import refuse_questions, step
from qsb_baselines.learners.games import Batch
from qsb_baselines.learners.options import Positive, Values, Weight
from qsb_pettingzoo import ALICE, BOB, GameConfig
from qsb_pettingzoo.support.checks import BadValueError
from qsb_pettingzoo.theory.tasks import BUDGET


class GumbelOptions(ActorOptions):
    symbol_bits: SymbolBits
    """Alice draws her message as symbols of this many bits, which Bob reads as one-hots. The
    default is the largest number up to 4 that divides the message."""
    temperature: Positive = 2.0
    """The temperature of the softmax that gives the gradient."""
    loss: Literal["error", "cross_entropy"] = "error"
    """Bob's loss is his probability of being wrong, or the usual cross-entropy, which favours a
    message that copies some of the cells."""
    ent_coef: Weight
    """The weight of the entropy of Bob's shot at the start, from which it falls to zero. The
    default is 1.6 (m / N) · |1 − 2 · channel_noise| + |1 − 2 · enemy_probability|."""


def tuned(config: GameConfig) -> Values:
    """The defaults that are formulas. defaults.toml has the rest."""
    cells = config.cells
    bias = abs(1 - 2 * config.enemy_probability)
    return {
        "learning_rate": min(0.1, 0.3 / math.sqrt(cells)),
        "ent_coef": 1.6 * actors.signal(config) * math.sqrt(config.comms_size / cells) + bias,
        "symbol_bits": actors.default_symbol_bits(config),
    }


class Gumbel(ActorLearner):
    """Straight-through Gumbel-softmax: Bob's gradient crosses the channel to Alice."""

    name = "gumbel"
    label = "Gumbel-softmax"
    learns_from = "labels"
    coupling = "gradients"
    Options = GumbelOptions
    options: GumbelOptions

    def __init__(self, config: GameConfig, given: Values, steps: int | None) -> None:
        refuse_questions(config, self.name)
        if config.shared:
            raise BadValueError("gumbel has no gradient through boxes or qubits; use ippo or mappo")
        if config.reward_model:
            raise BadValueError(
                "gumbel learns from cells, so it would ignore reward_model; use dru"
            )
        options = self.Options(**self.resolve(config, given, **tuned(config)))
        self.set_up(config, options, steps or BUDGET, options.batch_size)
        self.actors: Actors = self.new_actors(options.symbol_bits)
        self.optimize(nn.ModuleDict({"players": self.actors}))

    def learn(self, batch: Batch, remaining: float) -> None:
        self.loss(batch, remaining).backward()
        step(self.optimizer, self.options.learning_rate * remaining)

    def loss(self, batch: Batch, remaining: float) -> Tensor:
        """Play a batch of fresh games, with this share of the run still to come."""
        players = self.actors
        head = players.message
        send, shoot = self.config.turns
        logits = head.logits(players.outputs(send, players.inputs(ALICE, batch.observe(ALICE))))
        noisy = logits - (-torch.rand_like(logits).clamp_(min=1e-20).log()).log()
        soft = (noisy / self.options.temperature).softmax(dim=1)
        symbols = noisy.max(dim=1).indices
        batch.play(head.moves(symbols))

        # The channel's flips move each symbol, so they move its gradient too.
        observations = batch.observe(BOB)
        heard = self.config.parse(shoot, observations).said.T
        if self.config.channel_noise:
            flips = head.symbols(heard) ^ symbols
            soft = soft.gather(1, torch.arange(soft.shape[1])[:, None] ^ flips[:, None])
        inputs = players.inputs(BOB, observations, head.one_hots(heard) + soft - soft.detach())
        log_probs = players.outputs(shoot, inputs).log_softmax(0)
        batch.play((log_probs[1] > log_probs[0])[:, None])

        right = log_probs.gather(0, torch.from_numpy(batch.games.targets).long()[None])
        loss = -right.exp() if self.options.loss == "error" else -right
        entropy = -(log_probs.exp() * log_probs).sum(dim=0)
        return (loss - self.options.ent_coef * remaining * entropy).mean()
