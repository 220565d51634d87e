"""ippo, mappo, gumbel and dru, and the inputs that let Bob use more than one bit."""

import pytest

import qsb_baselines as qb
import qsb_pettingzoo as qsb
from learning import built, interrupted, outputs
from qsb_baselines.learners import find_learner
from qsb_baselines.learners.games import Batch
from qsb_baselines.runs.job import Settings
from qsb_baselines.runs.recording import Recording
from qsb_pettingzoo.scenarios import ConstantHazard
from support import GAMES

FOUR = "ippo", "mappo", "gumbel", "dru"
SMALL = {"field_size": 2, "comms_size": 2}
ROW = {"field_size": 1, "field_width": 2}
SHORT = {"batch_size": 256, "stages": 2}


# mappo is ippo with other critics, so each kind of game is learned by one of the two.
@pytest.mark.parametrize("algo", ["ippo", "gumbel", "dru"])
def test_each_uses_a_second_bit(training_seed, algo):
    run = qb.train(algo, training_seed, 2**17, SHORT, **SMALL)
    assert run.score.win_rate > 0.72  # one bit wins at most 0.6875, and two 0.8125
    assert (run.games, run.untrained < 0.7) == (2**17, True)


@pytest.mark.parametrize("algo", ["gumbel", "dru"])
def test_gradients_cross_a_channel_that_mostly_flips(training_seed, algo):
    run = qb.train(algo, training_seed, 2**17, SHORT, **SMALL, channel_noise=0.9)
    assert run.score.win_rate > 0.66  # one bit wins at most 0.65


def test_sb3s_ppo_uses_a_second_bit(training_seed):
    options = {"vec": "native", "stages": 2, "rows": 512, "batch_size": 512, "ent_coef": 0.2}
    assert qb.train("ppo", training_seed, 120_000, options, **SMALL).score.win_rate > 0.72


def test_ippo_beats_classical_play_with_qubits(training_seed):
    run = qb.train("ippo", training_seed, 2**17, SHORT, **ROW, shared=qsb.SharedQubits())
    assert run.score.win_rate > 0.8  # classical play wins 0.75, and the quantum optimum is 0.8536


def test_with_a_box_ppo_reaches_the_classical_optimum(training_seed):
    run = qb.train("mappo", training_seed, 2**16, SHORT, **ROW, shared=qsb.SharedBoxes.entangled())
    assert run.score.win_rate >= 0.75 - 1e-9  # it has no prior, so it finds no use for the box


def test_mappos_critic_learns_whether_bob_will_win(training_seed):
    learner = built("mappo", 2**16, SHORT | {"batch_size": 128}, training_seed, **SMALL)
    list(learner.points(0, training_seed))
    batch = Batch(learner.config, 256, 0)
    batch.deal()
    (_, his), rewards = learner.rollout(batch)
    assert (rewards - his.values).square().mean() < 0.1 * rewards.var()


@pytest.mark.slow
@pytest.mark.parametrize("bob", ["per_cell", "plain"])
@pytest.mark.parametrize("name", GAMES)
def test_every_game_trains_or_is_refused(name, bob):
    config = qsb.GameConfig(config=qsb.GameConfig(**GAMES[name]), spaces="uniform")
    for algo in FOUR:
        options = {"batch_size": 8, "bob": bob}
        if algo in FOUR[2:] and config.question_size:
            continue  # the next test has their refusal
        if (algo in FOUR[2:] and config.shared) or (algo == "gumbel" and config.reward_model):
            with pytest.raises(ValueError, match=f"{algo} .*; use"):
                built(algo, 16, options, config=config)
            continue
        learner = built(algo, 16, options, config=config)
        assert list(learner.points(0, 0)) == [0, 8, 16]
        assert all(weights.isfinite().all() for weights in learner.model.parameters())
        batch = qsb.batch_env(4, config=config)
        seen = batch.reset(0)
        for _ in config.schedule.turns:
            seen, _, done = batch.step(learner.policy()(seen))
        assert done


@pytest.mark.parametrize("algo", ["gumbel", "dru", "reinforce", "codebook", "seesaw", "ppo"])
def test_the_others_and_imitation_refuse_a_question(algo):
    with pytest.raises(ValueError, match="does not apply to a game with a question"):
        built(algo, options={"imitate": "simple"} if algo == "ppo" else {}, question_size=1)


@pytest.mark.parametrize("algo", ["ippo", "ppo"])
def test_the_ppos_learn_to_ask(training_seed, algo, tmp_path):
    """Without a question, 2 × 2 allows 11/16."""
    sb3 = {"rows": 256, "ent_coef": 0.05, "learning_rate": 0.003}
    steps, options = (2**16, SHORT | sb3) if algo == "ppo" else (2**15, SHORT)
    run = qb.train(algo, training_seed, steps, options, tmp_path, field_size=2, question_size=2)
    assert qsb.evaluate(qb.load_policy(tmp_path)).win_rate == run.score.win_rate > 0.74


@pytest.mark.slow
@pytest.mark.parametrize("algo", FOUR)
def test_a_resumed_run_equals_a_whole_one_and_loads(tmp_path, algo):
    job = {"algo": algo, "steps": 512, "options": {"batch_size": 64}, **SMALL}
    job |= {"pairs": 1} if algo == "mappo" else {}
    interrupted(tmp_path / "cut", **job)
    run = qb.train(out=tmp_path / "cut", resume=True)
    Recording(find_learner(algo), Settings(**job)).run_into(tmp_path / "whole")
    assert outputs(tmp_path / "cut") == outputs(tmp_path / "whole")
    assert qsb.evaluate(qb.load_policy(run.folder)).win_rate == run.score.win_rate


def test_dru_follows_a_reward_model(training_seed):
    """Where every shot is fined, it is best never to fire."""
    hazard = ConstantHazard([(0, 0)], radius=9, penalty=5)
    run = qb.train("dru", training_seed, 2**15, SHORT, field_size=2, reward_model=hazard)
    assert not qsb.protocol(run.policy).codebook.any()


def test_bad_options_and_sizes_are_refused():
    with pytest.raises(ValueError, match="symbol_bits must divide .* 4; got 3"):
        built("ippo", options={"symbol_bits": 3}, comms_size=4)
    with pytest.raises(ValueError, match="minibatches"):
        built("mappo", options={"batch_size": 4, "minibatches": 3})
    for options, game in (({}, {"field_size": 512}), ({"hidden": (10**5, 10**5)}, {})):
        with pytest.raises(ValueError, match="GB"):
            built("dru", options=options, **game)
