"""Seeded games and exact scores are those of version 0.3.0, which wrote released_games.json."""

import json
import zlib
from pathlib import Path

import gymnasium
import jax
import numpy as np
import pytest

import qsb_pettingzoo as qsb
from quick_jit import quick_jit
from support import GAMES, arbitrary_policy

RELEASED = Path(__file__).with_name("released_games.json")


def turn_based(config, policy):
    env = qsb.env(config=config)
    for game in range(12):
        env.reset(seed=None if game else 0)
        while not env.terminations[qsb.BOB]:
            seen = np.split(env.state(), 2)[env.agent_selection == qsb.BOB]
            env.step(policy(seen))
            yield env.state()
            yield env.rewards[qsb.BOB]


def parallel(config, policy):
    env = qsb.parallel_env(config=config)
    for game in range(12):
        seen, _ = env.reset(seed=None if game else 1)
        while env.agents:
            seen, rewards, *_ = env.step({agent: policy(rows) for agent, rows in seen.items()})
            yield from (*seen.values(), *rewards.values())


def batch(config, policy):
    env = qsb.batch_env(70, config=config)
    seen = env.reset(2)
    for _ in range(3 * len(config.schedule.turns)):
        seen, rewards, _ = env.step(policy(seen))
        yield from (seen, rewards)


def vector(config, policy):
    env = gymnasium.make_vec("qsb/Alice-v0", 9, config=config, partner=policy)
    seen, _ = env.reset(seed=3)
    for _ in range(8):
        seen, rewards, *_ = env.step(policy(seen))
        yield from (seen, rewards)


def in_jax(config, policy):
    game = qsb.jax_env(config=config)

    def step(state, key):
        state = game.step(state, policy(state.observation), key)
        return state, (game.observe(state, 0), game.observe(state, 1), state.reward)

    def play(keys):
        return jax.lax.scan(step, game.init(keys[0]), keys[1:])[1]

    def play_many(key):
        return jax.vmap(play)(jax.random.split(key, (20, 1 + game.turns)))

    yield from jax.device_get(quick_jit(play_many)(jax.random.key(4)))


FORMS = {form.__name__: form for form in (turn_based, parallel, batch, vector, in_jax)}


def checksum(name, form):
    config = qsb.GameConfig(**GAMES[name] | {"spaces": "uniform"})
    stream = FORMS[form](config, arbitrary_policy(config, 0))
    thousandths = np.rint(1000 * np.concatenate([np.ravel(part) for part in stream]))
    return zlib.crc32(thousandths.astype("<i8").tobytes())


def exact_score(name):
    config = qsb.GameConfig(**GAMES[name])
    score = qsb.evaluate(arbitrary_policy(config, 0), config=config)
    assert score.exact
    return [score.win_rate, score.mean_reward, score.worst_case, score.by_cell[-1, -1]]


@pytest.mark.parametrize(
    "form", [*list(FORMS)[:-1], pytest.param("in_jax", marks=pytest.mark.slow)]
)
def test_seeded_games(form):
    released = json.loads(RELEASED.read_text())[form]
    assert {name: checksum(name, form) for name in released} == released


@pytest.mark.slow
def test_exact_scores():
    for name, released in json.loads(RELEASED.read_text())["scores"].items():
        assert exact_score(name) == pytest.approx(released, abs=1e-12), name
