import warnings

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from gymnasium.vector import AutoresetMode
from gymnasium.wrappers.vector import RecordEpisodeStatistics
from stable_baselines3.common.env_checker import check_env as sb3_check_env

import qsb_pettingzoo as qsb
from qsb_pettingzoo.envs.vector import QSeaBattleVectorEnv
from support import GAMES, near

IDS = ["qsb/Team-v0", "qsb/Alice-v0", "qsb/Bob-v0"]
PERFECT = {"field_size": 2, "shared": qsb.SharedBoxes.pr(1, (2, 1))}


@pytest.mark.usefixtures("no_pauses")
@pytest.mark.parametrize(
    "name",
    ["default", "role", "20 bits", "pr boxes", "role boxes", "fleet", "qubits", "qubit matrices"],
)
@pytest.mark.parametrize("env_id", IDS)
@pytest.mark.slow
def test_checkers(env_id, name):
    partner = {} if "Team" in env_id else {"partner": "random"}
    env = gymnasium.make(env_id, **partner, **GAMES[name]).unwrapped
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        check_env(env, skip_render_check=name != "default")
        sb3_check_env(env)


@pytest.mark.parametrize(("env_id", "steps"), [(IDS[0], 6), (IDS[1], 3), (IDS[2], 3)])
def test_views_win_every_game_with_a_perfect_pyramid(env_id, steps):
    policy = qsb.strategy("pyramid", **PERFECT)
    game = PERFECT | ({} if "Team" in env_id else {"partner": policy})
    single, many = gymnasium.make(env_id, **game), gymnasium.make_vec(env_id, 50, **game)
    for env in [single] * 20 + [many]:
        observation, _ = env.reset()
        for step in range(1, steps + 1):
            observation, reward, ended, cut_short, info = env.step(policy(observation))
            assert np.all(reward == (step == steps))
            assert np.all(ended == (step == steps))
            assert not np.any(cut_short)
        assert np.all(info["win"] == 1)


@pytest.mark.parametrize("mode", [AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP])
def test_autoreset_does_what_it_declares(mode):
    env = gymnasium.make_vec("qsb/Bob-v0", 4000, autoreset_mode=mode)
    assert isinstance(env, QSeaBattleVectorEnv)
    assert env.metadata["autoreset_mode"] == mode
    first, _ = env.reset(seed=0)
    after, rewards, ended, _, info = env.step(first[:, 32])
    assert ended.all()
    assert near(rewards.mean(), 0.598190, 4000)
    last = after
    if mode == AutoresetMode.NEXT_STEP:
        after, rewards, ended, _, _ = env.step(first[:, 32])
        assert not rewards.any()
        assert not ended.any()
    else:
        last = info["final_obs"]
        assert info["final_info"]["win"].tolist() == rewards.tolist()
    assert (last[:, :35] == first[:, :35]).all()
    assert (last[:, 35].max(), after[:, 35].min()) == (0, 1)
    assert (after != first).any()


@pytest.mark.parametrize("name", GAMES)
@pytest.mark.parametrize("env_id", IDS)
def test_vector_views_keep_to_their_spaces_under_a_wrapper(env_id, name):
    env = RecordEpisodeStatistics(gymnasium.make_vec(env_id, 3, **GAMES[name]))
    assert env.reset(seed=0)[0] in env.observation_space
    for _ in range(8):
        assert env.step(env.action_space.sample())[0] in env.observation_space
    assert env.episode_count >= 3


def test_a_chosen_position_goes_to_all_copies():
    env = gymnasium.make_vec("qsb/Bob-v0", 3, field_size=2)
    observations, _ = env.reset(options={"field": [1, 1, 1, 0], "gun": (1, 1)})
    assert observations[:, 4:9].tolist() == [[0, 0, 0, 1, 1]] * 3
    assert env.step([0, 1, 0])[1].tolist() == [1, 0, 1]


@pytest.mark.parametrize(
    ("env_id", "partner", "words"),
    [(IDS[0], "majority", "partner"), (IDS[1], "majorty", "'majority'"), (IDS[2], 3, "policy")],
)
def test_bad_partners(env_id, partner, words):
    with pytest.raises((TypeError, ValueError), match=words):
        gymnasium.make(env_id, partner=partner)
