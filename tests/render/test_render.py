import copy

import numpy as np
import pygame
import pytest

import qsb_pettingzoo as qsb
from qsb_pettingzoo.render import image
from qsb_pettingzoo.scenarios import ConstantHazard

FINISHED = """\
Alice's field    Bob's gun
# .              . .
. #              . +
sent              1 0
received          0 1
flipped           ^ ^
Win: Bob fires at an enemy. Reward 1"""


def frames(mode, moves=(1, 1), **game):
    env = qsb.env(mode, **{"field_size": 2, "comms_size": 2} | game)
    env.reset(seed=0, options={"field": np.eye(2), "gun": 3})
    shown = [env.render()]
    for move in moves:
        env.step(move)
        shown.append(env.render())
    return shown


def has(frame, colour):
    return bool((frame == colour).all(axis=2).any())


def test_text():
    first, _, last = frames("ansi", channel_noise=1)
    assert last == FINISHED
    assert first.splitlines()[3:] == ["Alice to send"]


def test_text_shows_boxes_and_zones():
    game = {"shared": qsb.SharedBoxes.pr(1, (2,)), "reward_model": ConstantHazard([(0, 1)])}
    lines = frames("ansi", [2], **game)[-1].splitlines()
    assert [line[-3:] for line in lines[1:3]] == ["! !", ". *"]
    assert lines[3] == "Alice's settings  0 1"


def test_pictures_mark_flips_verdicts_and_boxes():
    clean, noisy = frames("rgb_array"), frames("rgb_array", channel_noise=1)
    assert len({frame.shape for frame in clean}) == 1
    assert [has(frame, image.DANGER) for frame in clean + noisy] == [0, 0, 0, 0, 1, 1]
    assert [has(frame, image.WIN) for frame in clean] == [0, 0, 1]
    assert not has(frames("rgb_array", (1, 0))[-1], image.WIN)
    assert has(frames("rgb_array", shared=qsb.SharedBoxes.pr(1))[-1], image.QUANTUM)


def test_pictures_show_zones():
    plain, risky = (
        frames("rgb_array")[0],
        frames("rgb_array", reward_model=ConstantHazard([(0, 0)], 0))[0],
    )
    first_cell, second_cell = (150, 670), (150, 770)
    assert risky[first_cell][0] > plain[first_cell][0]
    assert risky[second_cell].tolist() == plain[second_cell].tolist()


@pytest.mark.parametrize("game", [{"field_size": 1024}, {"field_size": 1, "field_width": 5000}])
@pytest.mark.slow
def test_extreme_fields_keep_the_picture_small(game):
    env = qsb.env("rgb_array", **game)
    env.reset(seed=0)
    assert env.render().shape == frames("rgb_array")[0].shape


@pytest.mark.usefixtures("no_pauses")
def test_the_window_shows_the_picture_without_a_call_to_render():
    env = qsb.env("human", field_size=2, comms_size=2)
    env.reset(options={"field": np.eye(2), "gun": 3})
    shown = pygame.surfarray.array3d(pygame.display.get_surface()).swapaxes(0, 1)
    np.testing.assert_array_equal(shown, frames("rgb_array")[0])
    copy.deepcopy(env).close()
    assert not pygame.display.get_init()


def test_a_bad_mode():
    with pytest.raises(ValueError, match="render_mode"):
        qsb.env("text")
