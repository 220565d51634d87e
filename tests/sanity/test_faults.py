"""Each probe is solved by a script, and failed by chance, by constants and by its named fault."""

import itertools
from collections import defaultdict

import numpy as np
import pytest
from gymnasium import spaces

from qsb_pettingzoo import sanity
from qsb_pettingzoo.game.turns import ALICE, BOB

NAMES = ["bandit", "multiagent", "spaces", "password", "memory", "stochastic", "squared"]
FAIL = 0.7
MOVES = [(-1, -1), (-1, 1), (1, -1), (1, 1)]


def play(env, policy):
    """Play a game of `policy(agent, observation)`; return its ticks and its score."""
    observations, _ = env.reset()
    ticks = []
    while env.agents:
        actions = {agent: policy(agent, observations[agent]) for agent in env.agents}
        following, rewards, _, _, infos = env.step(actions)
        ticks.append((observations, actions, rewards))
        observations = following
    return ticks, infos[BOB]["score"]


def score(env, policy, games=100):
    env.reset(seed=0)
    return np.mean([play(env, policy)[1] for _ in range(games)])


def total_reward(env, policy):
    return sum(rewards[BOB] for _, _, rewards in play(env, policy)[0])


def ones(env, observation, part):
    return np.flatnonzero(observation[env.observation_slices[part]]).tolist()


class TabularLearner:
    """Epsilon-greedy Monte Carlo control, which is sound until it is given a fault."""

    def __init__(self, env, seed, *, sign=1, explore=0.5, gamma=1.0, paid=(ALICE, BOB)):
        self.env, self.rng = env, np.random.default_rng(seed)
        self.sign, self.gamma, self.paid = sign, gamma, paid
        self.explore = {ALICE: explore, BOB: explore}
        self.width = env.action_space(BOB).n
        # Small random values stand for the accidental preferences of a new network.
        self.values = defaultdict(lambda: self.rng.normal(0, 1e-3, self.width))
        self.visits = defaultdict(lambda: np.zeros(self.width))

    def greedy(self, agent, observation):
        return self.values[observation.tobytes()].argmax()

    def exploring(self, agent, observation):
        if self.rng.random() < self.explore[agent]:
            return self.rng.integers(self.width)
        return self.greedy(agent, observation)

    def score_after(self, games):
        self.env.reset(seed=int(self.rng.integers(2**32)))
        for _ in range(games):
            ticks, _ = play(self.env, self.exploring)
            for agent in self.paid:
                future = 0.0
                for observations, actions, rewards in reversed(ticks):
                    future = self.sign * rewards[agent] + self.gamma * future
                    self.update(observations[agent].tobytes(), actions[agent], future)
        return score(self.env, self.greedy, 20)

    def update(self, key, action, future):
        self.visits[key][action] += 1
        error = future + self.rng.normal(0, 1e-3) - self.values[key][action]
        self.values[key][action] += error / self.visits[key][action]


def learned(env, games, seeds=3, **fault):
    return np.mean([TabularLearner(env, seed, **fault).score_after(games) for seed in range(seeds)])


@pytest.mark.parametrize("name", NAMES)
def test_a_random_policy_fails(name):
    env = sanity.env_creator(name)()
    actions = env.action_space(BOB)
    actions.seed(0)
    assert score(env, lambda *_: actions.sample(), 3 if name == "stochastic" else 100) < FAIL


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.slow
def test_every_constant_policy_fails_but_the_best_arm(name):
    env = sanity.env_creator(name)()
    if name == "spaces":
        choices = [{"flat": flat, "image": image} for flat in (0, 1) for image in (0, 1)]
    else:
        choices = range(env.action_space(BOB).n)
    games = {"bandit": 1, "password": 1, "stochastic": 1, "squared": 40}.get(name, 100)
    passing = [
        (alice, bob)
        for alice, bob in itertools.product(choices, repeat=2)
        if score(env, lambda agent, _, a=alice, b=bob: a if agent == ALICE else b, games) >= FAIL
    ]
    assert passing == ([(alice, env.best_arm) for alice in choices] if name == "bandit" else [])


def test_bandit_pays_as_stated():
    env = sanity.make_bandit(num_actions=3, reward_scale=2, reward_noise=0.5)
    env.reset(seed=0)
    for arm in range(3):
        rewards = [total_reward(env, lambda *_, arm=arm: arm) for _ in range(400)]
        assert np.mean(rewards) == pytest.approx(2 * (arm == env.best_arm), abs=0.1)
        assert np.std(rewards) == pytest.approx(0.5, abs=0.07)
    assert {sanity.make_bandit(3, hard_fixed_seed=seed).best_arm for seed in range(20)} == {1, 2}


def test_bandit_catches_a_wrong_sign_and_no_update():
    env = sanity.make_bandit()
    assert learned(env, 500) == 1
    assert learned(env, 500, sign=-1) == 0
    assert learned(env, 0, seeds=20) < FAIL


def relay(env):
    return lambda agent, seen: sum(ones(env, seen, "cell" if agent == ALICE else "comm"))


def test_multiagent_is_solved_and_pays_late():
    env = sanity.make_multiagent()
    assert score(env, relay(env)) == 1
    ticks, _ = play(env, relay(env))
    assert [rewards[ALICE] for _, _, rewards in ticks] == [0, 1]
    assert not any(ones(env, seen[BOB], "cell") for seen, _, _ in ticks)


def test_multiagent_catches_mixed_up_agents():
    env = sanity.make_multiagent()
    other = {ALICE: BOB, BOB: ALICE}
    assert score(env, lambda agent, seen: relay(env)(other[agent], seen)) < FAIL
    # With their rows swapped, Alice's bit is chosen from Bob's view, which lacks the cell.
    for bit in (0, 1):
        env.reset(seed=0)
        scores = []
        for _ in range(100):
            env.reset()
            seen, *_ = env.step({ALICE: bit})
            scores.append(env.step({BOB: relay(env)(ALICE, seen[ALICE])})[4][BOB]["score"])
        assert np.mean(scores) < FAIL


def test_multiagent_catches_the_loss_of_alices_reward():
    env = sanity.make_multiagent()
    assert learned(env, 200) == 1
    assert learned(env, 100, seeds=20, paid=[BOB]) < FAIL


def signs(agent, observation):
    return {part: int(values.sum() > 0) for part, values in observation["signs"].items()}


def test_spaces_is_solved_only_when_every_part_is_right():
    env = sanity.make_spaces()
    assert score(env, signs) == 1
    for wrong in itertools.product((ALICE, BOB), ("flat", "image")):

        def one_wrong(agent, seen, wrong=wrong):
            return {
                part: bit ^ ((agent, part) == wrong) for part, bit in signs(agent, seen).items()
            }

        assert score(env, one_wrong, 20) == 0


@pytest.mark.parametrize(
    "damage",
    [
        lambda flat: flat.astype(np.int8),
        lambda flat: np.where(np.arange(9) < 5, flat, 0),
        lambda flat: np.roll(flat, 2),
    ],
    ids=["the dtype of one part", "a part dropped", "shifted offsets"],
)
def test_spaces_catches_wrongly_flattened_observations(damage):
    env = sanity.make_spaces()
    space = env.observation_space(BOB)

    def through(change):
        return lambda agent, seen: signs(
            agent, spaces.unflatten(space, change(spaces.flatten(space, seen)))
        )

    assert score(env, through(lambda flat: flat)) == 1
    assert score(env, through(damage)) < FAIL


def test_spaces_catches_wrongly_flattened_actions():
    def one_for_both(agent, seen):
        return dict.fromkeys(("flat", "image"), signs(agent, seen)["flat"])

    assert score(sanity.make_spaces(), one_for_both) < FAIL


def test_password_pays_for_one_word_only():
    env = sanity.make_password()
    paying = {}
    for word in itertools.product((0, 1), repeat=5):

        def spell(agent, seen, word=word):
            return word[len(ones(env, seen, "spelled"))]

        if total_reward(env, spell) or score(env, spell, 2):
            paying[word] = (total_reward(env, spell), score(env, spell, 2))
    assert paying == {sanity.make_password().word: (1, 1)}
    words = {sanity.make_password(2, hard_fixed_seed=seed).word for seed in range(20)}
    assert words == {(0, 1), (1, 0)}


def test_password_catches_a_policy_that_stops_exploring():
    env = sanity.make_password()
    assert learned(env, 300, explore=1.0) == 1

    def settles_after(games, seed):
        """The greedy policy of a learner that explored for only a few games."""
        return TabularLearner(env, seed, explore=1.0).score_after(games)

    assert np.mean([settles_after(5, seed) for seed in range(20)]) < FAIL


def recall(env, keep=lambda place: True):
    """A Bob who stores the bits at the places that he keeps."""
    stored = {}

    def policy(agent, seen):
        for place, bit in (divmod(one, 2) for one in ones(env, seen, "heard")):
            stored[place] = bit if keep(place) else 0
        return sum(stored[place] for place in ones(env, seen, "asked"))

    return policy


@pytest.mark.parametrize(("length", "delay"), [(2, 2), (1, 0), (4, 7)])
def test_memory_is_solved_by_storing_the_message(length, delay):
    env = sanity.make_memory(mem_length=length, mem_delay=delay)
    assert score(env, recall(env)) == 1
    rewards = [rewards[BOB] for _, _, rewards in play(env, recall(env))[0]]
    assert rewards == [0] * (length + delay) + [1 / length] * length


def test_memory_catches_missing_and_short_memory():
    env = sanity.make_memory()
    assert learned(env, 200) < FAIL
    assert score(env, recall(env, keep=lambda place: place == 1)) < FAIL


@pytest.mark.parametrize(
    ("env", "first_tick"),
    [(sanity.make_memory(), 2), (sanity.make_stochastic(horizon=8), 0)],
    ids=["memory", "stochastic"],
)
def test_nothing_can_be_smuggled_through_observations(env, first_tick):
    """Whatever the pair does, what they see after the message is the same in every game."""
    rng = np.random.default_rng(0)
    env.reset(seed=0)
    games = [play(env, lambda *_: rng.integers(2))[0] for _ in range(100)]
    alice = np.array([[seen[ALICE] for seen, _, _ in ticks] for ticks in games])
    bob = np.array([[seen[BOB] for seen, _, _ in ticks[first_tick:]] for ticks in games])
    assert (alice == alice[0, 0]).all()
    assert (bob == bob[0]).all()


def test_stochastic_is_solved_by_sampling_and_not_by_its_greedy_form():
    env, rng = sanity.make_stochastic(), np.random.default_rng(0)
    assert score(env, lambda *_: rng.random() < 0.7, 5) > 0.95
    assert score(env, lambda *_: np.argmax([0.3, 0.7]), 1) == pytest.approx(0.4)
    ticks, _ = play(env, lambda *_: 1)
    assert len({seen[BOB].tobytes() for seen, _, _ in ticks}) == 1


@pytest.mark.parametrize(("shots", "expected"), [(0, 0.6), (2, 1), (3, 0.8), (7, 0), (10, 0)])
def test_stochastic_scores_and_pays_by_the_share(shots, expected):
    env = sanity.make_stochastic(p=0.2, horizon=10)
    actions = iter([1] * shots + [0] * (10 - shots))
    ticks, result = play(env, lambda agent, _: next(actions) if agent == BOB else 1)
    assert result == pytest.approx(expected)
    assert sum(rewards[BOB] for _, _, rewards in ticks) == pytest.approx(-abs(shots - 2))


def point_and_follow(env, distance):
    def policy(agent, seen):
        if agent == BOB:
            assert not ones(env, seen, "target")
            return sum(ones(env, seen, "comm"))
        row, col = divmod(ones(env, seen, "target")[0], 2 * distance + 1)
        return MOVES.index((np.sign(row - distance), np.sign(col - distance)))

    return policy


@pytest.mark.parametrize(("distance", "targets"), [(3, 1), (1, 1), (2, 3)])
def test_squared_is_solved_and_pays_on_the_last_move(distance, targets):
    env = sanity.make_squared(distance_to_target=distance, num_targets=targets)
    assert score(env, point_and_follow(env, distance), 30) == 1
    ticks, _ = play(env, point_and_follow(env, distance))
    assert [rewards[BOB] for _, _, rewards in ticks] == ([0] * distance + [2]) * targets


def test_squared_pays_by_distance():
    env = sanity.make_squared()
    env.reset(seed=0)
    # Three steps up and left end in a corner: the target, next to it or opposite.
    assert {total_reward(env, lambda *_: 0) for _ in range(30)} == {2, 0, -1}
    zigzag = [0, 0, 3, 0]  # Alice points up and left, and Bob ends at (2, 2)
    rewards = {
        round(total_reward(env, lambda _, seen: zigzag[ones(env, seen, "turn")[0]]), 9)
        for _ in range(30)
    }
    assert rewards == {round(reward, 9) for reward in (2 - 4 / 6, 1 - 6 / 6, 1 - 8 / 6)}


@pytest.mark.slow
def test_squared_catches_credit_for_the_last_step_alone():
    env = sanity.make_squared(distance_to_target=2)

    def trained(gamma, seed=0):
        learner = TabularLearner(env, seed, gamma=gamma, explore=1.0)
        learner.score_after(600)
        # Bob starts afresh once Alice has settled, which takes a table far fewer games.
        learner.visits.clear()
        learner.explore = {ALICE: 0.0, BOB: 0.7}
        return learner.score_after(1200)

    assert trained(gamma=1.0) == 1
    assert trained(gamma=0.0) < FAIL
