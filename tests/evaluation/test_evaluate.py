import itertools
import tracemalloc

import numpy as np
import pytest
from scipy import stats

import qsb_pettingzoo as qsb
from qsb_pettingzoo import ALICE, BOB, SharedBoxes
from qsb_pettingzoo.evaluation.examiner import Examiner
from qsb_pettingzoo.evaluation.score import Tally, score_single_games
from qsb_pettingzoo.scenarios import Fleet
from support import GAMES, arbitrary_policy

OPTIMUM = 0.5 + 6435 / 2**16
majority = qsb.strategy("majority")


def wins_by_hand(policy, config, fields):
    """The win rate (fields, guns), by every flip and outcome, from new observations."""
    cells, bits, parts = config.layout.cells, config.comms_size, config.observation_slices
    shared = config.shared
    rounds, table = (shared.rounds, np.array(shared.table)) if shared else ((), np.ones((1, 1)))

    def player(role, own, outcomes):
        row, settings = np.zeros(parts["turn"].stop), []
        for name, values in (own | {"role": np.eye(2)[role]}).items():
            row[parts[name]] = values
        for number, count in enumerate([*rounds, 0]):
            row[parts["turn"]] = np.eye(len(rounds) + 1)[number]
            action = policy(row[None])[0]
            settings += list(action[:count])
            row[parts["settings"]][: len(settings)] = settings
            row[parts["outcomes"]][: len(settings)] = outcomes[: len(settings)]
        return settings, action

    wins, noise = np.zeros((len(fields), cells)), config.channel_noise
    for (row, field), a in itertools.product(enumerate(fields), runs(sum(rounds))):
        x, message = player(0, {"field": field}, a)
        for gun, flips, b in itertools.product(range(cells), runs(bits), runs(sum(rounds))):
            y, shot = player(1, {"gun": np.eye(cells)[gun], "comm": message[:bits] ^ flips}, b)
            prob = np.where(flips, noise, 1 - noise).prod()
            prob *= ((1 + (-1.0) ** (a ^ b) * table[x, y]) / 4).prod()
            wins[row, gun] += prob * (shot[0] == field[gun])
    return wins


def runs(length):
    return np.array(list(itertools.product((0, 1), repeat=length)), int)


def assert_scores(policy, config, fields, probs):
    score, wins = qsb.evaluate(policy, config=config), wins_by_hand(policy, config, fields)
    assert score.exact
    assert score.win_rate == pytest.approx((probs @ wins).mean(), abs=1e-12)
    assert score.by_cell == pytest.approx((probs @ wins).reshape(config.layout.shape), abs=1e-12)
    assert score.worst_case == pytest.approx(wins.min(), abs=1e-12)


@pytest.mark.parametrize(("seed", "rounds"), [(0, (1,)), (1, (1, 1)), (2, (2, 1))])
def test_exact_scores_of_arbitrary_policies_with_lopsided_boxes(seed, rounds):
    shared = SharedBoxes.from_table([[0.9, -0.4], [0.2, -1]], rounds)
    layout = qsb.GameLayout(1, 2, 0.3, 0.15, field_width=2)
    config = qsb.GameConfig(layout=layout, shared=shared, actions="bits")
    fields = runs(2)
    probs = np.where(fields, 0.3, 0.7).prod(axis=1)
    assert_scores(arbitrary_policy(config, seed), config, fields, probs)


DOMINOES = [[1, 1, 0, 0, 0, 0], [0, 1, 1, 0, 0, 0], [0, 0, 0, 1, 1, 0], [0, 0, 0, 0, 1, 1]]
DOMINOES += [[1, 0, 0, 1, 0, 0], [0, 1, 0, 0, 1, 0], [0, 0, 1, 0, 0, 1]]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("shared", [None, SharedBoxes.from_table([[0.9, -0.4], [0.2, -1]])])
@pytest.mark.parametrize(
    ("game", "fields"),
    [
        ({"enemy_probability": 0}, [[0] * 6]),
        ({"enemy_probability": 1}, [[1] * 6]),
        ({"fields": Fleet((2,))}, DOMINOES),
    ],
)
def test_cells_and_worst_case_over_the_fields_that_can_occur(game, fields, shared, seed):
    sizes = {"field_size": 2, "field_width": 3, "comms_size": 2, "channel_noise": 0.15}
    config = qsb.GameConfig(shared=shared, actions="bits", **sizes, **game)
    probs = np.full(len(fields), 1 / len(fields))
    assert_scores(arbitrary_policy(config, seed), config, np.array(fields), probs)


@pytest.mark.parametrize(
    ("game", "fields"),
    [
        ({"fields": Fleet((2,))}, DOMINOES),
        ({"enemy_probability": 1}, [[1] * 6]),
    ],
)
def test_a_policy_need_know_only_the_fields_that_are_dealt(game, fields):
    """Alice sends cell 1, and Bob fires only there."""
    known = {tuple(field): field[1] for field in fields}
    players = {
        ALICE: lambda rows: [known[tuple(row[:6])] for row in rows],
        BOB: lambda rows: rows[:, 7] * rows[:, 12],
    }
    config = qsb.GameConfig(field_size=2, field_width=3, **game)
    rate = np.mean([1 - np.array(field) * (np.arange(6) != 1) for field in fields])
    assert qsb.evaluate(players, config=config).win_rate == pytest.approx(rate)
    assert qsb.evaluate(qsb.protocol(players, config=config)).win_rate == pytest.approx(rate)


@pytest.mark.parametrize(("p", "worst"), [(0, 1), (1e-300, 0)])
def test_a_field_counts_for_the_worst_case_however_rare_it_is(p, worst):
    # These players lose only if both cells are enemies, a probability that rounds to 0.
    def alice(rows):
        return rows[:, 0] + 2 * rows[:, 1] * (1 - rows[:, 0])

    def bob(rows):
        return (rows[:, 2:4] * rows[:, 4:6]).sum(axis=1)

    game = {"field_size": 1, "field_width": 2, "comms_size": 2, "enemy_probability": p}
    assert qsb.evaluate({ALICE: alice, BOB: bob}, **game).worst_case == worst


def test_what_a_sampled_score_leaves_out():
    by_field = qsb.evaluate(qsb.strategy("simple", field_size=2), 5000, 0)
    assert by_field.by_cell == pytest.approx(np.array([[1, 0.5], [0.5, 0.5]]), abs=0.03)
    by_game = qsb.evaluate(qsb.strategy("random"), 10, 0)
    assert (by_field.worst_case, by_game.worst_case, by_game.by_cell) == (None,) * 3


@pytest.mark.parametrize(
    "measure",
    [
        qsb.evaluate,
        qsb.communication,
        qsb.protocol,
        lambda one, **game: qsb.cross_play([one], **game),
    ],
)
def test_a_policy_without_a_game_is_refused(measure):
    best = qsb.strategy("best_classical", field_size=2, enemy_probability=0.3)
    for bare in (lambda seen: best(seen), dict.fromkeys([ALICE, BOB], lambda seen: best(seen))):
        for game in ({}, {"config": None}):
            with pytest.raises(TypeError, match="carries no .config"):
                measure(bare, **game)
        assert measure(bare, field_size=2, enemy_probability=0.3).config == best.config
    assert measure(best).config == best.config
    assert measure(lambda seen: majority(seen), config=qsb.GameConfig()).config == majority.config


@pytest.mark.parametrize(
    ("shared", "words"),
    [
        (None, ""),
        (SharedBoxes.coins(2), ", 2 coins"),
        (SharedBoxes.entangled((2, 1)), ", boxes 2,1"),
        (SharedBoxes.pr(0.9), ", boxes 1 at p_high 0.9"),
        (SharedBoxes.from_table([[1, 0.5]]), ", boxes 1 with correlations [[1.0, 0.5]]"),
        (qsb.SharedQubits(2, visibility=0.9), ", 2 qubit pairs, visibility 0.9"),
    ],
)
def test_a_score_names_its_game(shared, words):
    score = qsb.evaluate(qsb.strategy("majority", field_size=2, shared=shared))
    game = f"2 × 2 field, 1-bit message, enemy probability 0.5, noise 0{words}"
    assert str(score) == f"win rate 0.687500 (exact) on {game}"
    assert repr(score.config) in repr(score)


@pytest.mark.parametrize(
    ("name", "game"),
    [
        ("majority", {"comms_size": 12}),
        ("pyramid", {"shared": SharedBoxes.pr(1, 2 ** np.arange(10)[::-1]), "actions": "bits"}),
    ],
)
@pytest.mark.slow
def test_the_default_budget_counts_what_the_policy_must_read(name, game):
    policy, read = qsb.strategy(name, field_size=32, **game), [0]

    def counted(rows):
        read[0] += rows.size
        assert read[0] < 1e9
        return policy(rows)

    score = qsb.evaluate(counted, seed=0, config=policy.config)
    expected = 1 if name == "pyramid" else qsb.limits(config=policy.config).majority
    assert score.win_rate == pytest.approx(expected, abs=score.high - score.low)
    assert score.high - score.low < 0.03


@pytest.mark.parametrize(
    "name", ["non-square", "role", "many settings", "coins", "fleet", "shock", "noisy question"]
)
@pytest.mark.slow
def test_all_three_methods_agree(name):
    config = qsb.GameConfig(**GAMES[name])
    policy = arbitrary_policy(config, 0)
    exact = qsb.evaluate(policy, config=config)
    assert exact.exact
    by_field = qsb.evaluate(policy, 30_000, 0, config=config)
    for sampled in (by_field, score_single_games(Examiner(policy, config, 0), 100_000)):
        assert not sampled.exact
        assert sampled.win_rate == pytest.approx(exact.win_rate, abs=sampled.high - sampled.low)
        assert sampled.mean_reward == pytest.approx(exact.mean_reward, abs=0.01)
    assert by_field.by_cell == pytest.approx(exact.by_cell, abs=0.013)


def test_the_exact_result_and_overriding_keywords():
    score = qsb.evaluate(majority)
    assert (score.win_rate, score.low, score.high, score.mean_reward) == (OPTIMUM,) * 4
    assert (score.exact, score.reward_exact, score.games) == (True, True, None)
    both = {ALICE: lambda rows: rows[:, :16].sum(axis=1) >= 8, BOB: majority}
    assert qsb.evaluate(both, channel_noise=0.25).win_rate == pytest.approx((0.5 + OPTIMUM) / 2)


def test_single_games_get_the_interval_of_clopper_and_pearson():
    score = qsb.evaluate(qsb.strategy("random"), games=50, seed=0)
    expected = stats.binomtest(round(50 * score.win_rate), 50).proportion_ci(method="exact")
    assert (score.low, score.high, score.games) == pytest.approx((*expected, 50))
    assert score == qsb.evaluate(qsb.strategy("random"), games=50, seed=0)


# By the number of enemies on 16 cells, the guns that win. One gun stands for single games.
WINS = {
    "majority": (0.5, 16, lambda enemies: np.maximum(enemies, 16 - enemies)),
    "nearly always": (0.02, 16, lambda enemies: 16 - enemies),
    "steady, but for rare fields": (0.3, 16, lambda enemies: (enemies < 11) * (12 + enemies % 2)),
    "even games": (0.5, 1, lambda enemies: enemies % 2),
    "rare losses": (0.3, 1, lambda enemies: enemies < 11),
}


@pytest.mark.parametrize("fields", [2, 20, 100, 1000])
@pytest.mark.parametrize("name", WINS)
def test_the_95_percent_interval_covers_the_win_rate(name, fields):
    p, guns, wins = WINS[name]
    rate = stats.binom.pmf(range(17), 16, p) @ wins(np.arange(17)) / guns
    covered = []
    for seed in range(5):
        for enemies in np.random.default_rng(seed).binomial(16, p, (200, fields)):
            tally, won = Tally(guns), np.arange(guns) < wins(enemies)[:, None]
            tally.add_fields(np.ones_like(won, np.uint8), won.astype(np.uint8))
            _, low, high = tally.win_rate()
            covered.append(low <= rate <= high)
    assert np.mean(covered) >= 0.93


def test_the_interval_over_many_fields_is_as_narrow_as_their_variance_allows():
    enemies = np.arange(10)
    probs, wins = stats.binom.pmf(enemies, 9, 0.5), np.maximum(enemies, 9 - enemies) / 9
    variance = probs @ wins**2 - (probs @ wins) ** 2
    score = qsb.evaluate(qsb.strategy("majority", field_size=3), 20_000, 0)
    assert score.high - score.low == pytest.approx(2 * 1.96 * np.sqrt(variance / 20_000), rel=0.03)


@pytest.mark.parametrize(("side", "games"), [(4, 2_000_000), (32, 20_000), (1024, 40)])
@pytest.mark.slow
def test_memory_stays_within_the_limit(side, games):
    policy = qsb.strategy("majority", field_size=side)
    tracemalloc.start()
    score = qsb.evaluate(policy, games, seed=0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (score.games, peak < 256e6) == (games, True)


@pytest.mark.parametrize(
    ("policy", "arguments", "words"),
    [
        ("majority", {}, "policy must be a function"),
        ({ALICE: majority}, {}, "policy must be a function"),
        (lambda rows: np.full(len(rows), 0.7), {"field_size": 4}, "alice_0.*got 0.7"),
        (lambda rows: (majority(rows), None), {"field_size": 4}, "alice_0.*numbers"),
        (majority, {"field_size": 3}, "other observations"),
        ({ALICE: majority, BOB: qsb.strategy("majority", channel_noise=1)}, {}, "different games"),
        (majority, {"games": 0}, "games"),
        (majority, {"seed": -1}, "seed"),
    ],
)
def test_bad_arguments(policy, arguments, words):
    with pytest.raises((TypeError, ValueError), match=words):
        qsb.evaluate(policy, **arguments)
