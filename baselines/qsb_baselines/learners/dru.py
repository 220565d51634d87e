"""DIAL with its discretise/regularise unit (Foerster et al. 2016, arXiv:1605.06676).

In training each bit is sigmoid(logit + Gaussian noise), a real number through which Bob's gradient
reaches Alice. The noise drives her logits apart, and in play she sends their signs. As in
QSeaBattle's notebook, Bob learns by policy gradients, where the paper has Q-learning.
"""

import math

import torch
from torch import Tensor, nn

from qsb_baselines.learners import actors
from qsb_baselines.learners.actors import ActorLearner, ActorOptions, Actors
from qsb_baselines.learners.frame import refuse_questions, step
from qsb_baselines.learners.games import Batch
from qsb_baselines.learners.heads import draw
from qsb_baselines.learners.options import Values, Weight
from qsb_pettingzoo import ALICE, BOB, GameConfig
from qsb_pettingzoo.support.checks import BadValueError
from qsb_pettingzoo.theory.tasks import BUDGET


class DruOptions(ActorOptions):
    sigma: Weight = 2.0
    """The standard deviation of the unit's noise at the start of the run."""
    final_sigma: Weight = 2.0
    """The standard deviation of the unit's noise at the end of the run."""
    ent_coef: Weight
    """The weight of the entropy of Bob's shot at the start, from which it falls to zero. The
    default is 0.6 √(m / N) · |1 − 2 · channel_noise|, and less above 16 cells."""


def tuned(config: GameConfig) -> Values:
    """The defaults that are formulas. defaults.toml has the rest."""
    return {"ent_coef": 0.6 * actors.signal(config) * min(1, 4 / math.sqrt(config.cells))}


class Dru(ActorLearner):
    """Foerster et al.'s DIAL: in training the bits are noisy real numbers that carry gradients."""

    name = "dru"
    label = "DIAL"
    learns_from = "labels"
    coupling = "gradients"
    Options = DruOptions
    options: DruOptions

    def __init__(self, config: GameConfig, given: Values, steps: int | None) -> None:
        refuse_questions(config, self.name)
        if config.shared:
            raise BadValueError("dru has no gradient through boxes or qubits; use ippo or mappo")
        options = self.Options(**self.resolve(config, given, **tuned(config)))
        self.set_up(config, options, steps or BUDGET, options.batch_size)
        self.actors: Actors = self.new_actors(symbol_bits=1)
        self.optimize(nn.ModuleDict({"players": self.actors}))

    def learn(self, batch: Batch, remaining: float) -> None:
        self.loss(batch, remaining).backward()
        step(self.optimizer, self.options.learning_rate * remaining)

    def loss(self, batch: Batch, remaining: float) -> Tensor:
        """Play a batch of fresh games, with this share of the run still to come."""
        players = self.actors
        options = self.options
        send, shoot = self.config.turns
        outputs = players.outputs(send, players.inputs(ALICE, batch.observe(ALICE)))
        logits = players.message.logits(outputs)
        sigma = options.final_sigma + (options.sigma - options.final_sigma) * remaining
        noisy = logits[:, 1] - logits[:, 0] + sigma * torch.randn_like(logits[:, 0])
        batch.play((noisy > 0).T)

        # Where the channel has flipped the bit, it mirrors the real number.
        observations = batch.observe(BOB)
        heard = self.config.parse(shoot, observations).said.T
        ones = (noisy.abs() * (2 * heard - 1)).sigmoid()
        inputs = players.inputs(BOB, observations, torch.stack([1 - ones, ones], dim=1))
        log_probs = players.outputs(shoot, inputs).log_softmax(0)
        shots = draw(log_probs.detach().exp()[None])
        rewards = batch.play(players.heads[shoot].moves(shots))

        objective = actors.normalized(rewards) * log_probs.gather(0, shots)
        entropy = -(log_probs.exp() * log_probs).sum(dim=0)
        return -(objective + options.ent_coef * remaining * entropy).mean()
