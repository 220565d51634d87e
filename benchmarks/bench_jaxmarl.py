"""`jaxmarl_env` beside JaxMARL's `switch_riddle`. `bash examples/run.sh jaxmarl` runs this."""

import importlib.util
import sys
from collections.abc import Callable
from typing import Any

import jax

import qsb_pettingzoo as qsb
from timing import best_seconds, check, finish

GAMES, TICKS = 4096, 64


def rollout(env: Any) -> Callable[[], object]:
    """Actions are drawn beforehand, and every observation is used, so that none is skipped."""
    key = jax.random.key(0)
    moves = jax.random.randint(key, (TICKS, GAMES), 0, 2)

    def tick(carry: Any, inputs: Any) -> Any:
        keys, actions = jax.random.split(inputs[0], GAMES), dict.fromkeys(env.agents, inputs[1])
        seen, state, rewards, *_ = jax.vmap(env.step)(keys, carry[1], actions)
        return (jax.tree.map(jax.numpy.add, carry[0], seen), state), rewards

    @jax.jit
    def play(key: Any, moves: Any) -> Any:
        start = jax.vmap(env.reset)(jax.random.split(key, GAMES))
        return jax.lax.scan(tick, start, (jax.random.split(key, TICKS), moves))

    return lambda: jax.block_until_ready(play(key, moves))


if not importlib.util.find_spec("jaxmarl"):
    print("JaxMARL is not installed here, so run: bash examples/run.sh jaxmarl")
    sys.exit()
jaxmarl = importlib.import_module("jaxmarl")

ours, theirs = best_seconds(rollout(qsb.jaxmarl_env()), rollout(jaxmarl.make("switch_riddle")))
print(f"steps a second: ours {GAMES * TICKS / ours:,.0f}, theirs {GAMES * TICKS / theirs:,.0f}")
check("jaxmarl_env against switch_riddle", theirs / ours, 1)
finish()
