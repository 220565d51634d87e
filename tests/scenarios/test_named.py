"""Fields that have a name, at every side."""

import itertools
import pickle
from collections import Counter
from functools import cache

import jax
import numpy as np
import pytest
from scipy import stats

import qsb_pettingzoo as qsb
from qsb_pettingzoo.scenarios import FieldSet
from quick_jit import quick_jit

NAMES = "lines", "stripes", "halves"


def talk(name, side):
    bits = side.bit_length() - 1
    return {"lines": f"A1 B{bits} A1", "stripes": f"A2 B{bits} A1"}.get(
        name, "A1 B1 " * bits + "A1"
    )


def probability(name, field):
    """The probability of a field, from the definitions."""
    side = len(field)
    if name != "halves":
        rolled = [
            np.array([np.roll(row, way * y) for y, row in enumerate(field)]) for way in (1, -1)
        ]
        ways = [field.T, field, *rolled][: 2 if name == "lines" else 4]
        return np.mean([(way == way[0]).all() for way in ways]) / 2**side

    @cache
    def piece(top, left, rows, cols):
        if rows * cols == side:
            return (np.ptp(field[top : top + rows, left : left + cols]) == 0) / 2
        high, wide = rows // 2, cols // 2
        across = piece(top, left, high, cols) * piece(top + high, left, high, cols)
        down = piece(top, left, rows, wide) * piece(top, left + wide, rows, wide)
        return (across + down) / 2

    return piece(0, 0, side, side)


def one_at_a_time(config, count):
    env = qsb.env(config=config)
    env.reset(seed=0)
    return np.array([env.reset() or env.observe(qsb.ALICE) for _ in range(count)])


def in_a_batch(config, count):
    return qsb.batch_env(count, config=config).reset(seed=0)


def in_jax(config, count):
    deal = jax.vmap(qsb.jax_env(config=config).init)
    states = quick_jit(lambda: deal(jax.random.split(jax.random.key(0), count)))()
    return np.asarray(states.observation)


def dealt(form, name, side, count):
    config = qsb.GameConfig(fields=name, field_size=side)
    return form(config, count)[:, : side * side].reshape(count, side, side)


@pytest.mark.parametrize("name", NAMES)
def test_the_lists_on_4x4_have_the_probabilities_of_the_definitions(name):
    listed = qsb.GameConfig(fields=name).fields
    assert listed == FieldSet.named(name)
    assert [probability(name, field) for field in listed.fields] == pytest.approx(listed.weights)


@pytest.mark.parametrize(
    ("name", "side", "form"),
    [
        *itertools.product(NAMES, (16, 32, 64), [in_a_batch]),
        *itertools.product(NAMES, [16], [one_at_a_time]),
        ("stripes", 32, in_jax),
        ("halves", 64, in_jax),
    ],
)
def test_only_fields_of_the_named_kind_are_dealt(name, side, form):
    fields = dealt(form, name, side, 24)
    assert all(probability(name, field) > 0 for field in fields)
    assert len(np.unique(fields, axis=0)) == 24


@pytest.mark.parametrize(
    ("name", "form"), [*itertools.product(NAMES, [in_a_batch]), ("halves", in_jax)]
)
def test_each_field_on_8x8_has_its_frequency(name, form):
    games = 2**16
    counts = Counter(map(bytes, dealt(form, name, 8, games).astype(np.uint8).reshape(games, -1)))
    # The fields are chosen on other games than those that are counted.
    rng = np.random.default_rng(1)
    some = np.unique(qsb.GameConfig(fields=name, field_size=8).fields(rng, 300, (8, 8)), axis=0)
    expected = games * np.array([probability(name, field) for field in some])
    found = np.array([counts[field.tobytes()] for field in some])
    assert stats.chi2.sf(((found - expected) ** 2 / expected).sum(), len(some)) > 1e-4


@pytest.mark.parametrize(("name", "side"), list(itertools.product(NAMES, (8, 16, 32, 64))))
def test_the_named_talk_wins_every_game(name, side):
    game = {"fields": name, "field_size": side, "talk": talk(name, side)}
    env = qsb.batch_env(2**17 // side**2, **game)
    policy = qsb.strategy("best_classical", **game)
    observations = env.reset(seed=0)
    for _ in env.config.turns:
        observations, rewards, _ = env.step(policy(observations))
    assert rewards.all()
    known = qsb.limits(**game)
    assert (known.no_message, known.classical_best, known.proven) == (0.5, 1, True)
    assert qsb.limits(**game, channel_noise=0.1).classical_best is None


@pytest.mark.parametrize("name", NAMES)
def test_a_name_follows_the_size_of_the_game(name):
    large = qsb.GameConfig(task=f"4x4-{name}", field_size=16, talk=talk(name, 16))
    assert large == qsb.tasks("large")[f"16x16-{name}"].config == pickle.loads(pickle.dumps(large))
    assert qsb.GameConfig(config=large, field_size=4, talk=talk(name, 4)).fields == FieldSet.named(
        name
    )
    for size in ({"field_size": 2}, {"field_size": 12}, {"field_size": 128}, {"field_width": 8}):
        with pytest.raises(ValueError, match="square"):
            qsb.GameConfig(fields=name, **size)
    for fields in (large.fields, FieldSet.named(name)):
        with pytest.raises(ValueError, match="fields"):
            qsb.GameConfig(fields=fields, field_size=8)


def test_an_array_in_place_of_a_generator_is_refused_by_name():
    with pytest.raises(TypeError, match="fields must be a name"):
        qsb.GameConfig(fields=np.zeros((3, 4, 4)))
