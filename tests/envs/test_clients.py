"""What other libraries expect of a stock environment."""

import gymnasium
import pytest
import supersuit
from gymnasium.vector import AutoresetMode
from pettingzoo.utils import random_demo

import qsb_pettingzoo as qsb

MAKERS = [
    qsb.env,
    qsb.parallel_env,
    lambda **game: gymnasium.make("qsb/Team-v0", **game).unwrapped,
    lambda **game: gymnasium.make_vec("qsb/Team-v0", 2, **game),
]


@pytest.mark.parametrize("make", MAKERS)
def test_render_without_a_mode_warns_and_returns_none(make):
    env = make()
    for _ in ("before", "after"):
        with pytest.warns(UserWarning, match="render"):
            assert env.render() is None
        env.reset()


@pytest.mark.filterwarnings("ignore:render")
def test_random_demo_plays():
    assert random_demo(qsb.env(), episodes=1) in (0, 2)


@pytest.mark.parametrize("make", MAKERS[:3])
def test_assigning_render_mode_takes_effect(make):
    env, made_so = make(), make(render_mode="ansi")
    env.render_mode = "ansi"
    env.reset(seed=0), made_so.reset(seed=0)
    assert env.render() == made_so.render()
    with pytest.raises(ValueError, match="render_mode"):
        env.render_mode = "text"
    assert env.render_mode == "ansi"


@pytest.mark.parametrize("make", [*MAKERS, lambda **game: qsb.batch_env(2, **game)])
def test_an_unknown_keyword_is_refused_in_pythons_words(make):
    with pytest.raises(TypeError, match="got an unexpected keyword argument 'frameskip'"):
        make(frameskip=1)


def test_supersuits_frame_skip_plays():
    env = supersuit.frame_skip_v0(qsb.parallel_env(enemy_probability=1), 1)
    env.reset(seed=0)
    rewards = [env.step(dict.fromkeys(env.agents, 1))[1][qsb.BOB] for _ in "ab"]
    assert rewards == [0, 1]


def test_the_vector_view_names_its_autoreset_mode():
    env = gymnasium.make_vec("qsb/Team-v0", 3, autoreset_mode="SameStep")
    assert env.autoreset_mode is AutoresetMode.SAME_STEP
