"""The JAX example beside Rejax's PPO on 4x4-2bit, in CPU seconds.

`bash examples/run.sh rejax` runs this on one core, where Rejax is installed. Both have 64 rectified
hidden units for a move. Neither's time includes compilation or scoring.
"""

import runpy
import statistics
import time
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import rejax
from gymnax.environments import EnvParams, spaces

import qsb_pettingzoo as qsb
from timing import check, finish

example = runpy.run_path(str(Path(__file__).parents[1] / "examples/jax_ppo.py"))
TASK = qsb.tasks()["4x4-2bit"]
CONFIG = TASK.config
LENGTHS = [2**power for power in range(16, 24)]
SEEDS = range(5)

Trained = tuple[float, Any]  # These are the seconds of training, and the policy.


class AsGymnax:
    """`jax_env` as a gymnax environment, with centred inputs. One network plays both roles."""

    default_params = EnvParams()
    game = qsb.jax_env(config=CONFIG)

    def observation_space(self, params: Any) -> Any:
        return spaces.Box(-4, 4, (CONFIG.observation_slices["turn"].stop,))

    def action_space(self, params: Any) -> Any:
        return spaces.Discrete(2**CONFIG.comms_size)

    def reset(self, key: Any, params: Any) -> Any:
        state = self.game.init(key)
        return centred(state.observation), state

    def step(self, key: Any, state: Any, action: Any, params: Any) -> Any:
        played = self.game.step(state, action, key)
        state = jax.lax.cond(played.terminated, lambda: self.game.init(key), lambda: played)
        return centred(state.observation), state, played.reward, played.terminated, {}


def centred(rows: Any) -> Any:
    """Cells, gun and message centred on zero, and the last two scaled up."""
    field, gun, comm = (rows[..., CONFIG.observation_slices[at]] for at in ("field", "gun", "comm"))
    is_bob = gun.sum(axis=-1, keepdims=True)
    hers = (1 - is_bob) * (2 * field - 1)
    parts = [hers, 4 * (gun - is_bob / 16), 3 * is_bob * (2 * comm - 1)]
    return jnp.concatenate([*parts, rows[..., CONFIG.observation_slices["comm"].stop :]], axis=-1)


@cache
def rejax_ppo(games: int) -> Any:
    """Rejax with the best settings that a search on seeds from 100 found."""
    return rejax.PPO.create(
        env=AsGymnax(),
        agent_kwargs={"hidden_layer_sizes": [64], "activation": "relu"},
        total_timesteps=2 * games,
        eval_freq=2 * games,
        num_envs=256,
        num_steps=2,
        num_minibatches=1,
        num_epochs=1,
        learning_rate=0.005,
        ent_coef=0.15,
        gamma=1.0,
        gae_lambda=1.0,
        skip_initial_evaluation=True,
    ).replace(eval_callback=lambda *_: None)


@jax.jit
def rejax_params(ppo: Any, key: Any) -> Any:
    return ppo.train(key)[0].actor_ts.params


def timed(function: Any, *arguments: Any) -> tuple[float, Any]:
    """The CPU seconds of a call that is already compiled, and its result."""
    function.lower(*arguments).compile()
    start = time.process_time()
    result = jax.block_until_ready(function(*arguments))
    return time.process_time() - start, result


def theirs(games: int, seed: int) -> Trained:
    ppo = rejax_ppo(games)
    seconds, params = timed(rejax_params, ppo, jax.random.key(seed))

    def act(turn: Any, seen: Any) -> Any:
        probs = ppo.actor.apply(params, centred(seen.observations), method="_action_dist").probs
        # The game reads only the lowest bits of an action.
        return probs.reshape(len(probs), -1, 2**turn.bits).sum(axis=1).argmax(axis=1)

    return seconds, qsb.policy(act, CONFIG)


def ours(games: int, seed: int) -> Trained:
    arguments = CONFIG, example["updates_for"](games), example["settings_for"](CONFIG)
    seconds, (_, stages) = timed(example["train"], *arguments, jax.random.key(seed))
    return seconds, example["policy_of"](CONFIG, example["at"](stages, -1))


def seconds_to_score(name: str, train: Callable[[int, int], Trained]) -> float:
    """The time of the shortest run, in doublings, whose median score over the seeds is 0.9."""
    for games in LENGTHS:
        seconds, policies = zip(*(train(games, seed) for seed in SEEDS), strict=True)
        scores = [TASK.score(qsb.evaluate(policy).win_rate) for policy in policies]
        print(f"{name}, {games:,} games, {min(seconds):.2f} s:", *(f"{at:.3f}" for at in scores))
        if statistics.median(scores) >= 0.9:
            return float(min(seconds))
    raise SystemExit(f"{name} never reached a score of 0.9")


if __name__ == "__main__":
    rounds = [(ours(2**21, seed)[0], theirs(2**21, seed)[0]) for seed in SEEDS]
    fast, slow = (2**21 / min(seconds) for seconds in zip(*rounds, strict=True))
    print(f"games a CPU second: the example {fast:,.0f}, Rejax {slow:,.0f}")
    check("the example against Rejax, in games a CPU second", fast / slow, 4)
    ratio = seconds_to_score("Rejax", theirs) / seconds_to_score("the example", ours)
    check("Rejax's time to a score of 0.9, over the example's", ratio, 2)
    finish()
