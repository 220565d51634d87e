"""REINFORCE: Alice and Bob learn from the sampled rewards of `batch_env`, and nothing else.

Several restarts train side by side, each on its own games, with an entropy bonus that falls to
zero. A playoff between their deterministic policies picks the one that is stored.
"""

import math
from collections.abc import Callable, Mapping

import numpy as np
import torch
from torch import Tensor

from qsb_baselines.learners import imitate
from qsb_baselines.learners.base import Learner, load_training_state, training_state
from qsb_baselines.learners.networks import Networks
from qsb_baselines.storage.settings import TrainSettings
from qsb_pettingzoo import batch_env
from qsb_pettingzoo.batch.env import BatchEnv
from qsb_pettingzoo.batch.games import bytes_per_game
from qsb_pettingzoo.game.config import GameConfig
from qsb_pettingzoo.support.checks import fits_memory

STAGES = 10
UPDATES = 1200
TAUGHT_UPDATES = 100
HIDDEN = [4]
LEARNING_RATE = 0.025
TAUGHT_LEARNING_RATE = 1e-4
ENTROPY = 0.06  # at the start, over the root of the number of cells
# Settings that froze early would leave the boxes as mere shared noise.
SETTINGS_ENTROPY = 3.0
PLAYOFF_SHARE = 0.3  # games in the last playoff, for each game of training

# Without the pad, a box pays only through an XOR that no gradient leads to. So each restart tries a
# random one as Bob's shot, held fixed for half of the run. Only small fields afford enough tries.
SEARCH_STRENGTH = 4.0
SEARCH_CELLS, SEARCH_RESTARTS, SEARCH_BATCH, SEARCH_UPDATES = 4, 256, 128, 400

Move = tuple[Tensor, Tensor]  # logits and the bits drawn from them, each (R, bits, B)


class Reinforce(Learner):
    """Policy gradients for a separate network on each turn of each player."""

    unit = "games"

    def __init__(self, config: GameConfig, settings: TrainSettings, seed: int) -> None:
        self._config = config = GameConfig(config=config, spaces="uniform")
        schedule, cells = config.schedule, config.layout.cells
        self._teacher = imitate.teacher(settings.imitate, config) if settings.imitate else None
        # A teacher brings its own use of the boxes, and needs a network deep enough to copy it.
        taught = self._teacher is not None
        hidden, pad = (imitate.HIDDEN, False) if taught else (HIDDEN, settings.pad)
        self._entropy = 0.0 if taught else ENTROPY / math.sqrt(cells)
        self._rate = settings.learning_rate or (TAUGHT_LEARNING_RATE if taught else LEARNING_RATE)

        self._batch = max(16, min(128 * max(cells, 4), 2048, 2**22 // cells))
        default = 1 if taught else max(1, min(8, 128 // cells))
        updates = TAUGHT_UPDATES if taught else min(UPDATES, 150 * max(cells, 4))
        self._search = schedule.boxes > schedule.coins and not (pad or taught)
        if self._search and cells <= SEARCH_CELLS:
            self._batch, default, updates = SEARCH_BATCH, SEARCH_RESTARTS, SEARCH_UPDATES
        self._restarts = settings.restarts or default
        games = self._restarts * self._batch
        per_turn = 2 * bytes_per_game(config) + 40 * (sum(hidden) + schedule.width)
        fits_memory(
            f"reinforce with {self._restarts} restart(s) of {self._batch} games",
            games * len(schedule.turns) * per_turn,
            "use a smaller game or fewer restarts",
        )
        if settings.steps:
            updates = math.ceil(settings.steps / games)
        self.stages = min(STAGES, updates)
        self._updates = math.ceil(updates / self.stages)
        self.steps = self.stages * self._updates * games

        self._networks = Networks(config, hidden, pad, self._restarts)
        if self._search:
            self._networks.start_shot_from_random_xor(SEARCH_STRENGTH)
        self._optimizer = torch.optim.Adam(self._networks.parameters(), self._rate, fused=True)
        self._leader = torch.zeros(1, dtype=torch.int64)

    def train_stage(self, stage: int, seed: int) -> None:
        rng = np.random.default_rng(seed)
        if self._teacher is not None and stage == 0:
            imitate.clone(self._networks, self._teacher, rng)
        env = batch_env(self._restarts * self._batch, config=self._config)
        observations = env.reset(seed=int(rng.integers(2**63)))
        for update in range(self._updates):
            left = 1 - (stage + update / self._updates) / self.stages
            observations, rewards, moves = self._play(env, observations, self._networks, _sample)
            self._update(moves, rewards, left)
        # Until the end, the leader is only a point on the learning curve.
        share = PLAYOFF_SHARE if stage == self.stages - 1 else PLAYOFF_SHARE / 50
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
        moves, schedule = [], self._config.schedule
        for played, turn in enumerate(schedule.turns):
            seen = torch.from_numpy(observations).view(-1, self._batch, schedule.size)
            logits = networks.logits(played, seen)
            bits = choose(logits.detach())
            moves.append((logits, bits))
            observations, rewards, _ = env.step(bits.mT.reshape(-1, turn.width).numpy())
        return observations, torch.from_numpy(rewards).float().view(-1, 1, self._batch), moves

    def _update(self, moves: list[Move], rewards: Tensor, left: float) -> None:
        advantages = rewards - rewards.mean(dim=2, keepdim=True)
        gradients = []
        for turn, (logits, bits) in zip(self._config.schedule.turns, moves, strict=True):
            bonus = self._entropy * left * (SETTINGS_ENTROPY if turn.kind == "measure" else 1)
            chances = logits.detach().sigmoid()
            # The derivatives by a logit of its bit's log-probability, and of its entropy.
            score, entropy = bits.float() - chances, logits.detach() * chances * (chances - 1)
            gradients.append((advantages * score + bonus * entropy) / -self._batch)
        learning = slice(-1 if self._search and left > 0.5 else None)
        self._optimizer.zero_grad()
        torch.autograd.backward([logits for logits, _ in moves[learning]], gradients[learning])
        self._optimizer.param_groups[0]["lr"] = self._rate * (0.1 + 0.9 * left)
        self._optimizer.step()

    @torch.no_grad()
    def _playoff(self, games: float, rng: np.random.Generator) -> Tensor:
        """Spend about `games` games on dropping the worse half of the restarts, down to one."""
        alive, totals = torch.arange(self._restarts), torch.zeros(self._restarts)
        rounds = (self._restarts - 1).bit_length()
        for _ in range(rounds):
            networks = self._networks.select(alive)
            env = batch_env(len(alive) * self._batch, config=self._config)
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
