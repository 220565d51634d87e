"""The API that all probes share."""

import copy
import pickle

import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.utils.env_checker import data_equivalence
from pettingzoo.test import parallel_api_test, parallel_seed_test

from qsb_pettingzoo import sanity
from qsb_pettingzoo.game.turns import ALICE, BOB

NAMES = ["bandit", "multiagent", "spaces", "password", "memory", "stochastic", "squared"]
RANDOM = [name for name in NAMES if name not in ("password", "stochastic")]


def make(name):
    return sanity.env_creator(name)(**({"horizon": 10} if name == "stochastic" else {}))


def stream(env, ticks=60):
    """Play on with actions that are the same at every call, and return all that happens."""
    actions = copy.deepcopy(env.action_space(BOB))
    actions.seed(0)
    return [
        env.step({agent: actions.sample() for agent in env.agents}) if env.agents else env.reset()
        for _ in range(ticks)
    ]


def started(name, seed=0):
    env = make(name)
    env.reset(seed=seed)
    return env


def test_the_public_names():
    assert set(sanity.__all__) == {"env_creator", *(f"make_{name}" for name in NAMES)}
    for name in NAMES:
        assert sanity.env_creator(name) is getattr(sanity, f"make_{name}")
    with pytest.raises(ValueError, match="'memory'"):
        sanity.env_creator("memroy")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", NAMES)
def test_conformance(name):
    parallel_api_test(sanity.env_creator(name)())
    parallel_seed_test(lambda: make(name))


@pytest.mark.parametrize("name", NAMES)
def test_what_a_game_returns(name):
    env = make(name)
    space = env.observation_space(ALICE)
    assert (space, env.action_space(ALICE)) == (env.observation_space(BOB), env.action_space(BOB))
    if name != "spaces":
        assert space == spaces.Box(0, 1, (space.shape[0],), np.float32)
        assert isinstance(env.action_space(ALICE), spaces.Discrete)
    assert env.render_mode is None
    first, infos = env.reset(seed=0)
    seen, all_infos = [first], [infos]
    for observations, rewards, ended, truncated, infos in stream(env, env.length):
        seen.append(observations)
        all_infos.append(infos)
        assert rewards[ALICE] == rewards[BOB]
        assert type(rewards[ALICE]) is float
        assert ended == dict.fromkeys((ALICE, BOB), len(seen) > env.length)
        assert not any(truncated.values())
    assert env.agents == []
    assert infos[ALICE] == infos[BOB] == {"score": pytest.approx(0.5, abs=0.5)}
    assert all(earlier == {ALICE: {}, BOB: {}} for earlier in all_infos[:-1])
    assert len({id(info) for pair in all_infos for info in pair.values()}) == 2 * len(all_infos)
    for pair in seen:
        assert all(space.contains(observation) for observation in pair.values())
        roles = [o["role"] if name == "spaces" else o[-2:] for o in pair.values()]
        assert np.array_equal(roles, np.eye(2))
    assert env.state_space.contains(env.state())
    assert np.array_equal(
        env.state(), np.concatenate([spaces.flatten(space, seen[-1][a]) for a in (ALICE, BOB)])
    )


@pytest.mark.parametrize("name", RANDOM)
def test_a_seed_fixes_all_later_games(name):
    assert data_equivalence(stream(started(name)), stream(started(name)), exact=True)
    assert not data_equivalence(stream(started(name)), stream(started(name, seed=1)))


@pytest.mark.parametrize("name", NAMES)
def test_copies(name):
    env = started(name)
    exact, clone = copy.deepcopy(env), pickle.loads(pickle.dumps(env))
    assert np.array_equal(clone.state(), env.state())
    expected = stream(env, 200)
    assert data_equivalence(stream(exact, 200), expected, exact=True)
    assert data_equivalence(stream(clone, 200), expected) == (name not in RANDOM)


def test_nested_observations_belong_to_the_caller():
    env = make("spaces")
    observations, _ = env.reset(seed=0)
    before = env.state()
    observations[BOB]["signs"]["image"][:] = 0
    assert np.array_equal(env.state(), before)


@pytest.mark.parametrize("one", [1, True, 1.0, np.uint8(1), np.array(1), np.float32([1]), [1]])
def test_forms_of_an_action_and_the_waiting_agent(one):
    env = started("multiagent")
    observations, *_ = env.step({ALICE: one, BOB: "ignored"})
    assert observations[BOB][env.observation_slices["comm"]].tolist() == [0, 1]


@pytest.mark.parametrize(
    ("name", "actions", "error", "message"),
    [
        *(
            ("bandit", {BOB: bad}, ValueError, "bob_0")
            for bad in (-1, 10, 0.5, np.nan, np.inf, [0, 1], [])
        ),
        ("bandit", {BOB: "1"}, TypeError, "bob_0"),
        ("bandit", {BOB: None}, TypeError, "bob_0"),
        ("bandit", [0, 0], TypeError, "dict"),
        ("bandit", {ALICE: 0}, ValueError, "bob_0"),
        ("bandit", {BOB: 0, "bob": 0}, ValueError, "'bob'"),
        ("spaces", {ALICE: [0, 0], BOB: [0, 0]}, TypeError, "dict"),
        ("spaces", {ALICE: {"flat": 0}, BOB: {"flat": 0}}, ValueError, "keys"),
        ("spaces", {ALICE: {"flat": 0, "image": 2}, BOB: {}}, ValueError, "'image'"),
    ],
)
def test_a_bad_action_changes_nothing(name, actions, error, message):
    env = started(name)
    with pytest.raises(error, match=message):
        env.step(actions)
    assert data_equivalence(stream(env, 4), stream(started(name), 4), exact=True)


def test_calls_out_of_order():
    env = make("bandit")
    for call in (env.state, lambda: env.step({BOB: 0})):
        with pytest.raises(RuntimeError, match="reset"):
            call()
    with pytest.raises(ValueError, match="seed"):
        env.reset(seed=-1)
    env.reset(seed=0)
    env.step({BOB: 0})
    with pytest.raises(RuntimeError, match="reset"):
        env.step({BOB: 0})


@pytest.mark.parametrize(
    ("name", "keyword", "value"),
    [
        ("bandit", "num_actions", 1),
        ("bandit", "reward_scale", 0),
        ("bandit", "reward_noise", -1),
        ("bandit", "hard_fixed_seed", -1),
        ("password", "password_length", 1),
        ("memory", "mem_length", 0),
        ("memory", "mem_delay", -1),
        ("stochastic", "p", 1.5),
        ("stochastic", "horizon", 0),
        ("squared", "distance_to_target", 0),
        ("squared", "num_targets", 0),
    ],
)
def test_bad_parameters(name, keyword, value):
    with pytest.raises(ValueError, match=keyword):
        sanity.env_creator(name)(**{keyword: value})
    with pytest.raises(TypeError, match=keyword):
        sanity.env_creator(name)(**{keyword: "2"})
