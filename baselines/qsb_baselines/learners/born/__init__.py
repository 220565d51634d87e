"""REINFORCE through the Born rule: agents that learn what to measure from sampled rewards.

They explore by logistic noise on z₀, the classical part of an action. The chance of the moves that
occurred is then differentiable, and its logarithm is weighted by the reward. That chance is joint,
so training is centralised; play is not, and has no noise.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Annotated, Any

import numpy as np
import torch
from pydantic import Field
from torch import Tensor

from qsb_baselines.learners.base import StagedLearner, load_training_state, training_state
from qsb_baselines.learners.born.networks import Measurers
from qsb_baselines.learners.born.smooth import chance_of_ones
from qsb_baselines.learners.options import Count, Decay, Options, Rate, Share, Weight
from qsb_pettingzoo import batch_env
from qsb_pettingzoo.batch.env import BatchEnv
from qsb_pettingzoo.batch.games import bytes_per_game
from qsb_pettingzoo.game.config import GameConfig
from qsb_pettingzoo.support.checks import fits_memory
from qsb_pettingzoo.support.refusals import BadValueError


@dataclass(frozen=True, kw_only=True)
class BornOptions(Options):
    learning_rate: Rate | None = None
    """Adam's at the start, from which it falls to zero; 0.05, or 0.1 where matrices are needed."""
    restarts: Count | None = None
    """Players that share the games of the trial; 2 to 16 by the game, or 16 with matrices."""
    trial: Share | None = None
    """The share of the run after which only the restart with the highest reward goes on; 0.3, or
    0.7 with matrices."""
    lowest_gain: Share = 0.02
    """The second of every four restarts has this factor on all operators but the identity, so that
    classical play gets a fair try; the others have 1."""
    batch_size: Annotated[Count, Field(ge=2)] | None = None
    """Games in an update, over all restarts; 2,048, or 4,096 with matrices."""
    updates: Count | None = None
    """The length of the run, unless steps is given; 2,040, or 1,500 with matrices."""
    stages: Count = 10
    """Points of the learning curve, each with a checkpoint."""
    initial_scale: Weight = 0.1
    """The standard deviation of the first weights."""
    beta2: Decay = 0.999
    """Adam's second decay rate."""

    def suited(self, config: GameConfig) -> Any:
        """These options with the tuned value for this game in place of each None."""
        if not config.born.closed_form:  # such games have many more local optima
            return self.filled(
                learning_rate=0.1, restarts=16, trial=0.7, batch_size=4096, updates=1500
            )
        restarts = max(2, min(16, 32 // config.layout.cells))
        return self.filled(
            learning_rate=0.05, restarts=restarts, trial=0.3, batch_size=2048, updates=2040
        )


class BornRule(StagedLearner):
    """Policy gradients through the Born rule, for games with qubits. No protocol is built in."""

    name, version, learns_from, Options = "born", 1, "rewards", BornOptions
    unit = "games"

    def __init__(
        self, config: GameConfig, options: BornOptions, steps: int | None, seed: int
    ) -> None:
        if config.qubits is None:
            raise BadValueError("born needs qubits: shared=SharedQubits(1), or --pairs 1")
        cells, turns = config.layout.cells, len(config.schedule.turns)
        self.config, self.options = config, options.suited(config)
        restarts, batch = self.options.restarts, self.options.batch_size
        if batch < 2 * restarts:
            raise BadValueError(
                f"batch_size must be at least 2 for each of the {restarts} restarts"
            )
        rows = (cells + 1) << min(config.comms_size, 64)
        fits_memory(
            "born on this game",
            48 * restarts * rows * config.schedule.width
            + batch * (8 * rows + 4 * turns * bytes_per_game(config)),
            "use a smaller game, or fewer restarts or games in a batch",
        )
        updates = -(-steps // batch) if steps else self.options.updates
        self.stages = min(options.stages, updates)
        self._updates = updates
        self.steps = updates * batch
        self.options = replace(self.options, stages=self.stages, updates=updates)

        self._players = Measurers(config, restarts)
        for weights in self._players.parameters():
            torch.nn.init.normal_(weights, std=options.initial_scale)
        self._players.gains[1::4, :, 1:] = options.lowest_gain
        betas = 0.9, options.beta2
        self._optimizer = torch.optim.Adam(self._players.parameters(), betas=betas, fused=True)
        self._leader = torch.zeros(1, dtype=torch.int64)

    def train_stage(self, stage: int, seed: int) -> None:
        options, on_trial = self.options, stage < max(1, round(self.options.trial * self.stages))
        alive = torch.arange(options.restarts) if on_trial else self._leader
        env = batch_env(options.batch_size // len(alive) * len(alive), config=self.config)
        observations, earned = env.reset(seed=seed), torch.zeros(len(alive))
        first, last = (self.steps_after(done) // options.batch_size for done in (stage, stage + 1))
        for update in range(first, last):
            observations, rewards, signed = self._play(env, observations, alive)
            advantages = rewards - rewards.mean(dim=1, keepdim=True)
            log_chances = chance_of_ones(self.config.born, signed).clamp(min=1e-9).log()
            self._optimizer.zero_grad()
            (-(advantages.flatten() * log_chances).sum() / rewards.shape[1]).backward()
            rate = options.learning_rate * (1 - update / self._updates)
            self._optimizer.param_groups[0]["lr"] = rate
            self._optimizer.step()
            earned += rewards.mean(dim=1)
        self._leader = alive[earned.argmax(dim=0, keepdim=True)]

    def steps_after(self, stages: int) -> int:
        return int(self._updates * stages // self.stages * self.options.batch_size)

    def team(self) -> Measurers:
        return self._players.select(int(self._leader))

    def state(self) -> dict[str, Tensor]:
        return training_state(self._players, self._optimizer) | {"leader": self._leader}

    def load_state(self, state: Mapping[str, Tensor]) -> None:
        load_training_state(self._players, self._optimizer, state)
        self._leader = state["leader"]

    def _play(
        self, env: BatchEnv, observations: np.ndarray, alive: Tensor
    ) -> tuple[np.ndarray, Tensor, list[Tensor]]:
        """Play a batch. Return new games, rewards (R, B), and each action, negated if it gave 0."""
        signed = []
        for played in range(len(self.config.schedule.turns)):
            seen = torch.from_numpy(observations).unflatten(0, (len(alive), -1))
            actions = self._players.operators(played, seen, alive).flatten(0, 1)
            noisy = actions.detach().clone()
            noisy[:, 0] += torch.rand(len(noisy)).logit(eps=1e-7)
            observations, rewards, _ = env.step(noisy.numpy())
            signed.append(actions * (2.0 * torch.tensor(env.outcomes) - 1)[:, None])
        self.count(env.num_envs)
        return observations, torch.from_numpy(rewards).float().view(len(alive), -1), signed
