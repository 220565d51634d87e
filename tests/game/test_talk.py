"""Talk in several turns: its keywords, its rules in every form, and its fields."""

import dataclasses
import io
import tomllib

import numpy as np
import pytest
import tomli_w

import qsb_pettingzoo as qsb
from qsb_pettingzoo import ALICE, BOB
from qsb_pettingzoo.batch import draws
from qsb_pettingzoo.batch.games import Games
from qsb_pettingzoo.game.arrays import from_bits
from qsb_pettingzoo.game.match import Match
from qsb_pettingzoo.scenarios import FieldSet, Fleet
from qsb_pettingzoo.settings.flags import GameFlags, game_flags
from qsb_pettingzoo.settings.values import typed_values
from support import THREE_CELLS, Replay, arbitrary_policy, near, play, same_draws, uniforms_for


@pytest.fixture(params=["A1 B2 A1", "B1 A2 B1 A1", "A1 B1 A1 B1 A1"])
def config(request):
    probs = {"enemy_probability": 0.3, "channel_noise": 0.2, "question_noise": 0.1}
    return qsb.GameConfig(**THREE_CELLS, talk=request.param, **probs)


def test_a_talk_has_one_spelling_and_sets_the_sizes():
    config = qsb.GameConfig(talk=" a1,B2, a3 ")
    assert (config.talk, config.comms_size, config.question_size) == ("A1 B2 A3", 4, 2)
    turns = [(turn.agent, turn.bits) for turn in config.turns]
    assert turns == [(ALICE, 1), (BOB, 2), (ALICE, 3), (BOB, 1)]
    assert qsb.GameConfig(talk="B2 A1") == qsb.GameConfig(question_size=2)
    assert qsb.GameConfig(talk="A4") == qsb.GameConfig(comms_size=4)


def test_what_a_config_passes_on(config):
    assert qsb.GameConfig(config=config, channel_noise=0).talk == config.talk
    assert qsb.GameConfig(config=config, talk="A2").question_noise == 0
    dialogue, longer = qsb.GameConfig(talk="B2 A1"), qsb.GameConfig(talk="B2 A3")
    assert qsb.GameConfig(config=dialogue, comms_size=3) == longer
    assert dataclasses.replace(dialogue, comms_size=3) == longer
    with pytest.raises(ValueError, match="question_size"):
        qsb.GameConfig(config=config, question_size=0)


@pytest.mark.parametrize(
    ("game", "words"),
    [
        ({"talk": ""}, "talk"),
        ({"talk": "A0"}, "talk"),
        ({"talk": "A1B2A1"}, "talk"),
        ({"talk": ["A1"]}, "talk"),
        ({"talk": "A1 A1"}, "alternate"),
        ({"talk": "A1 B1"}, "last"),
        ({"talk": "A1 B1 " * 8 + "A1", "field_size": 16}, "16 turns"),
        ({"talk": "A1 B5 A1"}, "question_size"),
        ({"talk": "A9 B1 A9"}, "comms_size"),
        ({"talk": "A1 B2 A1", "comms_size": 1}, "disagrees"),
        ({"talk": "A1 B2 A1", "shared": qsb.SharedQubits()}, "shared"),
        ({"talk": "B1 A1", "question_noise": 2}, "question_noise"),
        ({"question_noise": 0.1}, "question_noise"),
    ],
)
def test_bad_talks_are_refused(game, words):
    with pytest.raises((TypeError, ValueError), match=words):
        qsb.GameConfig(**game)


def test_a_talk_of_16_turns_plays_and_is_sampled():
    majority = qsb.strategy("majority", field_size=12, talk="B1 A1 " * 8)
    env = qsb.env("ansi", config=majority.config)
    assert all(play(env, majority, seed=seed) for seed in range(10))  # Eight bits name the gun.
    assert "Win" in env.render()
    score = qsb.evaluate(majority, games=20, seed=0)
    assert (score.win_rate, score.exact) == (1, False)
    with pytest.raises(ValueError, match="room"):
        qsb.communication(majority)
    with pytest.raises(ValueError, match="exactly"):
        qsb.best_reply(majority, BOB)


@pytest.mark.parametrize(("name", "count"), [("lines", 30), ("stripes", 56), ("halves", 56)])
def test_the_named_fields(name, count):
    assert len(FieldSet.named(name).fields) == count


def test_any_list_of_fields_can_be_stored():
    rng = np.random.default_rng(0)
    uneven = [FieldSet(rng.integers(2, size=(n, 4, 4)), rng.random(n)) for n in range(1, 200, 9)]
    for fields in (FieldSet.named("lines"), *FieldSet.of(fields=Fleet()).split(0.7), *uneven):
        config = qsb.GameConfig(fields=fields, talk="A1 B1 A2", question_noise=0.1)
        flags = dataclasses.asdict(GameFlags(**game_flags(config)))
        text = tomli_w.dumps({key: value for key, value in flags.items() if value is not None})
        assert GameFlags(**typed_values(tomllib.loads(text), GameFlags)).game() == config


def test_the_kernel_deals_the_fields_of_the_list():
    rng = np.random.default_rng(0)
    listed = FieldSet(rng.integers(2, size=(300, 3, 7)), rng.random(300) ** 8)
    packed = np.zeros((5000, 3), np.uint8)
    draws.pick(np.random.default_rng(1).random(5000), *draws.lookup_of(listed), packed)
    expected = listed(np.random.default_rng(1), 5000, (3, 7)).reshape(5000, -1)
    np.testing.assert_array_equal(np.packbits(expected, axis=1, bitorder="little"), packed)


def test_a_player_learns_only_what_arrives(config):
    """With the same bits arriving, nothing else of the other's side shows in an observation."""
    rng = np.random.default_rng(0)
    for agent in (ALICE, BOB):
        views = set()
        for _ in range(20):
            field = [1, 0, 1] if agent == ALICE else rng.integers(2, size=3)
            match = Match(config)
            match.deal(Replay(uniforms_for(field, 1 if agent == BOB else rng.integers(3))))
            seen = []
            for turn in config.turns[:-1]:
                flips = rng.integers(2, size=turn.bits)
                match.rng.left = (0.99 * (1 - flips)).tolist()
                match.play(np.ones_like(flips) if turn.agent == agent else 1 ^ flips)
                seen.append(match.observe(agent).tobytes())
            views.add(tuple(seen))
        assert len(views) == 1
        assert match.observe(agent)[config.schedule.history].all()


def test_a_person_sees_only_what_arrives(command, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO("1\n"))
    shown = command("qsb play --talk A1,B2,A1 --question-noise 1 --role alice --seed 0")
    env = qsb.env(talk="A1 B2 A1")
    env.reset(seed=0)
    run = env.observe(BOB)[16:32].argmax() // 4
    assert f"Bob's question    {1 - run % 2} {1 - run // 2}\nsent              1" in shown


def test_a_bit_that_was_heard_never_changes(config):
    env, parts = qsb.env(config=config), config.observation_slices
    for seed in range(50):
        env.reset(seed=seed)
        heard = {ALICE: [], BOB: []}
        for agent, bits, _ in config.speeches:
            env.step(0)
            listener, part = (BOB, "comm") if agent == ALICE else (ALICE, "question")
            now, known = env.observe(listener)[parts[part]].tolist(), len(heard[listener])
            assert now[:known] == heard[listener]
            assert not any(now[known + bits :])
            heard[listener] = now[: known + bits]


def test_the_batch_engine_plays_the_games_of_match(config):
    games, policy = Games(config, 70), arbitrary_policy(config, 0)
    games.deal(np.random.default_rng(0))
    matches = [Match(config) for _ in range(games.count)]
    for row, match in enumerate(matches):
        match.deal(same_draws(games, row))
    for turn in config.schedule.turns:
        actions = from_bits(policy(games.observe(turn.agent)))
        rewards = games.play(actions)
        for match, action in zip(matches, actions, strict=True):
            match.play(action)
        for agent in (ALICE, BOB):
            expected = [match.observe(agent) for match in matches]
            np.testing.assert_array_equal(games.observe(agent), expected)
    assert rewards.tolist() == [match.reward for match in matches]


def test_each_channel_of_the_batch_engine_flips_on_its_own(config):
    games = Games(config, 64_000)
    games.deal(np.random.default_rng(0))
    noise = np.repeat([0.2, 0.1], [config.comms_size, config.question_size])
    expected = np.outer(noise, noise) + np.diag(noise - noise**2)
    assert near(games.flips @ games.flips.T.astype(float) / games.count, expected, games.count)
