"""The limits with a noisy question, and with several turns."""

import itertools

import numpy as np
import pytest

import qsb_pettingzoo as qsb
from qsb_pettingzoo.scenarios import FieldSet


@pytest.mark.parametrize(("noise", "optimum"), [(0.1, 0.670867615), (0.25, 0.626262665)])
def test_a_noisy_question_on_16_cells(noise, optimum):
    best = qsb.strategy("best_classical", question_size=2, question_noise=noise)
    known = qsb.limits(config=best.config)
    assert known.proven
    assert known.classical_best == pytest.approx(optimum, abs=1e-9)
    assert qsb.evaluate(best).win_rate == pytest.approx(optimum, abs=1e-9)


@pytest.mark.parametrize(("noise", "question_noise"), [(0, 0.2), (0.1, 0.7), (0.8, 0.4), (0, 1)])
def test_a_noisy_question_against_every_bob(noise, question_noise):
    fields = np.array(list(itertools.product((0, 1), repeat=3)))
    flips = np.bitwise_count(np.arange(4)[:, None] ^ np.arange(4))
    heard = question_noise**flips * (1 - question_noise) ** (2 - flips)
    arrives = np.array([[1 - noise, noise], [noise, 1 - noise]])
    rates = []
    for asked, *codewords in itertools.product(
        itertools.product(range(4), repeat=3), fields, fields
    ):
        right = fields[:, None] == np.array(codewords)
        rates.append((arrives @ right @ heard[list(asked)]).max(axis=1).sum() / 24)
    game = {"channel_noise": noise, "question_noise": question_noise}
    best = qsb.strategy("best_classical", field_size=1, field_width=3, question_size=2, **game)
    assert qsb.limits(config=best.config).classical_bound == pytest.approx(max(rates))
    assert qsb.evaluate(best).win_rate == pytest.approx(max(rates))


@pytest.mark.parametrize("game", [{"comms_size": 2}, {"field_size": 6}])
def test_elsewhere_a_misheard_question_is_worth_a_guess(game):
    known = qsb.limits(question_size=2, question_noise=0.1, **game)
    clean = qsb.limits(question_size=2, **game)
    assert known.classical_best == pytest.approx(0.81 * clean.classical_best + 0.19 / 2)
    assert (known.classical_bound, known.proven) == (clean.classical_bound, False)
    best = qsb.strategy("best_classical", question_size=2, question_noise=0.1, **game)
    score = qsb.evaluate(best, games=5_000, seed=0)
    assert score.win_rate == pytest.approx(known.classical_best, abs=score.high - score.low)


@pytest.mark.parametrize("talk", ["B2 A1", "B1 A1 B1 A1", "A1 B2 A1"])
@pytest.mark.parametrize("p", [0, 0.45])
def test_nothing_is_known_with_a_noisy_question_on_biased_cells(talk, p):
    game = {"talk": talk, "question_noise": 0.1, "enemy_probability": p}
    known = qsb.limits(**game)
    assert (known.classical_best, known.proven) == (None, False)
    with pytest.raises(ValueError, match="fair cells"):
        qsb.strategy("best_classical", **game)


@pytest.mark.parametrize(
    "game",
    [
        {"talk": "A1 B2 A1"},
        {"talk": "A3 B1 A1", "channel_noise": 0.8, "enemy_probability": 0.3},
        {"talk": "B1 A2 B1 A1 B1 A1", "channel_noise": 0.1},
        {"talk": "A1 B1 A1 B1 A1", "question_noise": 0.1},
        {"talk": "A2 B1 A2 B1 A1", "question_noise": 0.05, "channel_noise": 0.9},
        {"talk": "B1 A2 B2 A1", "question_noise": 0.8},
        {"talk": "A2 B2 A1", "field_size": 4, "fields": FieldSet.named("stripes")},
    ],
)
def test_the_limits_of_several_rounds_are_what_the_strategies_win(game):
    config = qsb.GameConfig(**{"field_size": 3} | game)
    known = qsb.limits(config=config)
    assert known.no_message == max(config.enemy_probability, 1 - config.enemy_probability)
    assert known.classical_bound in (None, 1)
    assert (known.majority is None) == (config.question_noise > 0)
    for name, rate in (("majority", known.majority), ("best_classical", known.classical_best)):
        if rate or name == "best_classical":
            assert qsb.evaluate(qsb.strategy(name, config=config)).win_rate == pytest.approx(rate)


def assert_best_wins(rate, **game):
    best = qsb.strategy("best_classical", **game)
    assert qsb.limits(**game).classical_best == pytest.approx(rate, abs=1e-12)
    assert qsb.evaluate(best).win_rate == pytest.approx(rate, abs=1e-12)


@pytest.mark.parametrize(
    ("cells", "talk", "noises", "rate"),
    [
        (4, "A1 B1 A1", (0, 0), 0.875),
        (16, "A1 B2 A1", (0, 0), 0.734375),
        (9, "A4 B1 A1", (0, 0), (7 * 7 / 8 + 2) / 9),  # Hamming's code on seven cells
        (5, "A3 B2 A1", (0.1, 0), (0.9**3 + 3 * 0.9**2 * 0.1 + 4 * 0.9) / 5),  # one cell, thrice
        # One cell is sent first. The weights of the others are 0.9, 0.9, 0.1 or 0.1, 0.1, 0.9.
        (4, "A1 B1 A1", (0, 0.1), 0.5 + (1 + 0.95 + 0.9) / 8),
        (4, "B1 A1 B1 A2", (0, 0.5), (3 + 0.5) / 4),  # Alice ignores Bob, and sends three cells
    ],
)
def test_no_turn_is_wasted(cells, talk, noises, rate):
    game = dict(zip(("channel_noise", "question_noise"), noises, strict=True))
    assert_best_wins(rate, field_size=1, field_width=cells, talk=talk, **game)


def test_two_turns_together_can_outweigh_the_odds_of_a_cell():
    # One bit is too weak to move Bob. He says 1 only if a cell arrives as 1 twice.
    rate = (0.15 * 0.8**2 + 0.85 * (1 - 0.2**2) + 3 * 0.85) / 4
    game = {"field_size": 2, "talk": "A1 B1 A1", "enemy_probability": 0.15, "channel_noise": 0.2}
    assert qsb.limits(**game).classical_best >= rate - 1e-12 > 0.85


def best_majorities(cells, groups, p, noise):
    """The most that so many majority bits win, over every choice of the sizes of their groups."""
    wins, probs = [0.0], [1.0]
    for size in range(1, cells + 1):
        probs = np.convolve(probs, [1 - p, p])  # by the number of enemies
        lead = probs @ np.abs(2 * np.arange(size + 1) - size)
        wins.append(max(size / 2 + abs(0.5 - noise) * lead, wins[-1] + max(p, 1 - p)))
    best = wins = np.array(wins)
    for _ in range(groups - 1):
        best = np.array([(best[: total + 1] + wins[total::-1]).max() for total in range(cells + 1)])
    return best[-1] / cells


GROUPS = {"A1 B3 A1": 1 + 8, "B1 A1 B2 A1": 2 + 8, "A1 B1 A1 B1 A1": 1 + 2 + 4}


@pytest.mark.parametrize(
    ("side", "talk"),
    [
        *itertools.product([3, 5], GROUPS),
        (17, "A1 B3 A1"),
        (17, "A1 B1 A1 B1 A1"),
        (32, "B1 A1 B2 A1"),
    ],
)
def test_each_answer_to_each_question_has_a_group_of_cells(side, talk):
    for p, noise in [(0.5, 0), (0.5, 0.9), (0.45, 0), (0.7, 0.1)]:
        known = qsb.limits(field_size=side, talk=talk, enemy_probability=p, channel_noise=noise)
        assert known.classical_best >= best_majorities(side**2, GROUPS[talk], p, noise) - 1e-12


def test_a_large_field_is_played_as_its_limit_says():
    best = qsb.strategy("best_classical", field_size=17, talk="A2 B3 A1 B3 A1", channel_noise=0.05)
    score = qsb.evaluate(best, games=300, seed=0)
    rate = qsb.limits(config=best.config).classical_best
    assert score.win_rate == pytest.approx(rate, abs=score.high - score.low)
