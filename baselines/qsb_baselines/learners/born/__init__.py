"""REINFORCE through the Born rule: agents that learn what to measure from sampled rewards.

They explore by logistic noise on z₀, the classical part of an action. The chance of the moves that
occurred is then differentiable, and its logarithm is weighted by the reward. That chance is joint,
so training is centralised; play is not, and has no noise.
"""

from dataclasses import dataclass, replace
from typing import Annotated, Self

import torch
from pydantic import Field

from qsb_baselines.learners.born.networks import Measurers
from qsb_baselines.learners.born.smooth import chance_of_ones
from qsb_baselines.learners.descent import Descent
from qsb_baselines.learners.options import (
    BY_GAME,
    Count,
    Decay,
    Options,
    Rate,
    Share,
    Tuned,
    Weight,
)
from qsb_baselines.learners.restarts import RestartGames, best_restarts
from qsb_pettingzoo.batch.games import bytes_per_game
from qsb_pettingzoo.game.config import GameConfig
from qsb_pettingzoo.support.checks import fits_memory
from qsb_pettingzoo.support.refusals import BadValueError


@dataclass(frozen=True, kw_only=True)
class BornOptions(Options):
    learning_rate: Tuned[Rate] = BY_GAME
    """Adam's learning rate at the start, from which it falls to zero. The default is 0.05, or 0.1
    on a hard game, which is one with several bits or with all observables of several pairs."""
    restarts: Tuned[Count] = BY_GAME
    """The number of teams that train side by side during the trial, and share its games. The
    default is 2 to 16 by the size of the field, or 16 on a hard game."""
    trial: Tuned[Share] = BY_GAME
    """After this share of the run, only the restart with the highest reward goes on. The default
    is 0.3, or 0.7 on a hard game."""
    lowest_gain: Share = 0.02
    """In one of every four restarts, all operators but the identity are multiplied by this, so
    that classical play gets a fair try."""
    batch_size: Tuned[Annotated[Count, Field(ge=2)]] = BY_GAME
    """The games in each update, over all restarts. The default is 2,048, or 4,096 on a hard
    game."""
    updates: Tuned[Count] = BY_GAME
    """The length of the run, unless steps is given. The default is 2,040, or 1,500 on a hard
    game."""
    stages: Count = 10
    """The number of points on the learning curve, each with a checkpoint."""
    initial_scale: Weight = 0.1
    """The standard deviation of the first weights."""
    beta2: Decay = 0.999
    """The decay rate of Adam's mean of squared gradients."""

    def suited(self, config: GameConfig) -> Self:
        """These options with the tuned value for this game in place of each None."""
        if config.born.closed_form:
            tuned = replace(self, learning_rate=0.05, trial=0.3, batch_size=2048, updates=2040)
            restarts = max(2, min(16, 32 // config.layout.cells))
        else:  # such games have many more local optima
            tuned = replace(self, learning_rate=0.1, trial=0.7, batch_size=4096, updates=1500)
            restarts = 16
        return self.filled_from(replace(tuned, restarts=restarts))


class BornRule(Descent):
    """Policy gradients through the Born rule, for games with qubits. No protocol is built in."""

    name, version, learns_from, Options = "born", 1, "rewards", BornOptions
    label, coupling = "Born-rule REINFORCE", "gradients"
    prior = "gradients through the joint Born rule"
    options: BornOptions
    unit = "games"

    def __init__(
        self, config: GameConfig, options: BornOptions, steps: int | None, seed: int
    ) -> None:
        if config.qubits is None:
            raise BadValueError("born needs qubits: shared=SharedQubits(1), or --pairs 1")
        options = options.suited(config)
        if options.batch_size < 2 * options.restarts:
            raise BadValueError(
                f"batch_size must be at least 2 for each of the {options.restarts} restarts"
            )
        _check_memory(config, options)
        steps = steps or options.updates * options.batch_size
        self.cut_into_stages(steps, options.batch_size, options.stages)
        self.config = config
        self.options = replace(options, stages=self.stages, updates=self.updates)

        self._team = Measurers(config, options.restarts)
        for weights in self._team.parameters():
            torch.nn.init.normal_(weights, std=options.initial_scale)
        self._team.gains[1::4, :, 1:] = options.lowest_gain
        self.optimize(self._team, options.beta2)
        self.leaders["leader"] = torch.zeros(1, dtype=torch.int64)

    def begin_stage(self, stage: int, seed: int) -> None:
        options = self.options
        on_trial = stage < max(1, round(options.trial * self.stages))
        self._alive = torch.arange(options.restarts) if on_trial else self.leaders["leader"]
        restarts = len(self._alive)
        self._games = RestartGames(self.config, restarts, options.batch_size // restarts, seed)
        self._earned = torch.zeros(restarts)

    def learning_rate(self, remaining: float) -> float:
        return self.options.learning_rate * remaining

    def update(self, remaining: float) -> None:
        games, signed = self._games, []
        for turn in self.config.schedule.turns:
            actions = self._team.operators(turn, games.observe(), self._alive)
            noisy = actions.detach().clone()
            noisy[..., 0] += torch.rand(noisy.shape[:2]).logit(eps=1e-7)
            rewards = games.play(noisy)
            # The outcome 0 of an action is the outcome 1 of its negative.
            signs = 2.0 * torch.tensor(games.env.outcomes) - 1
            signed.append(actions.flatten(0, 1) * signs[:, None])
        self.count(rewards.numel())
        self._earned += rewards.mean(dim=1)

        advantages = rewards - rewards.mean(dim=1, keepdim=True)
        log_probs = chance_of_ones(self.config.born, signed).clamp(min=1e-9).log()
        self.descend(-(advantages.flatten() * log_probs).sum() / rewards.shape[1])

    def end_stage(self, stage: int) -> None:
        self.leaders["leader"] = self._alive[best_restarts(self._earned)]

    def team(self) -> Measurers:
        return self._team.select(self.leaders["leader"])


def _check_memory(config: GameConfig, options: BornOptions) -> None:
    rows = (config.layout.cells + 1) << min(config.comms_size, 64)
    game = 8 * rows + 4 * len(config.schedule.turns) * bytes_per_game(config)
    fits_memory(
        "born on this game",
        48 * options.restarts * rows * config.schedule.width + options.batch_size * game,
        "use a smaller game, or fewer restarts or games in a batch",
    )
