"""The ceilings with entanglement: their values, and each step of their proofs."""

import functools
import itertools
import math
import runpy
from pathlib import Path

import numpy as np
import pytest
from scipy import optimize

import qsb_pettingzoo as qsb
from qsb_pettingzoo.theory.quantum import ceilings

# Cells, bits, noise and the ceiling, computed without this package.
REFERENCE = [(3, 2, 0, 0.908248), (4, 2, 0, 0.853553), (5, 2, 0, 0.816228), (4, 2, 0.1, 0.782843)]
REFERENCE += [(16, 2, 0, 0.676777), (4, 3, 0, 0.933013), (6, 3, 0, 0.853553), (16, 4, 0, 0.765345)]
REFERENCE += [(16, 8, 0, 0.868553), (15, 11, 0, 0.940959)]


def strip(cells, bits, noise=0.0):
    return qsb.GameLayout(1, bits, 0.5, noise, field_width=cells)


@pytest.mark.parametrize(("cells", "bits", "noise", "value"), REFERENCE)
def test_reference_values(cells, bits, noise, value):
    known = qsb.limits(layout=strip(cells, bits, noise))
    assert known.quantum_bound == pytest.approx(value, abs=5e-7)
    assert not known.quantum_proven  # it has no qubits


@pytest.mark.parametrize(
    ("cells", "bits", "pairs", "noise"),
    [(3, 2, 2, 0), (4, 2, 2, 0), (4, 2, 2, 0.1), (5, 2, 3, 0), (6, 2, 2, 0.9), (6, 3, 3, 0)],
)
def test_optima_are_proven_only_with_enough_good_pairs(cells, bits, pairs, noise):
    def proven(*qubits):
        game = {"layout": strip(cells, bits, noise), "shared": qsb.SharedQubits(*qubits)}
        return qsb.limits(**game).quantum_proven

    assert proven(pairs, "all") is True
    assert proven(pairs - 1, "all") is False
    assert proven(pairs, "all", 1 - 1e-7) is False


def power(matrix, exponent):
    values, vectors = np.linalg.eigh(matrix)
    return (vectors * values**exponent) @ vectors.conj().T


def random_states(rng, fields, bits, noise, size=3):
    """All that Bob holds (fields, messages, size, size), and his state without the message.

    The entanglement is not maximal, and Alice's measurements are not projective. Each message is
    likelier on the fields that it resembles, so that these strategies are not all poor ones.
    """
    messages = np.array(list(itertools.product((1, -1), repeat=bits)))
    shape = len(fields), len(messages), size, size
    roots = rng.normal(size=shape) + 1j * rng.normal(size=shape)
    liking = np.exp(rng.choice([0, 1, 2]) * fields[:, :bits] @ messages.T)
    effects = roots @ roots.conj().mT * liking[..., None, None]
    scales = np.array([power(total, -0.5) for total in effects.sum(axis=1)])[:, None]
    own = np.diag(rng.dirichlet(np.ones(size)))
    sent = own**0.5 @ scales @ effects @ scales @ own**0.5
    channel = np.where(messages[:, None] == messages, 1 - noise, noise).prod(axis=2)
    return np.einsum("ab,faij->fbij", channel, sent), own


def products(states, reference):
    """⟨X, Y⟩ for each two of these states, where `reference` has one block for each message."""
    roots = np.array([power(block, -0.25) for block in reference])
    flat = (roots @ states @ roots).reshape(len(states), -1)
    return (flat @ flat.conj().T).real


@pytest.mark.parametrize("seed", range(24))
def test_each_step_of_the_proofs_on_random_strategies(seed):
    rng, slack = np.random.default_rng(seed), 1e-9
    bits, noise = 1 + seed % 3, [0, 0.02, 0.2, 0][seed % 4]
    cells, strength = bits + int(rng.integers(3)), 1 - 2 * noise
    fields = np.array(list(itertools.product((1, -1), repeat=cells)))
    states, own = random_states(rng, fields, bits, noise)
    clean, clean_own = random_states(np.random.default_rng(seed), fields, bits, 0)
    means = np.einsum("fy,faij->yaij", fields, states) / len(fields)
    biases = np.abs(np.linalg.eigvalsh(means)).sum(axis=(1, 2))  # of the best Bob

    assert np.linalg.eigvalsh((1 - noise) ** bits * own - states).min() > -slack
    norms = products(means, [own] * 2**bits).diagonal()
    assert (biases**2 <= 2**bits * norms + slack).all()
    overlaps = products(clean, [clean_own] * 2**bits)
    assert -slack <= overlaps.min() <= overlaps.max() <= 1 + slack
    assert norms.sum() <= strength**2 / 2 + slack

    overlaps, numbers = products(states, states.mean(axis=0)), np.arange(len(fields))
    f = overlaps[numbers[:, None], numbers[:, None] ^ numbers].mean(axis=0)
    characters = functools.reduce(np.kron, [[[1, 1], [1, -1]]] * cells)
    coefficients = characters @ f / len(fields)
    assert min(f.min(), coefficients.min()) > -slack
    assert coefficients[0] == pytest.approx(1)
    assert f[0] <= (1 + strength) ** bits + slack
    assert (biases**2 <= coefficients[2 ** np.arange(cells)[::-1]] + slack).all()

    assert 0.5 + biases.mean() / 2 <= qsb.limits(layout=strip(cells, bits, noise)).quantum_bound


def test_the_programme_against_one_with_an_unknown_for_every_set_of_cells():
    cells, total = 6, 1.96**3
    characters = functools.reduce(np.kron, [[[1, 1], [1, -1]]] * cells)
    best = optimize.linprog(
        -1.0 * (np.bitwise_count(np.arange(2**cells)) == 1),
        A_ub=np.vstack([-characters, np.ones(2**cells)]),
        b_ub=np.r_[np.zeros(2**cells), total],
        bounds=[(1, 1)] + [(0, None)] * (2**cells - 1),
    )
    expected = 0.5 + math.sqrt(-best.fun / cells) / 2
    assert ceilings.programme(strip(cells, 3, 0.02)) == pytest.approx(expected, abs=1e-9)


def test_the_prices_for_any_size_are_the_limit_of_the_programme():
    small, large = (
        cells * (2 * qsb.limits(layout=strip(cells, 3)).quantum_bound - 1) ** 2
        for cells in (64, 4096)
    )
    assert large == pytest.approx(2 * (math.sqrt(8) - 1))
    assert 0.98 * large < small < large


def test_a_careless_solver_cannot_break_the_ceiling(monkeypatch):
    solve, rng = optimize.linprog, np.random.default_rng(0)

    def careless(*args, **keywords):
        result = solve(*args, **keywords)
        result.ineqlin.marginals *= rng.uniform(0.9, 1, len(result.ineqlin.marginals))
        return result

    monkeypatch.setattr(optimize, "linprog", careless)
    for _ in range(20):  # three codes of 2 → 1 reach a weight of 3
        assert ceilings._most_weight.__wrapped__(6, 8.0) >= 3


@pytest.mark.slow
@pytest.mark.parametrize("noise", [0, 0.01, 0.1])
def test_no_strategy_of_ours_passes_a_ceiling(noise):
    """A part of what `python -m scripts.check_ceilings` goes through."""
    margins = runpy.run_path(Path(__file__).parents[3] / "scripts/check_ceilings.py")["margins"]
    for bits, cells in itertools.combinations_with_replacement([1, 2, 3, 4, 6, 7], 2):
        assert min(margins(strip(cells, bits, noise))) >= -1e-13
