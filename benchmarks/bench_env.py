"""One game at a time: our forms against rock-paper-scissors, and `tournament` against `env()`."""

import contextlib
import io
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pettingzoo

import qsb_baselines as qb
import qsb_pettingzoo as qsb
from qsb_baselines.adapters.vec_envs import through_supersuit
from qsb_pettingzoo.cli.main import main
from timing import best_seconds, check, finish


def play(env: Any, policy: Any = lambda observation: 1) -> None:
    env.reset()
    for _ in env.agent_iter():
        observation, _, terminated, truncated, _ = env.last()
        env.step(None if terminated or truncated else policy(observation))


def play_parallel(env: Any) -> None:
    env.reset()
    while env.agents:
        env.step(dict.fromkeys(env.agents, 1))


def play_vector(env: Any) -> Callable[[], object]:
    """A function that plays the two ticks of a game in every copy."""
    env.reset()
    actions = np.ones(env.num_envs, int)
    return lambda: (env.step(actions), env.step(actions))


def rps(form: str, cycles: int) -> Any:
    return pettingzoo.make(form, "classic/rps-v2", max_cycles=cycles)


def tournament(games: int) -> None:
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        if main(f"tournament --boxes 8,4,2,1 --strategies pyramid --games {games}".split()):
            raise RuntimeError("the tournament failed")


ours, theirs = best_seconds(partial(play, qsb.env()), partial(play, rps("aec", 1)))
print(f"env(): {1 / ours:,.0f} games a second")
check("env() against rps-v2 with one cycle", theirs / ours, 6)

# Both have six moves: the talk has five and the shot.
talk = qsb.env(config=qsb.tasks()["4x4-halves"].config)
ours, theirs = best_seconds(partial(play, talk), partial(play, rps("aec", 3)))
check("a five-turn talk in env() against rps-v2 with three cycles", theirs / ours, 2)

rivals = qsb.parallel_env(), rps("parallel", 2)
ours, theirs = best_seconds(*(partial(play_parallel, env) for env in rivals))
check("parallel_env() against parallel rps-v2 with two cycles", theirs / ours, 8)

rivals = qb.supersuit_vec_env(8), through_supersuit(rps("parallel", 2), 8)
ours, theirs = best_seconds(*map(play_vector, rivals))
check("supersuit_vec_env(8) against that rps-v2 in the same wrappers", theirs / ours, 2)

pyramid = qsb.strategy("pyramid", shared=qsb.SharedBoxes.entangled((8, 4, 2, 1)))
loop = partial(play, qsb.env(config=pyramid.config), pyramid)
batched, looped = best_seconds(partial(tournament, 200_000), loop, rounds=5, each=0.3)
check("qsb tournament against a loop over env(), 4 × 4 pyramid", looped * 200_000 / batched, 50)
finish()
