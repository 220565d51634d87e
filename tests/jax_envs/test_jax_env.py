"""`jax_env` against `Match` and against `evaluate`."""

import importlib.util

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import qsb_pettingzoo as qsb
from qsb_pettingzoo import SharedBoxes, SharedQubits
from qsb_pettingzoo.game.match import Match
from qsb_pettingzoo.jax_envs import dealer
from qsb_pettingzoo.scenarios import ConstantHazard, Fleet
from quick_jit import quick_jit
from support import GAMES, THREE_CELLS, Replay, arbitrary_policy, near, uniforms_for

NOISY = THREE_CELLS | {"enemy_probability": 0.3, "channel_noise": 0.2, "question_noise": 0.1}
NAMES = "default", "81 cells", "many settings", "qubits", "qubit matrices", "coins", "fleet"
KINDS = {name: GAMES[name] for name in (*NAMES, "noisy question")} | {
    "shock, two measurements": GAMES["role qubits"] | {"spaces": "uniform"},
    "constant hazard": THREE_CELLS
    | {"comms_size": 3, "actions": "bits", "reward_model": ConstantHazard([(0, 0)])},
    "Alice speaks first": NOISY | {"talk": "A1 B2 A1"},
    "Bob speaks first": NOISY | {"talk": "B1 A2 B1 A1"},
}
# Every kind is played in 32 bits. These have a law that works in floats, and are played in 64 too.
IN_64_BITS = "many settings", "qubits", "shock, two measurements"
COUNT = 20_000


def whole_games(game, policy, key):
    """For each game: the coins' draws, and by step the state, both views and the step's draws."""

    def step(state, key):
        later = game.step(state, policy(state.observation), key)
        views = jax.vmap(game.observe, (None, 0))(state, jnp.arange(2))
        return later, (state, views, dealer.uniforms(key, game._draws))

    def one_game(keys):  # with one step too many
        coins = dealer.Dealer(game.config).deal(keys[0])[2]
        return coins, *jax.lax.scan(step, game.init(keys[0]), keys[1:])[1]

    play = quick_jit(lambda: jax.vmap(one_game)(jax.random.split(key(0), (COUNT, game.turns + 3))))
    return jax.device_get(play())


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "x64"), [*((name, False) for name in KINDS), *((name, True) for name in IN_64_BITS)]
)
def test_it_plays_the_games_of_match_with_the_probabilities_of_evaluate(name, x64):
    game = qsb.jax_env(**KINDS[name])
    config, policy = game.config, arbitrary_policy(game.config, 0)
    with jax.enable_x64(x64):
        coins, states, views, draws = whole_games(
            game, policy, jax.random.PRNGKey if x64 else jax.random.key
        )
    assert (states.observation.dtype, states.reward.dtype) == (np.float32, np.float32)
    assert (states.terminated == (np.arange(game.turns + 2) >= game.turns)).all()
    assert not np.delete(states.reward, game.turns, axis=1).any()
    np.testing.assert_array_equal(views[:, -1], views[:, -2])

    cells, turns = config.layout.cells, config.schedule.turns
    for row, own in enumerate(draws[:40]):
        field, gun = views[row, 0, 0, :cells], views[row, 0, 1, cells : 2 * cells].argmax()
        later = (own[played, : game._draws_on(turn)] for played, turn in enumerate(turns))
        match = Match(config)
        uniforms = Replay([*uniforms_for(field, gun), *coins[row], *np.concatenate([*later])])
        match.deal(uniforms, field if config.fields else None)
        for played, agent in enumerate([*(turn.agent for turn in turns), qsb.BOB]):
            expected = [match.observe(each) for each in (qsb.ALICE, qsb.BOB)]
            np.testing.assert_array_equal(views[row, played], expected)
            np.testing.assert_array_equal(states.observation[row, played], match.observe(agent))
            assert states.current_player[row, played] == (agent == qsb.BOB)
            if not match.over:
                match.play(policy(match.observe(agent)))
        assert states.reward[row, game.turns] == pytest.approx(match.reward, abs=1e-6)
        assert not uniforms.left

    score = qsb.evaluate(policy, None if cells <= 16 else 5000, 0, config=config)
    rewards = states.reward.sum(axis=1, dtype=float)
    margin = 4.5 * rewards.std() / COUNT**0.5 + score.high - score.low
    assert rewards.mean() == pytest.approx(score.mean_reward, abs=margin)


@pytest.mark.parametrize(
    ("game", "probs"),
    [
        ({"field_size": 2}, [1 / 16] * 16),
        (THREE_CELLS, [1 / 8] * 8),
        (
            THREE_CELLS | {"enemy_probability": 0.2},
            [0.512, 0.128, 0.128, 0.032, 0.128, 0.032, 0.032, 0.008],
        ),
        (THREE_CELLS | {"enemy_probability": 1}, [0] * 7 + [1]),
        # Ships of 2 and 1 on four cells have six placements, and two fields come from two each.
        (
            {"field_size": 1, "field_width": 4, "fields": Fleet((2, 1))},
            np.bincount([7, 7, 11, 13, 14, 14], minlength=16) / 6,
        ),
    ],
)
def test_fields_and_guns_are_independent_and_have_their_probabilities(game, probs):
    game = qsb.jax_env(**game)
    cells = game.config.layout.cells

    def deal(key):
        hers, his = (game.observe(game.init(key), player) for player in (0, 1))
        return hers[:cells] @ 2 ** jnp.arange(cells) * cells + his[cells : 2 * cells].argmax()

    dealt = quick_jit(lambda key: jax.vmap(deal)(jax.random.split(key, COUNT)))(jax.random.key(0))
    frequencies = np.bincount(np.asarray(dealt, int), minlength=cells << cells) / COUNT
    assert near(frequencies, np.repeat(probs, cells) / cells, COUNT)


def test_a_key_gives_the_same_game_in_either_form_and_precision():
    game = qsb.jax_env(field_size=6, enemy_probability=0.3, shared=SharedBoxes.coins(4))
    first = quick_jit(game.init)(jax.random.key(5)).observation
    with jax.enable_x64(True):
        np.testing.assert_array_equal(
            quick_jit(game.init)(jax.random.PRNGKey(5)).observation, first
        )


@pytest.mark.parametrize(
    ("game", "action", "sent"),
    [
        ({"comms_size": 2}, 6, [0, 1]),
        ({"comms_size": 2}, [-3], [1, 0]),
        ({"comms_size": 2}, [0, 7], [0, 1]),
        ({"shared": SharedQubits()}, [1e30, 1e20, 0, 0], [1]),
        ({"shared": SharedQubits()}, [1, np.nan, 0, 0], [0]),
    ],
)
def test_what_a_value_outside_the_space_does(game, action, sent):
    game, key = qsb.jax_env(**game), jax.random.key(0)
    state = quick_jit(lambda: game.step(game.init(key), jnp.array(action), key))()
    assert state.observation.tolist()[game.config.observation_slices["comm"]] == sent


def test_wrong_shapes_are_refused():
    game, key = qsb.jax_env(comms_size=2), jax.random.key(0)
    state = jax.device_get(quick_jit(game.init)(key))
    with pytest.raises(ValueError, match="shape"):
        jax.jit(game.step)(state, jnp.zeros(3, int), key)
    with pytest.raises(ValueError, match="vmap"):
        game.step(jax.tree.map(lambda leaf: leaf[None], state), 0, key)
    with pytest.raises(ValueError, match="player"):
        game.observe(state, 2)


class Doubled(ConstantHazard):
    def compute_reward(self, *game):
        return 2 * super().compute_reward(*game)


@pytest.mark.parametrize(
    ("game", "words"),
    [
        ({"spaces": "role"}, "spaces"),
        ({"fields": lambda rng, count, shape: np.zeros((count, *shape))}, "fields"),
        ({"field_size": 20, "fields": Fleet()}, "Fleet"),
        ({"reward_model": Doubled([(0, 0)])}, "Doubled"),
    ],
)
def test_what_cannot_be_traced_is_refused_by_name(game, words):
    with pytest.raises(ValueError, match=words):
        qsb.jax_env(**game)


@pytest.mark.parametrize("extra", ["jax", "jaxmarl"])
def test_a_missing_extra_is_named(extra, monkeypatch):
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    with pytest.raises(ModuleNotFoundError, match=rf'pip install ".\[{extra}\]"'):
        getattr(qsb, f"{extra}_env")()
