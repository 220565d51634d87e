import itertools
import math

import numpy as np
import pytest

import qsb_pettingzoo as qsb
from qsb_pettingzoo.theory.classical.planner import best_plan

# Cells, k, m, p, noise and the optimum, computed without this package.
REFERENCE = [
    (3, 1, 1, 0.5, 0, 0.833333333),
    (4, 1, 1, 0.5, 0.1, 0.75),
    (4, 1, 1, 0.3, 0, 0.85),
    (4, 1, 1, 0.3, 0.2, 0.75),
    (16, 1, 1, 0.5, 0, 0.645263672),
    (16, 2, 1, 0.5, 0, 0.7109375),
    (16, 3, 1, 0.5, 0, 0.8125),
    (16, 1, 2, 0.5, 0, 0.716796875),
    (16, 2, 2, 0.5, 0, 0.8125),
    (16, 2, 1, 0.5, 0.1, 0.66875),
    (16, 2, 1, 0.3, 0, 0.775),
    (64, 4, 1, 0.5, 0, 0.7109375),
]


def game_of(cells, k, bits, p, noise):
    return qsb.GameConfig(
        layout=qsb.GameLayout(1, bits, p, noise, field_width=cells), question_size=k
    )


def assert_is_the_score(name, rate, config):
    is_small = config.layout.cells <= 16
    score = qsb.evaluate(qsb.strategy(name, config=config), None if is_small else 300, 0)
    assert score.win_rate == pytest.approx(rate, abs=1e-12 + score.high - score.low)


@pytest.mark.parametrize("row", REFERENCE, ids=str)
def test_reference_values(row):
    known = qsb.limits(config=(config := game_of(*row[:5])))
    assert known.proven
    assert known.classical_best == known.classical_bound == pytest.approx(row[5], abs=1e-9)
    assert (known.information_causality, known.quantum_bound, known.quantum_best) == (None,) * 3
    assert_is_the_score("best_classical", known.classical_best, config)


def optimum_by_brute_force(cells, k, bits, p, noise):
    """Try every question and every table of shots for Bob, with Alice's best reply to each."""
    fields = np.array(list(itertools.product((0, 1), repeat=cells)))
    probs = np.where(fields, p, 1 - p).prod(axis=1)
    words = np.array(list(itertools.product((0, 1), repeat=bits)))
    channel = np.where(words[:, None] == words, 1 - noise, noise).prod(axis=2)
    fires = np.array(list(itertools.product((0, 1), repeat=len(words)))) @ channel

    def wins(guns):
        """The best total over some guns. Alice picks her message for each question apart."""
        total = np.zeros((1, len(fields), len(words)))
        for gun in guns:
            right = np.where(fields[:, gun, None], fires[:, None], 1 - fires[:, None])
            total = (total[:, None] + right).reshape(-1, *total.shape[1:])
        return (total.max(axis=2) @ probs).max()

    # Cells are alike, so only the size of a set matters. The largest table would not fit.
    sizes = range(cells + (len(fires) ** cells < 10**5))
    best = [wins(range(size)) for size in sizes]
    questions = itertools.product(range(2**k), repeat=cells)
    splits = {tuple(np.bincount(question)) for question in questions}
    return max(sum(best[n] for n in split) for split in splits if max(split) in sizes) / cells


@pytest.mark.parametrize(
    "sizes",
    [(3, 1, 1), (4, 1, 1), (5, 1, 1), (5, 2, 1), (3, 1, 2), (4, 1, 2), (3, 1, 3), (3, 2, 3)],
    ids=str,
)
def test_against_brute_force(sizes):
    for p, noise in [(0.5, 0), (0.5, 0.1), (0.3, 0), (0.3, 0.2), (0.85, 0.9), (0.1, 0.3), (0, 0.5)]:
        config, optimum = game_of(*sizes, p, noise), optimum_by_brute_force(*sizes, p, noise)
        known = qsb.limits(config=config)
        assert max(known.no_message, known.majority) <= known.classical_best <= optimum + 1e-12
        assert known.classical_bound >= optimum - 1e-12
        assert known.proven or sizes[2] > 1
        assert known.classical_best == pytest.approx(optimum) or not known.proven
        assert_is_the_score("best_classical", known.classical_best, config)
        assert_is_the_score("majority", known.majority, config)


def test_spare_bits_are_a_check_against_noise():
    right = 0.9**3 + 3 * 0.9**2 * 0.1
    known = qsb.limits(config=game_of(4, 2, 3, 0.5, 0.1))
    assert (known.classical_best, known.proven) == (pytest.approx(right), True)
    # Hamming's code on sets of four cells corrects one flip in seven bits.
    assert (
        qsb.limits(config=game_of(8, 1, 7, 0.5, 0.01)).classical_bound
        > 0.99**7 + 7 * 0.99**6 * 0.01
    )


def test_large_fields():
    known = qsb.limits(field_size=64, question_size=12 - 2)  # sets of three and five cells
    assert (known.classical_best, known.proven) == (pytest.approx(0.7109375), False)
    assert 0.7109375 < known.classical_bound < 0.8
    assert qsb.limits(field_size=64, question_size=11, comms_size=2).classical_best == 1


def best_sum(wins, k):
    """The most wins from any split of len(wins) − 1 cells into 2**k sets, by halves."""
    best = wins
    for _ in range(k):
        best = np.array([(best[: total + 1] + best[total::-1]).max() for total in range(len(wins))])
    return best[-1]


def test_an_odd_field_over_1024_cells_is_split_into_odd_sets():
    config = qsb.GameConfig(field_size=33, question_size=8)
    rate = qsb.limits(config=config).classical_best
    assert rate == pytest.approx(0.703857, abs=5e-7)
    assert_is_the_score("best_classical", rate, config)


@pytest.mark.parametrize(
    ("cells", "k", "p", "noise"),
    [(1089, 8, 0.5, 0), (1025, 1, 0.5, 0.1), (1201, 7, 0.4, 0.05), (1300, 3, 0.3, 0)],
)
def test_no_split_of_a_large_field_is_better_with_one_bit(cells, k, p, noise):
    wins, probs = [0.0], [1.0]
    for size in range(1, cells + 1):
        probs = np.convolve(probs, [1 - p, p])  # by the number of enemies
        lead = probs @ np.abs(2 * np.arange(size + 1) - size)
        wins.append(max(size / 2 + (0.5 - noise) * lead, wins[-1] + 1 - p))
    rate = qsb.limits(config=game_of(cells, k, 1, p, noise)).classical_best
    assert rate == pytest.approx(best_sum(np.array(wins), k) / cells, abs=1e-11)


@pytest.mark.parametrize(("cells", "k", "bits"), [(74, 2, 12), (71, 2, 12), (1089, 8, 4)])
def test_no_split_is_better_with_several_bits(cells, k, bits):
    wins = np.zeros(cells + 1)
    for size in range(1, min(cells, 40) + 1):
        layout = qsb.GameLayout(1, min(bits, size), field_width=size)
        wins[size] = size * best_plan(layout)[1]
    known = qsb.limits(layout=qsb.GameLayout(1, bits, field_width=cells), question_size=k)
    assert known.classical_best >= best_sum(wins, k) / cells - 1e-12


def test_the_tasks_never_change():
    majority = [0.5 + math.comb(cells - 1, cells // 2) / 2**cells for cells in (16, 64)]
    frozen = {
        "4x4-ask1": (majority[0], 0.645264),
        "4x4-ask2": (majority[0], 0.710938),
        "4x4-ask4": (majority[0], 1),
        "4x4-ask2-2bit": (0.650284, 0.8125),
        "8x8-ask6": (majority[1], 1),
    }
    assert list(qsb.tasks("dialogue")) == list(frozen)
    for name, task in qsb.tasks("dialogue").items():
        assert (task.floor, task.reference) == pytest.approx(frozen[name], abs=1e-6)
        asking, silent = (qsb.limits(config=task.config, **k) for k in ({}, {"question_size": 0}))
        assert (asking.proven, silent.proven, task.ceiling) == (True, True, task.reference)
        assert (silent.classical_best, asking.classical_best) == pytest.approx(
            frozen[name], abs=1e-6
        )
