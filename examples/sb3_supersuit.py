"""PPO from Stable-Baselines3 through plain SuperSuit: one network plays both roles.

Usage: python examples/sb3_supersuit.py [SEED]
"""

import sys

import supersuit
from stable_baselines3 import PPO
from stable_baselines3.common.torch_layers import FlattenExtractor
from stable_baselines3.common.utils import set_random_seed

import qsb_pettingzoo as qsb

SEED = int(sys.argv[1]) if sys.argv[1:] else 0
CONFIG = qsb.GameConfig()
COPIES = 64


class Centred(FlattenExtractor):
    """Alice's cells as ±1 and Bob's message as ±4. What a player may not see stays 0."""

    def forward(self, observations):
        parts = CONFIG.observation_slices
        is_alice, is_bob = observations[:, parts["role"]].split(1, dim=1)
        inputs = observations.clone()
        inputs[:, parts["field"]] = is_alice * (2 * observations[:, parts["field"]] - 1)
        inputs[:, parts["comm"]] = is_bob * 4 * (2 * observations[:, parts["comm"]] - 1)
        return inputs


env = supersuit.pettingzoo_env_to_vec_env_v1(qsb.parallel_env(config=CONFIG))
env = supersuit.concat_vec_envs_v1(env, COPIES, base_class="stable_baselines3")

# PPO(seed=...) fails on SuperSuit's adapter, so seed the learner and the games by hand.
# Copy i gets seed + i: without the factor, neighbouring seeds would share most of their games.
set_random_seed(SEED)
env.venv.reset(seed=SEED * COPIES)

model = PPO(
    "MlpPolicy",
    env,
    policy_kwargs={"features_extractor_class": Centred, "net_arch": [64]},
    learning_rate=lambda left: 3e-3 * left,
    n_steps=32,
    batch_size=2048,
    n_epochs=2,
    ent_coef=0.02,
    gamma=1.0,
    gae_lambda=1.0,  # Alice is credited with the shot's reward itself, a tick after her move.
    device="cpu",
)
model.learn(2**18)


def policy(observations):
    return model.predict(observations, deterministic=True)[0]


score = qsb.evaluate(policy, config=CONFIG)
print(f"{'exact' if score.exact else 'sampled'} win rate: {score.win_rate:.4f}")
