from pathlib import Path

import numpy as np
import pytest

import qsb_baselines as qb
import qsb_pettingzoo as qsb
from learning import built
from qsb_baselines.learners.codebook import split_message
from qsb_pettingzoo.scenarios import ConstantHazard, Fleet, RewardModel


def search(seed, restarts=None, **game):
    return qb.train(
        "codebook", seed, 100_000, {"batch_size": 512, "stages": 2, "restarts": restarts}, **game
    ).score


@pytest.mark.parametrize(
    ("game", "optimum"),
    [  # by exhaustive search over strategies; majority gets 0.75, 0.7, 0.7 and 0.7459
        ({"comms_size": 2}, 0.8125),
        ({"comms_size": 2, "channel_noise": 0.1}, 0.75),
        ({"comms_size": 2, "channel_noise": 0.9}, 0.75),
        ({"enemy_probability": 0.3}, 0.775),
    ],
)
def test_finds_the_optimum_on_four_cells(training_seed, game, optimum):
    assert search(training_seed, 24, field_size=2, **game).win_rate == pytest.approx(optimum)


def test_follows_the_fields(training_seed):
    # A ship of two has four berths on 2 × 2, which two bits can name.
    score = search(training_seed, field_size=2, comms_size=2, fields=Fleet((2,)))
    assert score.win_rate == pytest.approx(1)


def test_follows_the_reward_model(training_seed):
    # Firing at cell 0 never pays, so Bob holds fire there and the bit goes to cell 1.
    hazard = ConstantHazard([(0, 0)], radius=0, penalty=3)
    score = search(training_seed, field_size=1, field_width=2, reward_model=hazard)
    assert score.mean_reward == pytest.approx(0.75)


def test_a_long_message_is_learned_in_groups(training_seed):
    # As many bits as cells: only a bit that goes astray between the groups can lose much.
    assert search(training_seed, field_size=3, comms_size=9).win_rate > 0.96


def test_dial_is_refused_on_the_command_line(command):
    refusal = command("qsb-baselines train --algo dial", status=2)
    assert "'dru'" in refusal
    assert "'codebook'" in refusal
    assert not Path("runs").exists()


@pytest.mark.parametrize(("cells", "bits"), [(9, 9), (100, 17), (64, 8), (31, 30)])
def test_groups_share_out_every_bit_and_cell(cells, bits):
    config = qsb.GameConfig(field_size=1, field_width=cells, comms_size=bits, actions="bits")
    groups = split_message(config, 8)
    assert np.r_[tuple(group.bits for group in groups)].tolist() == list(range(bits))
    assert np.r_[tuple(group.cells for group in groups)].tolist() == list(range(cells))
    assert all(group.width <= min(8, group.shape[1]) for group in groups)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"shared": qsb.SharedBoxes.entangled()}, "without boxes"),
        ({"field_size": 1024, "comms_size": 8}, "over the limit of 2 GB"),
        ({"options": {"restarts": 10**9}}, "fewer restarts"),
        ({"options": {"restarts": 0}}, "restarts must be"),
    ],
)
def test_refusals(settings, message):
    with pytest.raises(ValueError, match=message):
        qb.train("codebook", **settings)


def test_refuses_rewards_whose_expectation_is_unknown():
    class Lottery(RewardModel):
        def compute_reward(self, cell, gun, shot, draws):
            return draws[0]

    with pytest.raises(ValueError, match="expected_reward"):
        built("codebook", reward_model=Lottery())
