from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import qsb_pettingzoo as qsb
from qsb_pettingzoo.game.core import GameCounter
from support import play


def two_batches(**game):
    batch = qsb.batch_env(10, **game)
    batch.reset(0)
    for _ in batch.config.schedule.turns * 2:
        batch.step(np.zeros(10, int))
    batch.reset()  # games that are only dealt do not count


def in_another_thread():
    with ThreadPoolExecutor() as pool:
        pool.submit(two_batches).result()


@pytest.mark.parametrize(
    ("work", "games"),
    [
        (two_batches, 20),
        (lambda: two_batches(question_size=1), 20),
        (lambda: two_batches(shared=qsb.SharedBoxes.entangled()), 20),
        (lambda: play(qsb.env(), qsb.strategy("simple")), 1),
        (lambda: qsb.evaluate(qsb.strategy("simple", field_size=2)), 16 * 4),
        (lambda: qsb.evaluate(qsb.strategy("simple", field_size=2), 50), 50 * 4),
        (lambda: qsb.evaluate(qsb.strategy("random"), 50), 50),
        (in_another_thread, 20),
    ],
)
def test_scored_games_are_counted(work, games):
    outer, inner = GameCounter(), GameCounter()
    with outer.counting(), inner.counting():
        work()
    two_batches()
    assert (outer.games, inner.games) == (games, games)
