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


@pytest.mark.parametrize("game", [{"comms_size": 2}, {"enemy_probability": 0.3}, {"field_size": 6}])
def test_elsewhere_a_noisy_question_has_only_the_clean_ceiling(game):
    known = qsb.limits(question_size=2, question_noise=0.1, **game)
    assert known.classical_best is None
    assert known.classical_bound == qsb.limits(question_size=2, **game).classical_bound
    with pytest.raises(ValueError, match="best_classical needs fair cells"):
        qsb.strategy("best_classical", question_size=2, question_noise=0.1, **game)


@pytest.mark.parametrize(
    "game",
    [
        {"talk": "A1 B2 A1"},
        {"talk": "A3 B1 A1", "channel_noise": 0.8, "enemy_probability": 0.3},
        {"talk": "B1 A2 B1 A1 B1 A1", "channel_noise": 0.1},
        {"talk": "A1 B1 A1 B1 A1", "question_noise": 0.1},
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
