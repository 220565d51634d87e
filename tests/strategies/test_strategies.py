import contextlib
import math

import numpy as np
import pytest

import qsb_pettingzoo as qsb
from qsb_pettingzoo import SharedBoxes
from qsb_pettingzoo.scenarios import Fleet
from qsb_pettingzoo.strategies.catalog import STRATEGIES
from support import CUBE, THREE_CELLS, THREE_TO_ONE, near, play

REORDERED = SharedBoxes.entangled(alice=-np.array(CUBE[::-1]), bob=np.eye(3))
FORMULAS = [
    ("simple", {"comms_size": 3, "enemy_probability": 0.7, "channel_noise": 0.8}, (2.4 + 9.1) / 16),
    ("majority", {"field_size": 1, "field_width": 7, "comms_size": 3}, 0.75),
    ("majority", {"comms_size": 2, "channel_noise": 0.9, "spaces": "role"}, 0.5 + 0.8 * 35 / 256),
    (
        "best_classical",
        {"field_size": 1, "field_width": 7, "comms_size": 4, "actions": "bits"},
        7 / 8,
    ),
    (
        "parity",
        {"field_size": 2, "shared": SharedBoxes.pr(0.95, (4,)), "channel_noise": 0.9},
        (1 + 0.8 * 0.9**4) / 2,
    ),
    (
        "pyramid",
        {"field_size": 2, "shared": SharedBoxes.entangled((2, 1), 0.9)},
        (1 + 0.81 / 2) / 2,
    ),
    (
        "pyramid",
        {"field_size": 2, "field_width": 4, "shared": SharedBoxes.pr(0.9, (4, 2, 1))},
        (1 + 0.8**3) / 2,
    ),
    ("three_to_one", THREE_TO_ONE, (1 + 1 / math.sqrt(3)) / 2),
    ("three_to_one", THREE_CELLS | {"shared": REORDERED}, (1 + 1 / math.sqrt(3)) / 2),
    ("hybrid", {"field_size": 2, "shared": SharedBoxes.pr(1), "channel_noise": 1}, 13 / 16),
]


@pytest.mark.parametrize(("name", "game", "formula"), FORMULAS)
def test_exact_win_rates_follow_the_formula(name, game, formula):
    score = qsb.evaluate(qsb.strategy(name, **game))
    assert (score.exact, score.win_rate) == (True, pytest.approx(formula, abs=1e-12))


@pytest.mark.parametrize(("name", "game", "formula"), [FORMULAS[row] for row in (2, 3, 7)])
@pytest.mark.slow
def test_played_win_rates_follow_the_formula(name, game, formula):
    """With role spaces, with bits as actions, and with boxes."""
    policy, env = qsb.strategy(name, **game), qsb.env(**game)
    env.reset(seed=0)
    assert near(np.mean([play(env, policy) for _ in range(800)]), formula, 800)


@pytest.mark.parametrize("side", [4, 8])
@pytest.mark.slow
def test_perfect_boxes_win_every_game(side):
    rounds = [2**level for level in reversed(range(2 * side.bit_length() - 2))]
    policy = qsb.strategy(
        "pyramid", field_size=side, shared=SharedBoxes.pr(1, rounds), actions="bits"
    )
    score = qsb.evaluate(policy, games=300, seed=0)
    assert score.low < score.win_rate == score.high == 1


def test_majority_sends_contiguous_blocks_with_ties_to_one():
    env = qsb.env(field_size=1, field_width=7, comms_size=3, actions="bits")
    env.reset(options={"field": [1, 0, 0, 0, 1, 0, 0]})
    assert qsb.strategy("majority", config=env.config)(env.observe(qsb.ALICE)).tolist() == [0, 1, 0]


def test_rows_may_mix_roles_and_waiting_players():
    game = {"field_size": 2, "shared": SharedBoxes.pr(1, (2, 1))}
    env, policy = qsb.parallel_env(**game), qsb.strategy("pyramid", **game)
    for seed in range(20):
        seen, _ = env.reset(seed=seed)
        while env.agents:
            actions = policy(np.array(list(seen.values())))
            seen, rewards, *_ = env.step(dict(zip(seen, actions, strict=True)))
        assert rewards[qsb.BOB] == 1


def random_game(rng):
    cells = int(rng.choice([2, 3, 4, 4, 7, 8, 11, 16]))
    bits = int(rng.choice([1, rng.integers(1, min(cells, 8) + 1)]))
    rounds = [(1,), (1,), (2, 1), (min(cells, 4),)][rng.integers(4) if cells < 9 else 0]
    return {
        "layout": qsb.GameLayout(
            1,
            bits,
            rng.choice([0.5, rng.random()]),
            rng.choice([0, 0.5, rng.random()]),
            field_width=cells,
        ),
        "shared": SharedBoxes.entangled(rounds, rng.choice([1, rng.random()])),
    }


@pytest.mark.parametrize("seed", range(40))
@pytest.mark.slow
def test_no_strategy_exceeds_a_bound_that_applies_to_it(seed):
    game = random_game(np.random.default_rng(seed))
    known, rates = qsb.limits(**game), {}
    for name in set(STRATEGIES) - {"random"}:
        with contextlib.suppress(ValueError):
            policy = qsb.strategy(name, **game)
            rates[name] = qsb.evaluate(policy).win_rate
    assert rates["majority"] == pytest.approx(known.majority, abs=1e-12)
    assert rates["best_classical"] == pytest.approx(known.classical_best, abs=1e-12)
    assert (
        rates["best_classical"] >= max(rates["majority"], rates["simple"], known.no_message) - 1e-12
    )
    assert rates["best_classical"] <= (known.classical_bound or 1) + 1e-12
    assert max(rates.values()) <= min(known.quantum_bound or 1, known.information_causality) + 1e-12


@pytest.mark.parametrize("p", [0.5, 0.2])
@pytest.mark.parametrize(
    ("name", "rounds"),
    [("parity", (4,)), ("pyramid", (2, 1)), ("hybrid", (1,)), ("tiebreak", (1,))],
)
def test_perfect_boxes_are_useless_on_a_dead_channel(name, rounds, p):
    game = {"field_size": 2, "enemy_probability": p, "channel_noise": 0.5}
    score = qsb.evaluate(qsb.strategy(name, shared=SharedBoxes.pr(1, rounds), **game))
    assert score.win_rate <= max(p, 1 - p) + 1e-12


@pytest.mark.slow
def test_codes_and_majorities_side_by_side():
    policy = qsb.strategy(
        "best_classical", field_size=7, comms_size=20, channel_noise=0.02, actions="bits"
    )
    score, known = qsb.evaluate(policy, games=20_000, seed=0), qsb.limits(config=policy.config)
    assert known.majority < score.low
    assert score.win_rate == pytest.approx(known.classical_best, abs=score.high - score.low)


@pytest.mark.parametrize(
    ("name", "game", "words"),
    [
        ("pyramid", {}, r"rounds=\(8, 4, 2, 1\)"),
        ("pyramid", {"field_size": 3}, "2, 4, 8"),
        ("parity", {"shared": SharedBoxes.pr(1)}, r"rounds=\(16,\)"),
        ("hybrid", {"shared": SharedBoxes.pr(1), "comms_size": 2}, "comms_size=1"),
        ("tiebreak", {"shared": SharedBoxes.pr(1), "field_size": 1}, "2 cells"),
        ("three_to_one", {}, "field_width=3"),
        ("best_classical", {"fields": Fleet(), "field_size": 5}, "16 cells"),
        ("piramid", {}, "'pyramid'"),
    ],
)
def test_a_strategy_says_what_game_it_needs(name, game, words):
    with pytest.raises(ValueError, match=words):
        qsb.strategy(name, **game)
