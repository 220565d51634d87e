"""The batch engine against NumPy, against `GameEnv`, and against merely filling its arrays."""

import tracemalloc
from collections.abc import Callable
from functools import partial
from statistics import median
from typing import Any

import numpy as np

import qsb_pettingzoo as qsb
from timing import best_seconds, check, finish

BATCH = 4096
Round = Callable[[], object]  # plays a whole batch of games


def engine(count: int, **game: Any) -> Round:
    batch, actions = qsb.batch_env(count, **game), np.random.default_rng(0).integers(2, size=count)
    batch.reset(0)
    return _each_turn(partial(batch.step, actions), batch.config)


def filling(count: int, **game: Any) -> Round:
    """Fill one array that already exists, once for each turn."""
    config = qsb.GameConfig(**game)
    rows = np.empty((count, config.observation_slices["turn"].stop), np.float32)
    return _each_turn(partial(rows.fill, 1), config)


def _each_turn(step: Round, config: qsb.GameConfig) -> Round:
    def play() -> None:
        for _ in config.schedule.turns:
            step()

    return play


def share_of_fill(**game: Any) -> float:
    """Times differ from one allocation to the next, so each side is the median of seven."""
    rivals = [make(BATCH, **game) for _ in range(7) for make in (engine, filling)]
    seconds = best_seconds(*rivals, rounds=30, each=0.005)
    return median(seconds[1::2]) / median(seconds[::2])


def vectorised(count: int) -> Round:
    """The default game in NumPy: one random bit a cell, no loop, and the same checks."""
    rng, rows = np.random.default_rng(0), np.arange(count)
    actions = rng.integers(2, size=count)

    def checked(moves: Any) -> Any:
        if moves.shape != (count,) or moves.min() < 0 or moves.max() > 1:
            raise ValueError("bad actions")
        return moves

    def play() -> Any:
        fields = np.unpackbits(np.frombuffer(rng.bytes(2 * count), np.uint8)).reshape(count, 16)
        guns = rng.integers(16, size=count)
        alice = np.zeros((count, 36), np.float32)
        alice[:, :16] = fields
        alice[:, 33] = alice[:, 35] = 1
        del alice  # as a caller would, so that its memory is still in the cache for Bob's
        bob = np.zeros((count, 36), np.float32)
        bob[rows, 16 + guns] = 1
        bob[:, 32] = checked(actions)
        bob[:, 34] = bob[:, 35] = 1
        return (fields[rows, guns] == checked(actions)).astype(float)

    return play


def one_by_one() -> Round:
    core = qsb.GameEnv(rng=np.random.default_rng(0))

    def play() -> float:
        core.reset()
        field, _ = core.provide()
        return core.evaluate(core.apply_channel_noise(field[:1])[0])

    return play


ours, numpy, single = best_seconds(engine(BATCH), vectorised(BATCH), one_by_one())
print(f"batch_env({BATCH}): {BATCH / ours:,.0f} games a second")
check("4 × 4 against vectorised NumPy", numpy / ours, 3)
check("4 × 4 against a GameEnv loop", single * BATCH / ours, 500)

for side in (4, 32):
    for p, noise in ((0.5, 0), (0.3, 0), (0.5, 0.1), (0.3, 0.1)):
        share = share_of_fill(field_size=side, enemy_probability=p, channel_noise=noise)
        check(f"{side} × {side}, p = {p}, noise {noise}: share of the speed of fill", share, 0.5)

for name, task in (qsb.tasks("dialogue") | qsb.tasks("interactive")).items():
    check(f"{name}: share of the speed of fill", share_of_fill(config=task.config), 0.4)

sides = [4, 16, 64, 256, 1024]
counts = [2**22 // side**2 for side in sides]  # the same number of cells in every batch
rounds, peaks = [], []
for side, count in zip(sides, counts, strict=True):
    tracemalloc.start()
    rounds.append(engine(count, field_size=side))
    rounds[-1]()
    peaks.append(tracemalloc.get_traced_memory()[1])
    tracemalloc.stop()
times = best_seconds(*rounds, rounds=7)
for side, seconds, peak in list(zip(sides, times, peaks, strict=True))[1:]:
    check(f"{side} × {side}: time per cell, over that of 4 × 4", seconds / times[0], 1, True)
    check(f"{side} × {side}: memory per cell, over that of 4 × 4", peak / peaks[0], 1, True)
finish()
