"""`config.parse`, `qsb.policy`, and games by name."""

import gymnasium
import jax
import numpy as np
import pytest
import torch
from gymnasium.envs.registration import EnvSpec

import qsb_pettingzoo as qsb
from qsb_pettingzoo import ALICE, BOB
from qsb_pettingzoo.scenarios import ConstantHazard, FieldSet, Fleet
from quick_jit import quick_jit
from support import GAMES, near

LINES = qsb.GameConfig(task="4x4-lines")


def random_talk(rng):
    turns = [f"{'AB'[place % 2]}{rng.integers(1, 3)}" for place in range(rng.integers(1, 6))]
    noise = {"channel_noise": 0.3, "question_noise": 0.3 * (len(turns) > 1)}
    return qsb.GameConfig(talk=" ".join(reversed(turns)), **noise)


@pytest.mark.parametrize("seed", range(8))
def test_parse_gives_what_each_player_said_and_heard_in_every_library(seed):
    rng = np.random.default_rng(seed)
    config = random_talk(rng)
    parts = config.observation_slices
    batch = qsb.batch_env(50, config=config)
    rows = batch.reset(seed)
    known = {agent: np.zeros((50, 0)) for agent in (ALICE, BOB)}
    spoken = {ALICE: 0, BOB: 0}
    for index, turn in enumerate(config.turns):
        said = known[turn.agent]
        assert (batch.turn, turn.index, turn.transcripts) == (turn, index, 2 ** said.shape[1])
        own = rows[:, parts["field" if turn.agent == ALICE else "gun"]]
        expected = own, said, said @ 2 ** np.arange(said.shape[1])

        def parsed(rows, turn=turn):
            seen = config.parse(turn, rows)
            return seen.own, seen.said, seen.transcript

        for found, kind in [
            (parsed(rows), np.ndarray),
            (parsed(torch.tensor(rows)), torch.Tensor),
            (quick_jit(parsed)(rows), jax.Array),
        ]:
            assert all(isinstance(part, kind) for part in found)
            assert "int" in str(found[2].dtype)
            for part, wanted in zip(found, expected, strict=True):
                np.testing.assert_array_equal(part, wanted)
        rows, _, done = batch.step(rng.integers(2**turn.bits, size=50))
        if not done:
            part = parts["comm" if turn.agent == ALICE else "question"]
            new = slice(spoken[turn.agent], spoken[turn.agent] + turn.bits)
            spoken[turn.agent] += turn.bits
            for agent, side in zip(known, np.hsplit(batch.state(), 2), strict=True):
                known[agent] = np.hstack([known[agent], side[:, part][:, new]])
    assert (known[ALICE] != known[BOB]).any()


def test_a_transcript_is_exact_to_30_bits_and_refused_beyond():
    for bits in (30, 31):
        config = qsb.GameConfig(field_size=6, comms_size=bits, actions="bits")
        seen = config.parse(config.turns[1], np.ones((1, config.schedule.size), np.float32))
        assert seen.said.shape == (1, bits)
        if bits == 30:
            assert seen.transcript.tolist() == [2**30 - 1]
    with pytest.raises(ValueError, match="30 bits"):
        _ = seen.transcript


def test_parse_refuses_what_is_of_another_game():
    rows = qsb.batch_env(2, config=LINES).reset(0)
    for turn, given in [(0, rows), (qsb.GameConfig().turns[1], rows), (LINES.turns[0], rows.T)]:
        with pytest.raises(ValueError, match="must be"):
            LINES.parse(turn, given)


def by_lines(turn, seen):
    """The talk that wins every game: rows or columns, which one, and its value."""
    grids = seen.own.reshape(-1, 4, 4)
    by_columns = seen.transcript % 2 == 1
    lines = np.where(by_columns[:, None], grids.max(axis=1), grids.max(axis=2))
    return [
        lambda: (grids != grids[..., :1]).any(axis=(1, 2)),
        lambda: lines.argmax(axis=1),
        lambda: lines[np.arange(len(lines)), seen.transcript // 2],
        lambda: seen.said[:, -1],
    ][turn.index]()


@pytest.mark.parametrize("actions", ["discrete", "bits"])
@pytest.mark.parametrize("is_stochastic", [False, True])
def test_a_policy_by_turn_plays_single_mixed_and_waiting_rows(is_stochastic, actions):
    def probs(turn, seen):
        return np.eye(2**turn.bits)[by_lines(turn, seen).astype(int)]

    config = qsb.GameConfig(config=LINES, actions=actions)
    policy = qsb.policy(by_lines, config)
    if is_stochastic:
        policy = qsb.stochastic(qsb.policy(probs, config))
    score = qsb.evaluate(policy)
    assert (score.exact, score.worst_case, policy.config) == (True, 1, config)
    env, rows, moves = qsb.parallel_env(config=config), [], []
    for seed in range(10):
        observations, _ = env.reset(seed=seed)
        for turn in config.turns:
            chosen = {agent: policy(row) for agent, row in observations.items()}
            assert not np.any(chosen[BOB if turn.agent == ALICE else ALICE])
            rows += observations.values()
            moves += chosen.values()
            observations, rewards, *_ = env.step(chosen)
        assert rewards[ALICE] == 1
    np.testing.assert_array_equal(policy(np.array(rows)), moves)


def test_a_policy_by_turn_measures_qubits_and_is_checked():
    config = qsb.GameConfig(field_size=1, field_width=3, shared=qsb.SharedQubits())

    def act(turn, seen):
        if turn.agent == ALICE:
            return (2 * seen.own - 1) @ np.eye(4)[1:]
        return (2 * seen.said - 1) * (seen.own @ np.eye(4)[1:])

    assert qsb.evaluate(qsb.policy(act, config)).win_rate == pytest.approx(0.5 + 0.5 / 3**0.5)
    rng = np.random.default_rng(0)
    coins = qsb.policy(lambda turn, seen: rng.integers(2, size=len(seen.own)), LINES)
    assert not qsb.evaluate(coins).exact
    with pytest.raises(ValueError, match="alice_0"):
        qsb.evaluate(qsb.policy(lambda turn, seen: seen.own, LINES))


def test_a_seed_repeats_the_draws_in_a_users_loop():
    rows = qsb.batch_env(4000).reset(0)
    coin = qsb.policy(lambda turn, seen: np.tile([0.8, 0.2], (len(seen.own), 1)), qsb.GameConfig())
    for make, share in [
        (lambda seed: qsb.strategy("random", seed=seed), 0.5),
        (lambda seed: qsb.stochastic(coin, seed=seed), 0.2),
        (lambda seed: qsb.stochastic(lambda rows: np.ones((4000, 2)) / 2, seed=seed), 0.5),
    ]:
        first, again, other = (make(seed)(rows).tolist() for seed in (1, 1, 2))
        assert first == again != other
        assert near(np.mean(first), share, 4000)


def test_names_are_game_keywords():
    spelled = qsb.GameConfig(fields=FieldSet.named("lines"), talk="A1 B2 A1")
    assert qsb.env(task="4×4_Lines").config == spelled
    assert qsb.env(fields="lines", talk="A1 B2 A1").config == spelled
    assert qsb.batch_env(1, task="4x4-lines", talk="A2").config.turns[0].bits == 2
    assert qsb.limits(task="4x4-1pair").quantum_best > 0.6
    noisy = qsb.evaluate(qsb.strategy("majority", comms_size=4), task="4x4-4bit-noisy")
    assert noisy.win_rate == pytest.approx(0.5 + 0.8 * 3 / 16)
    with pytest.raises(TypeError, match="task= or config="):
        qsb.env(task="4x4-lines", config=spelled)
    for keywords in ({"task": "4x4-line"}, {"fields": "line"}):
        with pytest.raises(ValueError, match=r"did you mean '\S*lines'"):
            qsb.env(**keywords)


def through_json(env):
    spec = EnvSpec.from_json(env.spec.to_json())
    make = gymnasium.make_vec if hasattr(env, "num_envs") else gymnasium.make
    return make(spec).unwrapped.config


@pytest.mark.parametrize("name", qsb.tasks())
def test_the_spec_of_every_task_survives_json(name):
    config = qsb.tasks()[name].config
    for game in ({"task": name}, {"config": config}):
        assert through_json(gymnasium.make("qsb/Team-v0", **game)) == config
    assert through_json(gymnasium.make_vec("qsb/Team-v0", 2, config=config)) == config


@pytest.mark.parametrize(
    "game",
    [GAMES["pr boxes"], {"fields": Fleet((2,))}, {"reward_model": ConstantHazard(zones=[(0, 0)])}],
)
def test_a_spec_that_json_cannot_hold_is_refused_and_still_makes_its_game(game):
    config = qsb.GameConfig(**game)
    for given in (game, {"config": config}):
        spec = gymnasium.make("qsb/Team-v0", **given).spec
        assert gymnasium.make(spec).unwrapped.config == config
        with pytest.raises(TypeError, match="JSON"):
            spec.to_json()
