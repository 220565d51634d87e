"""REINFORCE through the Born rule: agents that learn what to measure from sampled rewards.

They explore by logistic noise on z₀, the classical part of an action. That shifts all of H's
eigenvalues together, so on average the outcome 1 has the effect sigmoid(H). The probability of the
moves that occurred is then differentiable, and its logarithm is weighted by the reward. That
probability is joint, so training is centralised; play is not, and has no noise.
"""

import math
from functools import partial

import torch
from torch import Tensor, nn
from torch.nn.functional import one_hot, pad

from qsb_baselines.learners.frame import StagedLearner, Team, step
from qsb_baselines.learners.games import RestartGames
from qsb_baselines.learners.options import (
    BatchSize,
    Count,
    Decay,
    Options,
    Rate,
    Share,
    Values,
    Weight,
)
from qsb_pettingzoo import BOB, GameConfig
from qsb_pettingzoo.batch.games import bytes_per_game
from qsb_pettingzoo.game.born import Born, distinct, pauli_matrices
from qsb_pettingzoo.game.turns import Turn
from qsb_pettingzoo.support.checks import BadValueError, fits_memory

_SPLIT = 1e-6  # This separates equal eigenvalues, at which the eigenvectors have no gradient.


class BornOptions(Options):
    learning_rate: Rate
    """Adam's learning rate at the start, from which it falls to zero. The default is 0.05, or 0.1
    on a hard game, which is one with several bits or with all observables of several pairs."""
    restarts: Count
    """The number of teams that train side by side during the trial, and share its games. The
    default is 2 to 16 by the size of the field, or 16 on a hard game."""
    trial: Share
    """After this share of the run, only the restart with the highest reward goes on. The default
    is 0.3, or 0.7 on a hard game."""
    lowest_gain: Share = 0.02
    """In one of every four restarts, all operators but the identity are multiplied by this, so
    that classical play gets a fair try."""
    batch_size: BatchSize
    """The games in each update, over all restarts. The default is 2,048, or 4,096 on a hard
    game."""
    updates: Count
    """The length of the run, unless steps is given. The default is 2,040, or 1,500 on a hard
    game."""
    initial_scale: Weight = 0.1
    """The standard deviation of the first weights."""
    beta2: Decay = 0.999
    """The decay rate of Adam's mean of squared gradients."""


class Measurers(Team):
    """The operators of several restarts at once.

    Alice has one affine map from her field, as ±1, for each run of bits that she may have sent.
    Bob has one operator for each gun and message. `gains` multiplies each operator.
    """

    kind = "measurers"
    gains: Tensor

    def __init__(self, config: GameConfig, restarts: int = 1) -> None:
        super().__init__()
        self.arguments = {}
        self._config = config
        cells = config.cells
        size = config.schedule.width
        messages = 2**config.comms_size
        self.alice = nn.Parameter(torch.zeros(restarts, messages - 1, cells + 1, size))
        self.bob = nn.Parameter(torch.zeros(restarts, cells * messages, size))
        self.register_buffer("gains", torch.ones(restarts, 1, size))

    def operators(self, turn: Turn, observations: Tensor, restarts: Tensor) -> Tensor:
        """Map observations (R, B, D) of some restarts (R,) to actions (R, B, A)."""
        seen = self._config.parse(turn, observations)
        gains = self.gains[restarts]
        if turn.agent == BOB:
            rows = seen.own.argmax(dim=-1) * turn.transcripts + seen.transcript
            table = self.bob[restarts] * gains
            return table.gather(1, rows[..., None].expand(-1, -1, table.shape[-1]))
        inputs = pad(2 * seen.own - 1, (0, 1), value=1.0) / math.sqrt(self._config.cells)
        if turn.transcripts > 1:
            sent = one_hot(seen.transcript, turn.transcripts)
            inputs = (sent[..., None] * inputs[..., None, :]).flatten(2)
        maps = self.alice[restarts, turn.transcripts - 1 : 2 * turn.transcripts - 1]
        return inputs @ (maps.flatten(1, 2) * gains)

    def forward(self, turn: Turn, observations: Tensor) -> Tensor:
        return self.operators(turn, observations[None], torch.tensor([0]))[0]


class BornRule(StagedLearner):
    """Policy gradients through the Born rule, for games with qubits. No protocol is built in."""

    name = "born"
    label = "Born-rule REINFORCE"
    learns_from = "rewards"
    coupling = "gradients"
    division = "shaped"
    prior = "gradients through the joint Born rule"
    Options = BornOptions
    options: BornOptions
    model: Measurers

    def __init__(self, config: GameConfig, given: Values, steps: int | None) -> None:
        if config.qubits is None:
            raise BadValueError("born needs qubits: shared=SharedQubits(1), or --pairs 1")
        restarts = max(2, min(16, 32 // config.cells))
        options = self.Options(**self.resolve(config, given, restarts=restarts))
        if options.batch_size < 2 * options.restarts:
            raise BadValueError(
                f"batch_size must be at least 2 for each of the {options.restarts} restarts"
            )
        rows = (config.cells + 1) << min(config.comms_size, 64)
        game = 8 * rows + 4 * len(config.turns) * bytes_per_game(config)
        fits_memory(
            "born on this game",
            48 * options.restarts * rows * config.schedule.width + options.batch_size * game,
            "use a smaller game, or fewer restarts or games in a batch",
        )
        steps = steps or options.updates * options.batch_size
        self.set_up(config, options, steps, options.batch_size)
        options.updates = self.updates

        self.optimize(Measurers(config, options.restarts), options.beta2)
        for weights in self.model.parameters():
            nn.init.normal_(weights, std=options.initial_scale)
        self.model.gains[1::4, :, 1:] = options.lowest_gain
        self.leaders["leader"] = torch.tensor([0])

    def train_stage(self, stage: int, seed: int) -> None:
        options = self.options
        on_trial = stage < max(1, round(options.trial * options.stages))
        alive = torch.arange(options.restarts) if on_trial else self.leaders["leader"]
        games = RestartGames(self.config, len(alive), options.batch_size // len(alive), seed)
        earned = torch.zeros(len(alive))
        for remaining in self.countdown(stage):
            signed, rewards = self.rollout(games, alive)
            earned += rewards.mean(dim=1)
            advantages = rewards - rewards.mean(dim=1, keepdim=True)
            log_probs = prob_of_ones(self.config.born, signed).clamp(min=1e-9).log()
            loss = -(advantages.flatten() * log_probs).sum() / rewards.shape[1]
            loss.backward()
            step(self.optimizer, options.learning_rate * remaining)
        self.leaders["leader"] = alive[earned.argmax(keepdim=True)]

    def rollout(self, games: RestartGames, restarts: Tensor) -> tuple[list[Tensor], Tensor]:
        """Play a batch, and return each turn's actions (R · B, A) and the rewards (R, B).

        The outcome 0 of an action is the outcome 1 of its negative, which is returned in its place.
        """
        signed = []
        for turn in self.config.turns:
            actions = self.model.operators(turn, games.observe(), restarts)
            noisy = actions.detach().clone()
            noisy[..., 0] += torch.rand(noisy.shape[:2]).logit(eps=1e-7)
            rewards = games.play(noisy)
            signs = 2.0 * torch.tensor(games.env.outcomes) - 1
            signed.append(actions.flatten(0, 1) * signs[:, None])
        self.games += rewards.numel()
        return signed, rewards

    def team(self) -> Measurers:
        return Measurers(self.config).with_restarts(self.model, self.leaders["leader"])


def prob_of_ones(born: Born, actions: list[Tensor]) -> Tensor:
    """The probability (B,) that Alice's noisy actions (B, A) and then Bob's all give 1."""
    *hers, his = actions
    effect = _closed_form if born.closed_form else partial(_by_matrices, born)
    return (effect(hers) * effect([his])) @ torch.tensor(born.weights).to(his)


def _closed_form(actions: list[Tensor]) -> Tensor:
    """The coefficients (B, A) of sigmoid(H), for one measurement of anticommuting operators."""
    offset = actions[0][:, :1]
    axis = actions[0][:, 1:]
    radius = (axis.square().sum(dim=1, keepdim=True) + 1e-12).sqrt()
    upper = (offset + radius).sigmoid()
    lower = (offset - radius).sigmoid()
    return torch.cat([upper + lower, (upper - lower) / radius * axis], dim=1) / 2


def _by_matrices(born: Born, actions: list[Tensor]) -> Tensor:
    """The coefficients (B, A) of the mean effect of a 1 on each of a player's measurements."""
    first, inverse = distinct(torch.cat(actions, dim=1).detach().double().numpy())
    paulis = torch.tensor(pauli_matrices(born.qubits))
    effect = paulis[0]
    split = _SPLIT * torch.arange(paulis.shape[1]).diag()
    for action in reversed(actions):
        operator = torch.tensordot(action[first].to(paulis.dtype), paulis, dims=1)
        values, vectors = torch.linalg.eigh(operator + split)
        # Two eigenvectors both survive the collapse if the noise lifts the lower one above zero.
        survive = torch.minimum(values[:, None], values[..., None]).sigmoid()
        effect = vectors @ (survive * (vectors.mH @ effect @ vectors)) @ vectors.mH
    coefficients = torch.einsum("bij,kji->bk", effect, paulis).real / paulis.shape[1]
    return coefficients.to(actions[0])[inverse]
