"""In every form, copies draw alike only if they were seeded alike."""

import copy
import os
import pickle

import gymnasium
import numpy as np
import pytest

import qsb_pettingzoo as qsb
from qsb_pettingzoo import sanity

LARGE = {"field_size": 8}
WITH_NP_RANDOM = {
    "aec": lambda: qsb.env(**LARGE),
    "parallel": lambda: qsb.parallel_env(**LARGE),
    "single": lambda: gymnasium.make("qsb/Team-v0", **LARGE),
    "vector": lambda: gymnasium.make_vec("qsb/Team-v0", 2, **LARGE),
    "probe": sanity.make_spaces,
}
FORMS = WITH_NP_RANDOM | {"batch": lambda: qsb.batch_env(2, **LARGE)}
forks = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")


def deals(env, seed=None):
    """Three deals as text, with so many random bits that two never agree by chance."""
    with np.printoptions(threshold=10**6):
        return str([env.reset(seed=each) or env.state() for each in (seed, None, None)])


def batch_deals(env, seed=None):
    return str([env.reset(each).tolist() for each in (seed, None, None)])


def dealer(form):
    return batch_deals if form == "batch" else deals


def in_a_fork(function):
    reading, writing = os.pipe()
    if (child := os.fork()) == 0:
        try:
            os.write(writing, function().encode())
        finally:
            os._exit(0)
    os.close(writing)
    with os.fdopen(reading) as pipe:
        text = pipe.read()
    os.waitpid(child, 0)
    assert text
    return text


@forks
@pytest.mark.parametrize("used", [False, True])
@pytest.mark.parametrize("form", FORMS)
@pytest.mark.slow
def test_forked_workers_play_different_games(form, used):
    env, deal = FORMS[form](), dealer(form)
    deal(env if used else FORMS[form]())  # so that no child has to load the kernels
    assert len({in_a_fork(lambda: deal(env)), in_a_fork(lambda: deal(env)), deal(env)}) == 3


@forks
@pytest.mark.parametrize("form", FORMS)
def test_a_seeded_stream_goes_on_in_a_fork(form):
    env, deal = FORMS[form](), dealer(form)
    deal(env), deal(env, 3)
    assert in_a_fork(lambda: deal(env)) == deal(env)


@pytest.mark.parametrize("form", FORMS)
def test_deep_copies_differ_before_the_first_deal_and_agree_after_it(form):
    env, deal = FORMS[form](), dealer(form)
    assert deal(copy.deepcopy(env)) != deal(env)
    assert deal(copy.deepcopy(env)) == deal(env)


@forks
def test_copies_of_the_random_strategy_toss_different_coins():
    policy, rows = qsb.strategy("random"), qsb.batch_env(64).reset(0)
    policy(rows)
    tosses = [in_a_fork(lambda: str(policy(rows))) for _ in "ab"]
    tosses += [str(pickle.loads(pickle.dumps(policy))(rows)) for _ in "ab"]
    assert len({*tosses, str(policy(rows))}) == 5


@pytest.mark.parametrize("form", WITH_NP_RANDOM)
def test_assigning_np_random_takes_effect(form):
    env, rng = FORMS[form](), np.random.default_rng(5)
    deals(env, 0)
    env.np_random = rng
    assert env.np_random is rng
    assert deals(env) == deals(FORMS[form](), 5)
    with pytest.raises(TypeError, match="np_random"):
        env.np_random = 5
    assert env.np_random is rng


def test_np_random_draws_the_noise_of_the_game_in_progress():
    env = qsb.env(field_size=8, comms_size=64, channel_noise=0.5, actions="bits")
    env.reset(seed=0)
    env.np_random = np.random.default_rng(1)
    env.step(np.zeros(64))
    received = env.observe(qsb.BOB)[env.config.observation_slices["comm"]]
    np.testing.assert_array_equal(received, np.random.default_rng(1).random(64) < 0.5)


@pytest.mark.parametrize("form", ["single", "vector"])
def test_np_random_seed_names_the_stream_in_use(form):
    env = FORMS[form]()
    deals(env, 7)
    assert env.np_random_seed == copy.deepcopy(env).np_random_seed == 7
    assert pickle.loads(pickle.dumps(env)).np_random_seed != 7
    env.np_random = np.random.default_rng(0)
    assert env.np_random_seed == -1


@pytest.mark.parametrize("form", ["single", "vector"])
def test_np_random_seed_repeats_an_unseeded_run(form):
    env = FORMS[form]()
    assert deals(env) == deals(FORMS[form](), env.np_random_seed)
