"""A score is exact only for a function of the row, and is sampled only from independent rows."""

import numpy as np
import pytest
import torch
from torch import nn

import qsb_baselines as qb
import qsb_pettingzoo as qsb
from qsb_pettingzoo import ALICE, BOB
from qsb_pettingzoo.evaluation import determinism, thresholds
from support import certain, win_rate_by_hand

majority = qsb.strategy("majority", field_size=2)
TALK = qsb.GameConfig(field_size=2, talk="A1 B1 A1")
# Each of the two moves is kept with probability 0.95, and majority wins 0.6875.
EXPLORING = 0.5 + 0.95**2 * 0.1875
READERS = {
    "evaluate": qsb.evaluate,
    "sampled": lambda policy, config: qsb.evaluate(policy, 20_000, config=config),
    "communication": qsb.communication,
    "protocol": qsb.protocol,
    "cross_play": lambda policy, config: qsb.cross_play([policy], config=config),
    "best_reply": lambda policy, config: qsb.best_reply(policy, ALICE, config=config),
}


def exploring(seed, by_call):
    rng = np.random.default_rng(seed)

    def policy(rows):
        explores = rng.random(None if by_call else len(rows)) < 0.05
        return np.where(explores, rng.integers(2, size=len(rows)), majority(rows))

    return policy


def network(seed, config, *middle):
    torch.manual_seed(seed)
    sizes = config.schedule.size, 2**config.schedule.width
    return nn.Sequential(nn.Linear(sizes[0], 16), *middle, nn.ReLU(), nn.Linear(16, sizes[1]))


def greedy(model):
    return lambda rows: model(torch.tensor(rows)).argmax(dim=1)


@pytest.mark.parametrize("reader", READERS)
def test_every_reader_refuses_one_draw_for_a_whole_call(reader):
    with pytest.raises(ValueError, match="deterministic=True"):
        READERS[reader](exploring(0, by_call=True), config=majority.config)


@pytest.mark.parametrize("agent", [ALICE, BOB])
def test_it_is_refused_in_either_player_on_any_seed(agent):
    for seed in range(10):
        players = {ALICE: majority, BOB: majority, agent: exploring(seed, by_call=True)}
        with pytest.raises(ValueError, match=f"{agent}.*deterministic=True"):
            qsb.evaluate(players, seed=seed)


def test_training_names_it_too():
    def learner(config, seed, steps):
        yield 0, exploring(seed, by_call=True)

    with pytest.raises(ValueError, match="deterministic=True"):
        qb.train(learner, field_size=2)


def test_a_draw_for_each_row_is_sampled_with_a_true_interval():
    scores = [
        qsb.evaluate(exploring(seed, by_call=False), 20_000, seed, field_size=2)
        for seed in range(10)
    ]
    assert sum(score.low < EXPLORING < score.high for score in scores) >= 8
    assert not qsb.evaluate(exploring(0, by_call=False), seed=0, field_size=2).exact


def test_a_policy_that_is_random_only_on_a_rare_field_is_sampled():
    rng = np.random.default_rng(0)

    def alice(rows):
        return rows[:, :4].all(axis=1) * rng.integers(2, size=len(rows))

    players = {ALICE: alice, BOB: lambda rows: rows[:, 8]}
    game = {"field_size": 2, "enemy_probability": 0.001}
    assert not qsb.evaluate(players, seed=0, **game).exact
    assert not qsb.cross_play([players], seed=0, **game).exact
    with pytest.raises(ValueError, match="not deterministic"):
        qsb.protocol(players, **game)


@pytest.mark.parametrize("seed", range(12))
def test_batch_norm_in_training_mode_gets_no_exact_score_that_play_does_not_give(seed):
    model = network(seed, TALK, nn.BatchNorm1d(16))
    try:
        score = qsb.evaluate(greedy(model), seed=0, config=TALK)
    except ValueError as error:
        assert "batch norm" in str(error)
    else:  # Only a pair whose moves never change can pass, and that wins half of the games.
        assert not score.exact or score.win_rate == 0.5
    by_hand = win_rate_by_hand(certain(greedy(model.eval()), TALK), TALK)
    assert qsb.evaluate(greedy(model), config=TALK).win_rate == pytest.approx(by_hand)


def test_a_batch_statistic_is_seen_where_it_moves_only_rows_that_play_seldom_reaches():
    def alice(rows):
        enemies = rows[:, :4].sum(axis=1)
        return (enemies == 4) & (enemies > enemies.mean())

    players = {ALICE: alice, BOB: lambda rows: rows[:, 8]}
    assert not qsb.evaluate(players, seed=0, field_size=2, enemy_probability=0.001).exact


def test_probabilities_with_dropout_are_exact_for_no_reader(monkeypatch):
    monkeypatch.setattr(thresholds, "_MOST_GAMES", 1000)
    monkeypatch.setattr(thresholds, "_CROSS_PLAY_ASKS", 1000)
    monkeypatch.setattr(thresholds, "_CROSS_PLAY_CELLS", 1000)
    model = network(0, TALK, nn.Dropout())
    policy = qsb.stochastic(lambda rows: model(torch.tensor(rows)).softmax(dim=1))
    assert not qsb.evaluate(policy, config=TALK).exact
    assert not qsb.cross_play([policy], config=TALK).exact
    for reader in ("communication", "protocol", "best_reply"):
        with pytest.raises(ValueError, match="dropout|deterministic"):
            READERS[reader](policy, config=TALK)
    model.eval()
    assert qsb.communication(policy, config=TALK).exact


@pytest.mark.parametrize("fit", [np.resize, lambda guns, shape: guns])
def test_a_players_own_memory_is_refused(fit):
    best = qsb.strategy("best_classical", talk="B2 A1 B2 A1")
    parts, kept = best.config.observation_slices, {}

    def policy(rows):
        rows = rows.copy()
        if rows[0, parts["role"]][1] and rows[0, parts["turn"]][0]:
            kept["guns"] = rows[:, parts["gun"]].copy()
        elif rows[0, parts["role"]][1]:
            rows[:, parts["gun"]] = fit(kept["guns"], (len(rows), 16))
        return best(rows)

    with pytest.raises(ValueError, match=r"qsb\.recurrent"):
        qsb.evaluate(policy, config=best.config)


class Remembers:
    """Plays both roles, and shoots by the field that stood in the same row for Alice."""

    def __call__(self, rows):
        assert len(np.unique(rows[:, 9])) == 1, "a call mixed roles"
        if rows[0, 9]:
            self.fields = rows[:, :4]
            return np.zeros(len(rows), int)
        return self.fields[np.arange(len(rows)) % len(self.fields), rows[:, 4:8].argmax(axis=1)]


def test_alices_rows_are_of_no_use_to_bob_even_if_the_check_misses_his_memory(monkeypatch):
    batch, cheat = qsb.batch_env(100, field_size=2), Remembers()
    assert batch.step(cheat(batch.step(cheat(batch.reset(0)))[0]))[1].all()
    with pytest.raises(ValueError, match=r"qsb\.recurrent"):
        qsb.evaluate(cheat, field_size=2)
    monkeypatch.setattr(determinism, "varying_agents", lambda *_: {BOB})
    assert qsb.evaluate(cheat, 20_000, 0, field_size=2).win_rate == pytest.approx(0.5, abs=0.02)
    singles = [qsb.evaluate(cheat, 1, seed, field_size=2).win_rate for seed in range(200)]
    assert np.mean(singles) < 0.65


@pytest.mark.parametrize("states_probabilities", [False, True])
def test_a_network_under_autocast_is_exact_and_may_answer_in_bfloat16(states_probabilities):
    model = network(1, TALK)

    @torch.autocast("cpu")
    def policy(rows):
        actions = model(torch.tensor(rows)).argmax(dim=1)
        return (torch.eye(2)[actions] if states_probabilities else actions).bfloat16()

    score = qsb.evaluate(qsb.stochastic(policy) if states_probabilities else policy, config=TALK)
    with torch.autocast("cpu"):
        assert score.win_rate == pytest.approx(win_rate_by_hand(certain(greedy(model), TALK), TALK))
    assert score.exact
