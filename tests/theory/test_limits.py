import csv
import itertools
import math
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import qsb_pettingzoo as qsb
from qsb_pettingzoo.scenarios import Fleet
from qsb_pettingzoo.theory.classical.bounds import matching_bound
from qsb_pettingzoo.theory.classical.planner import best_plan
from qsb_pettingzoo.theory.quantum.assisted import assisted_win_rates, pyramid_rounds
from support import entropy, optimum_by_brute_force


def read(name):
    return list(csv.DictReader(Path(__file__).with_name(name).read_text().splitlines()))


REFERENCE = read("reference-values.csv")  # computed without this package; the last column says how
LEARNED = read("learned-values.csv")  # exact scores of the codebook learner on 4 × 4, seeds 0 to 4
SOURCES = {
    "classical_optimum": ("classical_best", "best_classical"),
    "majority": ("majority", "majority"),
    "information_causality": ("information_causality", None),
}


def strip(cells, bits=1, p=0.5, noise=0.0):
    return qsb.GameLayout(1, bits, p, noise, field_width=cells)


def each_row(rows):
    return pytest.mark.parametrize("row", rows, ids=lambda row: "-".join(list(row.values())[:5]))


def rows_of(*quantities):
    return each_row([row for row in REFERENCE if row["quantity"] in quantities])


def layout_of(row):
    probs = float(row["enemy_probability"]), float(row["channel_noise"])
    return strip(int(row.get("cells", 16)), int(row["comms_size"]), *probs)


@rows_of(*SOURCES, "hybrid", "pyramid")
def test_reference_values(row):
    layout, expected = layout_of(row), pytest.approx(float(row["value"]), abs=1e-8)
    if row["p_high"]:
        name, p_high = row["quantity"], float(row["p_high"])
        shared = qsb.SharedBoxes.pr(
            p_high, (1,) if name == "hybrid" else pyramid_rounds(layout.cells)
        )
        assert assisted_win_rates(qsb.GameConfig(layout=layout), p_high)[name] == expected
    else:
        (limit, name), shared = SOURCES[row["quantity"]], None
        assert getattr(qsb.limits(layout=layout), limit) == expected
        assert row["quantity"] != "classical_optimum" or qsb.limits(layout=layout).proven
    if name:
        score = qsb.evaluate(qsb.strategy(name, layout=layout, shared=shared), seed=0)
        assert (
            score.win_rate == expected
            if score.exact
            else score.low < float(row["value"]) < score.high
        )


@rows_of("best_code_found")
def test_reference_codes_are_met_or_beaten(row):
    assert qsb.limits(layout=layout_of(row)).classical_best >= float(row["value"]) - 1e-9


@rows_of("classical_bound")
def test_reference_bounds_are_met_or_beaten(row):
    layout, expected = layout_of(row), float(row["value"])
    assert matching_bound(layout) == pytest.approx(expected, abs=1e-6)
    assert qsb.limits(layout=layout).classical_bound <= expected + 1e-6


@each_row(LEARNED)
def test_no_learned_code_is_better(row):
    learned = float(row["best_of_five_seeds"])
    assert qsb.limits(layout=layout_of(row)).classical_best >= learned - 1e-12


@pytest.mark.parametrize("cells", [1, 2, 3, 5, 6])
def test_one_bit_optimum_against_every_strategy(cells):
    for p, noise in itertools.product([0, 0.1, 0.3, 0.45, 0.5, 0.8, 1], [0, 0.05, 0.2, 0.5, 0.9]):
        known = qsb.limits(layout=strip(cells, 1, p, noise))
        assert known.classical_best == pytest.approx(
            optimum_by_brute_force(cells, 1, p, noise), abs=1e-12
        )
        assert (known.proven, known.classical_bound) == (True, known.classical_best)


@pytest.mark.parametrize(("bits", "bound"), [(4, 0.738907), (8, 0.850342), (16, 1)])
def test_sphere_covering(bits, bound):
    known = qsb.limits(comms_size=bits)
    assert known.classical_bound == pytest.approx(bound, abs=1e-6)
    assert known.proven == (bits > 4)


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


def assert_in_order(known):
    chain = [max(known.no_message, known.majority), known.classical_best, known.classical_bound]
    assert all(np.diff([*chain, known.information_causality, 1]) >= 0), known
    if known.quantum_bound is not None:
        assert known.classical_bound <= known.quantum_bound <= known.information_causality, known
    assert not known.proven or known.classical_bound == known.classical_best


@pytest.mark.slow
@pytest.mark.parametrize(("cells", "bits"), [(1, 1), (2, 1), (3, 3), (4, 3), (7, 4)])
def test_rounding_never_breaks_the_order_of_the_limits(cells, bits):
    edges = [0, 1e-300, 1e-12, 5e-9, 0.49999999, 0.5 - 1e-16, 0.5, 0.5 + 1e-13, 1 - 1e-12]
    for p, noise in itertools.product(edges, edges):
        assert_in_order(qsb.limits(layout=strip(cells, bits, p, noise)))


@pytest.mark.slow
@pytest.mark.parametrize(("cells", "bits"), [(23, 7), (100, 37), (1024, 1000), (2**20, 2**18)])
def test_the_order_of_the_limits_on_large_fields(cells, bits):
    for p, noise in [(0.5, 0), (0.5, 0.49999999), (1e-12, 0), (0.9, 0.25), (0.5, 0.75)]:
        assert_in_order(qsb.limits(layout=strip(cells, bits, p, noise)))


def test_a_broken_bound_is_not_hidden(monkeypatch):
    monkeypatch.setattr(
        "qsb_pettingzoo.theory.classical.bounds.matching_bound", lambda layout: 0.733
    )
    with pytest.raises(ArithmeticError, match="0.733"):
        qsb.limits(comms_size=4)


@pytest.mark.parametrize(
    "game",
    [
        {"comms_size": 4, "channel_noise": 0.5 - 1e-15},
        {"comms_size": 8, "channel_noise": 1e-18},
        {"comms_size": 2, "enemy_probability": 0.5 + 1e-15},
        {"comms_size": 4, "enemy_probability": 1e-18},
    ],
)
def test_being_close_to_a_bound_proves_nothing(game):
    assert not qsb.limits(**game).proven


@pytest.mark.parametrize("strength", [2e-8, 1e-6, 1e-12, 1e-3])
def test_information_causality_on_an_almost_dead_channel(strength):
    # 1 − h((1 − s) / 2) tends to s² / ln 4, so the bound tends to ½ + s / (2 √N).
    known = qsb.limits(channel_noise=(1 - strength) / 2)
    assert known.information_causality == pytest.approx(
        0.5 + strength / 8, abs=1e-6 * strength + 3e-16
    )
    assert known.classical_best <= known.quantum_bound <= known.information_causality


def test_none_where_a_formula_does_not_hold():
    assert set(vars(qsb.limits(fields=Fleet(), field_size=17)).values()) == {None, False}
    assert qsb.limits(enemy_probability=0.4).quantum_bound is None
    assert qsb.limits(shared=qsb.SharedBoxes.pr(1, (40,))) == qsb.limits()


@pytest.mark.parametrize(
    ("cells", "bits", "noise"), [(29, 6, 0), (27, 6, 0), (33, 4, 0), (32, 3, 0.1)]
)
def test_no_two_shorter_plans_side_by_side_are_better(cells, bits, noise):
    def wins(cells, bits):
        if not bits:
            return cells / 2
        layout = qsb.GameLayout(1, min(bits, cells), 0.5, noise, field_width=cells)
        return cells * best_plan(layout)[1]

    best = max(
        wins(first, own) + wins(cells - first, bits - own)
        for first in range(1, cells)
        for own in range(bits + 1)
    )
    assert wins(cells, bits) >= best - 1e-9
