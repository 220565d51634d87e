import gymnasium
import numpy as np
import pytest
import supersuit
from stable_baselines3 import PPO
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.utils import set_random_seed
from stable_baselines3.common.vec_env import VecNormalize

import qsb_pettingzoo as qsb
from qsb_baselines import native_vec_env, supersuit_vec_env
from support import GAMES, near, play

BOTH = pytest.mark.parametrize("make", [supersuit_vec_env, native_vec_env])


def fields(env, seed):
    """The first fields after seeding, on a field so large that none repeats by chance."""
    env.seed(seed)
    rows = env.reset()
    return [row[:64].tobytes() for row in rows if row[:64].any()]


def recipe(**game):
    """PettingZoo's own way to SB3."""
    env = supersuit.pettingzoo_env_to_vec_env_v1(qsb.parallel_env(**game))
    return supersuit.concat_vec_envs_v1(env, 8, num_cpus=1, base_class="stable_baselines3")


def test_the_recipes_copies_play_different_games():
    assert len({row.tobytes() for row in recipe(field_size=8).reset()[::2]}) == 8


def test_the_recipe_learns_and_its_model_plays_in_the_aec_form(training_seed):
    seed = training_seed
    env = recipe(field_size=1)
    set_random_seed(seed)  # the recipe takes no seed
    env.venv.reset(seed=8 * seed)
    options = {"n_steps": 64, "batch_size": 1024, "learning_rate": 1e-2, "ent_coef": 0.05}
    model = PPO(
        "MlpPolicy", env, gamma=1, gae_lambda=1, policy_kwargs={"net_arch": [16]}, **options
    )
    aec = qsb.env(field_size=1)

    def policy(rows):
        return model.predict(rows, deterministic=True)[0]

    def has_learned():
        # Not by the greedy moves alone, which an untrained network can get right by luck.
        sampled = qsb.evaluate(lambda rows: model.predict(rows)[0], 2000, seed, field_size=1)
        return sampled.win_rate > 0.7

    for _ in range(30):
        model.learn(2048, reset_num_timesteps=False)
        if learned := has_learned():
            break
    assert learned
    assert [play(aec, policy, options={"field": [cell]}) for cell in (0, 1)] == [1, 1]


@BOTH
def test_seeds_repeat_and_neighbouring_seeds_share_no_game(make):
    env = make(8, field_size=8)
    assert fields(env, 0) == fields(env, 0)
    assert len({*fields(env, 0), *fields(env, 1), *fields(make(8, field_size=8), None)}) == 24


@BOTH
@pytest.mark.slow
def test_a_seeded_model_trains_under_vec_normalize_and_loads_with_an_env(make, tmp_path):
    def trained():
        return PPO("MlpPolicy", VecNormalize(make(4)), n_steps=8, batch_size=32, seed=0).learn(64)

    first, second = trained(), trained()
    assert first.get_parameters()["policy"]["action_net.weight"].equal(
        second.policy.action_net.weight
    )
    assert {episode["l"] for episode in first.ep_info_buffer} == {2}
    first.save(tmp_path / "model.zip")
    assert PPO.load(tmp_path / "model.zip", env=make(4)).learn(1).num_timesteps > 0


class Majority:
    calls = 0

    def predict(self, observations, **_):
        self.calls += 1
        return qsb.strategy("majority")(observations), None


@BOTH
@pytest.mark.slow
def test_evaluate_policy_counts_each_game_once(make):
    env, model = make(10), Majority()
    env.seed(0)
    rewards, _ = evaluate_policy(model, env, 1000, return_episode_rewards=True)
    assert (len(rewards), model.calls) == (1000, 2 * 1000 / 10)
    assert near(np.mean(rewards), 0.598190, 1000)


@BOTH
def test_the_last_step_and_chosen_positions(make):
    env = make(3, field_size=2)
    env.set_options({"field": [0, 0, 1, 0], "gun": 2})
    env.reset()
    assert not env.step(np.zeros(env.num_envs, int))[2].any()
    _, rewards, dones, infos = env.step(np.ones(env.num_envs, int))
    assert (dones.dtype, dones.all(), rewards.all()) == (bool, True, True)
    assert [info["win"] for info in infos] == [1] * env.num_envs
    assert infos[-1]["terminal_observation"].tolist() == [0, 0, 0, 0, 0, 0, 1, 0, 0, 0, 1, 0]
    assert env.get_attr("config", [0]) == [qsb.GameConfig(field_size=2)]


@pytest.mark.parametrize("name", GAMES)
def test_the_native_form_takes_every_game_and_has_no_idle_tick(name):
    env = native_vec_env(2, **GAMES[name])
    seen, config = env.reset(), qsb.GameConfig(**GAMES[name])
    for _ in config.schedule.turns:
        turn = (
            seen["turn"] if config.spaces == "role" else seen[:, config.observation_slices["turn"]]
        )
        assert turn.sum(axis=1).tolist() == [1, 1]
        seen, _, dones, infos = env.step(np.array([env.action_space.sample() for _ in "ab"]))
    assert dones.all()
    assert infos[1]["terminal_observation"] in env.observation_space


def test_refusals():
    with pytest.raises(ValueError, match="uniform"):
        supersuit_vec_env(2, spaces="role")
    for make in (supersuit_vec_env, native_vec_env):
        with pytest.raises(ValueError, match="2 GB"):
            make(10**8)


def marked(cell):
    """Options for a 32 × 32 field, so large that its text leaves out this one enemy."""
    return {"field": np.arange(1024) == cell}


def test_supersuits_games_take_options_by_row():
    env = supersuit_vec_env(2, field_size=32)
    env.set_options([marked(500), marked(500), marked(600), marked(600)])
    assert env.reset()[::2, :1024].argmax(axis=1).tolist() == [500, 600]


@pytest.mark.parametrize(("make", "games"), [(native_vec_env, 2), (supersuit_vec_env, 1)])
def test_rows_of_one_environment_cannot_be_parted(make, games):
    env = make(games, field_size=32)
    env.set_options([marked(500), marked(500)])
    for call in (
        lambda: env.set_options([marked(600), marked(700)]),
        lambda: env.env_method("reset", indices=[0]),
        lambda: env.env_method("reset", indices=[-1, 1]),
        lambda: env.set_attr("np_random", np.random.default_rng(0), indices=1),
    ):
        with pytest.raises(ValueError, match="rows 0 to 1 belong to one environment"):
            call()
    with pytest.raises(ValueError, match="must list 2 rows, got 1"):
        env.set_options([{}])
    assert env.reset()[0, :1024].argmax() == 500


def test_resetting_one_of_supersuits_games_leaves_the_other():
    env = supersuit_vec_env(2, field_size=8)
    env.reset()
    before = env.env_method("state")
    env.env_method("reset", indices=[2, 3])
    same = [np.array_equal(*pair) for pair in zip(before, env.env_method("state"), strict=True)]
    assert same == [True, True, False, False]


def test_pictures_and_their_rate():
    env, single = supersuit_vec_env(1, render_mode="rgb_array"), qsb.env("rgb_array")
    position = {"field": np.eye(4), "gun": 1}
    env.set_options(position)
    env.reset(), single.reset(options=position)
    np.testing.assert_array_equal(env.get_images(), [single.render()] * 2)
    assert env.unwrapped.metadata["render_fps"] == single.metadata["render_fps"]
    with pytest.warns(UserWarning, match="rgb_array"):
        assert native_vec_env(2).get_images() == [None, None]


@BOTH
def test_episode_statistics_have_the_keys_of_a_monitor(make):
    env = make(1)
    env.reset()
    infos = [env.step(np.zeros(env.num_envs, int))[3] for _ in "ab"][1]
    assert set(infos[0]["episode"]) == {"r", "l", "t"}
    assert 0 <= infos[0]["episode"]["t"] < 600


@pytest.mark.parametrize("name", ["config", "channel_noise"])
def test_no_form_lets_an_assignment_seem_to_change_its_game(name):
    noisier = qsb.GameConfig(channel_noise=0.5)
    value = getattr(noisier, name, noisier)
    for vec_env in (native_vec_env(2), supersuit_vec_env(2)):
        with pytest.raises(TypeError, match="fixed"):
            vec_env.set_attr(name, value)
        assert vec_env.get_attr("config")[0] == qsb.GameConfig()
    views = gymnasium.make("qsb/Team-v0").unwrapped, gymnasium.make_vec("qsb/Team-v0", 2)
    for env in (qsb.env(), qsb.parallel_env(), qsb.batch_env(2), qsb.jax_env(), *views):
        with pytest.raises(TypeError, match="fixed"):
            setattr(env, name, value)
