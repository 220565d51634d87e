"""Independent PPO on `qsb.jax_env`, with the game inside `jit` and the seeds under `vmap`.

    python jax_ppo.py --task 4x4-4bit --seeds 5
    qsb-baselines benchmark --algo jax_ppo:jax_ppo --out runs/jax

It needs the jax extra and optax, and plays any talk. The networks are those of `ippo` with
`bob=plain`: each player has one hidden layer, and each turn an output layer and a linear critic.
With `gated`, each turn has its own hidden layer, which is multiplied by gates and then normalised.
In every array the games lie along the last axis, where a CPU can work on many at once.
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
LOUDNESS = 4.0  # One-hot inputs are centred on zero, and multiplied by this.
CLIP_RANGE = 0.2


class Settings(NamedTuple):
    """Each falls to zero in a run. They are traced, so new values need no new compilation."""

    learning_rate: float
    speech_entropy: float
    shot_entropy: float


def settings_for(config, gated=False):
    if gated:
        return Settings(0.012, 0.04, 0.4)
    return Settings(0.02, 0.025, 0.3) if len(config.turns) > 3 else Settings(0.02, 0.04, 0.15)


def symbols_of(turn):
    """A move is S symbols of K values. Alice draws each bit by itself, and Bob all his at once."""
    return (turn.bits, 2) if turn.agent == qsb.ALICE else (1, 2**turn.bits)


def as_number(digits):
    """Turn binary digits (k, B), lowest first, into integers (B,)."""
    return sum(digit.astype(int) << place for place, digit in enumerate(digits))


def features(config, agent, observations):
    """What a player's networks read (F, B) of observations (D, B). The first row is for biases."""
    seen = {name: observations[at] for name, at in config.observation_slices.items()}
    inputs = [jnp.ones_like(observations[:1])]
    one_hots = []
    if agent == qsb.ALICE:
        inputs.append(2 * seen["field"] - 1)
    else:
        one_hots.append(seen["gun"])
    if agent == qsb.BOB or len(config.turns) > 3:  # Alice reads her own bits if she speaks again.
        one_hots += [jnp.stack([1 - bit, bit]) for bit in seen["comm"]]
    if config.question_size:
        question = as_number(seen["question"])
        one_hots.append(jax.nn.one_hot(question, 2**config.question_size, axis=0))
    return jnp.concatenate(inputs + [LOUDNESS * (each - 1 / len(each)) for each in one_hots])


def init_params(config, gated, key):
    """Each player's hidden layer, by name, and what each turn has of its own, by its number."""
    blank = jnp.zeros((config.observation_slices["turn"].stop, 1))
    keys = iter(jax.random.split(key, 2 + 2 * len(config.turns)))

    def layer(outputs, inputs):
        return jax.random.uniform(next(keys), (outputs, inputs), minval=-1) / inputs**0.5

    sizes = {agent: len(features(config, agent, blank)) for agent in (qsb.ALICE, qsb.BOB)}
    params = {agent: layer(HIDDEN, size) for agent, size in sizes.items()}
    for turn in config.turns:
        outputs = np.prod(symbols_of(turn))
        params[str(turn.index)] = {
            "head": 0.1 * layer(outputs, HIDDEN),
            "bias": jnp.zeros((outputs, 1)),
            "critic": jnp.zeros(sizes[turn.agent]),
        }
        if gated:
            params[str(turn.index)]["gated"] = layer(2 * HIDDEN, sizes[turn.agent])
    return params


def forward(params, turn, inputs):
    """The log-probabilities (S, K, B) of the move, and the value (B,)."""
    own = params[str(turn.index)]
    if "gated" in own:
        units, gates = jnp.split(own["gated"] @ inputs, 2)
        hidden = jax.nn.relu(units) * gates
        hidden /= jnp.sqrt((hidden**2).mean(axis=0) + 1e-4)
    else:
        hidden = jax.nn.relu(params[turn.agent] @ inputs)
    logits = own["head"] @ hidden + own["bias"]
    log_probs = jax.nn.log_softmax(logits.reshape(*symbols_of(turn), -1), axis=1)
    return log_probs, own["critic"] @ inputs


class Transition(NamedTuple):
    inputs: jax.Array
    symbols: jax.Array
    log_prob: jax.Array
    value: jax.Array


def log_prob_of(log_probs, symbols):
    is_taken = jnp.arange(log_probs.shape[1])[:, None] == symbols[:, None]
    return jnp.where(is_taken, log_probs, 0).sum(axis=(0, 1))


def rollout(config, params, key):
    """Play a minibatch of whole games. Return each turn's transition, and the rewards (B,)."""
    game = qsb.jax_env(config=config)
    key, deal_key = jax.random.split(key)
    state = jax.vmap(game.init, out_axes=-1)(jax.random.split(deal_key, MINIBATCH))
    step = jax.vmap(game.step, in_axes=(-1, 0, 0), out_axes=-1)
    transitions = []
    for turn in config.turns:
        key, move_key, step_key = jax.random.split(key, 3)
        inputs = features(config, turn.agent, state.observation)
        log_probs, value = forward(params, turn, inputs)
        # One uniform number for each symbol is much cheaper than jax.random.categorical.
        # A GPU would round these sums of probabilities to three digits, but for the precision.
        count, values = symbols_of(turn)
        sums = jnp.matmul(jnp.tri(values - 1, values), jnp.exp(log_probs), precision="highest")
        symbols = (sums < jax.random.uniform(move_key, (count, 1, MINIBATCH))).sum(axis=1)
        transitions.append(Transition(inputs, symbols, log_prob_of(log_probs, symbols), value))
        state = step(state, as_number(symbols), jax.random.split(step_key, MINIBATCH))
    return transitions, state.reward


def ppo_loss(log_probs, value, old, rewards, ent_coef):
    """A game has one reward, at its end, so that is the return of every turn."""
    advantages = rewards - old.value
    advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
    ratio = jnp.exp(log_prob_of(log_probs, old.symbols) - old.log_prob)
    clipped = ratio.clip(1 - CLIP_RANGE, 1 + CLIP_RANGE)
    policy_loss = -jnp.minimum(ratio * advantages, clipped * advantages)
    entropy = -(jnp.exp(log_probs) * log_probs).sum(axis=(0, 1))
    return (policy_loss + (value - rewards) ** 2 - ent_coef * entropy).mean()


@partial(jax.jit, static_argnums=(0, 1, 2))
def train(config, gated, updates, settings, key):
    """Train one seed. Return the first parameters, and those after each stage along a new axis."""
    optimizer = optax.scale_by_adam()

    def loss(params, transitions, rewards, remaining):
        total = 0
        for turn, old in zip(config.turns, transitions, strict=True):
            is_shot = turn == config.turns[-1]
            ent_coef = settings.shot_entropy if is_shot else settings.speech_entropy
            outputs = forward(params, turn, old.inputs)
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
    first = init_params(config, gated, init_key)
    numbers = jnp.arange(updates).reshape(STAGES, -1)
    return first, jax.lax.scan(stage, (first, optimizer.init(first)), numbers)[1]


@partial(jax.jit, static_argnums=(0, 1))
def likeliest_actions(config, turn, params, observations):
    log_probs, _ = forward(params, turn, features(config, turn.agent, observations.T))
    return as_number(log_probs.argmax(axis=1))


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


def jax_ppo(config, seed, steps, *, gated=False):
    """Independent PPO in JAX, as a learner for `qsb-baselines`."""
    updates = updates_for(steps or 2**22)
    settings = settings_for(config, gated)
    first, later = jax.device_get(train(config, gated, updates, settings, jax.random.key(seed)))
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
    train_seeds = jax.vmap(partial(train, config, False, updates_for(2**22), settings_for(config)))
    start = time.perf_counter()
    first, later = jax.device_get(train_seeds(keys))
    print(f"{len(keys)} seeds trained in {time.perf_counter() - start:.1f} s, with compilation")
    for seed in range(len(keys)):
        for name, params in ("untrained", at(first, seed)), ("trained", at(later, (seed, -1))):
            print(f"seed {seed}, {name}:", qsb.evaluate(policy_of(config, params)))


if __name__ == "__main__":
    main()
