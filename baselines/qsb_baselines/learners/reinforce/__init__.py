"""REINFORCE on the sampled rewards of `batch_env`. With boxes it has a prior, unless told not to.

Several restarts train side by side, each on its own games, with an entropy bonus that falls to
zero. A playoff between their deterministic policies picks the one that is stored.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.distributions import Bernoulli
from torch.nn.functional import binary_cross_entropy_with_logits

from qsb_baselines.learners import imitate
from qsb_baselines.learners.base import refuse_questions
from qsb_baselines.learners.descent import Descent
from qsb_baselines.learners.reinforce.networks import ProductTeam
from qsb_baselines.learners.reinforce.options import ReinforceOptions
from qsb_baselines.learners.restarts import RestartGames, best_restarts
from qsb_pettingzoo.batch.games import bytes_per_game
from qsb_pettingzoo.game.config import GameConfig
from qsb_pettingzoo.game.policy import GamePolicy
from qsb_pettingzoo.game.turns import Turn
from qsb_pettingzoo.support.checks import fits_memory
from qsb_pettingzoo.support.refusals import BadValueError
from qsb_pettingzoo.theory.tasks import BUDGET

Step = tuple[Turn, Tensor, Tensor]  # with the logits and the bits drawn from them, each (R, W, B)


class Reinforce(Descent):
    """Policy gradients, with a network for each turn of each player, and a prior for boxes."""

    name, version, learns_from, Options = "reinforce", 2, "rewards", ReinforceOptions
    label, coupling = "REINFORCE", "none"
    options: ReinforceOptions
    unit = "games"

    def __init__(
        self, config: GameConfig, options: ReinforceOptions, steps: int | None, seed: int
    ) -> None:
        refuse_questions(config, self.name)
        if config.qubits:
            raise BadValueError("reinforce chooses bits, so it cannot measure qubits; use born")
        options, schedule = options.suited(config), config.schedule
        self._teacher = imitate.teacher(options.imitate, config) if options.imitate else None
        games = options.restarts * options.batch_size
        per_turn = 2 * bytes_per_game(config) + 40 * (sum(options.hidden) + schedule.width)
        fits_memory(
            f"reinforce with {options.restarts} restart(s) of {options.batch_size} games",
            games * len(schedule.turns) * per_turn,
            "use a smaller game or fewer restarts",
        )
        self.cut_into_stages(steps or options.updates * games, games, options.stages, equal=True)
        self.config = config
        self.options = replace(options, stages=self.stages, updates=self.updates)

        pad = options.prior == "pad"
        self._team = ProductTeam(config, list(options.hidden), pad, options.restarts)
        if options.prior == "search":
            self._team.start_shot_from_random_xor(options.search_strength)
        self.optimize(self._team)
        self.leaders["leader"] = torch.zeros(1, dtype=torch.int64)

    @classmethod
    def within(cls, config: GameConfig, games: int) -> dict[str, Any]:
        # The default run takes up to 27 million games, so a budget affords fewer restarts.
        if not config.boxes:
            batch = 128 if games < BUDGET else 2048
            alone = {"restarts": 1, "hidden": (16,), "learning_rate": 0.008, "batch_size": batch}
            return {"steps": games, "options": alone | {"stages": 8}}
        small = config.layout.cells <= 4
        options = {"restarts": 8 if small else 2, "batch_size": 512 if small else 1024}
        return {"steps": games * 7 // 8, "options": options | {"stages": 8, "playoff": 0.08}}

    def begin_stage(self, stage: int, seed: int) -> None:
        self._rng = np.random.default_rng(seed)
        if self._teacher is not None and stage == 0:
            self._imitate(self._teacher)
        self._games = self._new_games(self.options.restarts)

    def learning_rate(self, remaining: float) -> float:
        final = self.options.final_rate
        return self.options.learning_rate * (final + (1 - final) * remaining)

    def update(self, remaining: float) -> None:
        options = self.options
        steps, rewards = self._rollout(self._games, self._team, _sample)
        advantages = (rewards - rewards.mean(dim=1, keepdim=True))[:, None]
        if options.prior == "search" and remaining > 1 - options.search_hold:
            steps.pop()  # Bob's shot stays the XOR that was drawn for it
        objective = torch.zeros(())
        for turn, logits, bits in steps:
            policy = Bernoulli(logits=logits, validate_args=False)
            ent_coef = options.ent_coef * remaining
            if turn.kind == "measure":
                ent_coef *= options.settings_entropy
            terms = advantages * policy.log_prob(bits.float()) + ent_coef * policy.entropy()
            objective = objective + terms.sum() / options.batch_size
        self.descend(-objective)

    def end_stage(self, stage: int) -> None:
        """Hold the playoff: each round drops the worse half of the restarts, down to one."""
        options = self.options
        share = options.playoff if stage == self.stages - 1 else options.curve_playoff
        alive, totals = torch.arange(options.restarts), torch.zeros(options.restarts)
        rounds = (options.restarts - 1).bit_length()
        for _ in range(rounds):
            team = self._team.select(alive).requires_grad_(False)
            games = self._new_games(len(alive))
            for _ in range(math.ceil(share * self.steps / rounds / games.env.num_envs)):
                totals[alive] += self._rollout(games, team, _likeliest)[1].mean(dim=1)
            alive = alive[best_restarts(totals[alive], math.ceil(len(alive) / 2))]
        self.leaders["leader"] = alive

    def team(self) -> ProductTeam:
        return self._team.select(self.leaders["leader"])

    def _new_games(self, restarts: int) -> RestartGames:
        seed = int(self._rng.integers(2**63))
        return RestartGames(self.config, restarts, self.options.batch_size, seed)

    def _rollout(
        self, games: RestartGames, team: ProductTeam, choose: Callable[[Tensor], Tensor]
    ) -> tuple[list[Step], Tensor]:
        """Play a batch of games for each restart, and return its turns and its rewards (R, B)."""
        steps = []
        for turn in self.config.schedule.turns:
            logits = team.logits(turn, games.observe())
            bits = choose(logits.detach())
            steps.append((turn, logits, bits))
            rewards = games.play(bits.mT)
        self.count(rewards.numel())
        return steps, rewards

    def _imitate(self, teacher: GamePolicy) -> None:
        team, options = self._team, self.options

        def loss_of(turn: Turn, observations: Tensor, bits: Tensor) -> tuple[Tensor, float]:
            logits = team.logits(turn, observations.expand(team.restarts, -1, -1))
            errors = float(((logits > 0) != bits).any(dim=1).float().mean())
            return binary_cross_entropy_with_logits(logits, bits.expand_as(logits)), errors

        adam, patience = torch.optim.Adam(team.parameters(), fused=True), options.imitate_patience
        self.count(
            imitate.clone(
                teacher, loss_of, adam, options, self._rng, cooldown=0.25, patience=patience
            )
        )


def _sample(logits: Tensor) -> Tensor:
    return torch.rand_like(logits) < logits.sigmoid()


def _likeliest(logits: Tensor) -> Tensor:
    return logits > 0
