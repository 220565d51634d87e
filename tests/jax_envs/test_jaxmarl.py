"""`jaxmarl_env` in JaxMARL's own wrappers. `make test-frameworks` installs it and runs this."""

import pickle

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import qsb_pettingzoo as qsb
from qsb_pettingzoo import ALICE, BOB
from support import GAMES, arbitrary_policy, near

wrappers = pytest.importorskip("jaxmarl.wrappers.baselines")


@pytest.mark.parametrize("wrapper", ["LogWrapper", "MPELogWrapper"])
@pytest.mark.parametrize("name", ["default", "noisy question", "pr boxes", "qubits", "20 bits"])
def test_the_logged_returns_are_the_score(name, wrapper):
    env = getattr(wrappers, wrapper)(qsb.jaxmarl_env(**GAMES[name]))
    policy, turns = arbitrary_policy(env.config, 0), len(env.config.schedule.turns)

    def two_games(key):
        def tick(carry, key):
            seen, state = carry
            seen, state, _, dones, info = env.step(key, state, jax.tree.map(policy, seen))
            return (seen, state), (dones["__all__"], info["returned_episode_returns"])

        first, *later = jax.random.split(key, 1 + 2 * turns)
        return jax.lax.scan(tick, env.reset(first), jnp.stack(later))[1]

    dones, returns = jax.jit(jax.vmap(two_games))(jax.random.split(jax.random.key(0), 20_000))
    assert (dones == (np.arange(2 * turns) % turns == turns - 1)).all()
    factor = 2 if wrapper == "MPELogWrapper" else 1  # it logs the sum over both agents
    rate = qsb.evaluate(policy, seed=0, config=env.config).win_rate
    assert near(np.mean(returns[:, -1] / factor, axis=0), rate, 20_000)
    assert all(
        env.action_space(BOB).contains(env.action_space(BOB).sample(jax.random.key(0))).ravel()
    )


def test_the_q_learning_wrapper():
    env, key = wrappers.CTRolloutManager(qsb.jaxmarl_env(comms_size=2), 8), jax.random.PRNGKey(0)
    seen, state = env.batch_reset(key)
    assert (seen[BOB].shape, seen["__all__"].shape, env.max_action_space) == ((8, 39), (8, 74), 4)
    for ends in (False, True):
        actions = {agent: env.batch_sample(key, agent) for agent in (ALICE, BOB)}
        _, state, rewards, dones, _ = env.batch_step(key, state, actions)
        assert dones["__all__"].tolist() == [ends] * 8
    assert (rewards["__all__"] == 2 * rewards[BOB]).all()
    assert jax.vmap(env.get_avail_actions)(state)[ALICE].tolist() == [[True] * 4] * 8


@pytest.mark.parametrize("name", ["default", "noisy question", "pr boxes", "qubits"])
def test_a_copy_is_equal_and_steps_a_donated_state_with_no_promotion(name):
    env, key = qsb.jaxmarl_env(**GAMES[name]), jax.random.key(0)
    copy = pickle.loads(pickle.dumps(env))
    assert len({env, copy}) == 1
    actions = {agent: copy.action_space(agent).sample(key) for agent in copy.agents}
    with jax.numpy_rank_promotion("raise"), jax.numpy_dtype_promotion("strict"):
        _, state = copy.reset(key)
        seen, *_ = jax.jit(copy.step, donate_argnums=1)(key, state, actions)
    np.testing.assert_equal(*jax.device_get([seen, env.step(key, env.reset(key)[1], actions)[0]]))
