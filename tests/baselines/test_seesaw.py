import math

import numpy as np
import pytest

import qsb_baselines as qb
import qsb_pettingzoo as qsb
from learning import built
from qsb_pettingzoo.scenarios import ConstantHazard, Fleet
from support import THREE_TO_ONE

UNEVEN = [[0.9, -0.2], [0.1, 0.7], [-0.6, 0.5]]
UNAIDED = {"scripted": False, "stages": 1}


def test_random_starts_reach_the_quantum_bound_on_four_cells(training_seed):
    game = {"field_size": 2, "shared": qsb.SharedBoxes.entangled((2, 1))}
    run = qb.train("seesaw", training_seed, 200, UNAIDED, **game)
    assert (run.score.win_rate, run.games) == (pytest.approx(0.5 + 1 / (2 * math.sqrt(4))), 0)


def test_random_starts_find_the_three_to_one_code(training_seed):
    run = qb.train("seesaw", training_seed, 300, UNAIDED, **THREE_TO_ONE)
    assert run.score.win_rate == pytest.approx(0.5 + 1 / (2 * math.sqrt(3)))


@pytest.mark.parametrize(
    ("game", "contained"),
    [
        (
            {"field_size": 3, "shared": qsb.SharedBoxes.entangled((2, 1))},
            0.5 + 70 / 512,
        ),  # majority
        ({"field_size": 2, "shared": qsb.SharedBoxes.entangled((1, 1))}, 0.720970869),  # hybrid
        ({"field_size": 2, "shared": qsb.SharedBoxes.entangled((2, 1))}, 0.75),  # the pyramid
        ({"field_size": 1, "field_width": 7, "comms_size": 4}, 7 / 8),  # Hamming's code
    ],
)
def test_it_never_ends_below_a_strategy_that_the_game_contains(training_seed, game, contained):
    run = qb.train("seesaw", training_seed, 1, {"annealing": 0, "sweeps": 1}, **game)
    assert run.score.win_rate >= contained - 1e-9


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
def test_the_reward_that_it_climbs_is_the_one_that_its_players_earn(training_seed, game):
    learner = built("seesaw", 3, {"stages": 1}, training_seed, field_size=2, **game)
    list(learner.points(0, training_seed))
    earned = qsb.evaluate(learner.policy()).mean_reward
    assert float(learner.state()["reward"]) == pytest.approx(earned, abs=1e-12)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"field_size": 8}, "over the limit of 2 GB"),
        ({"field_size": 1024}, "over the limit of 2 GB"),
        ({"shared": qsb.SharedBoxes.entangled((8, 4, 2, 1))}, "over the limit of 2 GB"),
        ({"options": {"imitate": "majority"}}, "unknown option 'imitate'"),
        ({"options": {"learning_rate": 0.1}}, "unknown option 'learning_rate'"),
        ({"steps": 5, "options": {"restarts": 6}}, "not both"),
        (
            {"field_size": 2, "fields": lambda rng, count, shape: np.zeros((count, *shape))},
            "independent cells or a Fleet",
        ),
    ],
)
def test_refusals(settings, message):
    with pytest.raises(ValueError, match=message):
        qb.train("seesaw", **settings)
