"""The baselines on talks of several turns."""

import numpy as np
import pytest

import qsb_baselines as qb
import qsb_pettingzoo as qsb
from qsb_pettingzoo.scenarios import FieldSet

TALK = {"field_size": 1, "field_width": 4, "talk": "A1 B2 A1"}


@pytest.mark.parametrize(
    ("algo", "steps", "options"),
    [
        ("mappo", 2**16, {"batch_size": 256}),
        ("ippo", 2**16, {"batch_size": 512, "bob": "plain"}),
        ("ppo", 2**17, {"rows": 256, "batch_size": 256, "stages": 4}),
    ],
)
def test_a_learner_uses_more_than_one_turn(algo, steps, options, training_seed):
    run = qb.train(algo, training_seed, steps, options, **TALK)
    assert run.untrained < 0.7
    assert run.score.win_rate > 0.72  # With a single turn of one bit, the optimum is 11/16.


@pytest.mark.parametrize(("make", "rows"), [(qb.native_vec_env, 8), (qb.supersuit_vec_env, 16)])
def test_the_sb3_envs_play_a_talk_to_its_end(make, rows):
    game = {"talk": "A1 B2 A1", "fields": FieldSet.named("lines")}
    policy = qsb.strategy("best_classical", **game)
    env = make(8, **game)
    observations = env.reset()
    for turn in range(4):
        moving = observations[:, policy.config.observation_slices["turn"]].any(axis=1)
        actions = np.zeros(rows, int)
        actions[moving] = policy(observations[moving])
        observations, rewards, dones, _ = env.step(actions)
        assert rewards.tolist() == dones.tolist() == [turn == 3] * rows


def scripted(config, seed, steps, *, name="simple"):
    yield 0, qsb.strategy(name, config=config)


@pytest.mark.usefixtures("in_this_process")
def test_a_sweep_varies_the_talk_and_its_noise(tmp_path):
    grid = {"talk": ["B1 A1", "A1 B1 A1"], "question_noise": [0, 0.5]}
    game = {"field_size": 1, "field_width": 2}
    qb.sweep({"algo": scripted, **game, "grid": grid}, tmp_path)
    rates = qb.report(tmp_path).groupby("question_noise")["iqm"].agg(list)
    # Alice sends the cell that she was asked for, which under full noise is his half of the time.
    assert rates.to_dict() == {0: [1, 1], 0.5: [0.75, 0.75]}


def test_a_config_file_with_a_talk_and_fields_is_stored_and_read_back(command, tmp_path):
    (tmp_path / "game.toml").write_text(
        'field_size = 2\ntalk = "a1, b1, a1"\nquestion_noise = 0.25\n'
        '[field_set]\nfields = ["11 00", "10 10"]\n'
    )
    command("qsb-baselines train --config game.toml --algo ippo --steps 1 --out run")
    config = qb.load_policy("run").config
    assert (config.talk, config.question_noise) == ("A1 B1 A1", 0.25)
    assert config.fields.fields.tolist() == [[[1, 1], [0, 0]], [[1, 0], [1, 0]]]


def test_evaluate_says_which_player_holds_the_pair_back(command):
    def deaf_alice(config, seed, steps):
        bob = qsb.strategy("simple", config=config)
        yield 0, {qsb.ALICE: lambda seen: seen[:, 0].astype(int), qsb.BOB: bob}

    qb.train(deaf_alice, out="run", field_size=2, question_size=2)
    report = command("qsb-baselines evaluate run --json")
    # He names the gun, but she always sends the first cell. Only she can mend that.
    assert report["win_rate"] == 5 / 8
    assert report["best_reply"] == {qsb.ALICE: 1, qsb.BOB: 5 / 8}
    turns = [(at["signalling"], at["listening"]) for at in report["communication"]["by_turn"]]
    assert np.allclose(turns, [(2, 0), (1, 1)])
    assert "if Alice replied best" in command("qsb-baselines evaluate run")


def test_a_users_random_policy_is_scored_exactly():
    def shaky(config, seed, steps):
        alice = qsb.strategy("simple", config=config)
        heard = config.observation_slices["comm"].start
        bob = qsb.stochastic(
            lambda seen: np.array([[0.9, 0.1], [0.1, 0.9]])[seen[:, heard].astype(int)]
        )
        yield 0, {qsb.ALICE: alice, qsb.BOB: bob}

    score = qb.train(shaky, field_size=1).score
    assert (score.exact, score.win_rate) == (True, pytest.approx(0.9))
