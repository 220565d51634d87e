import math

import pytest
import torch

import qsb_pettingzoo as qsb
from qsb_baselines import load_policy
from qsb_baselines.learners.networks import Networks
from qsb_baselines.learners.reinforce import Reinforce
from qsb_baselines.storage.settings import TrainSettings
from qsb_baselines.training.loop import build_learner, train
from qsb_baselines.training.policy import TeamPolicy

TWO_CELLS = {"algo": "reinforce", "field_size": 1, "field_width": 2, "boxes": (1,)}
TSIRELSON = (1 + math.sqrt(0.5)) / 2


def test_learns_the_quantum_optimum_on_two_cells(tmp_path):
    result = train(TrainSettings(**TWO_CELLS, restarts=4, steps=400_000), tmp_path)
    assert result["win_rate"] == pytest.approx(TSIRELSON)
    assert qsb.evaluate(load_policy(tmp_path)).win_rate == pytest.approx(TSIRELSON)


def test_learns_it_without_the_pad_too(tmp_path):
    result = train(TrainSettings(**TWO_CELLS, pad=False, restarts=96, steps=2_400_000), tmp_path)
    assert result["win_rate"] == pytest.approx(TSIRELSON)


def test_learns_with_more_than_two_settings():
    shared = qsb.SharedBoxes.entangled(
        alice=[(1, 1, 1), (1, -1, 1), (1, 1, -1), (1, -1, -1)], bob=torch.eye(3).tolist()
    )
    config = qsb.GameConfig(field_size=1, field_width=3, shared=shared)
    torch.manual_seed(0)
    learner = Reinforce(config, TrainSettings(algo="reinforce", steps=1_600_000), 0)
    for stage in range(learner.stages):
        learner.train_stage(stage, stage)
    assert qsb.evaluate(TeamPolicy(config, learner.team())).win_rate > 0.76  # classical: 0.75


@pytest.mark.parametrize("pad", [True, False])
def test_only_the_pad_makes_every_message_a_fair_coin(pad):
    config = qsb.GameConfig(field_size=2, shared=qsb.SharedBoxes.entangled((2, 1)))
    torch.manual_seed(0)
    team = Networks(config, [4], pad)
    team.turns[2].inputs.data[:, -1, 0] = 100  # Alice wants to send cell 0
    report = qsb.communication(TeamPolicy(config, team))
    assert report.cell_information.max() == pytest.approx(0 if pad else 1, abs=1e-9)


@pytest.mark.parametrize("settings", [{"restarts": 10**6}, {"field_size": 1024, "comms_size": 999}])
def test_refuses_what_would_not_fit_in_memory(settings):
    with pytest.raises(ValueError, match="over the limit of 2 GB"):
        build_learner(TrainSettings(algo="reinforce", **settings))
