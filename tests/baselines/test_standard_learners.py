"""ippo, mappo, gumbel and dru, and the inputs that let Bob use more than one bit."""

import numpy as np
import pytest
import torch

import qsb_baselines as qb
import qsb_pettingzoo as qsb
from learning import built, interrupted, outputs
from qsb_baselines.learners.ippo import Step
from qsb_baselines.learners.players import draw
from qsb_pettingzoo.batch.games import Games
from qsb_pettingzoo.scenarios import ConstantHazard
from support import GAMES, near

FOUR = "ippo", "mappo", "gumbel", "dru"
SMALL = {"field_size": 2, "comms_size": 2}
SHORT = {"batch_size": 256, "stages": 2}


@pytest.mark.parametrize("algo", FOUR)
def test_each_uses_a_second_bit(training_seed, algo):
    run = qb.train(algo, training_seed, 2**17, SHORT, **SMALL)
    assert run.score.win_rate > 0.72  # one bit wins at most 0.6875, and two 0.8125
    assert (run.games, run.untrained < 0.7) == (2**17, True)


@pytest.mark.parametrize("algo", FOUR)
def test_each_learns_through_a_channel_that_mostly_flips(training_seed, algo):
    run = qb.train(algo, training_seed, 2**17, SHORT, **SMALL, channel_noise=0.9)
    assert run.score.win_rate > 0.66  # one bit wins at most 0.65


def test_sb3s_ppo_uses_a_second_bit(training_seed):
    options = {"vec": "native", "stages": 4, "rows": 512, "batch_size": 512}
    assert qb.train("ppo", training_seed, 120_000, options, **SMALL).score.win_rate > 0.72


@pytest.mark.parametrize("algo", ["ippo", "mappo"])
def test_the_ppos_learn_with_boxes_and_qubits(training_seed, algo):
    row = {"field_size": 1, "field_width": 2}
    boxes = qb.train(algo, training_seed, 2**16, SHORT, **row, shared=qsb.SharedBoxes.entangled())
    qubits = qb.train(algo, training_seed, 2**17, SHORT, **row, shared=qsb.SharedQubits())
    assert min(boxes.score.win_rate, qubits.score.win_rate) > 0.74  # classical play wins 0.75


@pytest.mark.slow
@pytest.mark.parametrize("bob", ["per_cell", "plain"])
@pytest.mark.parametrize("name", GAMES)
def test_every_game_trains_or_is_refused(name, bob):
    config = qsb.GameConfig(config=qsb.GameConfig(**GAMES[name]), spaces="uniform")
    for algo in FOUR:
        options = {"batch_size": 8, "bob": bob}
        if (algo in FOUR[2:] and config.shared) or (algo == "gumbel" and config.reward_model):
            with pytest.raises(ValueError, match=f"{algo} .*; use"):
                built(algo, 16, options, config=config)
            continue
        learner = built(algo, 16, options, config=config)
        assert list(learner.points(0, int)) == [0, 8, 16]
        assert all(weights.isfinite().all() for weights in learner.trained.parameters())
        batch = qsb.batch_env(4, config=config)
        seen = batch.reset(0)
        for _ in config.schedule.turns:
            seen, _, done = batch.step(learner.policy()(seen))
        assert done


@pytest.mark.slow
@pytest.mark.parametrize("algo", FOUR)
def test_a_resumed_run_equals_a_whole_one_and_loads(tmp_path, algo):
    job = {"algo": algo, "steps": 512, "options": {"batch_size": 64}, **SMALL}
    job |= {"pairs": 1} if algo == "mappo" else {}
    interrupted(tmp_path / "cut", **job)
    run = qb.train(out=tmp_path / "cut", resume=True)
    qb.train(algo, 0, 512, job["options"], tmp_path / "whole", config=run.policy.config)
    assert outputs(tmp_path / "cut") == outputs(tmp_path / "whole")
    assert qsb.evaluate(qb.load_policy(run.folder)).win_rate == run.score.win_rate


@pytest.mark.parametrize(("algo", "sees_the_gun"), [("ippo", False), ("mappo", True)])
def test_only_mappos_critic_for_alice_sees_bobs_gun(algo, sees_the_gun):
    learner = built(algo, **SMALL)
    games = Games(learner.config, 64, np.random.default_rng(0))
    games.deal()
    games.fields = np.ones((64, 4), np.uint8)
    steps, _ = learner._play(games)
    assert bool(steps[0].value.std() > 1e-6) == sees_the_gun
    assert (steps[0].seen.gun, steps[0].seen.numbers.tolist()) == (None, [[1.0] * 64] * 4)


def test_targets_follow_the_formula_of_gae():
    learner, rewards = built("mappo", options={"gae_lambda": 0.5}), torch.tensor([1.0, 0.0])
    values = torch.tensor([[0.1, 0.2], [0.6, 0.4], [0.8, 0.3]])
    run = [Step(None, None, None, None, None, value) for value in values]
    errors = torch.cat([values[1:], rewards[None]]) - values
    *_, (_, _, first) = learner._advantages(run, rewards)
    assert torch.allclose(first, values[0] + errors[0] + errors[1] / 2 + errors[2] / 4)


def test_symbols_are_drawn_by_their_chances():
    torch.manual_seed(0)
    chances = torch.tensor([[0.5, 0, 0.125, 0.375], [0, 0, 0, 1]])
    drawn = draw(chances[..., None].expand(2, 4, 20_000))
    assert near(
        np.stack([np.bincount(row, minlength=4) for row in drawn]) / 20_000, chances.numpy(), 20_000
    )


def test_dru_follows_a_reward_model(training_seed):
    """Where every shot is fined, it is best never to fire."""
    hazard = ConstantHazard([(0, 0)], radius=9, penalty=5)
    run = qb.train("dru", training_seed, 2**15, SHORT, field_size=2, reward_model=hazard)
    assert not qsb.protocol(run.policy).codebook.any()


def test_bad_options_and_sizes_are_refused():
    with pytest.raises(ValueError, match="symbol_bits must divide comms_size 4, got 3"):
        built("ippo", options={"symbol_bits": 3}, comms_size=4)
    with pytest.raises(ValueError, match="minibatches"):
        built("mappo", options={"batch_size": 4, "minibatches": 3})
    for options, game in (({}, {"field_size": 512}), ({"hidden": (10**5, 10**5)}, {})):
        with pytest.raises(ValueError, match="GB"):
            built("dru", options=options, **game)
