"""The straight-through Gumbel-softmax (Jang et al. 2017, arXiv:1611.01144).

Alice samples real symbols, so Bob always hears what he would hear in play. Backwards, each counts
as the softmax of the same noisy logits, and Bob's loss on the cell under the gun reaches Alice.
"""

import math
from dataclasses import dataclass, replace
from typing import Literal, Self

import torch

from qsb_baselines.learners.actor_learner import (
    ActorLearner,
    ActorOptions,
    SymbolBits,
    default_symbol_bits,
    signal,
)
from qsb_baselines.learners.base import refuse_questions
from qsb_baselines.learners.options import BY_GAME, Positive, Tuned, Weight
from qsb_pettingzoo.game.config import GameConfig
from qsb_pettingzoo.game.turns import ALICE, BOB
from qsb_pettingzoo.support.refusals import BadValueError


@dataclass(frozen=True, kw_only=True)
class GumbelOptions(ActorOptions):
    symbol_bits: Tuned[SymbolBits] = BY_GAME
    """Alice draws her message as symbols of this many bits, which Bob reads as one-hots. The
    default is the largest number up to 4 that divides the message."""
    temperature: Positive = 2.0
    """The temperature of the softmax that gives the gradient."""
    loss: Literal["error", "cross_entropy"] = "error"
    """Bob's loss is his chance to be wrong, or the usual cross-entropy, which favours a message
    that copies some of the cells."""
    ent_coef: Tuned[Weight] = BY_GAME
    """The weight of the entropy of Bob's shot at the start, from which it falls to zero. The
    default is 1.6 (m / N) · |1 − 2 · channel_noise| + |1 − 2 · enemy_probability|."""

    def suited(self, config: GameConfig) -> Self:
        """These options with the tuned value for this game in place of each None."""
        cells, bias = config.layout.cells, abs(1 - 2 * config.enemy_probability)
        tuned = replace(
            self,
            hidden=(),
            batch_size=2048,
            learning_rate=min(0.1, 0.3 / math.sqrt(cells)),
            ent_coef=1.6 * signal(config) * math.sqrt(config.comms_size / cells) + bias,
            symbol_bits=default_symbol_bits(config),
        )
        return self.suited_to_bob().filled_from(tuned)


class Gumbel(ActorLearner):
    """Straight-through Gumbel-softmax: Bob's gradient crosses the channel to Alice."""

    name, version, learns_from, Options = "gumbel", 1, "labels", GumbelOptions
    label, coupling = "Gumbel-softmax", "gradients"
    options: GumbelOptions

    def __init__(
        self, config: GameConfig, options: GumbelOptions, steps: int | None, seed: int
    ) -> None:
        refuse_questions(config, self.name)
        if config.shared:
            raise BadValueError("gumbel has no gradient through boxes or qubits; use ippo or mappo")
        if config.reward_model:
            raise BadValueError(
                "gumbel learns from cells, so it would ignore reward_model; use dru"
            )
        options = options.suited(config)
        super().__init__(config, options, steps, options.symbol_bits)

    def update(self, remaining: float) -> None:
        actors, options, (send, shoot) = self.actors, self.options, self.config.schedule.turns
        head = self.heads.message
        self.deal()
        logits = head.logits(actors.outputs(send, actors.inputs(ALICE, self.observe(ALICE))))
        noisy = logits - (-torch.rand_like(logits).clamp_(min=1e-20).log()).log()
        soft, symbols = (noisy / options.temperature).softmax(dim=1), noisy.max(dim=1).indices
        self.play(head.moves(symbols))

        # The channel's flips move each symbol, so they move its gradient too.
        observations = self.observe(BOB)
        heard = observations[:, self.config.schedule.slices["comm"]].T
        if self.config.channel_noise:
            flips = head.symbols(heard) ^ symbols
            soft = soft.gather(1, torch.arange(soft.shape[1])[:, None] ^ flips[:, None])
        message = head.one_hots(heard) + soft - soft.detach()
        log_probs = actors.outputs(shoot, actors.inputs(BOB, observations, message)).log_softmax(0)
        self.play((log_probs[1] > log_probs[0])[:, None])

        right = log_probs.gather(0, torch.from_numpy(self.batch.targets).long()[None])
        loss = -right.exp() if options.loss == "error" else -right
        entropy = -(log_probs.exp() * log_probs).sum(dim=0)
        self.descend((loss - options.ent_coef * remaining * entropy).mean())
