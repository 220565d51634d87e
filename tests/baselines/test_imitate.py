import numpy as np
import pytest
import torch

import qsb_pettingzoo as qsb
from qsb_baselines.learners import imitate
from qsb_baselines.learners.networks import Networks
from qsb_baselines.storage.settings import TrainSettings
from qsb_baselines.training.loop import build_learner, train
from qsb_baselines.training.policy import TeamPolicy


def test_reinforce_starts_from_the_pyramid_and_keeps_it(tmp_path):
    settings = TrainSettings(algo="reinforce", field_size=2, boxes=(2, 1), imitate="pyramid")
    assert train(settings, tmp_path)["win_rate"] == pytest.approx(0.75)


@pytest.mark.parametrize(("bits", "win_rate"), [(4, 0.6875), (16, 1.0)])
def test_dial_starts_from_majority(bits, win_rate):
    config, learner = build_learner(TrainSettings(algo="dial", comms_size=bits, imitate="majority"))
    score = qsb.evaluate(TeamPolicy(config, learner.team()), games=20_000, seed=0)
    assert score.win_rate == pytest.approx(win_rate, abs=0.003)


def test_an_imperfect_copy_is_reported(monkeypatch):
    monkeypatch.setattr(imitate, "MAX_UPDATES", 2)
    config = qsb.GameConfig()
    torch.manual_seed(0)
    with pytest.warns(UserWarning, match="imperfect"):
        imitate.clone(
            Networks(config, [4], False), qsb.strategy("majority"), np.random.default_rng(0)
        )


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"algo": "dial", "imitate": "random"}, "deterministic"),
        ({"algo": "reinforce", "imitate": "random"}, "deterministic"),
        ({"algo": "reinforce", "imitate": "pyramid"}, "--boxes 8,4,2,1"),
        (
            {"algo": "dial", "imitate": "simple", "field_size": 5, "comms_size": 10},
            "groups of bits",
        ),
    ],
)
def test_refusals(settings, message):
    with pytest.raises(ValueError, match=message):
        build_learner(TrainSettings(**settings))
