"""PPO, A2C and DQN from Stable-Baselines3, with one network for both players."""

import copy
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from stable_baselines3 import A2C, DQN, PPO
from stable_baselines3.common.logger import Logger
from torch import Tensor, nn

from qsb_baselines.adapters.centred import Centred
from qsb_baselines.adapters.native_env import native_vec_env
from qsb_baselines.adapters.supersuit_env import supersuit_vec_env
from qsb_baselines.learners import imitate, sb3_cloning
from qsb_baselines.learners.base import Learner, Team, load_training_state, training_state
from qsb_baselines.storage.settings import TrainSettings
from qsb_pettingzoo.game.config import GameConfig
from qsb_pettingzoo.support.checks import fits_memory

HIDDEN = 64
STAGES = 20


@dataclass(frozen=True)
class Recipe:
    """Tuned settings. `rows` is the width of the `VecEnv`, and `rollout` the steps between fits."""

    steps: int
    learning_rate: float
    rows: int
    rollout: int
    options: dict[str, Any]


_PPO = {"n_epochs": 2, "batch_size": 2048, "ent_coef": 0.02}
_A2C = {"ent_coef": 0.02, "normalize_advantage": True, "use_rms_prop": False}
_DQN = {"batch_size": 1024, "learning_starts": 0, "target_update_interval": 2048}
RECIPES = {
    ("ppo", "supersuit"): Recipe(573_440, 3e-3, 128, 32, _PPO),
    ("ppo", "native"): Recipe(573_440, 3e-3, 2048, 2, _PPO),
    ("a2c", "supersuit"): Recipe(573_440, 5e-3, 128, 16, _A2C),
    ("a2c", "native"): Recipe(573_440, 5e-3, 1024, 2, _A2C),
    ("dqn", "supersuit"): Recipe(573_440, 2e-3, 128, 4, _DQN),
    ("dqn", "native"): Recipe(573_440, 2e-3, 256, 2, _DQN),
}


class MlpTeam(Team):
    """One hidden layer, and the likeliest action."""

    kind = "mlp"

    def __init__(self, config: GameConfig, hidden: int, relu: bool, per_bit: bool) -> None:
        super().__init__()
        self.arguments = {"hidden": hidden, "relu": relu, "per_bit": per_bit}
        self._width, self._per_bit = config.schedule.width, per_bit
        self.layers = nn.Sequential(
            nn.Linear(config.schedule.size, hidden),
            nn.ReLU() if relu else nn.Tanh(),
            nn.Linear(hidden, 2 * self._width if per_bit else 2**self._width),
        )

    def forward(self, observations: Tensor) -> Tensor:
        scores: Tensor = self.layers(observations)
        if self._per_bit:
            return scores.reshape(-1, self._width, 2).argmax(dim=2)
        best = scores.argmax(dim=1, keepdim=True)
        bits: Tensor = best >> torch.arange(self._width) & 1
        return bits


class Sb3Learner(Learner):
    """Calls `learn` once a stage, at a rate that falls to zero so that the code settles."""

    def __init__(self, config: GameConfig, settings: TrainSettings, seed: int) -> None:
        recipe = RECIPES[settings.algo, settings.vec]
        self._config, self._dqn = config, settings.algo == "dqn"
        if self._dqn and config.actions == "bits":
            raise ValueError(
                f"dqn needs actions='discrete', which the baselines use up to 8 bits a turn; this "
                f"game has {config.schedule.width} and actions='bits', so use ppo or a2c"
            )
        # A rollout holds whole games, so no value is ever guessed from a partner's observation.
        turns = len(config.schedule.turns)
        rollout = -(-recipe.rollout // turns) * turns
        rollouts = -(-(settings.steps or recipe.steps) // (rollout * recipe.rows))
        self.stages = min(STAGES, rollouts)
        self._rollouts, self._rollout_steps = rollouts, rollout * recipe.rows
        self.steps = self.steps_after(self.stages)
        # Through SuperSuit the waiting agent steps too, so a game takes twice as many.
        self.unit = "steps" if settings.vec == "native" else "agent steps"
        self._teacher = imitate.teacher(settings.imitate, config) if settings.imitate else None
        # At the full rate, the first noisy updates would undo what the teacher showed.
        self._rate = settings.learning_rate or recipe.learning_rate / (30 if self._teacher else 1)

        kept = self._rollout_steps
        if self._dqn:
            kept = min(kept * -(-rollouts // self.stages), 100_000)
        floats = (2 * kept + 8 * HIDDEN) * config.schedule.size
        fits_memory(f"{settings.algo} on this field", 4 * floats, "use a smaller field, or dial")
        if settings.vec == "native":
            env = native_vec_env(recipe.rows, config=config)
        else:
            env = supersuit_vec_env(recipe.rows // 2, config=config)
        options: dict[str, Any] = {"gamma": 1.0, "device": "cpu", **recipe.options}
        options["policy_kwargs"] = {
            "net_arch": [HIDDEN],
            "features_extractor_class": Centred,
            "features_extractor_kwargs": {"config": config},
        }
        self._model: Any
        if self._dqn:
            # One-step DQN oscillates, since Alice's reward comes only after Bob's move.
            options |= {"buffer_size": kept, "train_freq": rollout, "n_steps": turns}
            self._model = DQN("MlpPolicy", env, **options)
        else:
            if settings.algo == "ppo" and kept % options["batch_size"]:
                options["batch_size"] = kept // 4
            algorithm = PPO if settings.algo == "ppo" else A2C
            self._model = algorithm("MlpPolicy", env, n_steps=rollout, gae_lambda=1.0, **options)
        self._model.set_logger(Logger(None, []))  # the default one makes a temporary folder

    def train_stage(self, stage: int, seed: int) -> None:
        model, left = self._model, 1 - stage / self.stages
        model.set_random_seed(seed)
        if self._teacher and stage == 0:
            actor = nn.Sequential(self._features(), self._actor())
            sb3_cloning.clone(actor, self._teacher, self._dqn, np.random.default_rng(seed))
            if self._dqn:
                model.q_net_target.load_state_dict(model.q_net.state_dict())
        model.lr_schedule = lambda _: self._rate * left
        if self._dqn:
            # Old games show an old partner; forgetting them also keeps checkpoints small.
            model.replay_buffer.reset()
            model._n_calls = 0
            model.exploration_schedule = lambda _: 0.1 if self._teacher else max(0.1, left**8)
            model.exploration_rate = model.exploration_schedule(left)
        model.learn(self.steps_after(stage + 1) - self.steps_after(stage), log_interval=None)

    def steps_after(self, stages: int) -> int:
        return self._rollouts * stages // self.stages * self._rollout_steps

    def team(self) -> Team:
        team = MlpTeam(self._config, HIDDEN, self._dqn, self._config.actions == "bits")
        team.layers = copy.deepcopy(self._actor())
        self._features().absorb(team.layers.get_parameter("0.weight").data)
        return team

    def state(self) -> dict[str, Tensor]:
        return training_state(self._model.policy, self._model.policy.optimizer)

    def load_state(self, state: Mapping[str, Tensor]) -> None:
        load_training_state(self._model.policy, self._model.policy.optimizer, state)

    def _features(self) -> Centred:
        policy = self._model.policy
        features: Centred = (policy.q_net if self._dqn else policy).features_extractor
        return features

    def _actor(self) -> nn.Sequential:
        """The layers that choose actions, shared with the model."""
        policy = self._model.policy
        if self._dqn:
            return nn.Sequential(*policy.q_net.q_net)
        return nn.Sequential(*policy.mlp_extractor.policy_net, policy.action_net)
