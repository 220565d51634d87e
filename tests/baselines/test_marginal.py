import numpy as np
import pytest
import torch

import qsb_baselines as qb
import qsb_pettingzoo as qsb
from learning import built
from qsb_pettingzoo.game.arrays import to_bits
from qsb_pettingzoo.scenarios import ConstantHazard


def random_game(seed):
    """A talk of up to five turns on 2 × 3 cells, with both noises if Bob speaks."""
    rng = np.random.default_rng(seed)
    speakers = "ABABA"[-(1 + seed % 5) :]
    widest = {"A": 2, "B": 3 // max(1, speakers.count("B"))}
    talk = " ".join(f"{who}{rng.integers(widest[who]) + 1}" for who in speakers)
    noises = {"channel_noise": rng.random(), "question_noise": rng.random() * ("B" in talk)}
    return {"field_size": 2, "field_width": 3, "talk": talk, **noises}


def with_random_weights(**game):
    learner = built("marginal", 1, {"restarts": 2, "hidden": 8}, **game)
    generator = torch.Generator().manual_seed(0)
    for weights in learner.pairs.parameters():
        weights.data.normal_(std=0.7, generator=generator)
    return learner


@pytest.mark.parametrize("seed", range(10))
def test_its_sum_is_the_exact_win_rate_of_its_stochastic_players(seed):
    learner = with_random_weights(**random_game(seed))
    fields, guns = np.divmod(np.arange(2**6 * 6), 6)
    wins, _ = learner.sums(to_bits(fields, 6), guns)
    for restart, sums in enumerate(wins.detach().double()):

        def probs(turn, seen, restart=restart):
            logits = learner.pairs.networks[turn.index](torch.tensor(seen.own))[restart]
            return logits[np.arange(len(logits)), :, seen.transcript].double().softmax(dim=1)

        score = qsb.evaluate(qsb.stochastic(qsb.policy(probs, learner.config)))
        assert score.exact
        assert sums.view(-1, 2, 3).mean(dim=0).numpy() == pytest.approx(score.by_cell, abs=1e-6)


def test_the_entropy_of_uniform_players_is_that_of_all_their_bits():
    learner = built("marginal", 1, **random_game(4))
    for weights in learner.pairs.parameters():
        weights.data.zero_()
    wins, entropy = learner.sums(to_bits([5, 9, 5], 6), np.array([0, 3, 3]))
    bits = sum(turn.bits for turn in learner.config.turns)
    assert wins.detach().numpy() == pytest.approx(0.5)
    assert entropy.detach().numpy() == pytest.approx(bits * np.log(2), rel=1e-5)


def test_the_restart_that_won_most_plays():
    learner = with_random_weights(field_size=2)
    send = learner.pairs.networks[0]
    observations = qsb.batch_env(8, field_size=2).reset(seed=0)
    for best in (0, 1):
        send.output_bias.data[best, 0, best] = 1000
        learner.leaders["wins"] = torch.eye(2)[best]
        assert learner.policy()(observations).tolist() == [best] * 8


def test_it_learns_a_talk_and_its_run_opens(training_seed, tmp_path):
    options = {"batch_size": 128, "restarts": 8}
    run = qb.train("marginal", training_seed, 2**16, options, tmp_path, task="4x4-lines")
    assert run.untrained < 0.7
    assert run.score.win_rate > 0.8  # If Bob says nothing, the optimum is 0.766.
    assert (run.games, qsb.evaluate(qb.load_policy(tmp_path))) == (2**16, run.score)


@pytest.mark.parametrize(
    ("game", "words"),
    [
        ({"talk": "A6 B2 A5"}, "at most 12 bits"),
        ({"shared": qsb.SharedQubits()}, "qubits"),
        ({"reward_model": ConstantHazard([(0, 0)])}, "reward_model"),
        ({"field_size": 1024}, "GB"),
    ],
)
def test_refusals(game, words):
    with pytest.raises(ValueError, match=words):
        built("marginal", **game)
