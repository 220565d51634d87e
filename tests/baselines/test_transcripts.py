"""General ippo and mappo: their networks, their biases, and who sees what."""

import math

import numpy as np
import pytest
import torch

import qsb_baselines as qb
import qsb_pettingzoo as qsb
from learning import built, interrupted
from qsb_baselines.learners import biases
from qsb_baselines.learners.games import Batch
from qsb_baselines.learners.transcripts import TranscriptNetworks

TALK = {"field_size": 2, "talk": "A1 B2 A2", "channel_noise": 0.2, "question_noise": 0.2}
PLAIN = {"bob": "plain", "batch_size": 64}


def rollout(algo, options):
    learner = built(algo, None, PLAIN | options, **TALK)
    batch = Batch(learner.config, 64, 0)
    batch.deal()
    return learner, *learner.rollout(batch)


@pytest.mark.parametrize("games", [3, 40])  # With more games than guns, Bob looks his up.
def test_each_game_gets_the_output_layer_of_its_own_transcript(games):
    batch = qsb.batch_env(games, **TALK)
    networks = TranscriptNetworks(batch.config, 5)
    observations, rng = batch.reset(seed=0), np.random.default_rng(0)
    for turn, network in zip(batch.config.turns, networks.networks, strict=True):
        seen = batch.config.parse(turn, torch.tensor(observations))
        expected = network(seen.own)[0, np.arange(games), :, seen.transcript].T
        found = networks.outputs(turn, networks.inputs(turn.agent, seen.observations))
        assert torch.allclose(found, expected, atol=1e-5)
        observations = batch.step(rng.integers(2**turn.bits, size=games))[0]


def test_the_biases_are_the_ones_worked_by_hand():
    probs = torch.tensor([[0.9, 0.9, 0.1, 0.1], [0.1, 0.1, 0.9, 0.9]])
    each = -0.9 * math.log(0.9) - 0.1 * math.log(0.1)
    miss = 0.3 * (each - math.log(2) / 2) ** 2
    informs = biases.signalling(probs.log(), torch.tensor([0, 1, 0, 1]), 2)
    echoes = biases.signalling(probs.log(), torch.tensor([0, 0, 1, 1]), 2)
    assert (informs, echoes) == pytest.approx((math.log(2) - miss, each - miss), abs=1e-6)
    assert biases.listening(probs, probs.roll(1, dims=1)) == pytest.approx(1.6 / 2)


@pytest.mark.parametrize(("bias", "turns"), [("signalling", [0, 1, 2]), ("listening", [1, 2, 3])])
def test_a_bias_acts_on_its_turns_and_falls_to_zero(bias, turns):
    without = {"signalling": 0, "listening": 0}
    learner, steps, rewards = rollout("ippo", without)

    def losses(remaining):
        return [learner.loss(s, rewards, rewards, slice(None), remaining).item() for s in steps]

    before = losses(1), losses(0)
    setattr(learner.options, bias, 1)
    assert np.flatnonzero(np.less(losses(1), before[0])).tolist() == turns
    assert losses(0) == before[1]


def test_in_ippo_a_turns_loss_reaches_only_its_own_player():
    learner, steps, rewards = rollout("ippo", {"signalling": 1, "listening": 1})
    for played in steps:
        learner.model.zero_grad()
        learner.loss(played, rewards, rewards, slice(None), 1).backward()
        reached = {
            name.split(".")[2 if name.startswith("players") else 1]
            for name, weights in learner.model.named_parameters()
            if weights.grad is not None
        }
        assert reached == {str(played.turn.index), played.turn.agent}


def test_mappo_weighs_a_game_by_a_power_of_its_value():
    learner, (played, *_), _ = rollout("mappo", {"power": -1})
    played.values = torch.tensor([0.2, 0.95, 7.0])
    found = learner.advantages(played, played.values + 1)
    assert found.tolist() == pytest.approx([16, 1, 1.05**-2])


@pytest.mark.parametrize(
    ("algo", "options", "given"),
    [
        ("ippo", {"signalling": 0, "listening": 0}, []),
        ("ippo", {"signalling": 1, "listening": 1}, ["signalling bias", "listening bias"]),
        ("mappo", {"signalling": 0, "listening": 0, "power": 0}, ["lost games"]),
    ],
)
def test_a_run_names_what_it_adds_to_the_papers_method(algo, options, given):
    declared = built(algo, None, PLAIN | options, **TALK).declared(PLAIN)
    assert (list(declared["given"]), declared["division"]) == (given, "general")


@pytest.mark.parametrize(
    ("algo", "options", "game", "network"),
    [
        ("ippo", {}, {"talk": "B2 A8"}, "transcripts"),
        ("ippo", {}, {"talk": "B3 A8"}, "mlp"),
        ("ippo", {}, {"comms_size": 9}, "mlp"),
        ("ippo", {}, {"shared": qsb.SharedQubits()}, "mlp"),
        ("ippo", {"hidden": (8, 8)}, {}, "mlp"),
        ("mappo", {"loudness": 2}, {}, "mlp"),
        ("ppo", {}, {"talk": "A1 B1 A1"}, "transcripts"),
        ("ppo", {"layers": 2}, {}, "mlp"),
        ("ppo", {}, {"comms_size": 9, "actions": "bits"}, "mlp"),
    ],
)
def test_the_default_network_suits_the_game_and_the_options(algo, options, game, network):
    assert built(algo, 1, PLAIN | options, **game).options.network == network


@pytest.mark.parametrize(
    ("algo", "options", "game", "words"),
    [
        ("ippo", {"signalling": 1}, {}, "need network=transcripts"),
        ("ippo", {"network": "transcripts"}, {}, "needs bob=plain"),
        ("ippo", PLAIN | {"network": "transcripts"}, {"comms_size": 13}, "at most 12 bits"),
        ("ippo", {"bob": "plain", "batch_size": 10**7}, {}, "GB"),
        ("ppo", PLAIN | {"network": "transcripts", "layers": 2}, {}, "one layer"),
        ("ppo", {"bob": "plain", "rows": 10**6}, {"comms_size": 8, "question_size": 2}, "GB"),
    ],
)
def test_refusals(algo, options, game, words):
    with pytest.raises(ValueError, match=words):
        built(algo, 1, options, **game)


@pytest.mark.slow
@pytest.mark.parametrize("algo", ["mappo", "ppo"])
def test_a_resumed_run_equals_a_whole_one_and_loads(tmp_path, algo):
    options = PLAIN | {"stages": 4} | ({"rows": 32} if algo == "ppo" else {})
    interrupted(tmp_path / "cut", algo=algo, steps=512, options=options, **TALK)
    run = qb.train(out=tmp_path / "cut", resume=True)
    qb.train(algo, 0, 512, options, tmp_path / "whole", **TALK)
    cut, whole = (qb.load_weights(tmp_path / name) for name in ("cut", "whole"))
    np.testing.assert_equal(cut, whole)
    assert qsb.evaluate(qb.load_policy(run.folder)).win_rate == run.score.win_rate
