import numpy as np
import pytest

import qsb_pettingzoo as qsb
from qsb_pettingzoo import ALICE, BOB, SharedBoxes
from support import entropy


def h(prob):
    return entropy(prob, 1 - prob)


def figures(talk):
    names = "entropy", "signalling", "listening", "scrambled_win_rate", "information_sum"
    return [*(getattr(talk, name) for name in names), *talk.cell_information.flat]


def constant(rows):
    return np.zeros(len(rows), int)


@pytest.mark.parametrize(("games", "error"), [(None, 1e-12), (100_000, 0.01)])
def test_one_cell_through_a_noisy_channel(games, error):
    policy = qsb.strategy("simple", field_size=2, enemy_probability=0.3, channel_noise=0.1)
    talk = qsb.communication(policy, games=games, seed=0)
    heard = 0.3 * 0.9 + 0.7 * 0.1
    carried = h(heard) - h(0.1)
    scrambled = (0.3 * heard + 0.7 * (1 - heard) + 3 * 0.7) / 4
    expected = [h(0.3), h(0.3), h(heard) / 4, scrambled, carried, carried, 0, 0, 0]
    assert figures(talk) == pytest.approx(expected, abs=error)
    assert (talk.exact, talk.cell_information.shape) == (games is None, (2, 2))


@pytest.mark.parametrize(("games", "error"), [(None, 1e-12), (20_000, 0.01)])
@pytest.mark.parametrize("p_high", [1, 0.853553391])
@pytest.mark.slow
def test_a_pyramid_signals_and_listens_though_its_message_says_nothing(p_high, games, error):
    policy = qsb.strategy("pyramid", field_size=2, shared=SharedBoxes.pr(p_high, (2, 1)))
    information = 4 * (1 - h((1 + (2 * p_high - 1) ** 2) / 2))
    talk = qsb.communication(policy, games=games, seed=0)
    assert figures(talk) == pytest.approx([1, 1, 1, 0.5, information, 0, 0, 0, 0], abs=3 * error)


@pytest.mark.slow
def test_signalling_without_listening_and_the_reverse():
    majority = qsb.strategy("majority", field_size=3)
    deaf = qsb.communication({ALICE: majority, BOB: constant})
    assert (deaf.signalling, deaf.listening) == pytest.approx((1, 0))
    babble = qsb.communication({ALICE: qsb.strategy("random", field_size=3), BOB: majority}, seed=0)
    assert (babble.entropy, babble.signalling, babble.listening) == pytest.approx(
        (1, 0, 1), abs=0.01
    )


def test_random_players_show_no_communication_even_with_eight_bits():
    talk = qsb.communication(qsb.strategy("random", comms_size=8), games=30_000, seed=0)
    assert figures(talk) == pytest.approx([8, 0, 0, 0.5, 0] + [0] * 16, abs=0.01)


def test_a_noisy_alice_signals_less_than_her_entropy():
    rng = np.random.default_rng(0)
    players = {ALICE: lambda rows: rows[:, 0] != (rng.random(len(rows)) < 0.2), BOB: constant}
    talk = qsb.communication(players, games=20_000, seed=0, field_size=1)
    assert talk.signalling == pytest.approx(1 - h(0.2), abs=0.01)


@pytest.mark.slow
def test_heat_map_and_refusal():
    talk = qsb.communication(qsb.strategy("simple", field_size=2))
    np.testing.assert_allclose(talk.heat_map().images[0].get_array(), [[1, 0], [0, 0]], atol=1e-12)
    with pytest.raises(ValueError, match="comms_size 8"):
        qsb.communication(qsb.strategy("majority", field_size=8, comms_size=12))


@pytest.mark.slow
def test_listening_at_one_cell_of_many_is_seen():
    talk = qsb.communication(qsb.strategy("simple", field_size=16), games=5000, seed=0)
    assert talk.listening == pytest.approx(1 / 256, rel=0.01)


@pytest.mark.slow
def test_samples_too_small_to_trust_are_refused():
    policy = qsb.strategy("hybrid", field_size=16, shared=SharedBoxes.entangled())
    for games in (None, 100):
        with pytest.raises(ValueError, match="games=5000 or more"):
            qsb.communication(policy, games=games)
