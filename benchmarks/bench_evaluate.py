"""The seconds that the default `evaluate` takes on 32 × 32, and on the tasks where Bob speaks."""

import time
from typing import Any

import qsb_pettingzoo as qsb
from timing import check, finish

CELLS = 32 * 32
ROUNDS = {
    "hybrid": [1],
    "parity": [CELLS],
    "pyramid": [CELLS >> level for level in range(1, CELLS.bit_length())],
}


def seconds(name: str, **game: Any) -> float:
    policy, start = qsb.strategy(name, **game), time.perf_counter()
    qsb.evaluate(policy, seed=0)
    return time.perf_counter() - start


qsb.evaluate(qsb.strategy("random", field_size=32, shared=qsb.SharedBoxes.pr(1)), 3)  # compiles
for name in ("random", "simple", "majority", "best_classical"):
    for bits in (1, 8, 12, 13):
        check(
            f"seconds for {name}, m = {bits}",
            seconds(name, field_size=32, comms_size=bits),
            5,
            at_most=True,
        )
for name, rounds in ROUNDS.items():
    taken = seconds(name, field_size=32, shared=qsb.SharedBoxes.entangled(rounds), actions="bits")
    check(f"seconds for {name} with its boxes", taken, 5, at_most=True)
for name, task in (qsb.tasks("dialogue") | qsb.tasks("interactive")).items():
    check(
        f"seconds for best_classical on {name}",
        seconds("best_classical", config=task.config),
        5,
        True,
    )
finish()
