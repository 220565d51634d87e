"""Independent PPO on `qsb.jax_env`, with the game inside `jit` and the seeds under `vmap`.

    python jax_ppo.py --task 4x4-4bit --seeds 5
    qsb-baselines benchmark --algo jax_ppo:jax_ppo --out runs/jax

It needs the jax extra and optax. The networks are those of general `ippo`: each turn has a hidden
layer on the player's own input, an output layer for each transcript so far, and a linear critic. So
they double in size with each bit of the talk. It adds no bias to PPO. In every array the games lie
along the last axis, where a CPU can work on many at once.
"""

import argparse
import time
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax

import qsb_pettingzoo as qsb

STAGES = 8  # The learning curve has so many points.
MINIBATCH = 2048  # Each step of Adam has so many fresh games.
MINIBATCHES = 2  # The same players play so many of those.
HIDDEN = 64
CLIP_RANGE = 0.2


class Settings(NamedTuple):
    """Each falls to zero in a run. They are traced, so new values need no new compilation."""

    learning_rate: float
    speech_entropy: float
    shot_entropy: float


def settings_for(config):
    """One setting for each track, by the number of turns."""
    one_way, dialogue = Settings(0.01, 0.04, 0.5), Settings(0.007, 0.03, 0.09)
    return {2: one_way, 3: dialogue}.get(len(config.turns), Settings(0.005, 0.12, 0.66))


def init_params(config, key):
    """A network and a critic for each turn."""
    cells = config.layout.cells
    params = []
    for turn, (first, second) in zip(
        config.turns, jax.random.split(key, (len(config.turns), 2)), strict=True
    ):
        outputs = turn.transcripts * 2**turn.bits
        network = {
            "hidden": jax.random.normal(first, (HIDDEN, cells)) / cells**0.5,
            "hidden_bias": jnp.zeros((HIDDEN, 1)),
            "output": jax.random.normal(second, (outputs, HIDDEN)) / HIDDEN**0.5,
            "output_bias": jnp.zeros((outputs, 1)),
            "critic": jnp.zeros(config.observation_slices["turn"].stop),
        }
        params.append(network)
    return params


def logits_of(network, turn, inputs):
    """The logits (transcripts, moves, B) for inputs (N, B)."""
    units = jax.nn.relu(network["hidden"] @ inputs + network["hidden_bias"])
    logits = network["output"] @ units + network["output_bias"]
    return logits.reshape(turn.transcripts, 2**turn.bits, -1)


def forward(config, params, turn, observations):
    """The log probabilities (moves, B) and the values (B,), for observations (D, B)."""
    network = params[turn.index]
    seen = config.parse(turn, observations.T)
    cells = config.layout.cells
    if turn.agent == qsb.ALICE:
        logits = logits_of(network, turn, 2 * seen.own.T - 1)
        is_said = jnp.arange(turn.transcripts)[:, None, None] == seen.transcript
        log_probs = jax.nn.log_softmax(jnp.where(is_said, logits, 0).sum(axis=0), axis=0)
    else:
        # Bob has few inputs, so his network runs once for each gun, and the games look it up.
        logits = logits_of(network, turn, (jnp.eye(cells) - 1 / cells) * cells**0.5)
        table = jax.nn.log_softmax(logits, axis=1).transpose(0, 2, 1).reshape(-1, 2**turn.bits)
        guns = jnp.where(seen.own.T > 0, jnp.arange(cells)[:, None], 0).sum(axis=0)
        log_probs = table[seen.transcript * cells + guns].T
    return log_probs, network["critic"] @ observations


class Transition(NamedTuple):
    observations: jax.Array
    moves: jax.Array
    log_prob: jax.Array
    value: jax.Array


def log_prob_of(log_probs, moves):
    return jnp.where(jnp.arange(len(log_probs))[:, None] == moves, log_probs, 0).sum(axis=0)


def draw(probs, uniforms):
    """Moves (B,) from their probabilities (moves, B). This is cheaper than `random.categorical`."""
    # A GPU would round these sums of probabilities to three digits, but for the precision.
    sums = jnp.matmul(jnp.tri(len(probs) - 1, len(probs)), probs, precision="highest")
    return (sums < uniforms).sum(axis=0)


def rollout(config, params, key):
    """Play a minibatch of whole games. Return each turn's transition, and the rewards (B,)."""
    game = qsb.jax_env(config=config)
    deal_key, move_key, *step_keys = jax.random.split(key, 2 + game.turns)
    state = jax.vmap(game.init, out_axes=-1)(jax.random.split(deal_key, MINIBATCH))
    step = jax.vmap(game.step, in_axes=(-1, 0, 0), out_axes=-1)
    uniforms = jax.random.uniform(move_key, (game.turns, MINIBATCH))
    transitions = []
    for turn, step_key in zip(config.turns, step_keys, strict=True):
        log_probs, value = forward(config, params, turn, state.observation)
        moves = draw(jnp.exp(log_probs), uniforms[turn.index])
        log_prob = log_prob_of(log_probs, moves)
        transitions.append(Transition(state.observation, moves, log_prob, value))
        state = step(state, moves, jax.random.split(step_key, MINIBATCH))
    return transitions, state.reward


def ppo_loss(log_probs, value, old, rewards, ent_coef):
    """A game has one reward, at its end, so that is the return of every turn."""
    advantages = rewards - old.value
    advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
    ratio = jnp.exp(log_prob_of(log_probs, old.moves) - old.log_prob)
    clipped = ratio.clip(1 - CLIP_RANGE, 1 + CLIP_RANGE)
    policy_loss = -jnp.minimum(ratio * advantages, clipped * advantages)
    entropy = -(jnp.exp(log_probs) * log_probs).sum(axis=0)
    return (policy_loss + (value - rewards) ** 2 - ent_coef * entropy).mean()


@partial(jax.jit, static_argnums=(0, 1))
def train(config, updates, settings, key):
    """Train one seed. Return the first parameters, and those after each stage along a new axis."""
    optimizer = optax.scale_by_adam(b2=0.98)

    def loss(params, transitions, rewards, remaining):
        total = 0
        for turn, old in zip(config.turns, transitions, strict=True):
            is_shot = turn == config.turns[-1]
            ent_coef = settings.shot_entropy if is_shot else settings.speech_entropy
            outputs = forward(config, params, turn, old.observations)
            total += ppo_loss(*outputs, old, rewards, ent_coef * remaining)
        return total

    def update(carry, number):
        remaining = 1 - number / updates
        old_params = carry[0]

        def learn(carry, key):
            params, moments = carry
            gradients = jax.grad(loss)(params, *rollout(config, old_params, key), remaining)
            changes, moments = optimizer.update(gradients, moments)
            params = optax.tree.add_scale(params, -settings.learning_rate * remaining, changes)
            return (params, moments), None

        keys = jax.random.split(jax.random.fold_in(key, number), MINIBATCHES)
        return jax.lax.scan(learn, carry, keys)

    def stage(carry, numbers):
        carry, _ = jax.lax.scan(update, carry, numbers)
        return carry, carry[0]

    key, init_key = jax.random.split(key)
    first = init_params(config, init_key)
    numbers = jnp.arange(updates).reshape(STAGES, -1)
    return first, jax.lax.scan(stage, (first, optimizer.init(first)), numbers)[1]


@partial(jax.jit, static_argnums=(0, 1))
def likeliest_actions(config, turn, params, observations):
    log_probs, _ = forward(config, params, turn, observations.T)
    return log_probs.argmax(axis=0)


def policy_of(config, params):
    """The deterministic players."""

    def act(turn, seen):
        # Each new shape costs a compilation, so the rows are padded to one of a few.
        count = len(seen.observations)
        padding = -count % (128 if count <= 128 else 2048)
        padded = np.pad(seen.observations, [(0, padding), (0, 0)])
        return np.asarray(likeliest_actions(config, turn, params, padded))[:count]

    return qsb.policy(act, config)


def at(params, index):
    """One stage, or one seed, of stacked parameters."""
    return jax.tree.map(lambda weights: weights[index], params)


def updates_for(games):
    """The most updates in equal stages that take no more games than this, but one a stage."""
    return max(1, games // (MINIBATCH * MINIBATCHES * STAGES)) * STAGES


def jax_ppo(config, seed, steps):
    """Independent PPO in JAX, as a learner for `qsb-baselines`."""
    updates = updates_for(steps or 2**22)
    settings = settings_for(config)
    first, later = jax.device_get(train(config, updates, settings, jax.random.key(seed)))
    yield 0, policy_of(config, first)
    for stage in range(STAGES):
        games = (stage + 1) * updates // STAGES * MINIBATCHES * MINIBATCH
        yield games, policy_of(config, at(later, stage))


jax_ppo.label = "IPPO in JAX"
jax_ppo.learns_from = "rewards"
jax_ppo.coupling = "none"
jax_ppo.division = "general"


def main():
    playable = [name for name, task in qsb.tasks().items() if not task.config.shared]
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--task", default="4x4-4bit", choices=playable)
    parser.add_argument("--seeds", type=int, default=5)
    arguments = parser.parse_args()
    config = qsb.GameConfig(task=arguments.task)
    keys = jax.vmap(jax.random.key)(jnp.arange(arguments.seeds))
    train_seeds = jax.vmap(partial(train, config, updates_for(2**22), settings_for(config)))
    start = time.perf_counter()
    first, later = jax.device_get(train_seeds(keys))
    print(f"{len(keys)} seeds trained in {time.perf_counter() - start:.1f} s, with compilation")
    for seed in range(len(keys)):
        for name, params in ("untrained", at(first, seed)), ("trained", at(later, (seed, -1))):
            print(f"seed {seed}, {name}:", qsb.evaluate(policy_of(config, params)))


if __name__ == "__main__":
    main()
