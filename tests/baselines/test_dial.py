import numpy as np
import pytest

import qsb_pettingzoo as qsb
from qsb_baselines import load_policy
from qsb_baselines.learners.dial import Dial, split_message
from qsb_baselines.storage.settings import TrainSettings
from qsb_baselines.training.loop import build_learner, train
from qsb_pettingzoo.scenarios import RewardModel
from qsb_pettingzoo.settings.flags import HazardSettings


def dial(folder, **settings):
    return train(TrainSettings(algo="dial", steps=200_000, **settings), folder)


@pytest.mark.parametrize(
    ("game", "optimum"),
    [  # by exhaustive search over strategies; majority gets 0.75, 0.7, 0.7 and 0.7459
        ({"comms_size": 2}, 0.8125),
        ({"comms_size": 2, "channel_noise": 0.1}, 0.75),
        ({"comms_size": 2, "channel_noise": 0.9}, 0.75),
        ({"enemy_probability": 0.3}, 0.775),
    ],
)
def test_finds_the_optimum_on_four_cells(tmp_path, game, optimum):
    assert dial(tmp_path, field_size=2, **game)["win_rate"] == pytest.approx(optimum)
    assert qsb.evaluate(load_policy(tmp_path)).win_rate == pytest.approx(optimum)


def test_follows_the_fields(tmp_path):
    # A ship of two has four berths on 2 × 2, which two bits can name.
    assert dial(tmp_path, field_size=2, comms_size=2, fleet=(2,))["win_rate"] == pytest.approx(1)


def test_follows_the_reward_model(tmp_path):
    # Firing at cell 0 never pays, so Bob holds fire there and the bit goes to cell 1.
    hazard = HazardSettings(kind="constant", zones=((0, 0),), radius=0.0, penalty=3.0)
    result = dial(tmp_path, field_size=1, field_width=2, hazard=hazard)
    assert result["mean_reward"] == pytest.approx(0.75)


def test_a_long_message_is_learned_in_groups(tmp_path):
    # As many bits as cells: only a bit that goes astray between the groups can lose much.
    assert dial(tmp_path, field_size=3, comms_size=9)["win_rate"] > 0.97


@pytest.mark.parametrize(("cells", "bits"), [(9, 9), (100, 17), (64, 8), (31, 30)])
def test_groups_share_out_every_bit_and_cell(cells, bits):
    config = qsb.GameConfig(field_size=1, field_width=cells, comms_size=bits, actions="bits")
    groups = split_message(config)
    assert np.r_[tuple(group.bits for group in groups)].tolist() == list(range(bits))
    assert np.r_[tuple(group.cells for group in groups)].tolist() == list(range(cells))
    assert all(group.width <= min(8, group.shape[1]) for group in groups)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"boxes": (1,)}, "without boxes"),
        ({"field_size": 1024, "comms_size": 8}, "over the limit of 2 GB"),
        ({"restarts": 10**9}, "fewer restarts"),
        ({"restarts": 0}, "restarts must be"),
    ],
)
def test_refusals(settings, message):
    with pytest.raises(ValueError, match=message):
        build_learner(TrainSettings(algo="dial", **settings))


def test_refuses_rewards_whose_expectation_is_unknown():
    class Lottery(RewardModel):
        def compute_reward(self, cell, gun, shot, draws):
            return draws[0]

    with pytest.raises(ValueError, match="expected_reward"):
        Dial(qsb.GameConfig(reward_model=Lottery()), TrainSettings(algo="dial"), 0)
