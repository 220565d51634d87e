"""Hold our strategies against the ceilings, in every game of fair cells up to 16 cells.

Usage: python -m scripts.check_ceilings    (under a minute on one core)
"""

import itertools
import sys
from collections.abc import Iterator

import qsb_pettingzoo as qsb
from qsb_pettingzoo.game.boxes import TSIRELSON_P_HIGH
from qsb_pettingzoo.theory.classical import bounds, planner
from qsb_pettingzoo.theory.quantum import assisted
from qsb_pettingzoo.theory.quantum.ceilings import quantum_bound
from qsb_pettingzoo.theory.quantum.planner import best_use

NOISES = 0.0, 0.01, 0.1
ROUNDING = 1e-13


def richest(layout: qsb.GameLayout) -> qsb.SharedQubits:
    """The qubits with which `best_quantum` wins most."""
    return qsb.SharedQubits(8) if layout.comms_size == 1 else qsb.SharedQubits(4, "all")


def margins(layout: qsb.GameLayout) -> Iterator[float]:
    """How far each strategy stays under each ceiling that binds it, before `limits` rounds any."""
    classical = planner.best_plan(layout)[1]
    yield bounds.classical_bound(layout) - classical
    qubits = richest(layout), qsb.SharedQubits(1), qsb.SharedQubits(2, "all", 0.9)
    uses = [best_use(layout, each) for each in qubits]
    rates = [classical, *(use.win_rate for use in uses if use)]
    boxed = assisted.assisted_win_rates(qsb.GameConfig(layout=layout), TSIRELSON_P_HIGH)
    rates += filter(None, boxed.values())
    yield from ((quantum_bound(layout) or 0) - rate for rate in rates)


def main() -> int:
    broken = 0
    for noise in NOISES:
        proven, gaps = [], {}
        for bits, cells in itertools.combinations_with_replacement(range(1, 17), 2):
            layout = qsb.GameLayout(1, bits, 0.5, noise, field_width=cells)
            if min(margins(layout)) < -ROUNDING:
                print(f"A ceiling is broken in {layout}")
                broken += 1
                continue
            known = qsb.limits(layout=layout, shared=richest(layout))
            gaps[f"{cells} → {bits}"] = (known.quantum_bound or 0) - (known.quantum_best or 0)
            if known.quantum_proven:
                proven.append((cells, bits))
        widest = max(gaps, key=gaps.__getitem__)
        between = [f"{cells} → {bits}" for cells, bits in proven if 1 < bits < cells]
        print(f"noise {noise}: the quantum optimum is proven in {len(proven)} of {len(gaps)} games")
        print(f"  with 1 < m < N: {', '.join(between)}")
        print(f"  the widest gap is {gaps[widest]:.6f}, at {widest}", flush=True)
    return int(broken > 0)


if __name__ == "__main__":
    sys.exit(main())
