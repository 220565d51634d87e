"""TorchRL's Gymnasium adapters on the Team view: one game at a time, and the batch engine.

Usage: python examples/gym_views_in_torchrl.py [SEED]
"""

import math
import sys

import gymnasium
import torch
from torchrl.envs import GymEnv, GymWrapper

import qsb_pettingzoo as qsb

SEED = int(sys.argv[1]) if sys.argv[1:] else 0
majority = qsb.strategy("majority")
expected = qsb.limits().majority


def policy(observations):
    return torch.as_tensor(majority(observations.numpy()))


vector = gymnasium.make_vec("qsb/Team-v0", 64, autoreset_mode="SameStep")
for name, env, steps in [
    ("GymEnv", GymEnv("qsb/Team-v0", categorical_action_encoding=True), 4000),
    ("GymWrapper", GymWrapper(vector, categorical_action_encoding=True), 200),
]:
    env.set_seed(SEED)
    after = env.rollout(steps, policy, break_when_any_done=False)["next"]
    games, rate = int(after["done"].sum()), float(after["reward"][after["done"]].mean())
    print(f"{name}: majority won {rate:.4f} of {games} games, and should win {expected:.4f}")
    if 2 * games != after["done"].numel() or abs(rate - expected) > 2 / math.sqrt(games):
        sys.exit(f"{name}: the rollout lost steps or rewards")
