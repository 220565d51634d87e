import dataclasses
import json
import math
from types import SimpleNamespace

import numpy as np
import pytest

import qsb_pettingzoo as qsb
from qsb_pettingzoo import GameConfig, GameLayout, SharedBoxes
from qsb_pettingzoo.scenarios import FieldSet, Fleet


def test_layout_is_frozen_hashable_and_takes_numpy_scalars():
    layout = GameLayout(np.int8(100), np.int64(2), np.float32(0.25), 1, field_width=np.uint8(200))
    assert {layout} == {GameLayout(100, 2, 0.25, 1.0, field_width=200)}
    assert GameLayout.from_dict(json.loads(json.dumps(layout.to_dict()))) == layout
    with pytest.raises(dataclasses.FrozenInstanceError):
        layout.field_size = 3


def test_from_dict_skips_tournament_keys_and_names_the_nearest_key():
    stored = {"field_size": 2, "number_of_games_in_tournament": 9, "log_columns": []}
    assert GameLayout.from_dict(stored) == GameLayout(2)
    with pytest.raises(ValueError, match="'chanel_noise'.*'channel_noise'"):
        GameLayout.from_dict({"chanel_noise": 0.1})


@pytest.mark.parametrize(
    ("game", "error", "words"),
    [
        ({"field_size": 0}, ValueError, "field_size"),
        ({"field_size": 1025}, ValueError, "1048576"),
        ({"field_size": 4.0}, TypeError, "field_size"),
        ({"field_size": True}, TypeError, "field_size"),
        ({"field_width": 0}, ValueError, "field_width"),
        ({"comms_size": 17}, ValueError, "comms_size.*16"),
        ({"channel_noise": math.nan}, ValueError, "channel_noise"),
        ({"enemy_probability": "0.5"}, TypeError, "enemy_probability"),
        ({"enemy_probability": 1.5}, ValueError, "enemy_probability"),
        ({"feild_size": 3}, TypeError, "'field_size'"),
        ({"layout": GameLayout(), "comms_size": 2}, TypeError, "layout.*comms_size"),
        ({"layout": 4}, TypeError, "layout"),
        ({"config": {}}, TypeError, "config"),
        ({"spaces": "dict"}, ValueError, "spaces"),
        ({"actions": None}, ValueError, "actions"),
        ({"shared": 1}, TypeError, "shared"),
        ({"fields": Fleet}, TypeError, "fields"),
        ({"reward_model": len}, TypeError, "reward_model"),
    ],
)
def test_bad_keywords(game, error, words):
    for factory in (GameConfig, qsb.env, qsb.parallel_env, qsb.limits):
        with pytest.raises(error, match=words):
            factory(**game)


def test_wide_turns_need_bits():
    with pytest.raises(ValueError, match='actions="bits"'):
        qsb.env(field_size=5, comms_size=17)


def test_keywords_override_config():
    base = GameConfig(field_size=3, channel_noise=0.1, spaces="role")
    changed = GameConfig(field_size=5, channel_noise=0.1, spaces="role")
    assert {GameConfig(config=base, field_size=5), dataclasses.replace(base, field_size=5)} == {
        changed
    }
    foreign = SimpleNamespace(field_size=2, comms_size=2, enemy_probability=0.5, channel_noise=0)
    assert GameConfig(config=base, layout=foreign) == GameConfig(
        layout=GameLayout(2, 2), spaces="role"
    )


@pytest.mark.parametrize(
    ("game", "lengths"),
    [
        ({}, [16, 16, 1, 0, 0, 0, 2, 1]),
        ({"question_size": 3}, [16, 16, 1, 3, 0, 0, 2, 2]),
        ({"comms_size": 2, "shared": SharedBoxes.pr(1, (2, 1))}, [16, 16, 2, 0, 3, 3, 2, 3]),
        ({"shared": SharedBoxes.from_table(np.zeros((2, 5)), (2,))}, [16, 16, 1, 0, 6, 2, 2, 2]),
        ({"shared": SharedBoxes.coins(4)}, [16, 16, 1, 0, 4, 4, 2, 1]),
    ],
)
def test_observation_slices(game, lengths):
    names = ["field", "gun", "comm", "question", "settings", "outcomes", "role", "turn"]
    ends = np.cumsum(lengths).tolist()
    expected = [
        (name, slice(end - n, end)) for name, n, end in zip(names, lengths, ends, strict=True)
    ]
    assert list(GameConfig(**game).observation_slices.items()) == expected


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: SharedBoxes.pr(1.1), "p_high"),
        (lambda: SharedBoxes.pr(1, 2), "rounds"),
        (lambda: SharedBoxes.pr(1, ()), "rounds"),
        (lambda: SharedBoxes.pr(1, (2, 0)), "rounds"),
        (lambda: SharedBoxes.entangled(visibility=2), "visibility"),
        (lambda: SharedBoxes.entangled(alice=[(0, 0, 0)]), "alice"),
        (lambda: SharedBoxes.entangled(bob=[(0, 1)]), "bob"),
        (lambda: SharedBoxes.from_table([[1.5]]), "correlations"),
        (lambda: SharedBoxes.from_table([[math.nan]]), "correlations"),
        (lambda: SharedBoxes.from_table([[1], [1, 0]]), "correlations"),
        (lambda: SharedBoxes.coins(0), "count"),
    ],
)
def test_bad_boxes(make, words):
    with pytest.raises((TypeError, ValueError), match=words):
        make()


@pytest.mark.parametrize(
    ("keyword", "hint"),
    [
        ("vocab_size", "valid names"),
        ("gun_probability", "valid names"),
        ("comm_size", "did you mean 'comms_size'"),
        ("fieldsize", "did you mean 'field_size'"),
        ("enemy_prob", "did you mean 'enemy_probability'"),
        ("question", "did you mean 'question_size'"),
    ],
)
def test_only_a_misspelling_gets_a_suggestion(keyword, hint):
    with pytest.raises(TypeError, match=hint):
        qsb.GameConfig(**{keyword: 1})


def test_a_config_that_an_earlier_release_pickled_gets_todays_parts():
    state = {
        name: value for name, value in vars(qsb.GameConfig()).items() if name != "question_size"
    }
    config = object.__new__(qsb.GameConfig)
    config.__setstate__(state | {"schedule": "stale"})
    assert (config, config.observation_slices["turn"]) == (qsb.GameConfig(), slice(35, 36))


@pytest.mark.parametrize(
    "fields", [Fleet(), FieldSet(np.eye(4)[None]), lambda rng, count, shape: None]
)
def test_an_enemy_probability_beside_a_field_generator_is_refused(fields):
    for game in (
        {"fields": fields, "enemy_probability": 0.9},
        {"fields": fields, "layout": GameLayout(enemy_probability=0.9)},
        {"config": GameConfig(fields=fields), "enemy_probability": 0.9},
    ):
        with pytest.raises(ValueError, match="enemy_probability"):
            GameConfig(**game)
    # A generator may stand in for the cells of another game, and step back again.
    biased = GameConfig(enemy_probability=0.9)
    assert GameConfig(config=GameConfig(config=biased, fields=fields), fields=None) == biased
