"""No keyword makes a game of several noisy rounds, but every form plays any list of speeches."""

import itertools

import jax
import numpy as np
import pytest
from pettingzoo.test import api_test, parallel_api_test

import qsb_pettingzoo as qsb
from qsb_pettingzoo import ALICE, BOB
from qsb_pettingzoo.batch.games import Games
from qsb_pettingzoo.game.arrays import from_bits
from qsb_pettingzoo.game.match import Match
from qsb_pettingzoo.game.turns import Speech
from qsb_pettingzoo.jax_envs import dealer
from support import THREE_CELLS, Replay, arbitrary_policy, near, same_draws, uniforms_for

TALKS = {
    "A1 B2 A1": [Speech(ALICE, 1, 0.2), Speech(BOB, 2, 0.1), Speech(ALICE, 1, 0.2)],
    "B1 A2 B1 A1": [
        Speech(BOB, 1, 0.3),
        Speech(ALICE, 2, 0.2),
        Speech(BOB, 1, 0.0),
        Speech(ALICE, 1, 0.1),
    ],
}
FIELDS = np.array(list(itertools.product((0, 1), repeat=3)))
CHANCES = np.where(FIELDS, 0.3, 0.7).prod(axis=1)


@pytest.fixture(params=TALKS)
def config(request, monkeypatch):
    speeches = TALKS[request.param]
    monkeypatch.setattr(qsb.GameConfig, "speeches", speeches)
    bits = sum(speech.bits for speech in speeches if speech.agent == ALICE)
    yield qsb.GameConfig(**THREE_CELLS, comms_size=bits, question_size=2, enemy_probability=0.3)
    jax.clear_caches()  # They would take an ordinary dialogue for this game.


def wins_by_hand(policy, config):
    """The chance to win (fields, guns), by every flip, from observations that are built here."""
    speeches, parts = config.speeches, config.observation_slices
    noise = np.array([speech.noise for speech in speeches for _ in range(speech.bits)])
    wins = np.zeros((8, 3))
    for row, gun, *flips in itertools.product(range(8), range(3), *[(0, 1)] * len(noise)):
        chance = np.where(flips, noise, 1 - noise).prod()
        seen = {agent: np.zeros(parts["turn"].stop) for agent in (ALICE, BOB)}
        seen[ALICE][parts["field"]], seen[BOB][parts["gun"]][gun] = FIELDS[row], 1
        seen[ALICE][parts["role"]], seen[BOB][parts["role"]] = np.eye(2)
        place = {ALICE: parts["comm"].start, BOB: parts["question"].start}
        turn = dict.fromkeys(seen, parts["turn"].start)
        for agent, bits, _ in [*speeches, (BOB, 0, None)]:
            move = policy(seen[agent] + np.eye(len(seen[agent]))[turn[agent]])
            turn[agent] += 1
            for bit in move[:bits]:
                seen[agent][place[agent]] = bit
                seen[BOB if agent == ALICE else ALICE][place[agent]] = bit ^ flips.pop(0)
                place[agent] += 1
        wins[row, gun] += chance * (move[0] == FIELDS[row, gun])
    return wins


@pytest.mark.parametrize("seed", range(3))
def test_scores_protocols_and_cross_play(config, seed):
    policy = arbitrary_policy(config, seed)
    wins = wins_by_hand(policy, config)
    rate = (CHANCES @ wins).mean()
    for same in (policy, qsb.protocol(policy, config=config)):
        score = qsb.evaluate(same, config=config)
        assert score.exact
        assert score.by_cell[0] == pytest.approx(CHANCES @ wins, abs=1e-12)
        assert score.worst_case == pytest.approx(wins.min(), abs=1e-12)
    assert qsb.cross_play([policy], config=config).win_rates == pytest.approx(rate, abs=1e-12)
    assert near(qsb.evaluate(policy, 50_000, 0, config=config).win_rate, rate, 50_000)


def test_a_bit_that_was_heard_never_changes(config):
    env, parts = qsb.env(config=config), config.observation_slices
    for seed in range(50):
        env.reset(seed=seed)
        heard = {ALICE: [], BOB: []}
        for agent, bits, _ in config.speeches:
            env.step(0)
            listener, part = (BOB, "comm") if agent == ALICE else (ALICE, "question")
            now, known = env.observe(listener)[parts[part]].tolist(), len(heard[listener])
            assert now[:known] == heard[listener]
            assert not any(now[known + bits :])
            heard[listener] = now[: known + bits]


def test_the_batch_engine_plays_the_games_of_match(config):
    games, policy = Games(config, 70), arbitrary_policy(config, 0)
    games.deal(np.random.default_rng(0))
    matches = [Match(config) for _ in range(games.count)]
    for row, match in enumerate(matches):
        match.deal(same_draws(games, row))
    for turn in config.schedule.turns:
        actions = from_bits(policy(games.observe(turn.agent)))
        rewards = games.play(actions)
        for match, action in zip(matches, actions, strict=True):
            match.play(action)
        for agent in (ALICE, BOB):
            expected = [match.observe(agent) for match in matches]
            np.testing.assert_array_equal(games.observe(agent), expected)
    assert rewards.tolist() == [match.reward for match in matches]


def test_each_channel_of_the_batch_engine_flips_on_its_own(config):
    games = Games(config, 64_000)
    games.deal(np.random.default_rng(0))
    speeches = sorted(config.speeches, key=lambda speech: speech.agent)
    noise = np.array([speech.noise for speech in speeches for _ in range(speech.bits)])
    expected = np.outer(noise, noise) + np.diag(noise - noise**2)
    assert near(games.flips @ games.flips.T.astype(float) / games.count, expected, games.count)


@pytest.mark.slow
def test_jax_plays_the_games_of_match(config):
    game, policy = qsb.jax_env(config=config), arbitrary_policy(config, 0)
    for first, *keys in jax.random.split(jax.random.key(0), (30, 1 + game.turns)):
        state, match = game.init(first), Match(config)
        hers, his = game.observe(state, 0), game.observe(state, 1)
        match.deal(Replay(uniforms_for(hers[:3], his[3:6].argmax())))
        for key in keys:
            action = policy(match.observe(match.turn.agent))
            match.rng.left = dealer.uniforms(key, 2).tolist()
            match.play(action)
            state = game.step(state, action, key)
            for player, agent in enumerate((ALICE, BOB)):
                np.testing.assert_array_equal(game.observe(state, player), match.observe(agent))
        assert state.reward == match.reward


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_pettingzoos_own_tests(config):
    api_test(qsb.env(config=config))
    parallel_api_test(qsb.parallel_env(config=config))
