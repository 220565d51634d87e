import csv
import itertools
import math
import tomllib
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import qsb_pettingzoo as qsb
from qsb_pettingzoo import SharedQubits
from qsb_pettingzoo.theory.quantum.frames import frame
from qsb_pettingzoo.theory.quantum.planner import Framed, Use

# One qubit, from Ambainis, Leung, Mancinska and Ozols (arXiv:0810.2937), for N = 2 to 12.
PUBLISHED = [0.853553, 0.788675, 0.741481, 0.713578, 0.694046, 0.678638, 0.666633, 0.656893]
PUBLISHED += [0.648200, 0.641051, 0.634871]
# Cells, bits, pairs with all observables, and what an independent search found.
FOUND = [(16, 1, 1, 0.616324), (6, 1, 2, 0.701444), (7, 1, 2, 0.685216), (8, 1, 2, 0.672575)]
FOUND += [(3, 2, 1, 0.884089), (3, 2, 2, 0.908248), (4, 2, 1, 0.841506), (4, 2, 2, 0.853553)]
FOUND += [(5, 2, 2, 0.814626), (5, 2, 3, 0.816228)]
ROOT = Path(__file__).parents[3]


def strip(cells, bits=1, p=0.5, noise=0.0):
    return qsb.GameLayout(1, bits, p, noise, field_width=cells)


def best(layout, *qubits):
    return qsb.limits(layout=layout, shared=SharedQubits(*qubits)).quantum_best


@pytest.mark.parametrize(
    ("cells", "bits", "pairs", "value"),
    [*((cells, 1, 1, value) for cells, value in enumerate(PUBLISHED, 2)), *FOUND],
)
def test_known_values_are_met(cells, bits, pairs, value):
    assert best(strip(cells, bits), pairs, "all") >= value - 1e-6


@pytest.mark.parametrize(
    ("cells", "bits", "pairs", "noise", "optimum"),
    [
        (4, 3, 3, 0, 0.933013),
        (5, 4, 4, 0, 0.947214),
        (5, 3, 3, 0, 0.887298),
        (3, 2, 2, 0.1, 0.826599),
        (5, 2, 3, 0.1, 0.752982),
        (3, 2, 2, 0.97, 0.883753),
        (5, 2, 3, 0.3, 0.626491),
    ],
)
def test_the_optima_of_small_games(cells, bits, pairs, noise, optimum):
    formula = 0.5 + abs(0.5 - noise) * math.sqrt(bits / cells)
    assert formula == pytest.approx(optimum, abs=1e-6)
    game = {"layout": strip(cells, bits, noise=noise), "shared": SharedQubits(pairs, "all")}
    known = qsb.limits(**game)
    assert known.quantum_proven
    assert known.quantum_best == pytest.approx(formula, abs=1e-10)
    score = qsb.evaluate(qsb.strategy("best_quantum", **game))
    assert score.exact
    assert score.win_rate == pytest.approx(formula, abs=1e-9)


@pytest.mark.parametrize("cells", [10, 11])
def test_the_values_above_the_published_ones_by_the_formula_of_that_paper(cells):
    vectors = frame(cells, 1)[1].tolist()
    assert [math.hypot(*vector) for vector in vectors] == pytest.approx([1] * cells, abs=1e-12)
    total = sum(
        math.hypot(
            *(sum(s * v[axis] for s, v in zip(signs, vectors, strict=True)) for axis in range(3))
        )
        for signs in itertools.product((1, -1), repeat=cells)
    )
    by_hand = 0.5 + total / (2 * cells * 2**cells)
    assert best(strip(cells), 1) == pytest.approx(by_hand, abs=1e-12)
    assert by_hand > PUBLISHED[cells - 2] + 2e-6


@pytest.mark.parametrize("cells", [2, 3, 9, 16, 17, 64, 1024])
def test_half_as_many_pairs_as_cells_meet_the_quantum_bound(cells):
    known = qsb.limits(layout=strip(cells, noise=0.1), shared=SharedQubits(cells // 2))
    assert known.quantum_best == pytest.approx(0.5 + 0.4 / math.sqrt(cells), abs=1e-15)
    assert known.quantum_best <= known.quantum_bound


@pytest.mark.parametrize(
    ("layout", "qubits", "value"),
    [
        (strip(16), SharedQubits(1, visibility=0.72), 0.598310),  # the pair breaks ties
        (strip(16), SharedQubits(1, visibility=0.84), 0.599421),
        (strip(7, 2), SharedQubits(2, "all"), 0.761707),  # on 4 + 3 cells
        (strip(5, 2), SharedQubits(1), 0.797474),
        (strip(7, 2), SharedQubits(3, "all"), (4 * 0.75 + 3 * 0.788675) / 7),  # on 2 + 1 pairs
        (
            strip(4, 3),
            SharedQubits(2, "all"),
            (3 * 0.908248 + 1) / 4,
        ),  # a table, and a cell as it is
        (strip(10, 5), SharedQubits(1), (3 * 0.788675 + 7 * 0.875) / 10),  # beside Hamming's code
    ],
)
def test_mixes_of_classical_and_quantum_play(layout, qubits, value):
    rate = qsb.limits(layout=layout, shared=qubits).quantum_best
    assert rate >= value - 5e-7
    score = qsb.evaluate(qsb.strategy("best_quantum", layout=layout, shared=qubits))
    assert score.exact and score.win_rate == pytest.approx(rate, abs=1e-9)


@pytest.mark.parametrize("cells", [4, 16, 1024])
def test_on_an_even_field_the_advantage_begins_at_one_over_root_two(cells):
    classical, tie = (
        best(strip(cells), 1, "all", 0),
        stats.binom.pmf(cells // 2 - 1, cells - 2, 0.5),
    )
    assert best(strip(cells), 1, "all", 0.7071) == classical
    assert best(strip(cells), 1, "all", 0.72) - classical == pytest.approx(
        tie * (0.72 * math.sqrt(2) - 1) / (2 * cells)
    )


@pytest.mark.parametrize(
    ("cells", "p", "visibility"), [(6, 0.5, 0.8), (7, 0.5, 0.93), (6, 0.45, 0.85)]
)
def test_no_split_into_a_frame_and_followers_is_missed(cells, p, visibility):
    fields = np.array(list(itertools.product((1, -1), repeat=cells)))
    probs = np.where(fields > 0, p, 1 - p).prod(axis=1)
    for size in range(1, cells + 1):
        lengths = np.linalg.norm(fields[:, :size] @ frame(size, 1)[1], axis=1)
        margins = np.maximum(visibility * lengths, np.abs(fields[:, size:].sum(axis=1)))
        rate = 0.5 + probs @ margins / (2 * cells)
        assert best(strip(cells, p=p), 1, "all", visibility) >= rate - 1e-12


def test_alice_measures_only_when_that_beats_the_lead_at_this_visibility(monkeypatch):
    # Three cells on axes are worth 0.5 · √3: less than the one follower's lead, unlike √3.
    use = Use([Framed(cells=4, pairs=1, followers=1)], (), 0.0)
    monkeypatch.setattr("qsb_pettingzoo.strategies.quantum.best_use", lambda *game: use)
    policy = qsb.strategy("best_quantum", layout=strip(4), shared=SharedQubits(1, visibility=0.5))
    assert qsb.evaluate(policy).win_rate == pytest.approx(0.5 + 1 / 8)


def published_seesaw_results():
    """Each game and a win rate of `seesaw` there, from the stored sweeps and the leaderboard."""
    for path in [*ROOT.glob("baselines/results/*.csv"), *ROOT.glob("baselines/*/leaderboard.csv")]:
        sweep = ROOT / "baselines/sweeps" / f"{path.stem}.toml"
        fixed = tomllib.loads(sweep.read_text()) if sweep.exists() else {}
        for row in csv.DictReader(path.read_text().splitlines()):
            row = fixed | row
            if "task" in row and row.get("learner") == "seesaw":
                yield qsb.tasks()[row["task"]].config, float(row["win_rate"])
            elif row.get("algo") == "seesaw" and row.get("pairs"):
                rows = int(row.get("field_size", 4))
                cells, bits = (
                    rows * int(row.get("field_width", rows)),
                    int(row.get("comms_size", 1)),
                )
                qubits = SharedQubits(int(row["pairs"]), row.get("observables", "anticommuting"))
                yield (
                    qsb.GameConfig(layout=strip(cells, bits), shared=qubits),
                    float(row["win_rate"]),
                )


def test_no_stored_result_of_seesaw_is_better():
    results = [(config, rate) for config, rate in published_seesaw_results() if config.qubits]
    assert len(results) >= 100
    for config, rate in results:
        assert qsb.limits(config=config).quantum_best >= rate - 1e-9, config


def test_classical_play_where_that_is_better():
    assert best(strip(16), 8, "anticommuting", 0.9) == pytest.approx(0.5 + 0.9 / 8)
    assert best(strip(16), 8, "anticommuting", 0.7) == 0.5 + 6435 / 2**16
    assert qsb.limits().quantum_best is None


@pytest.mark.parametrize("p", [0.5, 0.48])
def test_a_large_field_against_a_sum_over_its_three_groups(p):
    sums, probs = 2 * np.arange(34) - 33, stats.binom.pmf(np.arange(34), 33, p)
    lengths = np.sqrt(sums[:, None, None] ** 2 + sums[:, None] ** 2 + sums**2)
    mean = np.einsum("ijk,i,j,k", lengths, probs, probs, probs)
    assert best(strip(99, p=p), 1) == pytest.approx(0.5 + mean / 198, abs=1e-12)
    # The largest field: the length of three independent normal sums.
    assert best(strip(2**20), 1) == pytest.approx(
        0.5 + math.sqrt(8 / (3 * math.pi)) / 2048, abs=1e-8
    )


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(30))
def test_the_strategy_scores_what_limits_says(seed):
    rng = np.random.default_rng(seed)
    cells = int(rng.integers(3, 9))
    p, noise = rng.choice([0.5, rng.uniform(0.35, 0.65)]), rng.choice([0, 0.05, 0.9])
    layout = strip(cells, int(rng.integers(1, 4)), p, noise)
    kind = str(rng.choice(["all", "anticommuting"]))
    qubits = SharedQubits(int(rng.integers(1, 4)), kind, rng.choice([1, 0.95, 0.8]))
    known = qsb.limits(layout=layout, shared=qubits)
    score = qsb.evaluate(qsb.strategy("best_quantum", layout=layout, shared=qubits))
    assert score.win_rate == pytest.approx(known.quantum_best, abs=1e-7)
    assert known.classical_best <= known.quantum_best <= known.information_causality


@pytest.mark.slow
@pytest.mark.parametrize(
    ("game", "games"),
    [
        ({"layout": strip(5, 2, 0.45, 0.9), "shared": SharedQubits(4, "all", 0.99)}, None),
        ({"layout": strip(6, 1, 0.5, 0.1), "shared": SharedQubits(3, "all")}, None),
        ({"shared": SharedQubits(2)}, None),
        ({"field_size": 8, "shared": SharedQubits(32)}, 20_000),
        ({"field_size": 7, "comms_size": 3, "shared": SharedQubits(2, "all")}, None),
        ({"layout": strip(40, 1, 0.45), "shared": SharedQubits(3)}, None),
    ],
)
def test_so_it_does_on_stored_tables_and_larger_fields(game, games):
    score = qsb.evaluate(qsb.strategy("best_quantum", **game), games, seed=0)
    margin = score.high - score.low + 1e-7
    assert score.win_rate == pytest.approx(qsb.limits(**game).quantum_best, abs=margin)
