"""DIAL with its discretise/regularise unit (Foerster et al. 2016, arXiv:1605.06676).

In training each bit is sigmoid(logit + Gaussian noise), a real number through which Bob's gradient
reaches Alice. The noise drives her logits apart, and in play she sends their signs. As in
QSeaBattle's notebook, Bob learns by policy gradients, where the paper has Q-learning.
"""

import math
from dataclasses import dataclass, replace
from typing import Self

import torch

from qsb_baselines.learners.actor_learner import ActorLearner, ActorOptions, normalized, signal
from qsb_baselines.learners.base import refuse_questions
from qsb_baselines.learners.heads import draw
from qsb_baselines.learners.options import BY_GAME, Tuned, Weight
from qsb_pettingzoo.game.config import GameConfig
from qsb_pettingzoo.game.turns import ALICE, BOB
from qsb_pettingzoo.support.refusals import BadValueError


@dataclass(frozen=True, kw_only=True)
class DruOptions(ActorOptions):
    sigma: Weight = 2.0
    """The standard deviation of the unit's noise at the start of the run."""
    final_sigma: Weight = 2.0
    """The standard deviation of the unit's noise at the end of the run."""
    ent_coef: Tuned[Weight] = BY_GAME
    """The weight of the entropy of Bob's shot at the start, from which it falls to zero. The
    default is 0.6 √(m / N) · |1 − 2 · channel_noise|, and less above 16 cells."""

    def suited(self, config: GameConfig) -> Self:
        """These options with the tuned value for this game in place of each None."""
        ent_coef = 0.6 * signal(config) * min(1, 4 / math.sqrt(config.layout.cells))
        tuned = replace(self, hidden=(32,), batch_size=2048, learning_rate=0.01, ent_coef=ent_coef)
        return self.suited_to_bob().filled_from(tuned)


class Dru(ActorLearner):
    """Foerster et al.'s DIAL: in training the bits are noisy real numbers that carry gradients."""

    name, version, learns_from, Options = "dru", 1, "labels", DruOptions
    label, coupling = "DIAL", "gradients"
    options: DruOptions

    def __init__(
        self, config: GameConfig, options: DruOptions, steps: int | None, seed: int
    ) -> None:
        refuse_questions(config, self.name)
        if config.shared:
            raise BadValueError("dru has no gradient through boxes or qubits; use ippo or mappo")
        super().__init__(config, options.suited(config), steps, symbol_bits=1)

    def update(self, remaining: float) -> None:
        actors, options, (send, shoot) = self.actors, self.options, self.config.schedule.turns
        self.deal()
        outputs = actors.outputs(send, actors.inputs(ALICE, self.observe(ALICE)))
        logits = self.heads.message.logits(outputs)
        sigma = options.final_sigma + (options.sigma - options.final_sigma) * remaining
        noisy = logits[:, 1] - logits[:, 0] + sigma * torch.randn_like(logits[:, 0])
        self.play((noisy > 0).T)

        # Where the channel has flipped the bit, it mirrors the real number.
        observations = self.observe(BOB)
        heard = observations[:, self.config.schedule.slices["comm"]].T
        ones = (noisy.abs() * (2 * heard - 1)).sigmoid()
        message = torch.stack([1 - ones, ones], dim=1)
        log_probs = actors.outputs(shoot, actors.inputs(BOB, observations, message)).log_softmax(0)
        shots = draw(log_probs.detach().exp()[None])
        rewards = self.play(self.heads[shoot].moves(shots))

        objective = normalized(rewards) * log_probs.gather(0, shots)
        entropy = -(log_probs.exp() * log_probs).sum(dim=0)
        self.descend(-(objective + options.ent_coef * remaining * entropy).mean())
