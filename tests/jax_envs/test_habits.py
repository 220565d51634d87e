"""What JAX's users do with any environment, on each kind of game."""

import contextlib
import pickle

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import qsb_pettingzoo as qsb
from qsb_pettingzoo.game.born import pauli_matrices
from quick_jit import quick_jit
from support import GAMES, arbitrary_policy, near

KINDS = "default", "noisy question", "many settings", "qubits", "qubit matrices", "fleet", "coins"
KEY = jax.random.key(0)


@pytest.fixture(params=KINDS)
def game(request):
    return qsb.jax_env(**GAMES[request.param])


@pytest.fixture(params=["default", "qubits"])
def compiled_game(request):
    """For tests that compile as a user would, which is slow: a game of bits and one of floats."""
    return qsb.jax_env(**GAMES[request.param])


def action_for(game):
    width = game.config.schedule.width
    return np.linspace(0, 1, width, dtype=np.float32) if game.config.qubits else 1


def play(game, key):
    """The reward of one game."""

    def step(state, key):
        return game.step(state, action_for(game), key), None

    keys = jax.random.split(key, 1 + game.turns)
    return jax.lax.scan(step, game.init(keys[0]), keys[1:])[0].reward


@contextlib.contextmanager
def compilations():
    found = []

    def listen(event, seconds, **details):
        if event.endswith("backend_compile_duration"):
            found.append(event)

    jax.monitoring.register_event_duration_secs_listener(listen)
    yield found
    jax.monitoring.clear_event_listeners()


@pytest.mark.slow
def test_ten_steps_without_jit_compile_once(compiled_game):
    jax.clear_caches()
    state, action = compiled_game.init(KEY), action_for(compiled_game)
    with compilations() as found:
        for _ in range(10):
            state = qsb.jax_env(config=compiled_game.config).step(state, action, KEY)
    assert len(found) == 1
    assert state.terminated


def test_a_step_keeps_the_types_of_the_state(game):
    """Otherwise the next step would be compiled again."""
    state = jax.eval_shape(game.init, KEY)
    assert jax.eval_shape(game.step, state, action_for(game), KEY) == state


@pytest.mark.slow
def test_shard_map_gives_the_rewards_of_one_device():
    """Tracing finds a type that does not vary over the devices, so only two kinds are run."""
    mesh = jax.sharding.Mesh(jax.devices("cpu"), "games")
    keys, split = jax.random.split(KEY, 64), jax.P("games")
    for name in KINDS:
        batch = jax.vmap(jax.tree_util.Partial(play, qsb.jax_env(**GAMES[name])))
        spread = jax.shard_map(batch, mesh=mesh, in_specs=split, out_specs=split)
        assert jax.eval_shape(spread, keys).shape == (64,)
        if name in ("noisy question", "qubits"):
            rewards = quick_jit(spread)(keys)
            assert len(rewards.devices()) == 4
            np.testing.assert_array_equal(rewards, quick_jit(batch)(keys))


def test_a_pickled_game_is_equal(game):
    copy = pickle.loads(pickle.dumps(game))
    assert (copy, hash(copy), copy.turns) == (game, hash(game), game.turns)


@pytest.mark.slow
def test_a_state_can_be_donated(compiled_game):
    step, state = quick_jit(compiled_game.step, donate_argnums=0), compiled_game.init(KEY)
    for _ in range(compiled_game.turns):
        state = step(state, action_for(compiled_game), KEY)
    assert state.terminated


@pytest.mark.parametrize("x64", [False, True])
@pytest.mark.parametrize("name", [*KINDS, "81 cells", "20 bits", "shock", "pr boxes"])
def test_tracing_needs_no_promotion(name, x64):
    game = qsb.jax_env(**GAMES[name])
    with jax.enable_x64(x64), jax.numpy_rank_promotion("raise"):  # noqa: SIM117
        with jax.numpy_dtype_promotion("strict"):
            assert jax.eval_shape(lambda: play(game, KEY)).dtype == np.float32
            assert jax.eval_shape(lambda: game.observe(game.init(KEY), 1)).dtype == np.float32


def test_equal_games_are_one_static_argument(game):
    traced = []
    turns = jax.jit(lambda game: traced.append(game) or game.turns, static_argnums=0)
    other = qsb.jax_env(config=game.config, channel_noise=0.45)
    for each in (game, qsb.jax_env(config=game.config), other):
        turns(each)
    assert [each.config for each in traced] == [game.config, other.config]


@pytest.mark.parametrize("scalar", [jnp.asarray, np.asarray])
def test_scalars_of_any_library_are_numbers(scalar):
    config = qsb.GameConfig(comms_size=scalar(1), channel_noise=scalar(0.25))
    assert config == qsb.GameConfig(comms_size=1, channel_noise=0.25)
    given, plain = qsb.env(config=config), qsb.env(config=config)
    plain.reset(seed=3, options={"gun": 2})
    for gun in (scalar(2), scalar([0, 2]), (scalar(0), scalar(2))):
        given.reset(seed=scalar(3), options={"gun": gun})
        np.testing.assert_array_equal(given.state(), plain.state())
    with pytest.raises(TypeError, match="field_size"):
        qsb.GameConfig(field_size=scalar(2.5))


def test_a_traced_keyword_is_told_that_keywords_are_static():
    with pytest.raises(TypeError, match="channel_noise.*static"):
        jax.jit(lambda noise: qsb.jax_env(channel_noise=noise).turns)(0.1)


@pytest.mark.parametrize("shared", [None, qsb.SharedQubits()])
def test_bfloat16_actions_are_scored(shared):
    config = qsb.GameConfig(field_size=2, comms_size=2, shared=shared)

    def rounded(rows):
        return np.asarray(arbitrary_policy(config, 0)(rows), jnp.bfloat16)

    expected = qsb.evaluate(lambda rows: rounded(rows).astype(float), config=config)
    assert qsb.evaluate(lambda rows: jax.device_put(rounded(rows)), config=config) == expected


def test_the_recipe_for_drawing_a_state():
    game = qsb.jax_env()
    state, parts = game.init(KEY), game.config.observation_slices
    hers, his = game.observe(state, 0), game.observe(state, 1)
    env = qsb.env("ansi", config=game.config)
    env.reset(options={"field": hers[parts["field"]], "gun": his[parts["gun"]].argmax()})
    assert env.render().count("#") == hers[parts["field"]].sum()
    np.testing.assert_array_equal(env.observe(qsb.BOB)[parts["gun"]], his[parts["gun"]])


@pytest.mark.parametrize("name", ["default", "noisy question", "pr boxes", "20 bits"])
def test_floats_are_refused_without_qubits(name):
    game = qsb.jax_env(**GAMES[name])
    state = jax.eval_shape(game.init, KEY)
    for action in (0.9, 1.0, jnp.full(game.config.schedule.width, 0.2)):
        with pytest.raises(TypeError, match="float32"):
            jax.eval_shape(game.step, state, action, KEY)


@pytest.mark.slow
def test_a_projector_keeps_its_rank_in_float32():
    """The eigenvalues of 0 must not count as positive. Alone, a 1 has probability rank / 16."""
    game = qsb.jax_env(shared=qsb.SharedQubits(4, "all"))
    config, rng = game.config, np.random.default_rng(0)
    paulis, jitted = pauli_matrices(config.shared), jax.jit(jax.vmap(config.born.effects))

    @quick_jit
    def sent(actions):
        keys = jax.random.split(KEY, len(actions))
        states = jax.vmap(lambda action, key: game.step(game.init(key), action, key))(actions, keys)
        return states.observation[:, config.observation_slices["comm"]].mean()

    for rank in (1, 8, 15):
        bases = np.linalg.qr(rng.normal(size=(1500, 16, rank, 2)) @ [1, 1j]).Q
        actions = np.einsum("bij,kji->bk", bases @ bases.conj().mT, paulis, optimize=True).real
        actions = (actions / rank).astype(np.float32)
        for effects in (config.born.effects, jitted):
            np.testing.assert_allclose(np.asarray(effects(actions))[:, 0], rank / 16, atol=1e-5)
        assert near(float(sent(actions[:500])), rank / 16, 500)
