"""A strategy scores the same however the boxes' settings and outcomes are labelled."""

import itertools
import math

import numpy as np
import pytest

import qsb_pettingzoo as qsb
from qsb_pettingzoo import SharedBoxes
from qsb_pettingzoo.theory.quantum.assisted import assisted_win_rates
from support import THREE_CELLS, THREE_TO_ONE

TSIRELSON = (1 + math.sqrt(0.5)) / 2
ROUNDS = {"hybrid": (1,), "tiebreak": (1,), "pyramid": (2, 1), "parity": (4,)}


def score(name, **game):
    return qsb.evaluate(qsb.strategy(name, **game), seed=0).win_rate


def relabelled(table, rng):
    table = rng.permutation(rng.permutation(table), axis=1)
    return table * np.outer(*(rng.choice([-1, 1], size) for size in table.shape))


@pytest.mark.parametrize("name", ROUNDS)
@pytest.mark.parametrize(
    ("shared", "best"),
    [
        (lambda rounds: SharedBoxes.entangled(rounds, bob=[(-1, 0, 1), (1, 0, 1)]), TSIRELSON),
        (lambda rounds: SharedBoxes.pr(0.0, rounds), 1),
    ],
)
def test_two_cells(name, shared, best):
    boxes = 2 if name == "parity" else 1
    rate = score(name, field_size=1, field_width=2, shared=shared((boxes,)))
    assert rate == pytest.approx((1 + (2 * best - 1) ** boxes) / 2, abs=1e-12)


@pytest.mark.parametrize("p", [0.5, 0.8])
@pytest.mark.parametrize("name", ROUNDS)
@pytest.mark.slow
def test_lopsided_boxes_under_any_labels(name, p):
    rng, table = np.random.default_rng(0), np.array([[0.95, 0.6], [0.8, -0.7]])
    tables = [table, *(relabelled(table, rng) for _ in range(6))]
    boxes = [SharedBoxes.from_table(each, ROUNDS[name]) for each in tables]
    rates = [score(name, field_size=2, enemy_probability=p, shared=each) for each in boxes]
    assert rates == pytest.approx([rates[0]] * 7, abs=1e-12)
    if name == "parity":  # the stronger column serves the three cells that the gun is not on
        x = max(p, 1 - p)
        expected = (1 + (0.95 * x + 0.8 * (1 - x)) ** 3 * (0.6 * x + 0.7 * (1 - x))) / 2
        assert rates[0] == pytest.approx(expected, abs=1e-12)


def test_three_to_one_under_any_labels():
    rng, table = np.random.default_rng(0), np.array(THREE_TO_ONE["shared"].table)
    for _ in range(5):
        shared = SharedBoxes.from_table(relabelled(table, rng))
        rate = score("three_to_one", shared=shared, **THREE_CELLS)
        assert rate == pytest.approx((1 + 1 / math.sqrt(3)) / 2, abs=1e-12)


@pytest.mark.parametrize(("p_high", "p"), list(itertools.product([0, 0.2, 0.5], [0.5, 0.35])))
def test_the_formulas_hold_for_boxes_that_are_mostly_wrong(p_high, p):
    for name, cells in [("hybrid", 7), ("tiebreak", 7), ("pyramid", 2)]:
        config = qsb.GameConfig(layout=qsb.GameLayout(1, 1, p, 0.1, field_width=cells))
        rate = score(name, config=config, shared=SharedBoxes.pr(p_high))
        for either in (p_high, 1 - p_high):
            assert rate == pytest.approx(assisted_win_rates(config, either)[name], abs=1e-12)


def test_hybrid_loses_to_majority_on_three_by_three():
    # Blocks of 5 and 4 cells have mean margins of 15/8 and 3/2; one of 9 has 315/128.
    rate = score("hybrid", field_size=3, shared=SharedBoxes.entangled())
    assert rate == pytest.approx(0.5 + math.sqrt(0.5) * (15 / 8 + 3 / 2) / 18, abs=1e-12)
    assert rate < 0.5 + 315 / 128 / 18
