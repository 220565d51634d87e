import pickle

import numpy as np
import pytest

import qsb_pettingzoo as qsb
from qsb_pettingzoo.scenarios import FieldSet, Fleet
from support import near

A, B, C = [[1, 1], [0, 0]], [[0, 0], [0, 1]], [[1, 0], [1, 1]]


def test_equal_fields_are_merged_and_the_order_is_kept():
    array = np.array([C, A, B, C, A])
    fields = FieldSet(array, [1e308, 0.5e308, 0, 1e308, 0])
    array[:] = 0
    assert fields.fields.tolist() == [C, A]
    assert fields.weights == pytest.approx([0.8, 0.2])
    assert FieldSet([A, B, A]).weights == pytest.approx([2 / 3, 1 / 3])
    for part in (fields.fields, pickle.loads(pickle.dumps(fields)).weights):
        with pytest.raises(ValueError, match="read-only"):
            part[0] = 0


def test_sets_are_equal_by_content():
    assert len({FieldSet([A, B]), FieldSet(np.array([A, B], float), [3, 3])}) == 1
    assert FieldSet([A, B]) != FieldSet([A, B], [1, 2])
    assert FieldSet([A]) != FieldSet([[[1, 1, 0, 0]]])


def test_fields_are_dealt_by_their_weights():
    batch = qsb.batch_env(20_000, field_size=2, fields=FieldSet([A, B, C], [1, 2, 7]))
    enemies = batch.reset(0)[:, :4].sum(axis=1).astype(int)
    assert near(np.bincount(enemies)[1:] / 20_000, np.array([0.2, 0.1, 0.7]), 20_000)


def test_scores_and_tables_are_exact_on_any_size():
    array = np.zeros((2, 9, 9), bool)
    array[0, :3] = True
    policy = qsb.strategy("majority", field_size=9, fields=FieldSet(array, [1, 3]))
    score = qsb.evaluate(policy)
    assert score.exact and score.win_rate == pytest.approx(1 - 1 / 12)
    assert qsb.evaluate(qsb.protocol(policy)).win_rate == score.win_rate


def test_simple_guesses_by_the_exact_probabilities():
    for lead in (1e-6, -1e-6):
        fields = FieldSet([[[0, 1]], [[0, 0]]], [0.5 + lead, 0.5 - lead])
        policy = qsb.strategy("simple", field_size=1, field_width=2, fields=fields)
        assert qsb.evaluate(policy).by_cell[0, 1] == pytest.approx(0.500001, abs=1e-12)


def test_of_lists_what_a_game_deals():
    cells = FieldSet.of(field_size=1, field_width=2, enemy_probability=0.25)
    probs = dict(zip(map(tuple, cells.fields[:, 0]), cells.weights * 16, strict=True))
    assert probs == pytest.approx({(0, 0): 9, (1, 0): 3, (0, 1): 3, (1, 1): 1})
    dominoes = FieldSet.of(field_size=2, fields=Fleet((2,)))
    assert (dominoes.fields.shape, dominoes.weights.tolist()) == ((4, 2, 2), [0.25] * 4)
    assert FieldSet.of(field_size=2, fields=dominoes) == dominoes
    assert FieldSet.of(field_size=30, enemy_probability=1).fields.all()


def test_split():
    whole = FieldSet.of(fields=Fleet((3, 2)))
    probs = {field.tobytes(): w for field, w in zip(whole.fields, whole.weights, strict=True)}
    parts = whole.split(0.8)
    assert [len(part.fields) for part in parts] == [198, 50]
    for part in parts:
        own = np.array([probs.pop(field.tobytes()) for field in part.fields])
        assert part.weights == pytest.approx(own / own.sum())
    assert parts == whole.split(0.8, seed=0) != whole.split(0.8, seed=1)


def test_a_subclass_that_deals_other_fields_is_not_taken_for_its_list():
    class Inverted(FieldSet):
        def __call__(self, rng, count, shape):
            return 1 - super().__call__(rng, count, shape)

    assert qsb.limits(field_size=2, fields=Inverted([A])).no_message is None


@pytest.mark.parametrize(
    ("make", "error", "words"),
    [
        (lambda: FieldSet(A), ValueError, "shape"),
        (lambda: FieldSet(np.zeros((0, 2, 2))), ValueError, "shape"),
        (lambda: FieldSet([A, [[1]]]), ValueError, "unequal"),
        (lambda: FieldSet([[[0, 2]]]), ValueError, "value 2"),
        (lambda: FieldSet([[[0, np.nan]]]), ValueError, "value nan"),
        (lambda: FieldSet(Fleet()), TypeError, "Fleet"),
        (lambda: FieldSet(np.broadcast_to(0, (10**9, 4, 4))), ValueError, "GB"),
        (lambda: FieldSet([A, B], [1]), ValueError, "weights"),
        (lambda: FieldSet([A, B], [1, -1]), ValueError, "value -1"),
        (lambda: FieldSet([A, B], [1, np.inf]), ValueError, "value inf"),
        (lambda: FieldSet([A, B], [0, 0]), ValueError, "only zeros"),
        (lambda: FieldSet([A, B], "12"), TypeError, "weights"),
        (lambda: FieldSet([A, B]).split(0.9), ValueError, "each part"),
        (lambda: FieldSet([A, B]).split(80), ValueError, "share"),
        (lambda: FieldSet([A, B]).split(0.5, seed=-1), ValueError, "seed"),
        (lambda: FieldSet.of(field_size=40), ValueError, "GB"),
        (lambda: FieldSet.of(field_size=20, fields=Fleet()), ValueError, "list"),
        (lambda: qsb.env(fields=FieldSet([A])), ValueError, "field_size=2"),
    ],
)
def test_bad_input(make, error, words):
    with pytest.raises(error, match=words):
        make()
