"""One game at a time: `env()` against rock-paper-scissors, and `tournament` against `env()`."""

import contextlib
import io
from functools import partial
from typing import Any

import pettingzoo

import qsb_pettingzoo as qsb
from qsb_pettingzoo.cli.main import main
from timing import best_seconds, check, finish


def play(env: Any, policy: Any = lambda observation: 1) -> None:
    env.reset()
    for _ in env.agent_iter():
        observation, _, terminated, truncated, _ = env.last()
        env.step(None if terminated or truncated else policy(observation))


def tournament(games: int) -> None:
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        if main(f"tournament --boxes 8,4,2,1 --strategies pyramid --games {games}".split()):
            raise RuntimeError("the tournament failed")


rps = pettingzoo.make("aec", "classic/rps-v2", max_cycles=1)
ours, theirs = best_seconds(partial(play, qsb.env()), partial(play, rps))
print(f"env(): {1 / ours:,.0f} games a second")
check("env() against rps-v2 with one cycle", theirs / ours, 4)

pyramid = qsb.strategy("pyramid", shared=qsb.SharedBoxes.entangled((8, 4, 2, 1)))
loop = partial(play, qsb.env(config=pyramid.config), pyramid)
batched, looped = best_seconds(partial(tournament, 200_000), loop, rounds=5, each=0.3)
check("qsb tournament against a loop over env(), 4 × 4 pyramid", looped * 200_000 / batched, 50)
finish()
