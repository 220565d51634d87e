"""Talks, and random and recurrent policies, against sums over every game."""

import itertools
import math
from collections import Counter

import numpy as np
import pytest

import qsb_pettingzoo as qsb
from qsb_pettingzoo import ALICE, BOB
from qsb_pettingzoo.game.arrays import from_bits
from support import (
    GAMES,
    THREE_CELLS,
    arbitrary_policy,
    certain,
    entropy,
    every_game,
    near,
    win_rate_by_hand,
)

TALKS = ["A2", "B2 A1", "A1 B2 A1", "B1 A2 B1 A1", "A1 B1 A1 B1 A1", "A1 B1 A2"]


def small_game(talk, seed):
    p, c, q = np.random.default_rng(seed).random(3)
    noise = {"channel_noise": c, "question_noise": q * ("B" in talk)}
    return qsb.GameConfig(**THREE_CELLS, talk=talk, enemy_probability=p, **noise)


def arbitrary_probs(config, seed):
    """Probabilities with no structure, of which about a third are 0."""
    rng = np.random.default_rng(seed)
    table = (rng.random((1009, 2**config.schedule.width)) - 0.3).clip(min=0)
    table[table.sum(axis=1) == 0, 0] = 1
    table /= table.sum(axis=1, keepdims=True)
    weights = rng.integers(1, 1009, config.schedule.size)
    return lambda rows: table[rows.astype(int) @ weights % 1009]


def arbitrary_actions(config, seed):
    bits = arbitrary_policy(config, seed)
    return lambda rows: from_bits(bits(rows))


@pytest.mark.parametrize(
    ("talk", "noise", "question_noise", "fixed", "random"),
    [
        ("A1 B2 A1", 0, 0, 0.51155, 0.496515833),
        ("A1 B2 A1", 0.1, 0.2, 0.4938808, 0.498151114),
        ("B1 A1 B1 A2", 0.25, 0.1, 0.426240687, 0.496295038),
    ],
)
def test_reference_values(talk, noise, question_noise, fixed, random):
    def places(rows):
        return rows.astype(int) @ np.arange(1, rows.shape[1] + 1)

    def probs(rows):
        weights = 1 + np.outer(places(rows), [1, 2, 3, 4]) % 7
        return weights / weights.sum(axis=1, keepdims=True)

    game = {"field_size": 2, "enemy_probability": 0.3, "talk": talk}
    game |= {"channel_noise": noise, "question_noise": question_noise}
    for policy, rate in (
        (lambda rows: places(rows) ** 2 % 11 % 4, fixed),
        (qsb.stochastic(probs), random),
    ):
        score = qsb.evaluate(policy, **game)
        assert score.exact
        assert score.win_rate == pytest.approx(rate, abs=1e-9)


@pytest.mark.parametrize(("seed", "talk"), list(enumerate(TALKS)))
def test_every_pairing_of_fixed_and_random_players(seed, talk):
    config = small_game(talk, seed)
    fixed, probs = arbitrary_actions(config, seed), arbitrary_probs(config, seed)
    policies = [qsb.protocol(fixed, config=config), qsb.stochastic(probs)]
    by_hand = [certain(fixed, config), probs]
    role = config.observation_slices["role"].start
    pairs = qsb.cross_play(policies)
    assert pairs.exact
    for a, b in itertools.product(range(2), repeat=2):
        rate = win_rate_by_hand(
            lambda seen, a=a, b=b: by_hand[a if seen[role] else b](seen), config
        )
        policy = {ALICE: policies[a], BOB: policies[b]}
        score = qsb.evaluate(policy, config=config)
        assert score.exact
        assert score.win_rate == pytest.approx(rate, abs=1e-12)
        assert pairs.win_rates[a, b] == pytest.approx(rate, abs=1e-12)
        assert near(qsb.evaluate(policy, 20_000, 0, config=config).win_rate, rate, 20_000)


def test_a_policy_is_asked_only_what_its_own_moves_allow():
    config = small_game("A1 B1 A1 B1 A1", 0)
    probs = arbitrary_probs(config, 0)
    possible, asked = set(), set()
    win_rate_by_hand(lambda seen: possible.add(seen.tobytes()) or probs(seen), config)
    policy = qsb.stochastic(lambda rows: asked.update(map(bytes, rows)) or probs(rows))
    qsb.evaluate(policy, config=config)
    qsb.communication(policy, config=config)
    assert asked == possible


def test_a_stochastic_policy_samples_its_probabilities():
    probs = np.array([0.1, 0, 0.6, 0.3])
    policy = qsb.stochastic(lambda rows: np.tile(probs, (len(rows), 1)))
    assert near(np.bincount(policy(np.zeros((50_000, 5)))) / 50_000, probs, 50_000, sigmas=6)
    assert policy(np.zeros(5)).shape == ()
    first, second = (qsb.evaluate(policy, 1000, 0, comms_size=2) for _ in range(2))
    assert first == second
    assert not qsb.evaluate(policy, 1000, comms_size=2, shared=qsb.SharedBoxes.coins(1)).exact


def test_probabilities_that_miss_a_sum_of_one_by_rounding_are_scaled_to_it():
    config = small_game("A1 B1 A1", 0)
    probs = arbitrary_probs(config, 0)
    score = qsb.evaluate(qsb.stochastic(lambda rows: 0.992 * probs(rows)), config=config)
    assert score.win_rate == pytest.approx(win_rate_by_hand(probs, config), abs=1e-12)


@pytest.mark.parametrize("spaces", ["uniform", "role"])
def test_probabilities_may_be_those_of_the_turns_own_moves(spaces):
    config = qsb.GameConfig(config=small_game("A2", 0), spaces=spaces)
    probs = arbitrary_probs(config, 0)

    def shot(rows):
        return probs(rows).reshape(-1, 2, 2).sum(axis=1)

    players = {ALICE: qsb.stochastic(probs), BOB: qsb.stochastic(shot)}
    score = qsb.evaluate(players, config=config)
    assert score.win_rate == pytest.approx(win_rate_by_hand(probs, config), abs=1e-12)


def test_a_recurrent_policy_must_say_whether_it_saw_its_waits():
    with pytest.raises(TypeError, match="waits"):
        qsb.recurrent(max, abs, config=qsb.GameConfig())


def test_probabilities_that_vary_are_sampled():
    rng = np.random.default_rng(0)
    policy = qsb.stochastic(lambda rows: rng.dirichlet([1, 1], len(rows)))
    assert not qsb.evaluate(policy, field_size=1).exact


@pytest.mark.parametrize("row", [[0.5, 0.6], [1.5, -0.5], [np.nan, 1], [1], [0.25] * 4, "ab"])
def test_bad_probabilities_are_refused(row):
    with pytest.raises(ValueError, match="probabilities must be"):
        qsb.evaluate(qsb.stochastic(lambda rows: [row] * len(rows)), field_size=1)


@pytest.mark.parametrize("waits", [False, True])
@pytest.mark.parametrize("name", ["five turns", "question", "pr boxes", "coins", "qubit matrices"])
def test_a_recurrent_policy_sees_what_it_would_in_play(name, waits):
    config = qsb.GameConfig(**GAMES[name])
    act = arbitrary_policy(config, 0)

    def step(memory, rows):
        memory = 2 * memory + rows
        return memory, memory

    replayed = qsb.recurrent(step, lambda count: np.zeros((count, 1)), config=config, waits=waits)
    env, seen, expected = qsb.parallel_env(config=config), [], []
    for seed in range(10):
        observations, _ = env.reset(seed=seed)
        memory = {ALICE: 0, BOB: 0}
        for turn in config.turns:
            for agent in memory if waits else [turn.agent]:
                memory[agent], _ = step(memory[agent], observations[agent])
            seen.append(observations[turn.agent])
            expected.append(memory[turn.agent])
            observations, *_ = env.step({turn.agent: act(seen[-1])})
    np.testing.assert_array_equal(replayed(np.array(seen)), expected)


def test_recurrent_probabilities_get_an_exact_score():
    config = small_game("A1 B1 A1", 1)
    probs = arbitrary_probs(config, 1)
    remembering = qsb.recurrent(
        lambda memory, rows: (rows, probs(memory + 2 * rows)),
        lambda count: 0,
        config=config,
        waits=False,
    )
    score = qsb.evaluate(qsb.stochastic(remembering))
    assert score.exact
    assert score.win_rate == pytest.approx(win_rate_by_hand(remembering, config), abs=1e-12)


@pytest.mark.parametrize(("waits", "win_rate"), [(False, 1), (True, 0)])
def test_recurrent_actions_get_an_exact_score(waits, win_rate):
    """She sends her cell. He repeats it, but flips it for each earlier step that he remembers."""
    config = qsb.GameConfig(field_size=1)
    parts = config.observation_slices

    def step(steps, rows):
        return steps + 1, (rows[:, parts["field"]] + rows[:, parts["comm"]] + steps)[:, 0] % 2

    score = qsb.evaluate(qsb.recurrent(step, lambda count: 0, config=config, waits=waits))
    assert (score.exact, score.win_rate) == (True, win_rate)


def best_by_search(probs, config, agent):
    """Try all of one player's strategies. Those for different fields or guns are independent."""
    role = config.observation_slices["role"].start + (agent == BOB)
    actions = 2**config.schedule.width
    own = [(at, 2**turn.bits) for at, turn in enumerate(config.turns) if turn.agent == agent]
    wins = {}
    for prob, field, gun, known, shot in every_game(
        lambda seen: np.full(actions, 1 / actions) if seen[role] else probs(seen), config
    ):
        ways = wins.setdefault(field if agent == ALICE else gun, Counter())
        ways[(*known[agent], shot)] += prob * (shot == field[gun])
    total = 0
    for ways in wins.values():
        situations = list({(way[:at], count) for way in ways for at, count in own})
        rates = []
        for choice in itertools.product(*(range(count) for _, count in situations)):
            plan = {before: move for (before, _), move in zip(situations, choice, strict=True)}
            played = (way for way in ways if all(plan[way[:at]] == way[at] for at, _ in own))
            rates.append(sum(ways[way] for way in played))
        total += max(rates) * math.prod(count for _, count in own)
    return total


@pytest.mark.parametrize("agent", [ALICE, BOB])
@pytest.mark.parametrize(("seed", "talk"), list(enumerate(["A2", "B2 A1", "A1 B1 A1"])))
def test_best_reply_meets_a_search(seed, talk, agent):
    config = small_game(talk, seed)
    fixed, probs = arbitrary_actions(config, seed), arbitrary_probs(config, seed)
    for policy, by_hand in ((fixed, certain(fixed, config)), (qsb.stochastic(probs), probs)):
        score = qsb.evaluate(qsb.best_reply(policy, agent, config=config))
        assert score.exact
        assert score.win_rate == pytest.approx(best_by_search(by_hand, config, agent), abs=1e-10)


@pytest.mark.parametrize("agent", [ALICE, BOB])
def test_best_reply_finds_the_other_half_of_a_perfect_talk(agent):
    best = qsb.strategy("best_classical", config=qsb.tasks()["4x4-halves"].config)
    half = {ALICE: best, BOB: best} | {agent: qsb.strategy("random", config=best.config)}
    reply = qsb.best_reply(half, agent)
    assert qsb.evaluate(lambda rows: reply(rows), config=best.config).worst_case == 1


def test_best_reply_refuses_what_it_cannot_know():
    for policy in (qsb.strategy("random"), qsb.strategy("majority", shared=qsb.SharedQubits())):
        with pytest.raises(ValueError, match="best_reply needs"):
            qsb.best_reply(policy, ALICE)


def entropy_of(ways, part):
    probs = Counter()
    for prob, *way in ways:
        probs[part(*way)] += prob
    return entropy(*probs.values())


def measures_by_hand(ways, at, speaker):
    """Entropy, signalling, and listening with the move drawn anew from games that began alike."""
    listener = BOB if speaker == ALICE else ALICE

    def h(agent, with_own, turns):
        def part(field, gun, known, shot):
            own = field if agent == ALICE else gun
            return with_own and own, (*known[agent], shot)[:turns]

        return entropy_of(ways, part)

    signalling = h(speaker, False, at + 1) - h(speaker, False, at)
    signalling -= h(speaker, True, at + 1) - h(speaker, True, at)
    arrivals, replies, situations = {}, {}, Counter()
    for prob, field, gun, known, shot in ways:
        *before, heard, reply = (*known[listener], shot)[: at + 2]
        situation = field if listener == ALICE else gun, tuple(before)
        situations[situation] += prob
        arrivals.setdefault(tuple(before), np.zeros(4))[heard] += prob
        replies.setdefault(situation, np.zeros((4, 4)))[heard, reply] += prob
    listening = 0
    for situation, prob in situations.items():
        heard = arrivals[situation[1]] / arrivals[situation[1]].sum()
        policy = replies[situation] / replies[situation].sum(axis=1, keepdims=True).clip(1e-300)
        listening += prob * (entropy(*heard @ policy) - heard @ [entropy(*row) for row in policy])
    return entropy_of(ways, lambda f, g, known, s: known[speaker][at]), signalling, listening


@pytest.mark.parametrize(("seed", "talk"), list(enumerate(TALKS)))
def test_communication_by_turn(seed, talk):
    config = small_game(talk, seed)
    fixed, probs = arbitrary_actions(config, seed), arbitrary_probs(config, seed)
    for policy, by_hand in ((fixed, certain(fixed, config)), (qsb.stochastic(probs), probs)):
        found = qsb.communication(policy, config=config)
        ways = list(every_game(by_hand, config))
        assert found.exact
        assert (found.entropy is None) == ("B" in talk)
        assert [turn.agent for turn in found.by_turn] == [turn.agent for turn in config.turns[:-1]]
        for at, turn in enumerate(found.by_turn):
            expected = measures_by_hand(ways, at, turn.agent)
            assert (turn.entropy, turn.signalling, turn.listening) == pytest.approx(
                expected, abs=1e-9
            )
        cells = entropy_of(ways, lambda field, gun, _, shot: (gun, field[gun]))
        shots = entropy_of(ways, lambda field, gun, _, shot: (gun, shot))
        both = entropy_of(ways, lambda field, gun, _, shot: (gun, field[gun], shot))
        assert found.information_sum == pytest.approx(3 * (cells + shots - both - math.log2(3)))


def test_a_large_talk_is_measured_on_sampled_fields():
    naming = qsb.strategy("majority", field_size=5, question_size=5)
    found = qsb.communication(naming, games=5000, seed=0)
    assert not found.exact
    assert [turn.signalling for turn in found.by_turn] == pytest.approx(
        [math.log2(25), 1], abs=0.01
    )
    with pytest.raises(ValueError, match=r"qsb\.stochastic"):
        qsb.communication(qsb.strategy("random", question_size=1))


def test_aligned_is_the_best_of_all_relabellings():
    config = qsb.GameConfig(**THREE_CELLS, talk="A1 B1 A1", enemy_probability=0.4)
    hers, his = (arbitrary_probs(config, seed) for seed in (3, 4))
    comm, question, role, turn = (
        config.observation_slices[part].start for part in ("comm", "question", "role", "turn")
    )

    def relabelled(swaps):
        def probs(seen):  # Bob translates what he hears and says.
            if seen[role]:
                return hers(seen)
            own = seen.copy()
            first, asked, last = seen[[comm, question, comm + 1]].astype(int)
            own[comm] = first ^ swaps[0]
            if seen[turn]:
                return np.roll(his(own), swaps[1 + first])
            own[question] = asked ^ swaps[1 + first]
            own[comm + 1] = last ^ swaps[3 + 2 * first + asked]
            return his(own)

        return win_rate_by_hand(probs, config)

    rates = list(map(relabelled, itertools.product((0, 1), repeat=7)))
    policies = [qsb.stochastic(hers), qsb.stochastic(his)]
    assert max(rates) > rates[0]
    assert qsb.cross_play(policies, config=config).aligned[0, 1] == pytest.approx(max(rates))
    assert qsb.cross_play(policies, config=config, question_noise=0.1).aligned is None
