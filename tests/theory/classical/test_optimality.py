"""Bounds and claims of optimality, against every table that Bob could use."""

import itertools
import math

import numpy as np
import pytest

import qsb_pettingzoo as qsb
from qsb_pettingzoo.theory.classical.bounds import biased_bound, matching_bound
from support import optimum_by_brute_force


def game(cells, bits, p=0.5, noise=0.0):
    return qsb.GameLayout(
        field_width=cells, field_size=1, comms_size=bits, enemy_probability=p, channel_noise=noise
    )


def heard_columns(bits, noise):
    """Every way to shoot at one cell, as its mean ±1 shot by sent message."""
    words = np.array(list(itertools.product((0, 1), repeat=bits)))
    channel = np.where(words[:, None] == words, 1 - noise, noise).prod(axis=2)
    return np.array(list(itertools.product((-1, 1), repeat=2**bits))) @ channel


def optimum_over_columns(cells, bits, p, noise):
    """Cells are exchangeable, so a table is a choice of columns in any order."""
    columns, fields = (
        heard_columns(bits, noise),
        np.array([*itertools.product((-1, 1), repeat=cells)]),
    )
    probs = np.where(fields > 0, p, 1 - p).prod(axis=1)
    tables = itertools.combinations_with_replacement(range(len(columns)), cells - 1)
    others = np.einsum("fc,tcm->mtf", fields[:, 1:], columns[np.array(list(tables))], order="C")
    best = max(
        ((others + np.outer(first, fields[:, 0])[:, None]).max(axis=0) @ probs).max()
        for first in columns
    )
    return 0.5 + best / (2 * cells)


def check_against(optimum, layout):
    known = qsb.limits(layout=layout)
    assert known.classical_best - 1e-14 <= optimum <= known.classical_bound + 1e-14, layout
    assert optimum <= biased_bound(layout), layout
    assert optimum <= (matching_bound(layout) or 1), layout
    assert not known.proven or known.classical_best == pytest.approx(optimum, abs=1e-14), layout


def random_probs(rng):
    p = rng.choice([0.5, rng.random(), rng.random()])
    return float(p), float(rng.choice([0, 1, rng.random(), rng.random(), rng.random() / 10]))


def test_the_two_oracles_agree():
    assert optimum_over_columns(4, 2, 0.35, 0.9) == pytest.approx(
        optimum_by_brute_force(4, 2, 0.35, 0.9), abs=1e-14
    )


@pytest.mark.parametrize("seed", range(8))
def test_random_small_games(seed):
    rng = np.random.default_rng(seed)
    for cells, bits in [(2, 2), (3, 2), (4, 2), (5, 2), (6, 2), (7, 1)]:
        p, noise = random_probs(rng)
        check_against(optimum_over_columns(cells, bits, p, noise), game(cells, bits, p, noise))


@pytest.mark.slow
@pytest.mark.parametrize(("p", "noise"), [(0.85, 0.8)])
def test_three_bits(p, noise):
    check_against(optimum_over_columns(3, 3, p, noise), game(3, 3, p, noise))


def test_where_a_message_starts_to_help():
    # Two bits at noise ¼ give odds of at most 9 to 1.
    useless, useful = (qsb.limits(layout=game(3, 2, p, 0.25)) for p in (0.0999, 0.1001))
    assert (useless.proven, useless.classical_best) == (True, pytest.approx(0.9001, abs=1e-15))
    assert not useful.proven
    assert optimum_over_columns(3, 2, 0.1001, 0.25) > useful.no_message + 1e-6


def two_bit_optimum(cells, noise):
    """For fair cells a column's sign does not matter, and equal columns act through their sum."""
    columns = heard_columns(2, noise)[:8]

    def best(kind, left, margins, probs):
        if not left:
            return margins.max(axis=0) @ probs
        scores = []
        for count in range(left + 1) if kind < 7 else [left]:
            sums = np.outer(columns[kind], np.arange(-count, count + 1, 2))
            ways = [math.comb(count, ones) / 2**count for ones in range(count + 1)]
            more = (margins[:, :, None] + sums[:, None]).reshape(4, -1)
            scores.append(best(kind + 1, left - count, more, np.outer(probs, ways).ravel()))
        return max(scores)

    # The constant column adds nothing, and any other adds at least that.
    return 0.5 + best(1, cells, np.zeros((4, 1)), np.ones(1)) / (2 * cells)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("cells", "noise"), [(7, 0.3), (8, 0.08), (9, 0.93), (10, 0.02), (11, 0.06)]
)
def test_the_two_bit_optimum(cells, noise):
    known = qsb.limits(layout=game(cells, 2, 0.5, noise))
    assert known.proven
    assert known.classical_best == pytest.approx(two_bit_optimum(cells, noise), abs=1e-14)


@pytest.mark.parametrize(("cells", "bits", "noise"), [(9, 3, 0), (16, 4, 0.1), (20, 11, 0.7)])
def test_the_two_bounds_agree_on_fair_cells(cells, bits, noise):
    layout = game(cells, bits, 0.5, noise)
    assert biased_bound(layout) == pytest.approx(matching_bound(layout), abs=1e-7)


def test_the_biased_bound_is_tighter_than_information_causality():
    known = qsb.limits(comms_size=4, enemy_probability=0.7, channel_noise=0.1)
    assert known.classical_bound < known.information_causality - 0.01


def perfect_covering(cells, bits):
    distances = [d for d in range(5) for _ in range(min(math.comb(cells, d), 2 ** (cells - bits)))]
    return 1 - np.mean(distances[: 2 ** (cells - bits)]) / cells


@pytest.mark.parametrize(
    ("cells", "bits"),
    [(15, 11), (16, 8), (23, 12), (24, 12), (31, 26), (64, 58), (3000, 2990), (70_000, 69_984)],
)
def test_perfect_codes_are_found_and_proven(cells, bits):
    known = qsb.limits(layout=game(cells, bits, 0.5, 1))
    assert known.proven
    assert known.classical_best == pytest.approx(perfect_covering(cells, bits), abs=1e-15)


@pytest.mark.slow
def test_how_many_games_are_proven():
    """docs/theory.md gives this count."""
    proven = 0
    for bits, cells in itertools.combinations(range(2, 17), 2):
        known = qsb.limits(layout=game(cells, bits))
        assert known.proven == (
            bits == 2 or known.classical_best > matching_bound(game(cells, bits)) - 1e-9
        )
        proven += known.proven
    assert proven == 77
