"""Independent PPO on `qsb.jax_env`, with the game inside `jit` and the seeds under `vmap`.

    python jax_ppo.py --comms-size 4 --seeds 5
    qsb-baselines benchmark --algo jax_ppo:jax_ppo --out runs/jax

It needs the jax extra and optax, and plays the games in which nothing is shared. Each turn has a
linear actor and a linear critic. Alice reads the field, and any question chooses among her outputs.
Bob reads the message, and his gun chooses among his. In every array the games lie along the last
axis, where a CPU can work on many at once.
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

STAGES = 8  # points of the learning curve


class Settings(NamedTuple):
    updates: int
    batch_size: int
    learning_rate: float  # at the start, like the entropy bonus; both fall to zero
    ent_coef: float
    question_entropy: float = 3.0  # a factor on that bonus for Bob's question
    bob_entropy: float = 3.0  # and one for his shot
    n_epochs: int = 2
    clip_range: float = 0.2


def settings_for(config, games=2**22):
    """The settings of the built-in `ippo`, for a run of at most so many games."""
    cells, batch_size = config.layout.cells, min(4096, max(2, games // 256))
    signal = abs(1 - 2 * config.channel_noise) * (config.comms_size / cells) ** 0.5
    updates = max(1, games // batch_size // STAGES) * STAGES
    if config.question_size:
        return Settings(updates, batch_size, 0.1, ent_coef=0.4 * signal, bob_entropy=1.0)
    return Settings(updates, batch_size, min(0.1, 1 / cells), ent_coef=0.06 * signal)


# The networks. A move is made of S symbols, each with a softmax over K values.


def turns_of(config):
    """By the name of each turn: the symbols in its move, and the bits in a symbol."""
    bits = max(each for each in range(1, 5) if config.comms_size % each == 0)
    asking = {"ask": (1, config.question_size)} if config.question_size else {}
    return asking | {"send": (config.comms_size // bits, bits), "shoot": (1, 1)}


def features(config, turn, observations):
    """What a turn's network reads of observations (D, B): inputs (F, B), and a choice (B,).

    Alice's inputs are her cells as ±1, and the question chooses among her outputs. Bob's gun
    chooses among his. He reads each symbol as a one-hot, which is given by the place of its 1.
    """
    part = {name: observations[at] for name, at in config.observation_slices.items()}
    if turn == "send":
        bias = jnp.ones_like(observations[:1])
        return jnp.concatenate([bias, 2 * part["field"] - 1]), as_number(part["question"])
    gun = (jnp.arange(config.layout.cells)[:, None] * part["gun"]).sum(axis=0).astype(int)
    places, (symbols, bits) = [jnp.zeros_like(gun)], turns_of(config)["send"]  # 0 is his bias
    if turn == "shoot":
        for number, symbol in enumerate(jnp.split(part["comm"], symbols)):
            places.append(1 + (number << bits) + as_number(symbol))
    return jnp.stack(places), gun


def init_params(config, key):
    """Each turn's weights, by choice, output and input. The last output is the critic's."""
    cells, (symbols, bits) = config.layout.cells, turns_of(config)["send"]
    sizes = {
        "ask": (cells, 1),
        "send": (2**config.question_size, 1 + cells),
        "shoot": (cells, 1 + (symbols << bits)),
    }
    params = {}
    for number, (turn, (symbols, bits)) in enumerate(turns_of(config).items()):
        choices, inputs = sizes[turn]
        shape, bound = (choices, (symbols << bits) + 1, inputs), 0.1 / inputs**0.5
        own = jax.random.fold_in(key, number)
        params[turn] = jax.random.uniform(own, shape, minval=-bound, maxval=bound)
    return params


def forward(turn, weights, inputs, choice, symbols):
    """The log-probabilities (S, K, B) of the move, and the value (B,)."""
    if turn != "send":  # a linear map of one-hots is a sum of its columns
        outputs = sum(weights[choice, :, places] for places in inputs).T
    elif len(weights) == 1:
        outputs = weights[0] @ inputs
    else:
        outputs = jnp.take_along_axis(weights @ inputs, choice[None, None], axis=0)[0]
    logits = outputs[:-1].reshape(symbols, -1, len(choice))
    return jax.nn.log_softmax(logits, axis=1), outputs[-1]


def as_number(digits, bits=1):
    """Digits (k, B) of so many bits, lowest first, as integers (B,)."""
    shifted = (digit.astype(int) << bits * place for place, digit in enumerate(digits))
    return sum(shifted, jnp.zeros(digits.shape[1], int))


# Training.


class Transition(NamedTuple):
    inputs: jax.Array
    choice: jax.Array
    symbols: jax.Array
    log_prob: jax.Array
    value: jax.Array


def log_prob_of(log_probs, symbols):
    is_taken = jnp.arange(log_probs.shape[1])[:, None] == symbols[:, None]
    return jnp.where(is_taken, log_probs, 0).sum(axis=(0, 1))


def rollout(game, params, key, batch_size):
    """Play a batch of whole games. Return each turn's transition, and the rewards (B,)."""
    config, transitions = game.config, {}
    key, deal_key = jax.random.split(key)
    state = jax.vmap(game.init, out_axes=-1)(jax.random.split(deal_key, batch_size))
    step = jax.vmap(game.step, in_axes=(-1, 0, 0), out_axes=-1)
    for turn, (count, bits) in turns_of(config).items():
        key, move_key, step_key = jax.random.split(key, 3)
        inputs, choice = features(config, turn, state.observation)
        log_probs, value = forward(turn, params[turn], inputs, choice, count)
        # One uniform number for each symbol is much cheaper than jax.random.categorical.
        # A GPU would round these sums of chances to three digits, but for the precision.
        below = jnp.tri(2**bits - 1, 2**bits)
        cumulative = jnp.matmul(below, jnp.exp(log_probs), precision="highest")
        symbols = (cumulative < jax.random.uniform(move_key, (count, 1, batch_size))).sum(axis=1)
        transitions[turn] = Transition(
            inputs, choice, symbols, log_prob_of(log_probs, symbols), value
        )
        state = step(state, as_number(symbols, bits), jax.random.split(step_key, batch_size))
    return transitions, state.reward


def ppo_loss(turn, weights, old, rewards, ent_coef, clip_range):
    """A game has one reward, at its end, so that is the return of every turn."""
    log_probs, value = forward(turn, weights, old.inputs, old.choice, len(old.symbols))
    advantages = rewards - old.value
    advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
    ratio = jnp.exp(log_prob_of(log_probs, old.symbols) - old.log_prob)
    clipped = ratio.clip(1 - clip_range, 1 + clip_range)
    policy_loss = -jnp.minimum(ratio * advantages, clipped * advantages)
    entropy = -(jnp.exp(log_probs) * log_probs).sum(axis=(0, 1))
    return (policy_loss + (value - rewards) ** 2 - ent_coef * entropy).mean()


@partial(jax.jit, static_argnums=(0, 1))
def train(config, settings, key):
    """Train one seed. Return the first parameters, and those after each stage along a new axis."""
    game, steps = qsb.jax_env(config=config), settings.updates * settings.n_epochs
    optimizer = optax.adam(optax.linear_schedule(settings.learning_rate, 0, steps))

    def loss(params, transitions, rewards, ent_coef):
        factors = {"ask": settings.question_entropy, "send": 1, "shoot": settings.bob_entropy}
        return sum(
            ppo_loss(
                turn, params[turn], old, rewards, ent_coef * factors[turn], settings.clip_range
            )
            for turn, old in transitions.items()
        )

    def update(carry, number):
        params, moments = carry
        batch = rollout(game, params, jax.random.fold_in(key, number), settings.batch_size)
        ent_coef = settings.ent_coef * (1 - number / settings.updates)
        for _ in range(settings.n_epochs):
            changes, moments = optimizer.update(jax.grad(loss)(params, *batch, ent_coef), moments)
            params = optax.apply_updates(params, changes)
        return (params, moments), None

    def stage(carry, numbers):
        carry, _ = jax.lax.scan(update, carry, numbers)
        return carry, carry[0]

    key, init_key = jax.random.split(key)
    first = init_params(config, init_key)
    numbers = jnp.arange(settings.updates).reshape(STAGES, -1)
    return first, jax.lax.scan(stage, (first, optimizer.init(first)), numbers)[1]


# Scoring.


@partial(jax.jit, static_argnums=(0, 1))
def likeliest_actions(config, turn, params, observations):
    count, bits = turns_of(config)[turn]
    log_probs, _ = forward(turn, params[turn], *features(config, turn, observations.T), count)
    return as_number(log_probs.argmax(axis=1), bits)


def policy_of(config, params):
    """The deterministic players, for `qsb.evaluate`. It puts only one turn in each call."""
    parts = config.observation_slices

    def policy(observations):
        is_alice, is_first = observations[0, [parts["role"].start, parts["turn"].start]]
        turn = "send" if is_alice else "ask" if is_first and config.question_size else "shoot"
        # Each new shape costs a compilation, so the rows are padded to a multiple of 2,048.
        padded = np.pad(observations, [(0, -len(observations) % 2048), (0, 0)])
        return np.asarray(likeliest_actions(config, turn, params, padded))[: len(observations)]

    return policy


def at(params, index):
    """One stage, or one seed, of stacked parameters."""
    return jax.tree.map(lambda weights: weights[index], params)


def jax_ppo(config, seed, steps):
    """Independent PPO in JAX, as a learner for `qsb-baselines`."""
    settings = settings_for(config, steps or 2**22)
    first, later = jax.device_get(train(config, settings, jax.random.key(seed)))
    yield 0, policy_of(config, first)
    for stage in range(STAGES):
        games = (stage + 1) * settings.updates // STAGES * settings.batch_size
        yield games, policy_of(config, at(later, stage))


jax_ppo.label = "IPPO in JAX"
jax_ppo.learns_from, jax_ppo.coupling = "rewards", "none"
jax_ppo.prior = "the gun chooses among Bob's outputs, and any question among Alice's"
jax_ppo.plays = ["classical", "dialogue"]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    defaults = {"field-size": 4, "comms-size": 4, "question-size": 0, "seeds": 5, "games": 2**22}
    for flag, default in defaults.items():
        parser.add_argument(f"--{flag}", type=int, default=default)
    game = vars(parser.parse_args())
    seeds, games = game.pop("seeds"), game.pop("games")
    config = qsb.GameConfig(**game)
    settings, start = settings_for(config, games), time.perf_counter()
    keys = jax.vmap(jax.random.key)(jnp.arange(seeds))
    first, later = jax.device_get(jax.vmap(partial(train, config, settings))(keys))
    print(f"{seeds} seeds trained in {time.perf_counter() - start:.1f} s, with compilation")
    for seed in range(seeds):
        untrained, trained = (
            qsb.evaluate(policy_of(config, params), config=config)
            for params in (at(first, seed), at(later, (seed, -1)))
        )
        kind = "exact" if trained.exact else "sampled"
        print(f"seed {seed}: {untrained.win_rate:.6f} untrained, {trained.win_rate:.6f} ({kind})")


if __name__ == "__main__":
    main()
