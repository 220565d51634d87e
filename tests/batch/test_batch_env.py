import copy
import pickle
import subprocess
import sys

import numpy as np
import pytest
import torch

import qsb_pettingzoo as qsb


@pytest.mark.parametrize(
    ("actions", "words"),
    [
        (np.array([0, 1, 4]), "row 2"),
        (np.array([0, -1, 0]), "row 1"),
        (np.array([0, 0, 2**63], np.uint64), "row 2"),
        ([0.5, 0, 0], "0.5"),
        ([0, np.nan, 0], "nan"),
        ([[0, 1], [2, 0], [0, 0]], "row 1"),
        (np.zeros(4, int), "shape"),
        (np.zeros((3, 3), int), "shape"),
        (1, "shape"),
        (None, "numbers"),
        (["0", "1", "0"], "numbers"),
    ],
)
def test_bad_actions_change_nothing(actions, words):
    batch, untouched = (qsb.batch_env(3, comms_size=2, channel_noise=0.3) for _ in "ab")
    np.testing.assert_equal(batch.reset(0), untouched.reset(0))
    for agent in (qsb.ALICE, qsb.BOB, qsb.ALICE):
        with pytest.raises((ValueError, TypeError), match=f"{agent}.*{words}"):
            batch.step(actions)
        np.testing.assert_equal(batch.step([1, 2, 3]), untouched.step([1, 2, 3]))


@pytest.mark.parametrize(
    "actions",
    [np.array([1, 9, 2])[::2], np.uint8([1, 2]), [1.0, 2.0], [[1], [2]], np.eye(2, dtype=bool)],
)
def test_forms_of_actions(actions):
    batch = qsb.batch_env(2, comms_size=2)
    batch.reset()
    assert batch.step(actions)[0][:, 32:34].tolist() == [[1, 0], [0, 1]]


def test_refusals():
    with pytest.raises(RuntimeError, match="reset"):
        qsb.batch_env(2).step([0, 0])
    for count, game in [(10**8, {}), (300, {"field_size": 1024}), (10**30, {})]:
        with pytest.raises(ValueError, match="2 GB"):
            qsb.batch_env(count, **game)
    with pytest.raises(ValueError, match="num_envs"):
        qsb.batch_env(0)


def test_observations_belong_to_the_caller_and_copies_follow_the_rules():
    batch = qsb.batch_env(50)
    first = batch.reset(0)
    kept = first.copy()
    clones = batch, copy.deepcopy(batch), pickle.loads(pickle.dumps(batch))
    own, exact, fresh = ([each.step(np.ones(50, int)) for _ in "ab"] for each in clones)
    np.testing.assert_equal((first, own), (kept, exact))
    np.testing.assert_equal((own[0], own[1][1]), (fresh[0], fresh[1][1]))
    assert (own[1][0] != fresh[1][0]).any()


@pytest.mark.parametrize(
    "game",
    [
        {"question_size": 1},
        {"shared": qsb.SharedBoxes.entangled()},
        {"shared": qsb.SharedQubits()},
        {"shared": qsb.SharedQubits(), "comms_size": 2},
    ],
)
def test_a_copy_made_at_any_turn_plays_on_alike(game):
    batch, rng = qsb.batch_env(50, channel_noise=0.2, **game), np.random.default_rng(0)
    moves = rng.normal(size=(9, 50, 4)) if batch.config.qubits else rng.integers(2, size=(9, 50))
    batch.reset(0)
    copies = []
    for actions in moves:
        copies.append(copy.deepcopy(batch))
        expected = batch.step(actions)
        np.testing.assert_equal([each.step(actions) for each in copies], [expected] * len(copies))


@pytest.mark.slow
def test_kernels_work_where_no_cache_can_be_written():
    # Emptying Numba's list of cache locations is what read-only folders come to, even for root.
    script = """if True:
        from numba.core import caching
        caching.CacheImpl._locator_classes = []
        from qsb_pettingzoo.batch import draws
        print(draws._word(draws.U64(1234567), 1), type(draws._word._cache).__name__)"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True)
    assert done.stdout.split() == [b"6457827717110365317", b"NullCache"], done.stderr


@pytest.mark.parametrize(
    "keep", [lambda rows: rows[3, 2:], lambda rows: rows.T[::2], memoryview, torch.from_numpy]
)
def test_memory_is_not_used_again_while_any_view_of_it_lives(keep):
    batch, actions = qsb.batch_env(8), np.ones(8, int)
    batch.reset(0)
    kept = []
    for _ in range(12):
        view = keep(batch.step(actions)[0])
        kept.append((view, np.asarray(view).copy()))
        batch.step(actions)[0].fill(7)  # this one is let go, and its contents must not matter
    for view, contents in kept:
        np.testing.assert_array_equal(np.asarray(view), contents)
        assert contents.max() <= 1


@pytest.mark.parametrize("side", [4, 9, 131])
def test_nothing_is_left_of_what_the_caller_wrote_into_an_array(side):
    used, new = (qsb.batch_env(2, field_size=side) for _ in "ab")
    used.reset(0).fill(7)
    np.testing.assert_array_equal(used.reset(0), new.reset(0))


@pytest.mark.parametrize("game", [{}, {"comms_size": 3, "channel_noise": 0.2, "field_size": 3}])
def test_arrays_and_lists_of_actions_play_the_same_games(game):
    # Only the arrays are checked by the kernels. All results are kept, so none may be overwritten.
    short, long = qsb.batch_env(70, **game), qsb.batch_env(70, **game)
    short.reset(0), long.reset(0)
    moves = np.random.default_rng(0).integers(2**short.config.comms_size, size=(12, 70))
    np.testing.assert_equal(
        [short.step(move) for move in moves], [long.step(move.tolist()) for move in moves]
    )
