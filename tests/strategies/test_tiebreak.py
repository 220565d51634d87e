import itertools

import numpy as np
import pytest

import qsb_pettingzoo as qsb
from qsb_pettingzoo import SharedBoxes
from qsb_pettingzoo.theory.quantum.assisted import assisted_win_rates


def assert_wins(rate, layout, p_high):
    score = qsb.evaluate(qsb.strategy("tiebreak", layout=layout, shared=SharedBoxes.pr(p_high)))
    assert score.exact
    assert score.win_rate == pytest.approx(rate, abs=1e-12)
    assert assisted_win_rates(score.config, p_high)["tiebreak"] == pytest.approx(rate, abs=1e-12)


@pytest.mark.parametrize(("cells", "rate"), [(4, 0.7), (8, 0.640625), (16, 0.59949951171875)])
def test_the_values_of_ssf(cells, rate):
    assert_wins(rate, qsb.GameLayout(1, field_width=cells), 0.8)


def best_by_brute_force(cells, p, noise, p_high):
    """Bob reads two cells through the box and follows the bit on some more; Alice replies best."""
    fields = np.array(list(itertools.product((-1, 1), repeat=cells)))
    probabilities = np.where(fields > 0, p, 1 - p).prod(axis=1)
    box = (2 * p_high - 1) * fields[:, :2] @ np.array([[1, 1], [1, -1]])  # by her setting
    guess = max(p, 1 - p)
    rates = [guess]
    for used in range(2, cells + 1):
        lead = fields[:, 2:used].sum(axis=1, keepdims=True)
        margin = (abs(lead + box) + abs(lead - box)).max(axis=1) / 2 @ probabilities
        rates.append(((used + abs(1 - 2 * noise) * margin) / 2 + (cells - used) * guess) / cells)
    return max(rates)


@pytest.mark.parametrize("cells", [2, 3, 4, 7])
def test_odd_fields_noise_and_bias(cells):
    for p, noise, p_high in itertools.product(
        [0.5, 0.4, 0.8, 1], [0, 0.1, 0.9], [0.05, 0.5, 0.75, 0.85, 1]
    ):
        layout = qsb.GameLayout(1, 1, p, noise, field_width=cells)
        assert_wins(best_by_brute_force(cells, p, noise, p_high), layout, p_high)


@pytest.mark.parametrize("name", ["4x4-box", "4x4-1pair"])
def test_it_stays_under_the_references_with_one_pair(name):
    score = qsb.evaluate(qsb.strategy("tiebreak", shared=SharedBoxes.entangled()))
    # Fourteen cells tie in 3,432 of 2**14 fields, and lead by 14 times that share on average.
    assert score.win_rate == pytest.approx(0.5 + 3432 / 2**14 * (14 + 2**0.5) / 32, abs=1e-12)
    assert score.win_rate < qsb.tasks()[name].reference
