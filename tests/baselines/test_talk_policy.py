import subprocess
import sys

import numpy as np
import pytest
import torch
from stable_baselines3 import A2C, PPO
from stable_baselines3.common.callbacks import EvalCallback
from stable_baselines3.common.vec_env import VecFrameStack, VecMonitor, VecNormalize

import qsb_baselines as qb
import qsb_pettingzoo as qsb
from support import near

ASK = qsb.GameConfig(field_size=2, question_size=2)
LOAD = """
import sys, qsb_pettingzoo as qsb, stable_baselines3 as sb3
model = sb3.PPO.load(sys.argv[1])
policy = lambda rows: model.predict(rows, deterministic=True)[0]
print(qsb.evaluate(policy, config=model.policy.config).win_rate)
model.set_env(__import__("qsb_baselines").native_vec_env(8, config=model.policy.config))
model.learn(1)
"""


def model_on(env, algorithm=PPO, config=ASK, **settings):
    if algorithm is PPO:
        settings = {"batch_size": 3 * env.num_envs, "n_epochs": 1} | settings
    settings = {"n_steps": 3, "gamma": 1, "gae_lambda": 1, "seed": 0} | settings
    return algorithm(qb.TalkPolicy, env, policy_kwargs={"config": config}, **settings)


def win_rate(model):
    def policy(rows):
        return model.predict(rows, deterministic=True)[0]

    return qsb.evaluate(policy, config=ASK).win_rate


def rows_of_a_game(env):
    """The rows of all three ticks through SuperSuit, of which half wait."""
    rows = [env.reset()]
    rows += [env.step(np.arange(env.num_envs) // 2 % 4)[0] for _ in range(2)]
    return torch.tensor(np.concatenate(rows))


@pytest.mark.parametrize("algorithm", [PPO, A2C])
def test_it_learns_to_ask(training_seed, algorithm):
    settings = {"learning_rate": lambda left: 0.003 * left, "ent_coef": 0.05}
    env = VecNormalize(qb.native_vec_env(256, config=ASK), norm_obs=False)
    model = model_on(env, algorithm, seed=training_seed, normalize_advantage=True, **settings)
    assert win_rate(model.learn(100_000)) > 0.74  # Without the question, the optimum is 0.6875.


def test_a_waiting_players_rows_teach_the_actor_nothing():
    env = qb.supersuit_vec_env(8, config=ASK)
    policy, rows = model_on(env).policy, rows_of_a_game(env)
    waits = rows[:, ASK.observation_slices["turn"]].sum(dim=1) == 0
    actions, _, log_probs = policy(rows)
    _, again, entropy = policy.evaluate_actions(rows, actions)
    assert torch.equal(log_probs, again)
    assert (again < 0).tolist() == (entropy > 0).tolist() == (~waits).tolist()
    assert (waits.sum(), actions[waits].any()) == (24, False)
    (again + entropy)[waits].sum().backward()
    assert not any(weights.grad.any() for weights in policy.actors.parameters())


def test_the_entropy_falls_with_the_learning_rate_and_the_shots_counts_more():
    env = qb.supersuit_vec_env(1, config=ASK)
    policy, rows = model_on(env, learning_rate=0.4).policy, rows_of_a_game(env)
    for weights in policy.parameters():
        weights.data.zero_()
    policy.optimizer.param_groups[0]["lr"] = 0.1
    entropy = policy.evaluate_actions(rows, torch.zeros(6, dtype=int))[2].detach()
    assert entropy / np.log(2) == pytest.approx(np.array([0, 2, 1, 0, 0, policy.shot_entropy]) / 4)


def test_its_probabilities_give_the_win_rate_of_its_sampled_play():
    policy = model_on(qb.native_vec_env(2, config=ASK)).policy

    @torch.no_grad()
    def probs(rows):
        return policy.get_distribution(torch.tensor(rows)).distribution.probs

    # Bob asks at random, Alice mostly tells the first cell, and he mostly repeats it.
    _, answer, shot = policy.actors.networks
    answer.hidden.data[0, :, 0] = torch.tensor([9.0, 0, 0, 0])
    answer.output.data[0, 0] = torch.tensor([0.0] * 4 + [1.0] * 4)
    shot.output_bias.data[0, 0, 8:] = torch.tensor([-3.0] * 4 + [3.0] * 4)
    score = qsb.evaluate(qsb.stochastic(probs), config=ASK)
    batch = qsb.batch_env(100_000, config=ASK)
    rows = batch.reset(seed=0)
    for _ in ASK.turns:
        rows, rewards, _ = batch.step(policy(torch.tensor(rows))[0].numpy())
    assert score.exact
    assert score.win_rate > 0.52
    assert near(rewards.mean(), score.win_rate, 100_000)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:The environment is already wrapped")
def test_it_is_monitored_saved_by_a_callback_and_loaded_in_another_process(tmp_path):
    best = EvalCallback(
        VecMonitor(qb.supersuit_vec_env(2, config=ASK)), eval_freq=3, best_model_save_path=tmp_path
    )
    model = model_on(VecMonitor(qb.supersuit_vec_env(4, config=ASK)), learning_rate=lambda at: at)
    model.learn(48, best)
    assert {each["l"] for each in model.ep_info_buffer} == {3}
    assert 0 <= best.best_mean_reward <= 1
    assert PPO.load(tmp_path / "best_model").policy.config == ASK

    model.save(tmp_path / "last")
    printed = subprocess.check_output([sys.executable, "-c", LOAD, tmp_path / "last"])
    assert float(printed) == win_rate(model)
    model.policy.save(tmp_path / "policy")
    assert win_rate(qb.TalkPolicy.load(tmp_path / "policy")) == win_rate(model)


@pytest.mark.parametrize(
    ("wrap", "game", "config", "words"),
    [
        (VecNormalize, {}, ASK, "VecNormalize"),
        (lambda env: VecFrameStack(env, 2), {}, ASK, "VecFrameStack"),
        (lambda env: env, {"actions": "bits"}, ASK, "actions='discrete'"),
        (lambda env: env, {}, None, "policy_kwargs"),
        (lambda env: env, {}, qsb.GameConfig(), "same game"),
    ],
)
def test_refusals(wrap, game, config, words):
    with pytest.raises((TypeError, ValueError), match=words):
        model_on(wrap(qb.native_vec_env(4, config=ASK, **game)), config=config).learn(1)


def test_another_talk_with_the_same_spaces_is_refused():
    other = qsb.GameConfig(field_size=2, talk="B2 A1")
    ours = qsb.GameConfig(field_size=2, talk="B1 A2")
    with pytest.raises(ValueError, match="plays the talk 'B1 A2'"):
        model_on(qb.native_vec_env(64, config=other), config=ours).learn(1)
