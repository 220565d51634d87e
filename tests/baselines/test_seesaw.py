import math

import numpy as np
import pytest
import torch

import qsb_pettingzoo as qsb
from qsb_baselines import load_policy
from qsb_baselines.learners.seesaw import Seesaw
from qsb_baselines.storage.settings import TrainSettings
from qsb_baselines.training.loop import build_learner, train
from qsb_baselines.training.policy import TeamPolicy
from qsb_pettingzoo.scenarios import ConstantHazard, Fleet

UNEVEN = [[0.9, -0.2], [0.1, 0.7], [-0.6, 0.5]]


def solved(restarts, **game):
    config = qsb.GameConfig(**game)
    torch.manual_seed(0)
    learner = Seesaw(config, TrainSettings(algo="seesaw", restarts=restarts), 0)
    for stage in range(learner.stages):
        learner.train_stage(stage, stage)
    return learner, qsb.evaluate(TeamPolicy(config, learner.team()))


def test_reaches_the_quantum_bound_on_four_cells(tmp_path):
    result = train(TrainSettings(algo="seesaw", field_size=2, boxes=(2, 1), restarts=100), tmp_path)
    assert result["win_rate"] == pytest.approx(0.5 + 1 / (2 * math.sqrt(4)))
    assert qsb.evaluate(load_policy(tmp_path)).win_rate == pytest.approx(0.75)


def test_finds_the_three_to_one_code():
    shared = qsb.SharedBoxes.entangled(
        alice=[(1, 1, 1), (1, -1, 1), (1, 1, -1), (1, -1, -1)], bob=np.eye(3)
    )
    _, score = solved(100, field_size=1, field_width=3, shared=shared)
    assert score.win_rate == pytest.approx(0.5 + 1 / (2 * math.sqrt(3)))


@pytest.mark.parametrize(
    "game",
    [
        {"comms_size": 2, "channel_noise": 0.2, "enemy_probability": 0.3},
        {"shared": qsb.SharedBoxes.from_table(UNEVEN, (2,)), "channel_noise": 0.9},
        {"shared": qsb.SharedBoxes.from_table(np.transpose(UNEVEN), (1, 1)), "comms_size": 2},
        {"shared": qsb.SharedBoxes.coins(2), "fields": Fleet((2,))},
        {"shared": qsb.SharedBoxes.pr(0.95, (1, 2)), "reward_model": ConstantHazard([(0, 1)])},
    ],
)
def test_the_reward_that_it_climbs_is_the_one_that_its_players_earn(game):
    learner, score = solved(10, field_size=2, **game)
    assert float(learner.state()["reward"]) == pytest.approx(score.mean_reward, abs=1e-12)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"field_size": 8}, "over the limit of 2 GB"),
        ({"field_size": 1024}, "over the limit of 2 GB"),
        ({"boxes": (8, 4, 2, 1)}, "over the limit of 2 GB"),
        ({"imitate": "majority"}, "imitate must be unset"),
        ({"learning_rate": 0.1}, "learning_rate must be unset"),
        ({"steps": 5, "restarts": 5}, "not both"),
    ],
)
def test_refusals(settings, message):
    with pytest.raises(ValueError, match=message):
        build_learner(TrainSettings(algo="seesaw", **settings))


def test_refuses_fields_that_it_cannot_list():
    with pytest.raises(ValueError, match="independent cells or a Fleet"):
        solved(1, field_size=2, fields=lambda rng, count, shape: np.zeros((count, *shape)))
