import copy
import math
import pickle

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces

import qsb_pettingzoo as qsb
from qsb_pettingzoo import ALICE, BOB
from qsb_pettingzoo.scenarios import ConstantHazard
from support import GAMES, flat

POSITION = {"field": [[1, 0], [0, 1]], "gun": (1, 0)}


def test_a_game_turn_by_turn():
    env = qsb.env(field_size=2, comms_size=2, channel_noise=1)
    env.reset(options=POSITION)
    assert env.observe(ALICE).tolist() == [1, 0, 0, 1, 0, 0, 0, 0, 0, 0, 1, 0, 1]
    assert env.observe(BOB).tolist() == [0, 0, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0]
    env.step(1)  # least significant first: the bits 1, 0
    assert (env.agent_selection, env.last()[1:]) == (BOB, (0.0, False, False, {}))
    assert env.observe(ALICE).tolist() == [1, 0, 0, 1, 0, 0, 0, 0, 1, 0, 1, 0, 0]
    assert env.observe(BOB).tolist() == [0, 0, 0, 0, 0, 0, 1, 0, 0, 1, 0, 1, 1]
    assert env.state().tolist() == [*env.observe(ALICE), *env.observe(BOB)]
    env.step(2)  # the higher bit is ignored, so Bob holds fire
    assert env.infos[ALICE] is not env.infos[BOB]
    for agent in (ALICE, BOB):
        assert (env.agent_selection, env.last()[1:]) == (agent, (1.0, True, False, {"win": 1}))
        env.step(None)
    assert env.agents == []


def test_spaces():
    uniform, role = qsb.env(comms_size=3), qsb.env(comms_size=3, spaces="role")
    assert qsb.env().observation_space(BOB) == spaces.Box(0, 1, (36,), np.float32)
    assert uniform.action_space(BOB) == role.action_space(ALICE) == spaces.Discrete(8)
    assert role.action_space(BOB) == spaces.Discrete(2)
    assert list(role.observation_space(ALICE)) == ["field", "comm", "turn"]
    assert list(role.observation_space(BOB)) == ["gun", "comm", "turn"]
    assert qsb.env(comms_size=3, actions="bits").action_space(BOB) == spaces.MultiDiscrete([2] * 3)


@pytest.mark.parametrize(
    "action",
    [
        1,
        np.uint8(1),
        True,
        np.True_,
        1.0,
        np.array(1),
        np.array([1.0]),
        [[1]],
        [1, 0, 0],
        (True, 0, 0),
    ],
)
def test_forms_of_an_action(action):
    env = qsb.env(comms_size=3)
    env.reset()
    env.step(action)
    assert env.observe(BOB)[32:35].tolist() == [1, 0, 0]


@pytest.mark.parametrize(
    "action",
    [4, -1, 2**80, math.nan, math.inf, 0.5, None, "1", 1j, {}, [], [0, 1, 1], [0, 2], [0, [1]]],
)
@pytest.mark.parametrize("mode", ["discrete", "bits"])
def test_a_bad_action_leaves_the_game_as_it_was(action, mode):
    game = {"comms_size": 2, "channel_noise": 0.5, "actions": mode}
    aec, parallel, untouched = qsb.env(**game), qsb.parallel_env(**game), qsb.env(**game)
    for env in (aec, parallel, untouched):
        env.reset(seed=1)
    for agent in (ALICE, BOB):
        for step in (aec.step, lambda action, agent=agent: parallel.step({agent: action})):
            with pytest.raises((ValueError, TypeError), match=agent):
                step(action)
            step([1, 0])
        untouched.step([1, 0])
        assert aec.state().tolist() == parallel.state().tolist() == untouched.state().tolist()


def test_calls_out_of_order():
    env, parallel = qsb.env("ansi"), qsb.parallel_env()
    calls = [env.last, env.state, env.render, env.agent_iter, env.board, lambda: env.observe(BOB)]
    for call in [*calls, lambda: env.step(0), lambda: parallel.step({})]:
        with pytest.raises(RuntimeError, match="reset"):
            call()
    env.reset()
    for action in (0, 0):
        env.step(action)
    with pytest.raises(ValueError, match="alice_0.*None"):
        env.step(0)
    for action in (None, None):
        env.step(action)
    with pytest.raises(RuntimeError, match="over"):
        env.step(None)


def test_the_waiting_agent_is_ignored_but_the_mover_must_act():
    env = qsb.parallel_env(field_size=2)
    env.reset(options=POSITION)
    for actions, words in [({BOB: 0}, "alice_0 moves"), ({"alice": 0}, "'alice'"), ([0], "dict")]:
        with pytest.raises((ValueError, TypeError), match=words):
            env.step(actions)
    env.step({ALICE: 1, BOB: "anything"})
    assert env.step({BOB: 1})[1] == {ALICE: 0.0, BOB: 0.0}


@pytest.mark.parametrize(
    "reset",
    [
        {"options": {"field": [[1, 0, 0, 1]]}},
        {"options": {"field": [1, 0, 2, 1]}},
        {"options": {"field": [[1, 0], [1]]}},
        {"options": {"gun": 4}},
        {"options": {"gun": (0, -1)}},
        {"options": {"gun": [0, 0, 1, 0]}},
        {"options": {"gun": 1.0}},
        {"options": {"board": POSITION["field"]}},
        {"options": "gun"},
        {"seed": -1},
        {"seed": 1.5},
    ],
)
def test_a_bad_reset_leaves_the_game_as_it_was(reset):
    env = qsb.env(field_size=2)
    env.reset(seed=0)
    env.step(1)
    before = env.state()
    with pytest.raises((ValueError, TypeError), match="field|gun|board|options|seed"):
        env.reset(**reset)
    assert (env.agent_selection, env.state().tolist()) == (BOB, before.tolist())


def test_a_near_miss_in_the_options_is_refused():
    env = qsb.env()
    env.reset(options={"options": 1, "difficulty": 2})
    with pytest.raises(ValueError, match="'feild'.*'field'"):
        env.reset(options={"feild": np.zeros(16)})


def test_a_board_may_hold_only_the_hazards_of_the_reward_model():
    priced = qsb.env(reward_model=ConstantHazard([(1, 2)]))
    priced.reset()
    options = {"board": priced.board()}
    priced.reset(options=options)
    for model in (None, ConstantHazard([(0, 0)])):
        vector = gymnasium.make_vec("qsb/Team-v0", 2, reward_model=model)
        for env in (qsb.env(reward_model=model), qsb.parallel_env(reward_model=model), vector):
            with pytest.raises(ValueError, match=r"\(1, 2\)"):
                env.reset(options=options)


def test_arrays_belong_to_the_caller():
    env, field = qsb.env(), np.ones((4, 4), int)
    env.reset(options={"field": field, "gun": np.int64(3)})
    field[:] = env.observe(ALICE)[:] = env.state()[:] = 0
    assert (env.observe(ALICE)[:16].sum(), env.observe(BOB)[16:32].argmax()) == (16, 3)


def stream(env, games=10):
    """Finish the game in progress, play some more, and return all that was seen."""
    seen = []
    for _ in range(games):
        while not env.terminations[ALICE]:
            env.step(np.ones(env.config.schedule.width))
            seen.append([*env.state(), env.rewards[BOB]])
        env.reset()
    return seen


@pytest.mark.parametrize("name", ["role", "20 bits", "pr boxes", "coins", "fleet"])
def test_deepcopy_is_exact_and_unpickling_starts_a_fresh_stream(name):
    env = qsb.env(**GAMES[name])
    env.reset(seed=3)
    twin, first, second = copy.deepcopy(env), *(pickle.loads(pickle.dumps(env)) for _ in range(2))
    assert flat(first, ALICE).tolist() == flat(env, ALICE).tolist()
    assert flat(first, BOB).tolist() == flat(env, BOB).tolist()
    assert stream(env) == stream(twin) != stream(first) != stream(second)


def test_unpickling_renews_the_channel_of_the_game_in_progress():
    env = qsb.env(field_size=8, comms_size=64, channel_noise=0.5, actions="bits")
    env.reset(seed=0)
    assert stream(pickle.loads(pickle.dumps(env)), 1) != stream(env, 1)


def test_a_loop_that_forgets_to_step_does_not_run_for_ever():
    env = qsb.env()
    env.reset()
    with pytest.raises(RuntimeError, match="step"):
        list(env.agent_iter(5))
