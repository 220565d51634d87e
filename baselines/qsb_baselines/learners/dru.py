"""DIAL with its discretise/regularise unit (Foerster et al. 2016, arXiv:1605.06676).

In training each bit is sigmoid(logit + Gaussian noise), a real number through which Bob's gradient
reaches Alice. The noise drives her logits apart, and in play she sends their signs. As in
QSeaBattle's notebook, Bob learns by policy gradients, where the paper has Q-learning.
"""

import math
from dataclasses import dataclass
from typing import Any

import torch

from qsb_baselines.learners.descent import Descent, DescentOptions, signal
from qsb_baselines.learners.options import Weight
from qsb_baselines.learners.players import draw
from qsb_pettingzoo.batch.games import Games
from qsb_pettingzoo.game.config import GameConfig
from qsb_pettingzoo.game.turns import ALICE, BOB
from qsb_pettingzoo.support.refusals import BadValueError


@dataclass(frozen=True, kw_only=True)
class DruOptions(DescentOptions):
    sigma: Weight = 2.0
    """The standard deviation of the unit's noise at the start."""
    final_sigma: Weight = 2.0
    """The same at the end."""
    ent_coef: Weight | None = None
    """A bonus on the entropy of Bob's shot at the start, from which it falls to zero;
    0.6 √(m / N) · |1 − 2 · channel_noise|, and less above 16 cells."""

    def suited(self, config: GameConfig) -> Any:
        """These options with the tuned value for this game in place of each None."""
        ent_coef = 0.6 * signal(config) * min(1, 4 / math.sqrt(config.layout.cells))
        return self.with_plain_bob().filled(
            hidden=(32,), batch_size=2048, learning_rate=0.01, ent_coef=ent_coef
        )


class Dru(Descent):
    """Foerster et al.'s DIAL: in training the bits are noisy real numbers that carry gradients."""

    name, version, learns_from, Options = "dru", 1, "labels", DruOptions

    def __init__(
        self, config: GameConfig, options: DruOptions, steps: int | None, seed: int
    ) -> None:
        if config.shared:
            raise BadValueError("dru has no gradient through boxes or qubits; use ippo or mappo")
        super().__init__(config, options.suited(config), steps, symbol_bits=1)

    def update(self, games: Games, left: float) -> None:
        players, options, (send, shoot) = self.players, self.options, self.config.schedule.turns
        scores = players.scores(send, players.inputs(ALICE, torch.from_numpy(games.observe(ALICE))))
        sigma = options.final_sigma + (options.sigma - options.final_sigma) * left
        noisy = scores[:, 1] - scores[:, 0] + sigma * torch.randn_like(scores[:, 0])
        games.play_checked((noisy > 0).T.numpy())

        # Where the channel has flipped the bit, it mirrors the real number.
        observations = torch.from_numpy(games.observe(BOB))
        heard = observations[:, self.config.schedule.slices["comm"]].T
        ones = (noisy.abs() * (2 * heard - 1)).sigmoid()
        message = torch.stack([1 - ones, ones], dim=1)
        logs = players.scores(shoot, players.inputs(BOB, observations, message)).log_softmax(dim=1)
        shots = draw(logs.detach().exp())
        rewards = torch.from_numpy(games.play_checked(players.bits(shoot, shots).numpy())).float()

        advantage = (rewards - rewards.mean()) / (rewards.std() + 1e-8)
        gain = advantage * logs.gather(1, shots[:, None])
        entropy = -(logs.exp() * logs).sum(dim=1)
        self.descend(-(gain + options.ent_coef * left * entropy).mean())
