"""The straight-through Gumbel-softmax (Jang et al. 2017, arXiv:1611.01144).

Alice samples real symbols, so Bob always hears what he would hear in play. Backwards, each counts
as the softmax of the same noisy logits, and Bob's loss on the cell under the gun reaches Alice.
"""

import math
from dataclasses import dataclass
from typing import Any, Literal

import torch

from qsb_baselines.learners.descent import (
    Descent,
    DescentOptions,
    SymbolBits,
    default_symbol_bits,
    signal,
)
from qsb_baselines.learners.options import Positive, Weight
from qsb_pettingzoo.batch.games import Games
from qsb_pettingzoo.game.config import GameConfig
from qsb_pettingzoo.game.turns import ALICE, BOB
from qsb_pettingzoo.support.refusals import BadValueError


@dataclass(frozen=True, kw_only=True)
class GumbelOptions(DescentOptions):
    symbol_bits: SymbolBits | None = None
    """Alice draws her message as symbols of this many bits, which Bob reads as one-hots; the most
    that divide it, up to 4."""
    temperature: Positive = 2.0
    """Of the softmax that gives the gradient."""
    loss: Literal["error", "cross_entropy"] = "error"
    """Bob's: his chance to be wrong, or the usual cross-entropy, which favours copying cells."""
    ent_coef: Weight | None = None
    """A bonus on the entropy of Bob's shot at the start, from which it falls to zero;
    1.6 m / N · |1 − 2 · channel_noise| + |1 − 2 · enemy_probability|."""

    def suited(self, config: GameConfig) -> Any:
        """These options with the tuned value for this game in place of each None."""
        cells, bias = config.layout.cells, abs(1 - 2 * config.enemy_probability)
        return self.with_plain_bob().filled(
            hidden=(),
            batch_size=2048,
            learning_rate=min(0.1, 0.3 / math.sqrt(cells)),
            ent_coef=1.6 * signal(config) * math.sqrt(config.comms_size / cells) + bias,
            symbol_bits=default_symbol_bits(config),
        )


class Gumbel(Descent):
    """Straight-through Gumbel-softmax: Bob is told the cell, and his gradient reaches Alice."""

    name, version, learns_from, Options = "gumbel", 1, "labels", GumbelOptions

    def __init__(
        self, config: GameConfig, options: GumbelOptions, steps: int | None, seed: int
    ) -> None:
        if config.shared:
            raise BadValueError("gumbel has no gradient through boxes or qubits; use ippo or mappo")
        if config.reward_model:
            raise BadValueError(
                "gumbel learns from cells, so it would ignore reward_model; use dru"
            )
        tuned = options.suited(config)
        super().__init__(config, tuned, steps, tuned.symbol_bits)

    def update(self, games: Games, left: float) -> None:
        players, options, (send, shoot) = self.players, self.options, self.config.schedule.turns
        logits = players.scores(send, players.inputs(ALICE, torch.from_numpy(games.observe(ALICE))))
        noisy = logits - (-torch.rand_like(logits).clamp_(min=1e-20).log()).log()
        soft, symbols = (noisy / options.temperature).softmax(dim=1), noisy.max(dim=1).indices
        games.play_checked(players.bits(send, symbols).numpy())

        # The channel's flips move each symbol, so they move its gradient too.
        observations = torch.from_numpy(games.observe(BOB))
        heard = observations[:, self.config.schedule.slices["comm"]].T
        if self.config.channel_noise:
            flips = players.symbols(heard) ^ symbols
            soft = soft.gather(1, torch.arange(soft.shape[1])[:, None] ^ flips[:, None])
        message = players.one_hots(heard) + soft - soft.detach()
        logs = players.scores(shoot, players.inputs(BOB, observations, message))[0].log_softmax(0)
        games.play_checked((logs[1] > logs[0])[:, None].numpy())

        right = logs.gather(0, torch.from_numpy(games.targets).long()[None])
        loss = -right.exp() if options.loss == "error" else -right
        entropy = -(logs.exp() * logs).sum(dim=0)
        self.descend((loss - options.ent_coef * left * entropy).mean())
