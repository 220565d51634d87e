"""The game in which Bob asks first. The suites that run over `GAMES` cover it too."""

import io
import itertools
from pathlib import Path

import gymnasium
import numpy as np
import pytest

import qsb_pettingzoo as qsb
from qsb_pettingzoo import ALICE, BOB
from qsb_pettingzoo.evaluation import determinism
from qsb_pettingzoo.scenarios import ConstantHazard, Fleet
from support import arbitrary_policy, near

SMALL = {"field_size": 1, "field_width": 3, "question_size": 2, "channel_noise": 0.2}


def test_one_game_place_by_place():
    env = qsb.env("ansi", **SMALL | {"channel_noise": 1})
    env.reset(seed=0, options={"field": [1, 0, 1], "gun": 2})
    assert (env.agent_selection, env.action_space(ALICE).n) == (BOB, 4)
    # Field, gun, comm, question, role and turn.
    assert env.observe(BOB).tolist() == [0, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 1, 0]
    env.step(2)
    assert env.observe(ALICE).tolist() == [1, 0, 1, 0, 0, 0, 0, 0, 1, 1, 0, 1, 0]
    env.step(2)  # her message is its lowest bit, which the channel flips
    assert env.observe(BOB).tolist() == [0, 0, 0, 0, 0, 1, 1, 0, 1, 0, 1, 0, 1]
    env.step(1)
    assert (env.rewards, "Bob's question    0 1" in env.render()) == ({ALICE: 1, BOB: 1}, True)


def test_without_a_question_nothing_moves():
    parts = qsb.GameConfig().observation_slices
    assert (parts["question"], parts["role"]) == (slice(33, 33), slice(33, 35))


def test_alice_learns_nothing_of_the_gun_beyond_the_question():
    env, seen = qsb.env(**SMALL), {}
    for gun, question in itertools.product(range(3), range(4)):
        env.reset(seed=0, options={"gun": gun})
        views = [env.observe(ALICE)]
        for move in (question, 1):
            env.step(move)
            views.append(env.observe(ALICE))
        seen[gun, question] = np.array(views).tobytes()
    assert all(seen[gun, question] == seen[0, question] for gun, question in seen)
    assert len(set(seen.values())) == 4


def test_a_policy_that_remembers_bobs_guns_gains_nothing(monkeypatch):
    class Remembers:
        def __call__(self, rows):
            if rows[0, 34]:  # Alice sends the cell at the gun that stood in her row
                return rows[np.arange(len(rows)), np.resize(self.guns, len(rows))]
            if rows[0, 36]:
                self.guns = rows[:, 16:32].argmax(axis=1)
            return rows[:, 32]

    batch, cheat = qsb.batch_env(100, question_size=1), Remembers()
    assert batch.step(cheat(batch.step(cheat(batch.step(cheat(batch.reset(0)))[0]))[0]))[1].all()
    with pytest.raises(ValueError, match="earlier calls"):
        qsb.evaluate(cheat, 20_000, 0, question_size=1)
    # If that check missed it, Bob's rows would still be shuffled. A cell that is sent at random is
    # the right one once in 16 games.
    monkeypatch.setattr(determinism, "varying_agents", lambda players, *_: set(players))
    assert near(qsb.evaluate(cheat, 20_000, 0, question_size=1).win_rate, 17 / 32, 20_000)


def wins_by_play(policy, config):
    """The probability of winning (fields, guns), from playing each with and without a flip."""
    wins = np.zeros((8, 3))
    for flipped, prob in ((0, 0.8), (1, 0.2)):
        env = qsb.env(config=config, channel_noise=flipped)
        for field, gun in np.ndindex(wins.shape):
            env.reset(options={"field": [field >> cell & 1 for cell in range(3)], "gun": gun})
            for _ in range(3):
                env.step(policy(env.observe(env.agent_selection)[None])[0])
            wins[field, gun] += prob * env.rewards[BOB]
    return wins


@pytest.mark.parametrize("seed", range(3))
def test_scores_protocols_and_cross_play_agree_with_play(seed):
    config = qsb.GameConfig(**SMALL, enemy_probability=0.3)
    policy, other = arbitrary_policy(config, seed), arbitrary_policy(config, seed + 10)
    probs = [0.3 ** field.bit_count() * 0.7 ** (3 - field.bit_count()) for field in range(8)]
    wins = wins_by_play(policy, config)
    for same in (policy, qsb.protocol(policy, config=config)):
        score = qsb.evaluate(same, config=config)
        assert (score.exact, score.worst_case) == (True, pytest.approx(wins.min()))
        assert score.by_cell[0] == pytest.approx(probs @ wins, abs=1e-12)
    mixed = wins_by_play(lambda rows: (policy if rows[0, 9] else other)(rows), config)
    found = qsb.cross_play([policy, other], config=config)
    assert (found.exact, found.aligned) == (True, None)
    assert found.win_rates[0] == pytest.approx([(probs @ each).mean() for each in (wins, mixed)])
    sampled = qsb.cross_play([policy, other], games=5000, seed=0, config=config)
    assert near(sampled.win_rates, found.win_rates, 5000)


def test_the_protocol_of_simple():
    code = qsb.protocol(qsb.strategy("simple", field_size=2, question_size=1))
    assert code.questions.tolist() == [[0, 0], [1, 1]]
    assert code.messages.tolist() == [[field >> cell & 1 for field in range(16)] for cell in (0, 2)]
    assert code.codebook.tolist() == [[[0, 0], [0, 0]], [[1, 0], [1, 0]]]
    assert ("0 0\n1 1" in str(code), len(code.plot().axes)) == (True, 3)
    assert qsb.protocol(qsb.strategy("simple", field_size=2)).questions is None


def test_fleets_and_hazards():
    """With a question for each gun Bob always wins, and pays where he fires at the hazard."""
    hazard = ConstantHazard([(0, 0)], radius=0, penalty=0.6)
    game = {"field_size": 2, "question_size": 2, "fields": Fleet((2,)), "reward_model": hazard}
    for name in ("simple", "majority"):
        score = qsb.evaluate(qsb.strategy(name, **game))
        assert (score.win_rate, score.mean_reward) == pytest.approx((1, 1 - 0.6 / 4 / 2))


@pytest.mark.parametrize(("view", "steps"), [("Team", 3), ("Alice", 1), ("Bob", 2)])
def test_the_gymnasium_views(view, steps):
    game = {"field_size": 2, "question_size": 2}
    policy = qsb.strategy("majority", **game)
    for env in (
        gymnasium.make(f"qsb/{view}-v0", **game),
        gymnasium.make_vec(f"qsb/{view}-v0", 50, **game),
    ):
        seen, _ = env.reset(seed=0)
        for _ in range(steps):
            seen, rewards, ended, *_ = env.step(policy(seen))
        assert np.all(ended) and np.all(rewards == 1)


def test_the_commands(command, monkeypatch):
    Path("ask.toml").write_text("field_size = 2\nquestion_size = 2")
    assert command("qsb limits --config ask.toml --json")["classical_best"] == 1
    assert "quantum" not in command("qsb limits --task 4x4-ask2 --plot field-size")
    ranking = command("qsb tournament --config ask.toml --games 9 --csv games.csv --json")[
        "ranking"
    ]
    assert [row["win_rate"] for row in ranking[:3]] == [1, 1, 1]
    *_, gun, _, _, _, _, question = Path("games.csv").read_text().splitlines()[-1].split(",")
    assert question == "b" + f"{int(gun):02b}"[::-1]
    monkeypatch.setattr("sys.stdin", io.StringIO("01\n1\n"))
    shown = command("qsb play --config ask.toml --games 1 --seed 0")
    assert "Bob's question    0 1" in shown


@pytest.mark.parametrize(
    ("game", "words"),
    [
        ({"question_size": 5}, "question_size.*0 to 4"),
        ({"field_size": 1, "question_size": 1}, "question_size"),
        ({"question_size": 1.0}, "question_size"),
        ({"question_size": 1, "shared": qsb.SharedBoxes.coins(1)}, "shared"),
        ({"question_size": 1, "shared": qsb.SharedQubits()}, "shared"),
    ],
)
def test_bad_questions(game, words):
    with pytest.raises((TypeError, ValueError), match=words):
        qsb.env(**game)
