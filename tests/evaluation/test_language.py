import itertools
import math

import numpy as np
import pytest
from scipy import stats

import qsb_pettingzoo as qsb
from qsb_pettingzoo.evaluation import language
from qsb_pettingzoo.scenarios import FieldSet
from support import entropy


def measures(messages, cells, bits, symbol_bits=1, **game):
    """Of an Alice who sends messages[k] on the field in whose number k bit i is cell i."""
    game |= {"field_size": 1, "field_width": cells, "comms_size": bits}
    policy = {
        qsb.ALICE: lambda seen: np.take(
            messages, seen[:, :cells].astype(int) @ 2 ** np.arange(cells)
        ),
        qsb.BOB: lambda seen: np.zeros(len(seen), int),
    }
    talk = qsb.communication(policy, symbol_bits=symbol_bits, **game)
    return talk.topographic_similarity, talk.positional_disentanglement


@pytest.mark.parametrize(
    ("messages", "bits", "expected"),
    [
        ([0, 1, 2, 3], 2, (1, 1)),  # a bit for each cell
        # Of the six pairs, the two far ones and two of the four near ones differ in the message.
        ([0, 1, 0, 1], 1, (0.5, 1)),
        ([0, 1, 1, 0], 1, (-1, 0)),  # the XOR differs just for near fields, and tells of no cell
        ([0, 3, 2, 1], 2, (-0.5, 0.5)),  # one cell, and the XOR
        ([0, 1, 0, 1], 2, (0.5, 1)),  # a bit that never changes is left out
        ([0, 0, 0, 1], 1, (0, 0)),  # AND differs for half of each kind of pair
        ([0, 0, 0, 0], 1, (None, None)),
    ],
)
def test_languages_on_two_cells_worked_out_by_hand(messages, bits, expected):
    assert measures(messages, 2, bits) == pytest.approx(expected)


def test_a_bit_that_leans_on_one_of_three_cells():
    """x0 and (x1 or x2): given x0 it is 1 in 0 or 3 of 4 cases, and given x1 in 1 or 2."""
    first, second = entropy(3 / 4, 1 / 4) / 2, (entropy(1 / 4, 3 / 4) + 1) / 2
    expected = (second - first) / entropy(3 / 8, 5 / 8)
    assert measures([0, 0, 0, 1, 0, 1, 0, 1], 3, 1)[1] == pytest.approx(expected)


def test_fields_count_by_their_probability():
    """Sending x0 at p = 0.2: pairs that differ in x0 alone, in x1 alone, and in both."""
    one, both = 0.32 * 0.68, 0.32**2
    assert measures([0, 1, 0, 1], 2, 1, enemy_probability=0.2)[0] == pytest.approx(
        both / math.sqrt(2 * both * (one + both))
    )


@pytest.mark.parametrize("most_fields", [2048, 16], ids=["pair by pair", "by transform"])
def test_topographic_similarity_against_all_pairs(monkeypatch, most_fields):
    monkeypatch.setattr(language, "_MOST_FIELDS", most_fields)
    messages = (np.arange(128) ^ np.random.default_rng(0).integers(3, size=128)) % 16
    pairs = list(itertools.combinations(range(128), 2))
    apart = [(a ^ b).bit_count() for a, b in pairs]
    low, high = messages % 4, messages // 4
    differ = [int(low[a] != low[b]) + int(high[a] != high[b]) for a, b in pairs]
    expected = stats.spearmanr(apart, differ).statistic
    assert measures(messages, 7, 4, symbol_bits=2)[0] == pytest.approx(expected)


@pytest.mark.parametrize("symbol_bits", [1, 2, 4])
def test_the_spelling_of_a_symbol_does_not_count(symbol_bits):
    rng = np.random.default_rng(0)
    messages = (np.arange(32) ^ rng.integers(3, size=32)) % 16
    expected = measures(messages, 5, 4, symbol_bits)
    for _ in range(5):
        respelled = sum(
            rng.permutation(2**symbol_bits)[(messages >> first) % 2**symbol_bits] << first
            for first in range(0, 4, symbol_bits)
        )
        assert measures(respelled, 5, 4, symbol_bits) == pytest.approx(expected)


def test_a_symbol_for_two_cells_is_about_neither_alone():
    """With these weights, one cell tells 1 bit of the symbol and the other H(0.2)."""
    assert measures(np.arange(4), 2, 2, symbol_bits=2)[1] == pytest.approx(0)
    fields = FieldSet([[[0, 0]], [[1, 0]], [[0, 1]], [[1, 1]]], [4, 4, 1, 1])
    rare = entropy(0.2, 0.8)
    found = measures(np.arange(4), 2, 2, symbol_bits=2, fields=fields)[1]
    assert found == pytest.approx((1 - rare) / (1 + rare))


def test_the_symbols_come_from_the_caller_or_the_policy_and_are_never_guessed():
    code = qsb.strategy("simple", field_size=2, comms_size=4)
    talk = qsb.communication(code)
    assert (talk.topographic_similarity, talk.positional_disentanglement) == (None, None)
    code.symbol_bits = 1
    assert qsb.communication(code).topographic_similarity == pytest.approx(1)
    assert qsb.communication(code, symbol_bits=4).topographic_similarity is None
    with pytest.raises(ValueError, match="symbol_bits must divide comms_size 4, got 3"):
        qsb.communication(code, symbol_bits=3)


def test_metrics_are_not_called_exact_if_one_is_sampled():
    code = qsb.strategy("simple", comms_size=9)
    assert qsb.communication(code).exact
    assert not qsb.communication(code, symbol_bits=1).exact


def test_a_sample_comes_near_the_exact_values():
    code = qsb.strategy("best_classical", comms_size=4, enemy_probability=0.4)
    exact = qsb.communication(code, symbol_bits=1)
    sampled = qsb.communication(code, games=5000, seed=0, symbol_bits=1)
    for name in ("topographic_similarity", "positional_disentanglement"):
        assert getattr(sampled, name) == pytest.approx(getattr(exact, name), abs=0.02)


def test_players_who_share_anything_have_neither():
    talk = qsb.communication(
        qsb.strategy("hybrid", field_size=2, shared=qsb.SharedBoxes.entangled())
    )
    assert (talk.topographic_similarity, talk.positional_disentanglement) == (None, None)
