"""Play every stored code, and compare its score with its formula: `python -m scripts.check_codes`.

Each code meets a random bias and noise, on either side of ½. The proof of the two-bit optimum
is also worked out again. The exit status is 1 if anything differs.
"""

import sys

import numpy as np

import qsb_pettingzoo as qsb
from qsb_pettingzoo.strategies.classical import Classical
from qsb_pettingzoo.theory.classical.blocks import Blocks, channel_strength, win_rate
from qsb_pettingzoo.theory.classical.codes import MAX_TABLE_CELLS, Code, TableCode
from qsb_pettingzoo.theory.classical.library import stored
from scripts.search_codes.two_bits import optimal_codes


def agrees(code: Code, rng: np.random.Generator) -> bool:
    """Tables must agree to rounding. Longer codes are sampled, and get about five deviations."""
    noise = rng.choice([0, rng.uniform(0, 0.2)])
    probs = rng.uniform(0.2, 0.8), rng.choice([noise, 1 - noise])
    layout = qsb.GameLayout(1, code.bits, *probs, field_width=code.cells)
    plan = [Blocks(1, code.cells, code)]
    policy = Classical(qsb.GameConfig(layout=layout, actions="bits"), plan)
    games = None if code.cells <= MAX_TABLE_CELLS else max(100, 20_000 // code.cells)
    score = qsb.evaluate(policy, games=games, seed=int(rng.integers(2**32)))
    error = abs(score.win_rate - win_rate(plan, layout, channel_strength(layout.channel_noise)))
    if error > 1e-12 + 1.25 * (score.high - score.low):
        print(f"{layout} is off by {error}")
        return False
    return True


def holds_the_two_bit_optima(cells: int) -> bool:
    tables = [code for code in stored().codes if isinstance(code, TableCode)]
    held = [code.words.tolist() for code in tables if (code.cells, code.bits) == (cells, 2)]
    return all(code.words.tolist() in held for code, _ in optimal_codes(cells))


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    results = [agrees(code, rng) for code in stored().codes]
    print(f"{sum(results)} of {len(results)} codes score what their formulas say")
    proven = all(map(holds_the_two_bit_optima, range(3, MAX_TABLE_CELLS + 1)))
    print(f"The optimal codes of two bits are {'all' if proven else 'NOT all'} stored")
    sys.exit(not (proven and all(results)))
