import math

import numpy as np
import pytest

import qsb_pettingzoo as qsb
from qsb_pettingzoo.evaluation import thresholds
from qsb_pettingzoo.scenarios import (
    ConstantHazard,
    DistanceDecayedHazard,
    RewardModel,
    ZeroMeanHazardShock,
)
from support import near, play

ZONES = [(1, 1), (2, 2), (7, 0)]
# Each model beside a plain statement of its term, from the nearest distance and the draw.
MODELS = [
    (ConstantHazard(ZONES, 2, 0.3), lambda distance, draw: -0.3 * (distance <= 2)),
    (ConstantHazard(ZONES, math.sqrt(13), 1), lambda distance, draw: -1.0 * (distance < 3.7)),
    (
        ZeroMeanHazardShock(ZONES, 1, 0.7),
        lambda distance, draw: np.where(draw < 0.5, -0.7, 0.7) * (distance <= 1),
    ),
    (
        DistanceDecayedHazard(ZONES, 1.5, 0.4),
        lambda distance, draw: -0.4 * (draw < np.exp(-distance / 1.5)),
    ),
]


@pytest.mark.parametrize(("model", "term"), MODELS)
def test_both_kernels_agree_exactly_with_numpy(model, term):
    rng = np.random.default_rng(0)
    cells, shots = rng.integers(2, size=(2, 3000))
    guns, draws = rng.integers(8, size=(3000, 2)), rng.random((3000, 1))
    distance = np.linalg.norm(guns[:, None] - np.array(ZONES), axis=2).min(axis=1)
    expected = ((cells == shots) + shots * term(distance, draws[:, 0])).tolist()
    assert model.compute_reward_batch(cells, guns, shots, draws).tolist() == expected
    assert RewardModel.compute_reward_batch(model, cells, guns, shots, draws).tolist() == expected


@pytest.mark.parametrize(
    ("model", "mean_term"),
    [
        (ConstantHazard([(0, 0), (0, 1)], 0, 0.5), -0.5 / 2),
        (ZeroMeanHazardShock([(0, 0)]), 0),
        (
            DistanceDecayedHazard([(0, 0)], 2),
            -0.5 * (1 + 2 * math.exp(-0.5) + math.exp(-(0.5**0.5))) / 4,
        ),
        (DistanceDecayedHazard([]), 0),
    ],
)
def test_exact_mean_reward(model, mean_term):
    policy = qsb.strategy("majority", field_size=2, reward_model=model)
    score, fires = qsb.evaluate(policy), 11 / 16
    assert (score.win_rate, score.reward_exact) == (11 / 16, True)
    assert score.mean_reward == pytest.approx(11 / 16 + fires * mean_term, abs=1e-12)


class Lottery(RewardModel):
    num_draws = 2

    def compute_reward(self, cell, gun, shot, draws):
        return (shot - cell) + gun[1] * (draws.max() < 0.5)


@pytest.mark.slow
def test_a_users_own_model_needs_one_method(monkeypatch):
    monkeypatch.setattr(thresholds, "REWARD_DRAWS", 20_000)
    game = {"field_size": 1, "field_width": 2, "enemy_probability": 1, "reward_model": Lottery()}

    def holds(rows):
        return np.zeros(len(rows), int)

    env, batch = qsb.env(**game), qsb.batch_env(4000, **game)
    env.reset(seed=0)
    batch.step(holds(batch.reset(0)))
    score = qsb.evaluate(holds, seed=0, **game)
    assert (score.exact, score.reward_exact, score.win_rate) == (True, False, 0)
    assert near(score.mean_reward + 1, 1 / 8, 20_000)
    assert near(np.mean([play(env, holds) for _ in range(4000)]) + 1, 1 / 8, 4000)
    assert near(batch.step(np.zeros(4000))[1].mean() + 1, 1 / 8, 4000)
    assert env.infos[qsb.BOB] == {"win": 0}


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: ConstantHazard((1, 1)), "zones"),
        (lambda: ConstantHazard([(-1, 0)]), "zones"),
        (lambda: ConstantHazard([(0, 0)], radius=-1), "radius"),
        (lambda: ZeroMeanHazardShock([(0, 0)], penalty=math.nan), "penalty"),
        (lambda: DistanceDecayedHazard([(0, 0)], decay=0), "decay"),
        (lambda: qsb.env(reward_model=ConstantHazard([(4, 0)])), "4 × 4 field"),
        (lambda: MODELS[0][0].compute_reward_batch([0, 1], [[0, 0]], [0, 1], [[0], [0]]), "shapes"),
    ],
)
def test_bad_models(make, words):
    with pytest.raises((TypeError, ValueError), match=words):
        make()
