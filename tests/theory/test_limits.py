import csv
import itertools
import math
from fractions import Fraction
from pathlib import Path

import pytest
from scipy import stats

import qsb_pettingzoo as qsb
from qsb_pettingzoo.scenarios import Fleet
from qsb_pettingzoo.theory.assisted import hybrid_win_rate, pyramid_rounds, pyramid_win_rate
from support import entropy, optimum_by_brute_force

# Computed independently of this package; the last column says how.
REFERENCE = list(
    csv.DictReader(Path(__file__).with_name("reference-values.csv").read_text().split("\n"))
)
SOURCES = {
    "classical_optimum": ("classical_best", "best_classical"),
    "best_code_found": ("classical_best", "best_classical"),
    "majority": ("majority", "majority"),
    "information_causality": ("information_causality", None),
}


def strip(cells, bits=1, p=0.5, noise=0.0):
    return qsb.GameLayout(1, bits, p, noise, field_width=cells)


@pytest.mark.parametrize("row", REFERENCE, ids=lambda row: "-".join(list(row.values())[:5]))
def test_reference_values(row):
    cells, expected = int(row["cells"]), pytest.approx(float(row["value"]), abs=1e-8)
    layout = strip(
        cells, int(row["comms_size"]), float(row["enemy_probability"]), float(row["channel_noise"])
    )
    if row["p_high"]:
        name, p_high = row["quantity"], float(row["p_high"])
        shared = qsb.SharedBoxes.pr(p_high, (1,) if name == "hybrid" else pyramid_rounds(cells))
        formula = hybrid_win_rate if name == "hybrid" else pyramid_win_rate
        assert formula(layout, p_high) == expected
    else:
        (limit, name), shared = SOURCES[row["quantity"]], None
        assert getattr(qsb.limits(layout=layout), limit) == expected
    if name:
        score = qsb.evaluate(qsb.strategy(name, layout=layout, shared=shared), seed=0)
        assert (
            score.win_rate == expected
            if score.exact
            else score.low < float(row["value"]) < score.high
        )


@pytest.mark.parametrize("cells", [1, 2, 3, 5, 6])
def test_one_bit_optimum_against_every_strategy(cells):
    for p, noise in itertools.product([0, 0.1, 0.3, 0.45, 0.5, 0.8, 1], [0, 0.05, 0.2, 0.5, 0.9]):
        known = qsb.limits(layout=strip(cells, 1, p, noise))
        assert known.classical_best == pytest.approx(
            optimum_by_brute_force(cells, 1, p, noise), abs=1e-12
        )
        assert (known.proven, known.classical_bound) == (True, known.classical_best)


@pytest.mark.parametrize("cells", [2, 3, 4])
def test_the_true_two_bit_optimum_lies_between_best_and_bounds(cells):
    for p, noise in itertools.product([0.2, 0.5], [0, 0.1, 1]):
        known, best = (
            qsb.limits(layout=strip(cells, 2, p, noise)),
            optimum_by_brute_force(cells, 2, p, noise),
        )
        ceiling = min(known.classical_bound or 1, known.information_causality)
        assert known.classical_best - 1e-12 <= best <= ceiling + 1e-12
        assert not known.proven or known.classical_best == pytest.approx(best)


@pytest.mark.parametrize(("bits", "bound"), [(2, 0.658428), (4, 0.738907), (8, 0.850342), (16, 1)])
def test_sphere_covering(bits, bound):
    known = qsb.limits(comms_size=bits)
    assert known.classical_bound == pytest.approx(bound, abs=1e-6)
    assert (known.proven, known.quantum_bound) == (bits == 16, None)


def test_sphere_covering_against_whole_numbers():
    cells, bits = 3000, 700
    room, distance, total = 2 ** (cells - bits), 0, 0
    while room:
        taken = min(room, math.comb(cells, distance))
        room, total, distance = room - taken, total + taken * distance, distance + 1
    expected = 1 - Fraction(total, cells * 2 ** (cells - bits))
    known = qsb.limits(layout=strip(cells, bits))
    assert known.classical_bound == pytest.approx(float(expected), abs=1e-10)


def test_the_largest_field():
    cells = 2**20
    known = qsb.limits(field_size=1024, channel_noise=0.1)
    assert known.classical_best == pytest.approx(
        0.5 + 0.4 * stats.binom.pmf(cells // 2, cells, 0.5), abs=1e-12
    )
    assert known.quantum_bound == 0.5 + 0.4 / 1024
    assert entropy(known.information_causality, 1 - known.information_causality) == pytest.approx(
        1 - (1 - entropy(0.1, 0.9)) / cells, abs=1e-13
    )
    agrees = 0.501 * stats.binom.sf(cells // 2 - 2, cells - 1, 0.501)
    agrees += 0.499 * stats.binom.cdf(cells // 2 - 1, cells - 1, 0.501)
    assert qsb.limits(field_size=1024, enemy_probability=0.501).majority == pytest.approx(
        agrees, abs=1e-10
    )


@pytest.mark.parametrize(
    ("cells", "bits"), [(7, 4), (23, 7), (100, 37), (1024, 1000), (2**20, 2**18)]
)
def test_the_order_of_the_limits(cells, bits):
    for p, noise in [(0.5, 0), (0.5, 0.5), (0.2, 0), (0.9, 0.25), (0, 0.75), (0.5, 0.75)]:
        known = qsb.limits(layout=strip(cells, bits, p, noise))
        chain = [max(known.no_message, known.majority), known.classical_best]
        chain += [known.classical_bound or known.classical_best, known.information_causality, 1]
        assert all(low <= high + 1e-10 for low, high in itertools.pairwise(chain)), (
            p,
            noise,
            chain,
        )


@pytest.mark.parametrize("strength", [2e-8, 1e-6, 1e-12, 1e-3])
def test_information_causality_on_an_almost_dead_channel(strength):
    # 1 − h((1 − s) / 2) tends to s² / ln 4, so the bound tends to ½ + s / (2 √N).
    known = qsb.limits(channel_noise=(1 - strength) / 2)
    assert known.information_causality == pytest.approx(
        0.5 + strength / 8, abs=1e-6 * strength + 3e-16
    )
    assert known.classical_best <= known.quantum_bound <= known.information_causality


def test_none_where_a_formula_does_not_hold():
    assert set(vars(qsb.limits(fields=Fleet())).values()) == {None, False}
    assert qsb.limits(enemy_probability=0.4).quantum_bound is None
    assert qsb.limits(comms_size=2, channel_noise=0.1).classical_bound is None
    assert qsb.limits(shared=qsb.SharedBoxes.pr(1, (40,))) == qsb.limits()
