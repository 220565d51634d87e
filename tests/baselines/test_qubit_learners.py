import math
from pathlib import Path

import numpy as np
import pytest
import torch

import qsb_baselines as qb
import qsb_pettingzoo as qsb
from learning import built, interrupted, outputs
from qsb_baselines.learners.born import prob_of_ones
from qsb_pettingzoo import SharedQubits
from qsb_pettingzoo.scenarios import ConstantHazard, Fleet
from support import near

TWO_CELLS = {"field_size": 1, "field_width": 2}
UNAIDED = {"scripted": False, "stages": 1}


def test_born_finds_the_quantum_optimum(training_seed):
    options = {"restarts": 8, "batch_size": 1024, "learning_rate": 0.1, "stages": 2}
    run = qb.train("born", training_seed, 300_000, options, field_size=2, shared=SharedQubits(2))
    assert run.score.win_rate > 0.748  # the bound is 0.75, and the classical optimum 0.6875
    assert run.games == run.curve["step"].iloc[-1]


def test_born_plays_classically_where_that_is_better(training_seed):
    options = {"restarts": 8, "batch_size": 1024, "learning_rate": 0.1, "trial": 0.8}
    game = {"field_size": 1, "field_width": 3, "shared": SharedQubits(visibility=0.5)}
    run = qb.train("born", training_seed, 200_000, options, **game)
    # Players who always measure these noisy qubits win at most ½ + 0.5 / (2 √3) = 0.644.
    assert run.score.win_rate > 0.66


@pytest.mark.parametrize(
    ("bits", "qubits"),
    [
        (1, SharedQubits(2, visibility=0.8)),
        (1, SharedQubits(2, "all")),
        (2, SharedQubits(2)),
        (3, SharedQubits(2, "all", 0.8)),
    ],
)
def test_borns_smooth_probabilities_are_those_of_the_engine_under_its_noise(bits, qubits):
    count, rng = 10_000, np.random.default_rng(0)
    batch = qsb.batch_env(count, field_size=2, comms_size=bits, shared=qubits)
    size = len(qubits.operators)
    # Sharp measurements, of which Bob's is near Alice's first, so that their order matters.
    actions = rng.normal(size=(bits + 1, size)) * 6 / size**0.5
    actions[-1] = actions[0] + 0.3 * actions[-1]
    batch.reset(0)
    runs = np.zeros(count, int)
    for turn, action in enumerate(actions):
        batch.step(action + np.outer(rng.logistic(size=count), np.eye(size)[0]))
        runs += batch.outcomes.astype(int) << turn
    signs = 2.0 * (np.arange(2 << bits)[:, None] >> np.arange(bits + 1) & 1) - 1
    given = torch.tensor(actions, requires_grad=True)
    signed = [torch.tensor(signs[:, [turn]]) * given[turn] for turn in range(bits + 1)]
    probs = prob_of_ones(batch.config.born, signed)
    assert near(np.bincount(runs, minlength=2 << bits) / count, probs.detach().numpy(), count)
    # The gradient along a random direction, where equal eigenvalues could spoil it.
    step = torch.tensor(1e-3 * rng.normal(size=actions.shape))
    ends = [prob_of_ones(batch.config.born, list((given + s * step)[:, None])) for s in (1, -1)]
    (gradient,) = torch.autograd.grad(probs[-1], given)
    assert float((gradient * step).sum()) == pytest.approx((ends[0] - ends[1]).item() / 2, rel=0.02)


def test_ppo_beats_classical_play(training_seed):
    options = {"stages": 2, "rows": 512, "batch_size": 512}
    run = qb.train("ppo", training_seed, 220_000, options, field_size=2, shared=SharedQubits(2))
    assert run.score.win_rate > 0.7  # the classical optimum is 0.6875


@pytest.mark.parametrize(
    ("cells", "bits", "qubits", "restarts", "value"),
    [
        (4, 1, SharedQubits(), 30, 0.741481),
        (
            3,
            2,
            SharedQubits(),
            300,
            (1 + 2 * math.cos(math.pi / 8) ** 2) / 3,
        ),  # one bit is classical
        (3, 2, SharedQubits(2, "all"), 30, 0.908248),
    ],
)
def test_the_seesaw_finds_known_values(training_seed, cells, bits, qubits, restarts, value):
    game = {"field_size": 1, "field_width": cells, "comms_size": bits, "shared": qubits}
    run = qb.train("seesaw", training_seed, restarts, UNAIDED | {"sweeps": 100}, **game)
    assert run.score.win_rate >= value - 1e-5


@pytest.mark.parametrize(
    "game",
    [
        {
            "shared": SharedQubits(2, visibility=0.9),
            "channel_noise": 0.8,
            "enemy_probability": 0.45,
        },
        {"shared": SharedQubits(2), "comms_size": 3, "channel_noise": 0.1},
        {"shared": SharedQubits(2, "all"), "reward_model": ConstantHazard([(0, 1)], 0, 0.1)},
        {"shared": SharedQubits(2, "all", 0.95), "comms_size": 2, "channel_noise": 0.05},
        {"shared": SharedQubits(), "fields": Fleet((2,))},
    ],
)
@pytest.mark.parametrize("scripted", [False, True])
def test_the_reward_that_the_seesaw_climbs_is_what_its_players_earn(training_seed, game, scripted):
    options = {"stages": 1, "sweeps": 5, "scripted": scripted}
    learner = built("seesaw", 2, options, training_seed, field_size=2, **game)
    list(learner.points(0, training_seed))
    score = qsb.evaluate(learner.policy())
    assert float(learner.state()["reward"]) == pytest.approx(score.mean_reward, abs=1e-6)
    if scripted and "reward_model" not in game:
        assert score.win_rate >= (qsb.limits(config=learner.config).quantum_best or 0) - 1e-6


@pytest.mark.slow
@pytest.mark.parametrize(
    "job",
    [
        {"algo": "born", "pairs": 1, "steps": 8192, "visibility": 0.9},
        {"algo": "born", "pairs": 2, "observables": "all", "comms_size": 2, "steps": 6000},
        {"algo": "ppo", "pairs": 1, "steps": 768, "options": {"vec": "supersuit", "rows": 8}},
        {"algo": "a2c", "pairs": 2, "comms_size": 2, "steps": 9000},
        {"algo": "seesaw", "pairs": 1, "steps": 3},
    ],
    ids=lambda job: job["algo"],
)
@pytest.mark.draws
def test_runs_are_stored_resumed_and_shown(command, job):
    interrupted(Path("parts"), **TWO_CELLS, **job)
    whole = command("qsb-baselines train --config parts/config.toml --out whole --json")
    command("qsb-baselines train --resume --out parts")
    assert outputs(Path("parts")) == outputs(Path("whole"))
    assert command("qsb-baselines evaluate parts --json")["win_rate"] == whole["win_rate"]
    assert Path("parts/code.png").exists()


@pytest.mark.slow
def test_a_users_learner_is_stored_as_its_measurements(tmp_path):
    def learner(config, seed, steps):
        yield 0, qsb.strategy("best_quantum", config=config)

    qb.train(learner, out=tmp_path, field_size=2, shared=SharedQubits(2))
    assert qsb.evaluate(qb.load_policy(tmp_path)).win_rate == pytest.approx(0.75)


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--algo dqn --pairs 1", "dqn needs discrete actions"),
        ("--algo reinforce --pairs 1", "use born"),
        ("--algo codebook --pairs 1", "without boxes or qubits"),
        ("--algo born", "--pairs 1"),
        ("--algo born --pairs 1 --field-size 8 --comms-size 40", "2 GB"),
        ("--algo ppo --pairs 1 --field-size 8 --comms-size 40", "2 GB"),
        ("--algo seesaw --pairs 1 --field-size 8", "2 GB"),
        ("--algo ppo --pairs 1 --options imitate=majority", "does not apply"),
    ],
)
def test_what_cannot_apply_says_so(command, flags, words):
    assert words in command(f"qsb-baselines train {flags}", status=2)
