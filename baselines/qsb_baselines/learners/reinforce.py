"""REINFORCE on the sampled rewards of `batch_env`. With boxes it has a prior, unless told not to.

Several restarts train side by side, each on its own games, with an entropy bonus that falls to
zero. A playoff between their deterministic policies picks the one that is stored.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal

import numpy as np
import torch
from pydantic import Field
from torch import Tensor
from torch.distributions import Bernoulli

from qsb_baselines.learners import imitate
from qsb_baselines.learners.base import StagedLearner, load_training_state, training_state
from qsb_baselines.learners.networks import Networks
from qsb_baselines.learners.options import Count, Positive, Rate, Share, Weight
from qsb_pettingzoo import batch_env
from qsb_pettingzoo.batch.env import BatchEnv
from qsb_pettingzoo.batch.games import bytes_per_game
from qsb_pettingzoo.game.config import GameConfig
from qsb_pettingzoo.support.checks import fits_memory
from qsb_pettingzoo.support.refusals import BadValueError

Move = tuple[Tensor, Tensor]  # logits and the bits drawn from them, each (R, bits, B)


@dataclass(frozen=True, kw_only=True)
class ReinforceOptions(imitate.ImitationOptions):
    prior: Literal["pad", "search", "none"] = "pad"
    """What is built in for boxes. pad: both players XOR an outcome into the message. search: each
    restart begins with Bob's shot as a random XOR. It is none without boxes, or with imitate."""
    learning_rate: Rate | None = None
    """Adam's at the start; 0.025, or 0.0001 with imitate."""
    final_rate: Share = 0.1
    """The share of that rate which is left at the end."""
    restarts: Count | None = None
    """Networks that train side by side; up to 8, or 256 for a search on up to four cells."""
    hidden: Annotated[tuple[Count, ...], Field(min_length=1)] | None = None
    """Product units in each layer of a turn's network; 4, or 32,16 with imitate."""
    ent_coef: Weight | None = None
    """The entropy bonus at the start; 0.06 / √N, or 0 with imitate."""
    settings_entropy: Weight = 3.0
    """A factor on that bonus for box settings, which are mere shared noise if they freeze early."""
    batch_size: Count | None = None
    """Games of each restart in an update; 128 to 2,048 by the game."""
    updates: Count | None = None
    """The length of the run, unless steps is given; 100 to 1,200 by the game."""
    stages: Count = 10
    """Points of the learning curve, each with a checkpoint."""
    playoff: Positive = 0.3
    """Games of the playoff that picks the restart, for each game of training."""
    curve_playoff: Positive = 0.006
    """The same for the playoff before each earlier point of the curve."""
    search_strength: Weight = 4.0
    """The size of the logits with which a search starts Bob's XOR."""
    search_hold: Share = 0.5
    """The share of the run for which a search holds that XOR fixed."""
    imitate_patience: Count = 200
    """Flawless updates in a row after which a turn counts as copied."""

    def suited(self, config: GameConfig) -> Any:
        """These options with the tuned value for this game in place of each None."""
        cells, schedule = config.layout.cells, config.schedule
        # A teacher brings its own use of the boxes, and needs a network deep enough to copy it.
        options = self.without_idle_imitation()
        if self.imitate or schedule.boxes == schedule.coins:
            options = replace(options, prior="none")
        options = options.idle(options.prior != "search", "search_strength", "search_hold")
        options = options.idle(schedule.boxes == schedule.coins, "settings_entropy")
        if self.imitate:
            options = options.filled(hidden=(32, 16), learning_rate=1e-4, ent_coef=0.0)
            options = options.filled(restarts=1, updates=100)
        if options.prior == "search" and cells <= 4:  # only small fields afford enough tries
            options = options.filled(restarts=256, batch_size=128, updates=400)
        return options.filled(
            hidden=(4,),
            learning_rate=0.025,
            ent_coef=0.06 / math.sqrt(cells),
            restarts=max(1, min(8, 128 // cells)),
            batch_size=max(16, min(128 * max(cells, 4), 2048, 2**22 // cells)),
            updates=min(1200, 150 * max(cells, 4)),
            imitate_updates=4000,
            imitate_rate=0.01,
        )


class Reinforce(StagedLearner):
    """Policy gradients, with a network for each turn of each player, and a prior for boxes."""

    name, version, learns_from, Options = "reinforce", 2, "rewards", ReinforceOptions
    unit = "games"

    def __init__(
        self, config: GameConfig, options: ReinforceOptions, steps: int | None, seed: int
    ) -> None:
        if config.qubits:
            raise BadValueError("reinforce chooses bits, so it cannot measure qubits; use born")
        self.config, self.options, schedule = config, options.suited(config), config.schedule
        self._teacher = imitate.teacher(options.imitate, config) if options.imitate else None
        self._batch, self._restarts = self.options.batch_size, self.options.restarts
        hidden = list(self.options.hidden)
        games = self._restarts * self._batch
        per_turn = 2 * bytes_per_game(config) + 40 * (sum(hidden) + schedule.width)
        fits_memory(
            f"reinforce with {self._restarts} restart(s) of {self._batch} games",
            games * len(schedule.turns) * per_turn,
            "use a smaller game or fewer restarts",
        )
        updates = math.ceil(steps / games) if steps else self.options.updates
        self.stages = min(options.stages, updates)
        self._updates = math.ceil(updates / self.stages)
        self.steps = self.stages * self._updates * games
        self.options = replace(
            self.options, stages=self.stages, updates=self.stages * self._updates
        )
        self.options = self.options.idle(self._restarts == 1, "playoff", "curve_playoff")

        self._networks = Networks(config, hidden, self.options.prior == "pad", self._restarts)
        if self.options.prior == "search":
            self._networks.start_shot_from_random_xor(options.search_strength)
        self._optimizer = torch.optim.Adam(self._networks.parameters(), fused=True)
        self._leader = torch.zeros(1, dtype=torch.int64)

    @classmethod
    def within(cls, config: GameConfig, games: int) -> dict[str, Any]:
        if not config.boxes:  # one wide network does better than several narrow ones
            alone = {"restarts": 1, "hidden": (16,), "learning_rate": 0.008, "batch_size": 2048}
            return {"steps": games, "options": alone | {"stages": 8}}
        small = config.layout.cells <= 4
        options = {"restarts": 8 if small else 2, "batch_size": 512 if small else 1024}
        return {"steps": games * 7 // 8, "options": options | {"stages": 8, "playoff": 0.08}}

    def train_stage(self, stage: int, seed: int) -> None:
        rng = np.random.default_rng(seed)
        if self._teacher is not None and stage == 0:
            self.count(imitate.clone(self._networks, self._teacher, self.options, rng))
        env = batch_env(self._restarts * self._batch, config=self.config)
        observations = env.reset(seed=int(rng.integers(2**63)))
        for update in range(self._updates):
            left = 1 - (stage + update / self._updates) / self.stages
            observations, rewards, moves = self._play(env, observations, self._networks, _sample)
            self._update(moves, rewards, left)
        share = self.options.playoff if stage == self.stages - 1 else self.options.curve_playoff
        self._leader = self._playoff(share * self.steps, rng)

    def team(self) -> Networks:
        return self._networks.select(self._leader)

    def state(self) -> dict[str, Tensor]:
        return training_state(self._networks, self._optimizer) | {"leader": self._leader}

    def load_state(self, state: Mapping[str, Tensor]) -> None:
        load_training_state(self._networks, self._optimizer, state)
        self._leader = state["leader"]

    def _play(
        self,
        env: BatchEnv,
        observations: np.ndarray,
        networks: Networks,
        choose: Callable[[Tensor], Tensor],
    ) -> tuple[np.ndarray, Tensor, list[Move]]:
        """Play a batch of games for each restart; return new games, rewards (R, 1, B) and moves."""
        moves, schedule = [], self.config.schedule
        for played, turn in enumerate(schedule.turns):
            seen = torch.from_numpy(observations).view(-1, self._batch, schedule.size)
            logits = networks.logits(played, seen)
            bits = choose(logits.detach())
            moves.append((logits, bits))
            observations, rewards, _ = env.step(bits.mT.reshape(-1, turn.width).numpy())
        self.count(env.num_envs)
        return observations, torch.from_numpy(rewards).float().view(-1, 1, self._batch), moves

    def _update(self, moves: list[Move], rewards: Tensor, left: float) -> None:
        """One step of Adam, with the share `left` of the run still to come."""
        options, advantages = self.options, rewards - rewards.mean(dim=2, keepdim=True)
        learning = list(zip(self.config.schedule.turns, moves, strict=True))
        if options.prior == "search" and left > 1 - options.search_hold:
            learning.pop()  # Bob's shot stays as it was drawn
        objective = torch.zeros(())
        for turn, (logits, bits) in learning:
            chances = Bernoulli(logits=logits, validate_args=False)
            bonus = options.ent_coef * left
            if turn.kind == "measure":
                bonus *= options.settings_entropy
            gain = advantages * chances.log_prob(bits.float()) + bonus * chances.entropy()
            objective = objective + gain.sum() / self._batch
        self._optimizer.zero_grad()
        (-objective).backward()
        decay = options.final_rate + (1 - options.final_rate) * left
        self._optimizer.param_groups[0]["lr"] = options.learning_rate * decay
        self._optimizer.step()

    @torch.no_grad()
    def _playoff(self, games: float, rng: np.random.Generator) -> Tensor:
        """Spend about `games` games on dropping the worse half of the restarts, down to one."""
        alive, totals = torch.arange(self._restarts), torch.zeros(self._restarts)
        rounds = (self._restarts - 1).bit_length()
        for _ in range(rounds):
            networks = self._networks.select(alive)
            env = batch_env(len(alive) * self._batch, config=self.config)
            observations = env.reset(seed=int(rng.integers(2**63)))
            for _ in range(math.ceil(games / rounds / env.num_envs)):
                observations, rewards, _ = self._play(env, observations, networks, _likeliest)
                totals[alive] += rewards.mean(dim=(1, 2))
            alive = alive[totals[alive].topk(math.ceil(len(alive) / 2)).indices]
        return alive


def _sample(logits: Tensor) -> Tensor:
    return torch.rand_like(logits) < logits.sigmoid()


def _likeliest(logits: Tensor) -> Tensor:
    return logits > 0
