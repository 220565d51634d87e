"""Each kind of code scores what it says, and `best_classical` plays what `limits` reports."""

import itertools
import subprocess
import sys

import numpy as np
import pytest

import qsb_pettingzoo as qsb
from qsb_pettingzoo.theory.classical.codes import (
    GroupedCode,
    LinearCode,
    TableCode,
    hamming,
    hamming_margin,
)
from qsb_pettingzoo.theory.classical.library import stored
from qsb_pettingzoo.theory.classical.planner import Offers, pack

RNG = np.random.default_rng(0)
CODES = {
    "table": TableCode(9, 4, RNG.integers(2**9, size=2**4)),
    "large table": TableCode(12, 11, RNG.integers(2**12, size=2**11)),
    "linear": LinearCode(11, 5, RNG.integers(2**6, size=5)),
    "hamming": hamming(3),
    "grouped": GroupedCode(13, 3, np.array([1, 2, 7, 4, 3]), np.array([3, 1, 2, 3, 4])),
    "many groups": GroupedCode(16, 4, np.arange(1, 16), np.r_[np.ones(14, int), 2]),
}


def every(width):
    return np.array(list(itertools.product((0, 1), repeat=width)), np.uint8)[:, ::-1]


@pytest.mark.parametrize("name", CODES)
@pytest.mark.parametrize(("p", "noise"), [(0.5, 0), (0.3, 0.1)])
def test_a_margin_is_what_play_earns(name, p, noise):
    code = CODES[name]
    fields, messages = every(code.cells), every(code.bits)
    shots = [code.decode(messages, np.full(len(messages), cell)) for cell in range(code.cells)]
    flips = np.bitwise_count(np.arange(len(messages))[:, None] ^ np.arange(len(messages)))
    channel = noise**flips * (1.0 - noise) ** (code.bits - flips)
    margins = (2.0 * fields - 1) @ ((2.0 * np.array(shots) - 1) @ channel)
    sent = code.encode(fields, 1 - 2 * noise) @ 2 ** np.arange(code.bits)
    earned = margins[np.arange(len(fields)), sent]
    probs = np.where(fields, p, 1 - p).prod(axis=1)
    assert code.margin(p, 1 - 2 * noise) == pytest.approx(probs @ earned, abs=1e-12)
    if name != "large table" or not noise:
        np.testing.assert_allclose(earned, margins.max(axis=1), atol=1e-8)


@pytest.mark.parametrize("checks", [3, 6, 13])
def test_a_hamming_code_misses_one_cell_unless_the_field_is_a_codeword(checks):
    code = hamming(checks)
    assert code.margin(0.5, 1.0) == code.cells - 2 * (1 - 2**-checks)
    assert code.margin(0.5, 0.9) >= hamming_margin(np.array(checks), 0.9) - 1e-9
    field = np.random.default_rng(checks).integers(2, size=(1, code.cells), dtype=np.uint8)
    places = np.r_[np.arange(code.cells)[-50:]]
    message = code.encode(field, 1.0)
    assert (message != field[:, : code.bits]).sum() <= 1
    assert (code.decode(message.repeat(len(places), axis=0), places) != field[0, places]).sum() <= 1


def test_the_forecasts_of_tables_are_never_too_high():
    library = stored()
    forecasts = library.margins(0.27, 0.83)
    for number in np.flatnonzero(library.cells <= 10):
        margin = library.codes[number].margin(0.27, 0.83)
        assert 0.8 * margin < forecasts[number] <= margin + 1e-5


@pytest.mark.parametrize("seed", range(5))
def test_packing_against_every_mix(seed):
    rng = np.random.default_rng(seed)
    cells, bits, gains = rng.integers(3, 12, 5), rng.integers(1, 5, 5), rng.normal(1, 1, 5)
    mixes = np.array(list(itertools.product(range(8), repeat=5)))
    best = (mixes @ gains)[(mixes @ cells <= 23) & (mixes @ bits <= 7)].max()
    taken = pack(Offers(np.arange(5), cells, bits, gains), 23, 7)
    counts = np.array([taken[number] for number in range(5)])
    assert (counts @ cells <= 23, counts @ bits <= 7) == (True, True)
    assert counts @ gains == pytest.approx(best)


@pytest.mark.slow
def test_a_large_field_does_as_well_as_copies_of_a_small_one():
    for bits, probs in itertools.product((3, 8), ({}, {"enemy_probability": 0.8})):
        small = qsb.limits(comms_size=bits, channel_noise=0.05, **probs)
        large = qsb.limits(field_size=128, comms_size=1024 * bits, channel_noise=0.05, **probs)
        assert large.classical_best >= small.classical_best - 1e-12


def best_classical(cells, bits, p, noise):
    game = {"field_size": 1, "field_width": cells, "comms_size": bits, "actions": "bits"}
    policy = qsb.strategy("best_classical", enemy_probability=p, channel_noise=noise, **game)
    return policy, qsb.limits(config=policy.config).classical_best


@pytest.mark.slow
@pytest.mark.parametrize("cells", range(3, 18, 2))
def test_best_classical_wins_exactly_what_limits_reports(cells):
    """`python -m scripts.check_codes` does this for every stored code."""
    rng = np.random.default_rng(cells)
    for bits in rng.choice(np.arange(2, min(cells, 14) + 1), 2, replace=False):
        p, noise = rng.choice([0.5, rng.uniform(0.1, 0.9)]), rng.choice([0, rng.random() / 8])
        policy, expected = best_classical(cells, bits, p, rng.choice([noise, 1 - noise]))
        score = qsb.evaluate(policy)
        assert (score.exact, score.win_rate) == (True, pytest.approx(expected, abs=1e-12))


@pytest.mark.slow
@pytest.mark.parametrize(
    "game",
    [
        (25, 3, 0.52, 0.98),
        (40, 28, 0.5, 0),
        (140, 131, 0.5, 0),
        (200, 5, 0.5, 0.02),
        (90, 50, 0.8, 0.9),
    ],
)
def test_long_codes_in_play(game):
    policy, expected = best_classical(*game)
    score = qsb.evaluate(policy, games=2000, seed=0)
    assert score.win_rate == pytest.approx(expected, abs=score.high - score.low)


@pytest.mark.slow
def test_limits_compiles_nothing():
    script = """if True:
        import sys, qsb_pettingzoo as qsb
        qsb.limits(comms_size=4, enemy_probability=0.3), qsb.limits(field_size=8, comms_size=2)
        sys.exit("numba" in sys.modules)"""
    subprocess.run([sys.executable, "-c", script], check=True)
