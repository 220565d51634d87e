import pytest
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import VecFrameStack, VecNormalize

import qsb_baselines as qb
import qsb_pettingzoo as qsb
from learning import built


@pytest.mark.parametrize(
    ("algo", "vec", "steps"),
    [
        ("a2c", "native", 160_000),
        ("dqn", "native", 80_000),
        ("ppo", "supersuit", 40_000),
    ],
)
def test_each_learner_finds_a_code(training_seed, algo, vec, steps):
    options = {"vec": vec, "stages": 10}
    if vec == "supersuit":  # which is slow, so it gets more updates from fewer games
        options |= {"rows": 64, "rollout": 16, "learning_rate": 0.01}
    run = qb.train(algo, training_seed, steps, options, field_size=2)
    assert run.score.win_rate > 0.67  # the optimum is 0.6875, and sending one cell wins 0.625


def test_a_users_own_ppo_learns_the_default_game_with_our_inputs(training_seed):
    model = PPO(
        "MlpPolicy",
        qb.native_vec_env(2048),
        policy_kwargs=qb.sb3_policy_kwargs() | {"net_arch": [64]},
        learning_rate=lambda left: 3e-3 * left,
        n_steps=2,
        batch_size=2048,
        n_epochs=2,
        ent_coef=0.02,
        gamma=1,
        gae_lambda=1,
        seed=training_seed,
    ).learn(300_000)
    score = qsb.evaluate(lambda rows: model.predict(rows, deterministic=True)[0], field_size=4)
    assert score.win_rate > 0.595  # the optimum is 0.598190


def test_the_inputs_suit_one_game():
    with pytest.raises(ValueError, match="same game keywords"):
        PPO("MlpPolicy", qb.native_vec_env(2, field_size=2), policy_kwargs=qb.sb3_policy_kwargs())
    with pytest.raises(ValueError, match="uniform"):
        qb.sb3_policy_kwargs(spaces="role")


@pytest.mark.parametrize("vec_env", [qb.native_vec_env, qb.supersuit_vec_env])
@pytest.mark.parametrize(
    "game",
    [{}, {"comms_size": 2}, {"question_size": 2}, {"config": qsb.tasks()["4x4-1pair"].config}],
)
def test_the_inputs_refuse_normalised_or_stacked_observations(vec_env, game):
    def train(env):
        inputs = qb.sb3_policy_kwargs(**game)
        PPO("MlpPolicy", env, policy_kwargs=inputs, n_steps=6, batch_size=12, n_epochs=1).learn(1)

    with pytest.raises(ValueError, match="VecNormalize"):
        train(VecNormalize(vec_env(4, **game)))
    with pytest.raises(ValueError, match="VecFrameStack"):
        train(VecFrameStack(vec_env(4, **game), 2))
    train(VecNormalize(vec_env(4, **game), norm_obs=False))


@pytest.mark.parametrize("bob", ["plain", "crossed"])
@pytest.mark.parametrize("algo", ["ppo", "dqn"])
def test_the_stored_team_plays_as_sb3s_model_does(algo, bob):
    options = {"hidden": 7, "layers": 2, "loudness": 2.0, "vec": "native", "bob": bob}
    learner = built(algo, 1, options, comms_size=2)
    batch = qsb.batch_env(200, comms_size=2)
    hers = batch.reset(0)
    his = batch.step(torch.arange(200).numpy() % 4)[0]
    for rows, width in ((hers, 4), (his, 2)):
        expected = learner.agent.predict(rows, deterministic=True)[0]
        if (algo, bob) == ("ppo", "crossed"):  # it draws each bit by itself
            expected = expected @ [1, 2]
        assert learner.policy()(rows).tolist() == (expected % width).tolist()
    assert learner.team().layers[2].weight.shape == (7, 7)


def test_options_reach_sb3():
    model = built("ppo", options={"ent_coef": 0.5, "n_epochs": 9, "gamma": 0.25, "rows": 4}).agent
    assert (model.ent_coef, model.n_epochs, model.gamma, model.n_envs) == (0.5, 9, 0.25, 4)


@pytest.mark.parametrize("steps", [1, 82_000, 100_000, 250_000])
def test_a_run_is_longer_than_asked_by_less_than_one_rollout(steps):
    assert 0 <= built("ppo", steps, {"vec": "native"}).steps - steps < 4096
