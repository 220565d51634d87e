import itertools
import math

import numpy as np
import pytest

import qsb_pettingzoo as qsb
from qsb_pettingzoo import ALICE, BOB, SharedBoxes
from support import CUBE, GAMES, flat, near, random_move

COUNT = 30_000


def random_moves(config, rng):
    return [random_move(config, turn, rng) for turn in config.schedule.turns]


def experience(env, agent, moves, seed, **options):
    """All that an agent receives before the end, and its last observation."""
    env.reset(seed=seed, options=options)
    seen = []
    for move in moves:
        seen.append((env.observe(agent), env.rewards[agent], dict(env.infos[agent])))
        env.step(move)
    return [*seen, env.observe(agent)]


@pytest.mark.parametrize("name", GAMES)
def test_bob_learns_nothing_of_the_field_and_alice_nothing_of_the_gun(name):
    env, rng = qsb.env(**GAMES[name]), np.random.default_rng(0)
    cells = env.config.layout.cells
    for seed in range(8):
        moves = random_moves(env.config, rng)
        his = [experience(env, BOB, moves, seed, field=rng.integers(2, size=cells)) for _ in "ab"]
        hers = [experience(env, ALICE, moves, seed, gun=rng.integers(cells)) for _ in "ab"]
        np.testing.assert_equal(*his)
        np.testing.assert_equal(*hers)


@pytest.mark.parametrize("name", GAMES)
def test_both_forms_play_the_same_long_stream_and_leave_global_state_alone(name):
    aec, parallel = qsb.env(**GAMES[name]), qsb.parallel_env(**GAMES[name])
    rng, global_state = np.random.default_rng(1), np.random.get_state()  # noqa: NPY002
    for seed in [7] + [None] * 15:
        aec.reset(seed=seed)
        parallel.reset(seed=seed)
        for move in random_moves(aec.config, rng):
            observations, rewards, ended, _, infos = parallel.step({aec.agent_selection: move})
            aec.step(move)
            np.testing.assert_equal(
                observations, {each: aec.observe(each) for each in (ALICE, BOB)}
            )
            assert (rewards, ended, infos) == (aec.rewards, aec.terminations, aec.infos)
    np.testing.assert_equal(np.random.get_state(), global_state)  # noqa: NPY002


def states(env, moves, games):
    """Each game's last observations, as (games, 2, D)."""
    rows = []
    for number in range(games):
        env.reset(seed=None if number else 0)
        for move in moves:
            env.step(move)
        rows.append([flat(env, ALICE), flat(env, BOB)])
    return np.array(rows)


@pytest.mark.slow
def test_frequencies():
    env = qsb.env(
        field_size=2, field_width=3, comms_size=2, enemy_probability=0.3, channel_noise=0.2
    )
    alice, bob = states(env, [[0, 1]], 8000).mean(axis=0)
    assert near(alice[:6], 0.3, 8000)
    assert near(bob[6:12], 1 / 6, 8000)
    assert near(bob[12:14], [0.2, 0.8], 8000)


def outcomes(shared, x, y):
    """Both players' outcomes, from the batch engine, which test_parity.py holds to `qsb.env`."""
    batch = qsb.batch_env(COUNT, field_size=1, shared=shared)
    seen = [batch.reset(0)]
    for move in [x, 0, y] if shared.rounds else [0]:
        seen.append(batch.step(np.full(COUNT, move))[0])
    place = batch.config.observation_slices["outcomes"].start
    return seen[1 if shared.rounds else 0][:, place], seen[-1][:, place]


@pytest.mark.parametrize(
    ("shared", "chsh"),
    [
        (SharedBoxes.entangled(), 2 * math.sqrt(2)),
        (SharedBoxes.entangled(visibility=0.5), math.sqrt(2)),
        (SharedBoxes.pr(1), 4),
        (SharedBoxes.coins(1), 2),
    ],
)
def test_chsh_value_and_no_signalling(shared, chsh):
    value = 0
    for x, y in itertools.product((0, 1), repeat=2):
        hers, his = outcomes(shared, x, y)
        assert near(hers.mean(), 0.5, COUNT)
        assert near(his.mean(), 0.5, COUNT)
        value += (-1) ** (x * y) * (1 - 2 * (hers != his).mean())
    assert value == pytest.approx(chsh, abs=0.04 * (shared.table[0][0] != 1))


@pytest.mark.parametrize(("x", "y", "axis"), [(1, 0, 0), (1, 1, 1), (2, 2, 2), (3, 3, 0)])
def test_own_directions_and_wrapped_settings(x, y, axis):
    hers, his = outcomes(SharedBoxes.entangled(alice=CUBE, bob=np.eye(3)), x, y)
    assert near((hers == his).mean(), (1 + CUBE[x][axis] / math.sqrt(3)) / 2, COUNT)


@pytest.mark.slow
def test_bobs_outcomes_are_independent_of_alices_adaptive_settings():
    env = qsb.env(field_size=1, shared=SharedBoxes.pr(1, (1, 1)))
    place, counts = env.config.observation_slices["outcomes"], np.zeros((2, 2, 2))
    env.reset(seed=0)
    for secret in [0, 1] * 2000:
        env.reset()
        env.step(secret)
        env.step(secret * env.observe(ALICE)[place][0])
        for move in (0, 1, 1):
            env.step(move)
        counts[secret, *env.observe(BOB)[place].astype(int)] += 1
    assert near(counts / 2000, 0.25, 2000)
