import pytest

import qsb_baselines as qb
import qsb_pettingzoo as qsb
from learning import built

PYRAMID = {"field_size": 2, "shared": qsb.SharedBoxes.entangled((2, 1))}


def test_reinforce_starts_from_the_pyramid_and_keeps_it(training_seed):
    options = {"imitate": "pyramid", "imitate_patience": 50, "updates": 10, "stages": 1}
    run = qb.train("reinforce", training_seed, options=options, **PYRAMID)
    assert (run.score.win_rate, run.options["prior"]) == (pytest.approx(0.75), "none")


@pytest.mark.parametrize(("algo", "actions"), [("ppo", "bits"), ("dqn", "discrete")])
def test_sb3_learners_can_start_from_a_strategy_with_a_box(training_seed, algo, actions):
    game = {"field_size": 1, "field_width": 2, "shared": qsb.SharedBoxes.pr(1), "actions": actions}
    options = {"imitate": "pyramid", "imitate_updates": 300, "vec": "native"}
    assert qb.train(algo, training_seed, 1, options, **game).score.win_rate == pytest.approx(1)


@pytest.mark.slow
@pytest.mark.parametrize(("bits", "win_rate"), [(4, 0.6875), (16, 1.0)])
def test_codebook_starts_from_majority(bits, win_rate):
    policy = built("codebook", options={"imitate": "majority"}, comms_size=bits).policy()
    assert qsb.evaluate(policy, 20_000, 0).win_rate == pytest.approx(win_rate, abs=0.003)


@pytest.mark.parametrize("algo", ["reinforce", "a2c"])
def test_an_imperfect_copy_is_reported(training_seed, algo):
    options = {"imitate": "majority", "imitate_updates": 1}
    with pytest.warns(UserWarning, match="imperfect"):
        built(algo, 1, options, training_seed, field_size=3).train_stage(0, training_seed)


@pytest.mark.parametrize(
    ("algo", "teacher", "game", "message"),
    [
        ("codebook", "random", {}, "deterministic"),
        ("reinforce", "random", {}, "deterministic"),
        ("reinforce", "pyramid", {}, "--boxes 8,4,2,1"),
        ("codebook", "simple", {"field_size": 5, "comms_size": 10}, "groups of bits"),
    ],
)
def test_refusals(algo, teacher, game, message):
    with pytest.raises(ValueError, match=message):
        qb.train(algo, options={"imitate": teacher}, **game)
