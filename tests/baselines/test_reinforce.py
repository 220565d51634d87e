import math

import numpy as np
import pytest
import torch

import qsb_baselines as qb
import qsb_pettingzoo as qsb
from learning import built
from qsb_baselines.learners.frame import TeamPolicy
from qsb_baselines.learners.reinforce import ProductTeam

TWO_CELLS = {"field_size": 1, "field_width": 2}
PAIR = qsb.SharedBoxes.entangled()
TSIRELSON = (1 + math.sqrt(0.5)) / 2


def test_with_the_pad_it_learns_the_quantum_optimum_on_two_cells(training_seed):
    options = {"restarts": 16, "batch_size": 128, "updates": 200, "stages": 1}
    run = qb.train("reinforce", training_seed, options=options, shared=PAIR, **TWO_CELLS)
    assert run.score.win_rate == pytest.approx(TSIRELSON)


def test_with_the_search_it_does_too(training_seed):
    options = {"prior": "search", "restarts": 160, "batch_size": 64, "updates": 200, "stages": 1}
    run = qb.train("reinforce", training_seed, options=options, shared=PAIR, **TWO_CELLS)
    assert run.score.win_rate == pytest.approx(TSIRELSON)


def test_it_plays_boxes_of_three_settings(training_seed):
    # A perfect PR box with a spare setting each, which only makes noise.
    shared = qsb.SharedBoxes.from_table([[1, 1, 0], [1, -1, 0], [0, 0, 0]])
    options = {"restarts": 16, "batch_size": 128, "updates": 200, "stages": 1}
    run = qb.train("reinforce", training_seed, options=options, shared=shared, **TWO_CELLS)
    assert run.score.win_rate >= 0.75 - 1e-9  # the classical optimum


def test_it_learns_a_users_own_fields(training_seed):
    def all_alike(rng, count, shape):
        return np.broadcast_to(rng.integers(2, size=(count, 1, 1)), (count, *shape))

    options = {"restarts": 4, "batch_size": 128, "updates": 100, "stages": 1}
    learner = built("reinforce", None, options, training_seed, field_size=2, fields=all_alike)
    learner.train_stage(0, training_seed)
    assert qsb.evaluate(learner.policy(), 1000, 0).win_rate == 1


@pytest.mark.parametrize(
    ("flags", "prior"),
    [("", "pad"), ("prior=search", "search"), ("prior=none", "none")],
)
@pytest.mark.slow
def test_each_prior_is_what_its_name_says(command, flags, prior):
    line = "qsb-baselines train --algo reinforce --field-size 1 --boxes 1 --steps 1"
    assert command(f"{line} --options restarts=1 {flags} --json")["options"]["prior"] == prior
    team = built("reinforce", options={"prior": prior}, field_size=2, shared=PAIR).team()
    # A search begins with a shot that is a strong XOR; otherwise all first logits are small.
    strongest = float(team.turns[-1].links[-1].detach().abs().max())
    assert (team.arguments["pad"], strongest == 1) == (prior == "pad", prior == "search")


@pytest.mark.parametrize("pad", [True, False])
def test_only_the_pad_makes_every_message_a_fair_coin(pad):
    config = qsb.GameConfig(field_size=2, shared=qsb.SharedBoxes.entangled((2, 1)))
    torch.manual_seed(0)
    team = ProductTeam(config, [4], pad)
    team.turns[2].inputs.data[:, -1, 0] = 100  # Alice wants to send cell 0
    report = qsb.communication(TeamPolicy(config, team))
    assert report.cell_information.max() == pytest.approx(0 if pad else 1, abs=1e-9)


@pytest.mark.parametrize(
    "settings", [{"options": {"restarts": 10**6}}, {"field_size": 1024, "comms_size": 999}]
)
def test_refuses_what_would_not_fit_in_memory(settings):
    with pytest.raises(ValueError, match="over the limit of 2 GB"):
        qb.train("reinforce", **settings)
