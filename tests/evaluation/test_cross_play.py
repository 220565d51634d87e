import itertools

import numpy as np
import pytest

import qsb_pettingzoo as qsb
from qsb_pettingzoo import ALICE, BOB
from support import THREE_CELLS, near

SMALL = {"field_size": 2, "comms_size": 2}


def relabelled(policy, labels):
    """The same code, in which message k is called labels[k]."""
    comm = policy.config.observation_slices["comm"]
    labels, places = np.array(labels), np.arange(policy.config.comms_size)

    def bob(seen):
        seen = seen.copy()
        meant = labels.argsort()[seen[:, comm].astype(int) @ 2**places]
        seen[:, comm] = meant[:, None] >> places & 1
        return policy(seen)

    return {ALICE: lambda seen: labels[policy(seen)], BOB: bob}


def random_players(config, seed):
    """Deterministic players with no plan, whose moves depend on all that they see."""
    size = config.schedule.size, config.schedule.width
    weights = np.random.default_rng(seed).normal(size=size)
    return lambda seen: (
        np.sin(5 * seen @ weights) if config.qubits else 1 * (np.sin(5 * seen @ weights) > 0)
    )


def test_relabelled_messages_fail_in_plain_cross_play_and_are_perfect_when_aligned():
    perfect = qsb.strategy("simple", field_size=1, field_width=2, comms_size=2)
    pairs = {"plain": perfect, "negated": relabelled(perfect, [3, 2, 1, 0])}
    pairs["swapped"] = relabelled(perfect, [0, 2, 1, 3])
    found = qsb.cross_play(pairs)
    assert (found.exact, found.names) == (True, ("plain", "negated", "swapped"))
    assert found.win_rates == pytest.approx(np.array([[1, 0, 0.5], [0, 1, 0.5], [0.5, 0.5, 1]]))
    assert found.aligned == pytest.approx(np.ones((3, 3)))
    assert [axes.get_title() for axes in found.plot().axes[:2]] == [
        "As trained",
        "With messages relabelled",
    ]


@pytest.mark.parametrize(
    "game",
    [
        {"channel_noise": 0.2, "enemy_probability": 0.3},
        {"shared": qsb.SharedBoxes.pr(0.9, (1, 1)), "channel_noise": 0.1},
        {"shared": qsb.SharedBoxes.entangled(alice=np.eye(3), bob=np.eye(3)[:2])},
        {"shared": qsb.SharedBoxes.coins(2)},
        {"shared": qsb.SharedQubits(2, "all", 0.9), "channel_noise": 0.1},
        {"shared": qsb.SharedQubits(3), "comms_size": 1},
    ],
    ids=str,
)
def test_each_entry_is_the_score_of_that_alice_with_that_bob(game):
    config = qsb.GameConfig(**THREE_CELLS | {"comms_size": 2} | game)
    policies = [random_players(config, seed) for seed in range(2)]
    found = qsb.cross_play(policies, config=config)
    for (row, col), rate in np.ndenumerate(found.win_rates):
        pair = {ALICE: policies[row], BOB: policies[col]}
        assert rate == pytest.approx(qsb.evaluate(pair, config=config).win_rate, abs=1e-9)
    assert (found.exact, (found.aligned >= found.win_rates - 1e-12).all()) == (True, True)


def test_aligned_is_the_best_of_all_relabellings_before_the_channel():
    config = qsb.GameConfig(**SMALL, channel_noise=0.15, enemy_probability=0.4)
    hers, his = random_players(config, 0), qsb.strategy("best_classical", config=config)
    scores = [
        qsb.evaluate(
            {ALICE: lambda seen, labels=labels: np.take(labels, hers(seen) @ [1, 2]), BOB: his}
        ).win_rate
        for labels in itertools.permutations(range(4))
    ]
    assert qsb.cross_play([hers, his]).aligned[0, 1] == pytest.approx(max(scores))


def test_large_fields_and_random_players_are_sampled():
    majority = qsb.strategy("majority", field_size=5, comms_size=2)
    guessing, best = (
        qsb.strategy("random", config=majority.config),
        qsb.limits(config=majority.config).majority,
    )
    found = qsb.cross_play(
        [majority, relabelled(majority, [3, 2, 1, 0]), guessing], games=20_000, seed=0
    )
    assert not found.exact
    assert near(found.win_rates[0], [best, 1 - best, 0.5], 20_000)
    assert near(found.aligned[:, 1], [best, best, 0.5], 20_000)


def test_a_sampled_relabelling_is_not_scored_on_the_fields_that_chose_it():
    code = qsb.strategy("simple", comms_size=8)
    found = qsb.cross_play([qsb.strategy("random", comms_size=8), code], games=1000, seed=0)
    assert near(found.aligned[0, 1], 0.5, 16_000)


def test_with_too_many_boxes_there_is_no_relabelling():
    boxes = qsb.SharedBoxes.pr(1.0, (8, 4, 2, 1))
    found = qsb.cross_play([qsb.strategy("pyramid", shared=boxes)], games=100)
    assert (found.win_rates.tolist(), found.aligned, len(found.plot().axes)) == ([[1]], None, 2)


def test_refusals():
    majority = qsb.strategy("majority")
    for policies in (majority, {ALICE: majority, BOB: majority}, [majority, 3]):
        with pytest.raises(TypeError, match="polic"):
            qsb.cross_play(policies)
    with pytest.raises(ValueError, match="at least one"):
        qsb.cross_play([])
    with pytest.raises(ValueError, match="different games"):
        qsb.cross_play([majority, qsb.strategy("majority", channel_noise=0.1)])


def test_a_policy_that_is_random_only_on_a_rare_field_is_not_called_exact():
    rng = np.random.default_rng(0)
    players = {
        ALICE: lambda rows: rows[:, :4].all(axis=1) * rng.integers(2, size=len(rows)),
        BOB: lambda rows: rows[:, 8],
    }
    game = {"field_size": 2, "enemy_probability": 0.001}
    assert not qsb.cross_play([players], seed=0, **game).exact
    with pytest.raises(ValueError, match="not deterministic"):
        qsb.protocol(players, **game)
