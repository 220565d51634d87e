"""How long the JAX example takes to compile, and how `jax_env` grows with batch and field."""

import runpy
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jax

import qsb_pettingzoo as qsb
from timing import best_seconds, check, finish

example = runpy.run_path(str(Path(__file__).parents[1] / "examples/jax_ppo.py"))
KEY = jax.random.key(0)


def compiled(function: Any, *arguments: Any) -> tuple[Any, float]:
    start = time.perf_counter()
    return function.lower(*arguments).compile(), time.perf_counter() - start


def compile_the_example() -> None:
    config = qsb.GameConfig(comms_size=4)
    arguments = config, example["updates_for"](2**22), example["settings_for"](config), KEY
    check("seconds to compile the example", compiled(example["train"], *arguments)[1], 15, True)


def whole_games(count: int, **game: Any) -> tuple[Callable[[], object], int, float]:
    """A function that plays so many games, its memory in bytes, and the seconds to compile it."""
    env = qsb.jax_env(**game)

    def step(state: Any, key: Any) -> Any:
        action = state.observation[: env.config.schedule.width] > 0
        return env.step(state, action, key), state.observation.sum()

    def play(key: Any) -> Any:
        keys = jax.random.split(key, 1 + env.turns)
        return jax.lax.scan(step, env.init(keys[0]), keys[1:])

    keys = jax.random.split(KEY, count)
    batch, seconds = compiled(jax.jit(jax.vmap(play)), keys)
    memory = batch.memory_analysis()
    size = memory.temp_size_in_bytes + memory.output_size_in_bytes
    return lambda: jax.block_until_ready(batch(keys)), size, seconds


compile_the_example()
(small, few_bytes, _), (large, many_bytes, _) = whole_games(4096), whole_games(40_960)
short, long = best_seconds(small, large)
print(f"jax_env: {4096 / short:,.0f} games a second")
check("ten times the batch: time per game", long / short / 10, 1, at_most=True)
check("ten times the batch: memory per game", many_bytes / few_bytes / 10, 1, at_most=True)
pyramid = qsb.SharedBoxes.entangled([512 >> level for level in range(10)])
for name, game in {
    "plain": {},
    "with bias, noise and a question": {
        "enemy_probability": 0.3,
        "channel_noise": 0.1,
        "question_size": 10,
    },
    "with a pyramid of boxes": {"shared": pyramid, "actions": "bits"},
}.items():
    check(
        f"seconds to compile 32 × 32 {name}", whole_games(256, field_size=32, **game)[2], 30, True
    )
finish()
