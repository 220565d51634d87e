import itertools
from collections import Counter

import numpy as np
import pytest
from scipy import stats

import qsb_pettingzoo as qsb
from qsb_pettingzoo.scenarios import Fleet, fleet


def placements(ships, shape):
    """How many placements give each field, by trying them all."""

    def berths(length):
        for row, col, (down, across) in itertools.product(*map(range, shape), [(0, 1), (1, 0)]):
            cells = {(row + down * i, col + across * i) for i in range(length)}
            if all(r < shape[0] and c < shape[1] for r, c in cells):
                yield cells

    unions = (set().union(*berth) for berth in itertools.product(*map(berths, ships)))
    whole = (cells for cells in unions if len(cells) == sum(ships))
    return Counter(tuple(int(place in cells) for place in np.ndindex(shape)) for cells in whole)


@pytest.mark.parametrize("listed", [True, False])
@pytest.mark.parametrize(
    ("ships", "shape"), [((3, 2), (3, 4)), ((2, 1, 2), (3, 3)), ((4, 2), (5, 2))]
)
@pytest.mark.slow
def test_placement_is_uniform_over_all_ways(ships, shape, listed, monkeypatch):
    if not listed:
        monkeypatch.setattr(fleet, "distribution", lambda *_: None)
    ways = placements(ships, shape)
    fields = Fleet(ships)(np.random.default_rng(0), 30_000, shape)
    seen = Counter(map(tuple, fields.reshape(30_000, -1).tolist()))
    assert set(seen) == set(ways)
    expected = [30_000 * count / ways.total() for count in ways.values()]
    assert stats.chisquare([seen[field] for field in ways], expected).pvalue > 1e-3


@pytest.mark.parametrize(
    ("ships", "side"), [((5, 4, 3, 3, 2), 10), ((10,) * 10, 10), ((9, 2), 1024)]
)
def test_large_and_full_fleets_in_the_batch_engine(ships, side):
    fields = qsb.batch_env(3, field_size=side, fields=Fleet(ships)).reset(0)[:, : side**2]
    assert fields.sum(axis=1).tolist() == [sum(ships)] * 3


@pytest.mark.parametrize(
    ("ships", "side"),
    [((5,), 4), ((3,) * 6, 4), ((4,) * 9, 6), ((11,) * 36, 20), ((2,) * 9000, 140)],
)
def test_a_fleet_that_cannot_be_placed_is_refused_with_the_game(ships, side):
    with pytest.raises(ValueError, match="cannot fit"):
        qsb.GameConfig(field_size=side, fields=Fleet(ships))


@pytest.mark.slow
def test_evaluate_follows_the_generator():
    ways = placements((3, 2), (4, 4))
    right = sum(count * (field[0] == np.array(field)).mean() for field, count in ways.items())

    def first_cell(rows):
        return rows[:, 0] + rows[:, 32]

    exact = qsb.evaluate(first_cell, fields=Fleet())
    assert (exact.exact, exact.win_rate) == (True, pytest.approx(right / ways.total()))

    def all_alike(rng, count, shape):
        return np.broadcast_to(rng.integers(2, size=(count, 1, 1)), (count, *shape))

    sampled = qsb.evaluate(first_cell, fields=all_alike)
    assert (sampled.exact, sampled.win_rate) == (False, 1)


@pytest.mark.parametrize(
    "generator",
    [
        lambda rng, count, shape: np.zeros(shape),
        lambda rng, count, shape: np.full((count, *shape), 0.5),
        lambda rng, count, shape: np.full((count, *shape), 257),
        lambda rng, count, shape: None,
    ],
)
def test_what_a_generator_returns_is_checked(generator):
    for env in (qsb.env(fields=generator), qsb.batch_env(2, fields=generator)):
        with pytest.raises(ValueError, match="fields"):
            env.reset()


@pytest.mark.slow
def test_a_subclass_is_scored_on_its_own_fields():
    class Sunk(Fleet):
        def __call__(self, rng, count, shape):
            return 0 * super().__call__(rng, count, shape)

    score = qsb.evaluate(qsb.strategy("majority", fields=Sunk()), seed=0)
    assert (score.exact, score.win_rate) == (False, 1)
