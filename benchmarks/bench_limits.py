"""How long `limits` takes with nothing cached, and how large its data file is."""

import itertools
import subprocess
import sys
import time
from typing import Any

import qsb_pettingzoo as qsb
from qsb_pettingzoo.scenarios import Fleet
from qsb_pettingzoo.theory.classical import blocks, codes, planner
from qsb_pettingzoo.theory.classical.library import FILE
from qsb_pettingzoo.theory.quantum import ceilings
from timing import check, finish

PROBS = [(0.5, 0.0), (0.45, 0.01), (0.3, 0.1)]
FIRST_CALL = """if True:
    import time, qsb_pettingzoo as qsb
    from qsb_pettingzoo.scenarios import Fleet
    start = time.perf_counter()
    qsb.limits(**{game})
    print(time.perf_counter() - start)"""


def seconds(game: dict[str, Any]) -> float:
    for cached in (planner.best_plan, blocks._code_gain, codes._replies, codes._first_flips):
        cached.cache_clear()
    planner._stored_margins.cache_clear()
    ceilings._most_weight.cache_clear()
    start = time.perf_counter()
    qsb.limits(**game)
    return time.perf_counter() - start


def seconds_in_a_new_process(game: dict[str, Any]) -> float:
    script = FIRST_CALL.format(game=game)
    return float(
        subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stdout
    )


def check_slowest(name: str, sizes: list[tuple[int, int, int]]) -> None:
    games = [
        {"field_size": rows, "field_width": cols, "comms_size": bits}
        | {"enemy_probability": p, "channel_noise": noise}
        for (rows, cols, bits), (p, noise) in itertools.product(sizes, PROBS)
    ]
    longest, place = max((seconds(game), place) for place, game in enumerate(games))
    check(f"Seconds for the slowest of {len(games)} games {name}", longest, 2, at_most=True)
    first = seconds_in_a_new_process(games[place])
    check("  as the first call, which loads SciPy", first, 2, at_most=True)


qsb.limits(comms_size=2, enemy_probability=0.3)
check_slowest("up to 16 cells", [(1, n, m) for n in range(1, 17) for m in range(1, n + 1)])
widths = [1, 2, 3, 4, 8, 12, 13, 32, 50, 64, 100, 128, 150, 200, 256, 400, 512, 800, 1013, 1024]
check_slowest("on 32 × 32", [(32, 32, bits) for bits in widths])
for bits in range(1, 5):
    first = seconds_in_a_new_process({"comms_size": bits, "fields": Fleet((3, 2))})
    check(f"Seconds for Fleet((3, 2)) on 4 × 4 with m = {bits}, as the first call", first, 10, True)
check("Megabytes in the data file", FILE.stat().st_size / 1e6, 1, at_most=True)
finish()
