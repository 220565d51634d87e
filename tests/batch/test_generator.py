import numpy as np
import pytest
from scipy import stats

import qsb_pettingzoo as qsb
from qsb_pettingzoo.batch import draws, observe
from support import near

COUNT = 40_000


def deals(seed, count=COUNT, rounds=1, **game):
    """For each deal: cells, the one-hot gun, flips and a coin, as the columns of one array."""
    batch = qsb.batch_env(count, shared=qsb.SharedBoxes.coins(1), **game)
    parts, zeros = batch.config.observation_slices, np.zeros(count, int)
    hers, columns = batch.reset(seed), []
    for _ in range(rounds):
        his = batch.step(zeros)[0]
        seen = [his[:, parts[name]] for name in ("gun", "comm", "outcomes")]
        columns.append(np.hstack([hers[:, parts["field"]], *seen]).astype(float))
        hers = batch.step(zeros)[0]
    return columns


def scores(first, second):
    """The correlation of each pair of standardised columns, in sigmas under independence."""
    return first.T @ second / np.sqrt(len(first))


def test_words_are_splitmix64():
    reference = [6457827717110365317, 3203168211198807973, 9817491932198370423]  # for seed 1234567
    assert [draws._word(np.uint64(1234567), place) for place in (1, 2, 3)] == reference


def test_biased_bits_come_from_numpys_sfc64():
    reference = np.random.SFC64(0)
    *state, counter = reference.state["state"]["state"]
    for step, expected in enumerate(reference.random_raw(20)):
        word, *state = map(np.uint64, draws._sfc64(*state, counter + np.uint64(step)))
        assert word == expected


@pytest.mark.parametrize("p", [2**-9, 3 * 2**-11, 0.3, 0.5 + 2**-9, 1 - 2**-10])
def test_the_digits_after_the_first_eight_count(p):
    words = np.empty(2**19, np.uint64)
    draws._fill_bits(np.uint64(1), words, np.uint64(draws.digits_of(p)))
    ones = np.bitwise_count(words)
    assert near(ones.mean() / 64, p, 64 * len(words))
    assert ones.var() == pytest.approx(64 * p * (1 - p), rel=0.03)
    for gap in (1, 64):  # the next generator, and the same generator's next word
        assert near(np.bitwise_count(words[gap:] & words[:-gap]).mean() / 64, p**2, 2**25, 7)


def test_a_generator_of_32_bit_words_still_gives_64_bit_keys():
    rng = np.random.Generator(np.random.MT19937(0))
    assert len({draws.key(rng) >> 32 for _ in range(100)}) == 100


@pytest.mark.parametrize("p", [0, 0.001, 0.25, 0.3, 0.5, 0.999, 1])
@pytest.mark.parametrize("side", [3, 4, 9])
def test_frequencies(side, p):
    (columns,) = deals(0, field_size=side, comms_size=2, enemy_probability=p, channel_noise=p)
    cells = side**2
    assert near(columns.mean(axis=0), [p] * cells + [1 / cells] * cells + [p, p, 0.5], COUNT)
    assert near(columns[:, :cells].mean(), p, COUNT * cells)


@pytest.mark.parametrize(("side", "p"), [(4, 0.5), (4, 0.3), (3, 0.5), (9, 0.7)])
@pytest.mark.slow
def test_independence(side, p):
    game = {"field_size": side, "comms_size": 3, "enemy_probability": p, "channel_noise": 0.2}
    dealt = *deals(0, rounds=2, **game), *deals(1, **game)
    first, second, reseeded = (stats.zscore(columns.astype(np.float32)) for columns in dealt)
    within, guns = scores(first, first), slice(side**2, 2 * side**2)
    within[guns, guns] = 0  # one-hot, so dependent by design
    np.fill_diagonal(within, 0)
    neighbours = [scores(first[gap:], first[:-gap]) for gap in (1, 4, 8)]
    for pairs in (within, *neighbours, scores(first, second), scores(first, reseeded)):
        assert np.abs(pairs).max() < 5.5


def test_whole_fields_follow_their_distribution():
    (columns,) = deals(0, 200_000, field_size=3, enemy_probability=0.4)
    counts = np.bincount(columns[:, :9].astype(int) @ 2 ** np.arange(9), minlength=512)
    enemies = np.array([field.bit_count() for field in range(512)])
    assert stats.chisquare(counts, 200_000 * 0.4**enemies * 0.6 ** (9 - enemies)).pvalue > 1e-3


def test_the_last_guns_of_an_uneven_batch_are_uniform():
    guns = np.array(deals(0, 11, rounds=2000, field_size=2))[:, :, 4:8]
    assert near(guns.mean(axis=0), 0.25, 2000)


@pytest.mark.parametrize("side", [4, 5, 9])
def test_games_depend_on_the_seed_and_not_on_threads(monkeypatch, side):
    game = {"count": 101, "rounds": 2, "field_size": side, "channel_noise": 0.3}
    expected = deals(4, **game)
    monkeypatch.setattr(observe, "FLOATS_PER_THREAD", 50)
    monkeypatch.setattr("qsb_pettingzoo.batch.games.writer", observe.writer.__wrapped__)
    for threads in (1, 2, 7):
        monkeypatch.setattr("numba.config.NUMBA_NUM_THREADS", threads)
        np.testing.assert_equal(deals(4, **game), expected)
