"""Train one PPO policy for both agents on a probe, through SuperSuit, and score it."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import supersuit
from gymnasium import spaces
from pettingzoo import ParallelEnv
from sb3_contrib import RecurrentPPO
from stable_baselines3 import PPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.vec_env import VecEnv

from qsb_baselines.adapters.vec_envs import through_supersuit
from qsb_baselines.learners.seeds import isolated
from qsb_pettingzoo.sanity import env_creator


@dataclass(frozen=True)
class Recipe:
    """How PPO is set up for one probe."""

    max_steps: int = 300_000  # One step is one tick of one agent.
    copies: int = 16
    ticks: int = 16  # Each copy makes this many between two updates.
    learning_rate: float = 0.01
    entropy: float = 0.02
    gamma: float = 1.0
    recurrent: bool = False
    # Training ends once the latest games average a score that is well clear of the pass mark.
    stop_score: float = 0.97
    stop_games: int = 256
    test_games: int = 1024


RECIPES = {
    "bandit": Recipe(),
    "multiagent": Recipe(),
    "spaces": Recipe(),
    "password": Recipe(ticks=40),
    # With less entropy, a bit's answer can turn constant before the LSTM has learned to hold it.
    "memory": Recipe(
        max_steps=120_000, copies=32, ticks=6, entropy=0.25, gamma=0.0, recurrent=True
    ),
    # An update needs whole games, and each round's reward already says all there is to know.
    "stochastic": Recipe(
        copies=4,
        ticks=1000,
        learning_rate=0.002,
        entropy=0.0,
        gamma=0.0,
        stop_score=0.95,
        stop_games=4,
        test_games=16,
    ),
    "squared": Recipe(learning_rate=0.003, entropy=0.05, stop_games=512),
}


def flattened(env: ParallelEnv[str, Any, Any]) -> Any:
    """Give a probe with `Dict` spaces flat float32 observations and `MultiDiscrete` actions."""
    env = supersuit.observation_lambda_v0(
        env,
        lambda seen, space: np.asarray(spaces.flatten(space, seen), np.float32),
        lambda space: spaces.Box(-1, 1, (spaces.flatdim(space),)),
    )
    return supersuit.action_lambda_v1(
        env,
        lambda action, space: dict(zip(space, action, strict=True)),
        lambda space: spaces.MultiDiscrete([part.n for part in space.values()]),
    )


def learn(
    name: str, seed: int, max_steps: int | None, on_progress: Callable[[float], object]
) -> tuple[float, int]:
    """Train on a probe, and return the mean score over new games and the steps trained.

    At each update, `on_progress` hears how near the score is to ending training, from 0 to 1.
    """
    recipe = RECIPES[name]
    train_seed, test_seed = map(int, np.random.SeedSequence(seed).generate_state(2))
    with isolated(train_seed):
        model = _model(_vec_env(name, recipe.copies), recipe, train_seed)
        model.learn(max_steps or recipe.max_steps, _StopWhenLearned(recipe, on_progress))
        # The games that ended training were picked for being good, so they cannot be the test.
        test_env = _vec_env(name, min(recipe.test_games, 64))
        test_env.seed(test_seed)
        return _mean_score(model, test_env, recipe.test_games), model.num_timesteps


def _vec_env(name: str, copies: int) -> VecEnv:
    env = env_creator(name)()
    return through_supersuit(flattened(env) if name == "spaces" else env, copies)


def _model(env: VecEnv, recipe: Recipe, seed: int) -> PPO | RecurrentPPO:
    settings: dict[str, Any] = {
        "n_steps": recipe.ticks,
        "batch_size": recipe.ticks * env.num_envs // 2,
        "n_epochs": 4,
        "learning_rate": recipe.learning_rate,
        "ent_coef": recipe.entropy,
        "gamma": recipe.gamma,
        "seed": seed,
        "device": "cpu",
    }
    if recipe.recurrent:
        network = {"net_arch": [], "lstm_hidden_size": 32}
        return RecurrentPPO("MlpLstmPolicy", env, policy_kwargs=network, **settings)
    return PPO("MlpPolicy", env, policy_kwargs={"net_arch": [64]}, **settings)


def _mean_score(model: PPO | RecurrentPPO, env: VecEnv, games: int) -> float:
    """Score sampled actions: greedy ones fail `stochastic`, and can pass others by luck."""
    observations: Any = env.reset()
    memory, starts = None, np.ones(env.num_envs, dtype=bool)
    scores: list[float] = []
    while len(scores) < games:
        actions, memory = model.predict(observations, memory, starts, deterministic=False)
        observations, _, starts, infos = env.step(actions)
        scores += _scores(infos)
    return float(np.mean(scores))


def _scores(infos: list[dict[str, Any]]) -> list[float]:
    # Rows alternate between Alice and Bob, who both report their game.
    return [info["score"] for info in infos[::2] if "score" in info]


class _StopWhenLearned(BaseCallback):
    def __init__(self, recipe: Recipe, on_progress: Callable[[float], object]) -> None:
        super().__init__()
        self._latest: deque[float] = deque([0.0] * recipe.stop_games, maxlen=recipe.stop_games)
        self._goal = recipe.stop_score * recipe.stop_games
        self._on_progress = on_progress

    def _on_step(self) -> bool:
        self._latest.extend(_scores(self.locals["infos"]))
        return sum(self._latest) < self._goal

    def _on_rollout_end(self) -> None:
        self._on_progress(sum(self._latest) / self._goal)
