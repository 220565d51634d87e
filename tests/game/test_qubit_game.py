"""The interface of games with qubits."""

import tracemalloc

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces

import qsb_pettingzoo as qsb
from qsb_pettingzoo import ALICE, BOB, SharedQubits
from qsb_pettingzoo.scenarios import ConstantHazard, Fleet
from support import entropy

ONE, ZERO, X, Y, Z = np.eye(4)[0], -np.eye(4)[0], *np.eye(4)[1:]
PAIR = SharedQubits()
KINDS = [PAIR, SharedQubits(3), SharedQubits(2, "all")]


def test_the_operators():
    assert SharedQubits(2).operators == ("II", "XI", "YI", "ZX", "ZY", "ZZ")
    assert SharedQubits(2, "all").operators[:6] == ("II", "IX", "IY", "IZ", "XI", "XX")
    assert PAIR.operators == SharedQubits(1, "all").operators == ("I", "X", "Y", "Z")
    assert qsb.env(shared=SharedQubits(512)).action_space(BOB) == spaces.Box(-1, 1, (1026,))


def test_a_game_turn_by_turn():
    env = qsb.env("ansi", field_size=1, field_width=2, comms_size=2, channel_noise=1, shared=PAIR)
    env.reset(options={"field": [1, 0], "gun": 1})
    assert env.observe(ALICE).tolist() == [1, 0, 0, 0, 0, 0, 1, 0, 1, 0]
    env.step(ONE)
    assert env.observe(ALICE).tolist() == [1, 0, 0, 0, 1, 0, 1, 0, 0, 1]
    assert env.observe(BOB).tolist() == [0, 0, 0, 1, 0, 0, 0, 1, 0, 0]
    assert "always 1" in env.render()
    env.step(ZERO + 0.5 * X)
    assert env.observe(BOB).tolist() == [0, 0, 0, 1, 0, 1, 0, 1, 1, 0]
    env.step(np.zeros(4))
    assert env.infos == {agent: {"win": 1, "shot": 0} for agent in (ALICE, BOB)}


@pytest.mark.parametrize("qubits", KINDS)
@pytest.mark.parametrize("scale", [1, 1e-300, 1e300])
def test_equal_actions_always_agree_at_any_scale(qubits, scale):
    batch, rng = qsb.batch_env(500, shared=qubits), np.random.default_rng(0)
    actions = rng.normal(size=(500, len(qubits.operators)))
    batch.reset(0)
    assert batch.outcomes is None
    heard = batch.step(scale * actions)[0][:, 32]
    hers = batch.outcomes
    batch.step(actions.astype(np.float32))
    assert hers.tolist() == heard.tolist() == batch.outcomes.tolist()
    assert 0.4 < hers.mean() < 0.6


def test_the_state_collapses_between_alices_turns():
    batch, outcomes = qsb.batch_env(2000, comms_size=4, shared=PAIR), []
    batch.reset(0)
    for action in (X, X, Z, X, X):
        batch.step(np.tile(action, (2000, 1)))
        outcomes.append(batch.outcomes)
    agreement = [(outcomes[0] == later).mean() for later in outcomes[1:]]
    assert agreement == pytest.approx([1, 0.5, 0.5, 1], abs=0.05)  # Bob's half keeps her first


@pytest.mark.parametrize("qubits", KINDS)
@pytest.mark.parametrize(("gap", "most"), [(0, 0), (1e-7, 0), (1e-5, 1)])
def test_a_tiny_eigenvalue_is_not_positive(qubits, gap, most):
    batch, action = qsb.batch_env(100, shared=qubits), np.zeros(len(qubits.operators))
    action[:2] = gap - 1, 1
    batch.reset(0)
    batch.step(np.tile(action, (100, 1)))
    assert batch.outcomes.max() == most


@pytest.mark.parametrize("bits", [1, 2])
@pytest.mark.parametrize(
    "bad", [[np.nan, 0, 0, 0], [0, 0, 0, np.inf], [1.0, 0, 0], 1, None, "XYZI", [1j, 0, 0, 0]]
)
def test_a_bad_action_changes_nothing(bad, bits):
    game = {"comms_size": bits, "shared": PAIR, "channel_noise": 0.3}
    env, untouched = qsb.env(**game), qsb.env(**game)
    batch, twin = qsb.batch_env(9, **game), qsb.batch_env(9, **game)
    for each in (env, untouched, batch, twin):
        each.reset(seed=0)
    for action in [X + Z] * bits + [X]:
        for step, given in ((env.step, bad), (batch.step, np.array([bad] * 9))):
            with pytest.raises((ValueError, TypeError), match="finite"):
                step(given)
        np.testing.assert_equal(batch.outcomes, twin.outcomes)
        env.step(action), untouched.step(action)
        np.testing.assert_equal(env.state(), untouched.state())
        np.testing.assert_equal(*(each.step([action] * 9) for each in (batch, twin)))


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: SharedQubits(0), "pairs"),
        (lambda: SharedQubits(513), "1 to 512"),
        (lambda: SharedQubits(1.0), "pairs"),
        (lambda: SharedQubits(5, "all"), "1 to 4"),
        (lambda: SharedQubits(1, "pauli"), "observables"),
        (lambda: SharedQubits(visibility=1.1), "visibility"),
        (lambda: qsb.env(shared=SharedQubits(5), comms_size=2), "more than one bit"),
        (lambda: qsb.env(shared=PAIR, actions="bits"), "actions"),
        (lambda: qsb.batch_env(10**6, shared=SharedQubits(512)), "2 GB"),
        (lambda: qsb.strategy("hybrid", shared=PAIR), "boxes"),
        (lambda: qsb.strategy("best_quantum"), "--pairs 1"),
        (lambda: qsb.evaluate(qsb.strategy("majority"), shared=PAIR), "other observations"),
        (
            lambda: qsb.evaluate(
                qsb.strategy("best_quantum", shared=SharedQubits(7)), shared=SharedQubits(2, "all")
            ),
            "other observations",
        ),
    ],
)
def test_refusals(make, words):
    with pytest.raises((ValueError, TypeError), match=words):
        make()


@pytest.mark.parametrize("name", ["simple", "majority", "best_classical"])
def test_classical_strategies_score_as_without_qubits(name):
    game = {"field_size": 2, "field_width": 3, "comms_size": 3, "channel_noise": 0.8}
    game |= {"enemy_probability": 0.6, "reward_model": ConstantHazard([(0, 0)])}
    plain, shared = (
        qsb.evaluate(qsb.strategy(name, shared=each, **game)) for each in (None, SharedQubits(2))
    )
    assert (shared.win_rate, shared.mean_reward) == pytest.approx(
        (plain.win_rate, plain.mean_reward)
    )


def test_fleets_are_scored_exactly():
    # A ship of one cell on 1 × 2 makes the cells differ, so one classical bit tells both.
    def tell(rows):
        return np.outer(
            np.where(rows[:, 5], 2 * rows[:, 0] - 1, 2 * (rows[:, 4] == rows[:, 2]) - 1), ONE
        )

    score = qsb.evaluate(tell, field_size=1, field_width=2, fields=Fleet((1,)), shared=PAIR)
    assert (score.win_rate, score.worst_case, score.exact) == (1, 1, True)


def test_the_vector_views_report_the_shot():
    env = gymnasium.make_vec("qsb/Bob-v0", 2, shared=PAIR)
    env.reset(seed=0)
    assert env.step(np.array([ONE, ZERO]))[4]["shot"].tolist() == [1, 0]


@pytest.mark.parametrize(("games", "error"), [(None, 1e-6), (100_000, 0.02)])
def test_communication(games, error):
    def figures(policy):
        talk = qsb.communication(policy, games=games, seed=0)
        names = "entropy", "signalling", "listening", "scrambled_win_rate", "information_sum"
        return [*(getattr(talk, name) for name in names), talk.cell_information.max()]

    game = {"field_size": 2, "shared": SharedQubits(2)}
    known = 1 - entropy(0.75, 0.25)  # each shot is right three times in four
    quantum = figures(qsb.strategy("best_quantum", **game))
    assert quantum == pytest.approx([1, 0, known, 0.5, 4 * known, 0], abs=error)
    assert figures(qsb.strategy("simple", **game)) == pytest.approx(
        [1, 1, 0.25, 0.5, 1, 1], abs=error
    )
    assert figures(qsb.strategy("random", **game)) == pytest.approx([1, 0, 0, 0.5, 0, 0], abs=0.02)


def test_the_commands(command):
    assert command("qsb limits --field-size 2 --pairs 2 --json")["quantum_best"] == 0.75
    assert "these qubits" in command("qsb limits --pairs 1 --visibility 0.9")
    ranking = command("qsb tournament --field-size 2 --pairs 2 --games 20000 --json")["ranking"]
    assert (ranking[0]["strategy"], len(ranking)) == ("best_quantum", 5)
    command(
        "qsb render --pairs 2 --observables all --comms-size 2 --strategy best_quantum --out a.gif"
    )
    for line, words in [
        ("qsb play --pairs 1", "vector"),
        ("qsb limits --visibility 0.9", "qubits"),
        ("qsb limits --pairs 1 --boxes 1", "not both"),
        ("qsb limits --pairs 1 --actions bits", "actions"),
    ]:
        assert words in command(line, status=2)


@pytest.mark.slow
def test_a_listed_fleet_on_a_wide_field_is_scored_within_the_memory_limit():
    policy = qsb.strategy("majority", field_size=11, fields=Fleet((3, 2)), shared=PAIR)
    tracemalloc.start()
    score = qsb.evaluate(policy)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (score.exact, score.win_rate, peak < 128e6) == (True, pytest.approx(116 / 121), True)


@pytest.mark.slow
def test_metrics_that_would_take_minutes_are_sampled():
    policy = qsb.strategy("majority", comms_size=4, shared=PAIR)
    talk = qsb.communication(policy, seed=0)
    assert (talk.exact, talk.listening) == (
        False,
        pytest.approx(entropy(11 / 16, 5 / 16), abs=0.01),
    )
