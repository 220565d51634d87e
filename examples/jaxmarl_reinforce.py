"""Train one network for both agents by REINFORCE on JaxMARL's interface, and score it exactly.

Usage: python examples/jaxmarl_reinforce.py [SEED]
"""

import sys

import flax.linen as nn
import jax
import jax.numpy as jnp
import optax
from jaxmarl.wrappers.baselines import LogWrapper

import qsb_pettingzoo as qsb

GAMES, UPDATES = 1024, 600
env = LogWrapper(qsb.jaxmarl_env(field_size=2))
network = nn.Sequential([nn.Dense(64), nn.tanh, nn.Dense(env.action_space(qsb.BOB).n)])
optimizer = optax.adam(optax.linear_schedule(0.01, 0, UPDATES))


def log_probs(params, observations):
    return nn.log_softmax(network.apply(params, 2 * observations - 1))


def play(params, key):
    """One game: the log-probability of its two moves, their entropy, and its return."""
    keys, log_prob, entropy = iter(jax.random.split(key, 5)), 0, 0
    observations, state = env.reset(next(keys))
    for mover in env.agents:  # the waiting agent's action is ignored
        logs = log_probs(params, observations[mover])
        action = jax.random.categorical(next(keys), logs)
        log_prob, entropy = log_prob + logs[action], entropy - jnp.exp(logs) @ logs
        actions = dict.fromkeys(env.agents, action)
        observations, state, _, _, info = env.step(next(keys), state, actions)
    return log_prob, entropy, info["returned_episode_returns"][0]


def loss(params, key):
    log_prob, entropy, returns = jax.vmap(play, (None, 0))(params, jax.random.split(key, GAMES))
    return -((returns - returns.mean()) * log_prob + 0.03 * entropy).mean()


def update(carry, key):
    params, moments = carry
    changes, moments = optimizer.update(jax.grad(loss)(params, key), moments)
    return (optax.apply_updates(params, changes), moments), None


def win_rate(params):
    return qsb.evaluate(lambda rows: log_probs(params, rows).argmax(-1), config=env.config).win_rate


if __name__ == "__main__":
    keys = jax.random.split(jax.random.key(int(sys.argv[1]) if sys.argv[1:] else 0), UPDATES + 1)
    params = network.init(keys[0], jnp.zeros(env.observation_space(qsb.BOB).shape))
    print(f"untrained: {win_rate(params):.6f}")
    (params, _), _ = jax.lax.scan(update, (params, optimizer.init(params)), keys[1:])
    print(f"exact win rate: {win_rate(params):.6f}")
