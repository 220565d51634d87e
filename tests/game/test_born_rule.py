"""Every form of the game, against a simulation that shares no code with it."""

import gymnasium
import numpy as np
import pytest

import qsb_baselines as qb
import qsb_pettingzoo as qsb
import state_vector
from qsb_pettingzoo import ALICE, BOB, SharedQubits
from support import near, play

# Cells, p, bits, noise, pairs, observables and visibility.
CASES = [
    (2, 0.5, 1, 0.0, 1, "anticommuting", 1.0),
    (2, 0.3, 1, 0.1, 3, "anticommuting", 0.8),
    (2, 0.6, 1, 0.9, 2, "all", 0.9),
    (2, 0.4, 2, 0.15, 1, "all", 0.7),
    (2, 0.5, 2, 0.0, 2, "anticommuting", 1.0),
    (3, 0.3, 3, 0.1, 2, "all", 0.85),
]


def game_of(cells, p, bits, noise, *qubits):
    layout = qsb.GameLayout(1, bits, p, noise, field_width=cells)
    return qsb.GameConfig(layout=layout, shared=SharedQubits(*qubits))


def random_policy(config, seed):
    """A fixed, random action for each observation; about one in five is classical."""
    rng, size = np.random.default_rng(seed), config.observation_slices["turn"].stop
    table = rng.normal(size=(1009, len(config.shared.operators)))
    table[:, 0] *= rng.choice([0.1, 0.1, 1, 1, 30], len(table))
    table /= np.abs(table).max(axis=1, keepdims=True)
    weights = rng.integers(1009, size=size)
    return lambda rows: table[(rows.astype(int) @ weights) % 1009]


@pytest.mark.parametrize("case", CASES, ids=str)
def test_exact_scores(case):
    config = game_of(*case)
    policy = random_policy(config, 0)
    probs, wins = state_vector.wins(policy, *case)
    score = qsb.evaluate(policy, config=config)
    assert score.exact
    assert (score.win_rate, score.worst_case) == pytest.approx(
        (probs @ wins.mean(axis=1), wins.min()), abs=1e-12
    )
    np.testing.assert_allclose(score.by_cell[0], probs @ wins, atol=1e-12)


def in_batch(policy, config, count):
    batch = qsb.batch_env(count, config=config)
    seen = [batch.reset(0)]
    for _ in config.schedule.turns:
        rows, rewards, _ = batch.step(policy(seen[-1]))
        seen.append(rows)
    return seen[0], seen[-2], rewards


def in_vector(policy, config, count):
    env = gymnasium.make_vec("qsb/Team-v0", count, config=config)
    seen = [env.reset(seed=0)[0]]
    for _ in config.schedule.turns:
        rows, rewards, *_ = env.step(policy(seen[-1]))
        seen.append(rows)
    return seen[0], seen[-2], rewards


def in_native(policy, config, count):
    env = qb.native_vec_env(count, config=config)
    env.seed(0)
    seen = [env.reset()]
    for _ in config.schedule.turns:
        rows, rewards, *_ = env.step(policy(seen[-1]))
        seen.append(rows)
    return seen[0], seen[-2], rewards


@pytest.mark.slow
@pytest.mark.parametrize(
    ("form", "case"),
    [*((in_batch, case) for case in CASES), (in_vector, CASES[3]), (in_native, CASES[4])],
)
def test_the_batched_forms_on_every_field_and_gun(case, form):
    config, cells = game_of(*case), case[0]
    policy = random_policy(config, 1)
    hers, his, rewards = form(policy, config, 20_000)
    field = hers[:, :cells].astype(int) @ 2 ** np.arange(cells)[::-1]
    situation = field * cells + his[:, cells : 2 * cells].argmax(axis=1)
    counts = np.bincount(situation)
    expected = state_vector.wins(policy, *case)[1].ravel().clip(0, 1)
    assert near(np.bincount(situation, rewards) / counts, expected, counts)


def in_aec(policy, config, count, options):
    env = qsb.env(config=config)
    return [play(env, policy, seed=seed, options=options) for seed in range(count)]


def in_parallel(policy, config, count, options):
    env, earned = qsb.parallel_env(config=config), []
    for seed in range(count):
        seen, _ = env.reset(seed=seed, options=options)
        while env.agents:
            seen, rewards, *_ = env.step({who: policy(seen[who][None])[0] for who in seen})
        earned.append(rewards[ALICE])
    return earned


def in_gymnasium(policy, config, count, options):
    env = gymnasium.make("qsb/Bob-v0", partner=policy, config=config)
    rows = (env.reset(seed=seed, options=options)[0] for seed in range(count))
    return [env.step(policy(row[None])[0])[1] for row in rows]


def in_supersuit(policy, config, count, options):
    copies = qb.supersuit_vec_env(count, config=config)
    copies.seed(0)
    copies.set_options(options)
    rows = copies.reset()
    for _ in config.schedule.turns:
        rows, rewards, *_ = copies.step(policy(rows))
    return rewards[1::2]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("form", "case"),
    [
        (in_aec, CASES[1]),
        (in_parallel, CASES[4]),
        (in_gymnasium, CASES[0]),
        (in_supersuit, CASES[0]),
    ],
)
def test_the_forms_that_play_one_game_at_a_time(form, case):
    """On the field and gun at which the entanglement matters most.

    They all play through `Match`, which test_parity.py holds to the batch engine draw by draw.
    """
    config, cells, count = game_of(*case), case[0], 600
    policy = random_policy(config, 0)
    wins, blank = (state_vector.wins(policy, *each)[1] for each in (case, (*case[:-1], 0.0)))
    field, gun = np.unravel_index(np.abs(wins - blank).argmax(), wins.shape)
    options = {"field": [int(bit) for bit in f"{field:0{cells}b}"], "gun": int(gun)}
    rate = np.mean(form(policy, config, count, options))
    assert near(rate, wins[field, gun], count)
    assert not near(rate, blank[field, gun], count)


@pytest.mark.slow
@pytest.mark.parametrize("case", [CASES[1], CASES[3]], ids=str)
def test_sampled_scores(case):
    config, rng = game_of(*case), np.random.default_rng(0)
    policy = random_policy(config, 3)
    probs, wins = state_vector.wins(policy, *case)

    def shaky(rows):  # random, though its directions are those of the policy
        return policy(rows) + 1e-3 * rng.normal(size=(len(rows), 1)) * (
            rng.random((len(rows), 1)) < 0.01
        )

    for players in (policy, shaky):
        score = qsb.evaluate(players, 20_000, 0, config=config)
        assert (score.exact, score.by_cell is None) == (False, players is shaky)
        assert score.win_rate == pytest.approx(
            probs @ wins.mean(axis=1), abs=score.high - score.low
        )


@pytest.mark.parametrize("case", CASES, ids=str)
def test_bobs_probabilities_depend_on_alice_only_through_the_message(case):
    """With a Bob who ignores the message, no Alice changes how often he fires."""
    config, cells = game_of(*case), case[0]
    bob = random_policy(config, 0)

    def deaf(rows):
        rows[:, config.observation_slices["comm"]] = 0
        return bob(rows)

    # On an empty field a win is holding fire, so by_cell is his probability at each gun.
    basis = state_vector.operators(*case[4:6])
    alone = [
        np.trace(state_vector.projector(action, basis)).real / 2 ** case[4]
        for action in (
            bob(state_vector.observation(cells, case[2], gun=g))[0] for g in range(cells)
        )
    ]
    for seed in range(1, 4):
        players = {ALICE: random_policy(config, seed), BOB: deaf}
        score = qsb.evaluate(players, config=config, enemy_probability=0)
        np.testing.assert_allclose(1 - score.by_cell[0], alone, atol=1e-12)
    batch = qsb.batch_env(8000, config=config)
    rows = batch.reset(0)
    for _ in range(case[2]):
        rows = batch.step(players[ALICE](rows))[0]
    guns = rows[:, cells : 2 * cells].argmax(axis=1)
    batch.step(deaf(rows))
    counts = np.bincount(guns)
    assert near(np.bincount(guns, batch.outcomes) / counts, np.clip(alone, 0, 1), counts)


@pytest.mark.parametrize("seed", range(8))
def test_no_policy_passes_the_quantum_bound(seed):
    """Random policies are far from it, so these are the best strategy with random errors."""
    rng = np.random.default_rng(seed)
    cells, noise = int(rng.integers(2, 6)), rng.choice([0, rng.random()])
    config = game_of(cells, 0.5, 1, noise, 2, ["all", "anticommuting"][seed % 2], 1.0)
    best, other = qsb.strategy("best_quantum", config=config), random_policy(config, seed)
    bound, size = 0.5 + abs(1 - 2 * noise) / (2 * np.sqrt(cells)), 10.0 ** -(seed % 4)
    score = qsb.evaluate(lambda rows: best(rows) + size * other(rows), config=config)
    assert score.win_rate <= bound + 1e-12
    assert size > 0.01 or score.win_rate > bound - 0.001


@pytest.mark.parametrize("observables", ["anticommuting", "all"])
def test_the_projectors_of_float32_actions_have_double_precision(observables):
    qubits = SharedQubits(2, observables)
    actions = np.random.default_rng(0).normal(size=(20, len(qubits.operators))).astype(np.float32)
    projectors = qsb.GameConfig(shared=qubits).born.projectors(actions)
    assert abs(projectors @ projectors - projectors).max() < 1e-13
