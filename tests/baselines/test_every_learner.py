"""What holds for all built-in learners: runs are repeatable, and divergence is named."""

import contextlib
import math
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch

import qsb_baselines as qb
import qsb_pettingzoo as qsb
from learning import built
from qsb_baselines.learners import BUILT_IN, find_learner
from qsb_baselines.runs.job import Settings
from qsb_baselines.runs.recording import Recording
from qsb_baselines.runs.training import Training
from qsb_pettingzoo.support.checks import refusal

SB3 = {"vec": "native", "rows": 8}
OPTIONS = {algo: {"batch_size": 32} for algo in BUILT_IN} | dict.fromkeys(
    ["ppo", "a2c", "dqn"], SB3
)
OPTIONS |= {"reinforce": {"batch_size": 16, "restarts": 2}, "seesaw": {"scripted": False}}


def short_run(algo):
    """A run's curve, and all of its weights at the end."""
    config = qsb.GameConfig(field_size=2, shared=qsb.SharedQubits() if algo == "born" else None)
    steps = 2 if algo == "seesaw" else 64
    training = Training(find_learner(algo), config, 0, steps, OPTIONS[algo] | {"stages": 2})
    training.run()
    return training.metrics, {name: w.tolist() for name, w in training.learner.state().items()}


@contextlib.contextmanager
def unusual_torch():
    # In older versions of torch, an inner device cannot override an outer one.
    device = "meta" if torch.__version__ >= "2.13" else "cpu"
    torch.set_default_dtype(torch.float64)
    try:
        with torch.no_grad(), torch.autocast("cpu"), torch.device(device):
            yield
            assert (torch.ones(1).dtype, torch.ones(1).device.type) == (torch.float64, device)
            assert not torch.is_grad_enabled()
    finally:
        torch.set_default_dtype(torch.float32)


@pytest.mark.parametrize("algo", BUILT_IN)
def test_a_run_is_the_same_in_threads_and_under_any_settings_of_torch(algo):
    alone = short_run(algo)
    with ThreadPoolExecutor(3) as threads:
        assert list(threads.map(short_run, [algo] * 3)) == [alone] * 3
    with unusual_torch():
        assert short_run(algo) == alone


def test_the_seed_of_the_callers_gpu_stays_as_it_was(monkeypatch, tmp_path):
    def learner(config, seed, steps):
        yield 0, qsb.strategy("majority", config=config)

    seeds = []
    monkeypatch.setattr(torch.cuda, "manual_seed_all", seeds.append)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 0)
    for algo in ("ippo", "ppo"):
        qb.train(algo, 0, 64, OPTIONS[algo], tmp_path / algo, field_size=2)
        qb.load_policy(tmp_path / algo)
    qb.train(learner, field_size=2)
    assert not seeds


def test_runs_of_other_lengths_are_other_jobs():
    jobs = [Recording(find_learner("ippo"), Settings(steps=steps)).job for steps in (2**15, 2**16)]
    assert jobs[0].options == jobs[1].options
    assert jobs[0].key() != jobs[1].key()


def test_players_move_the_same_under_any_settings_of_torch():
    policy = built("ippo", comms_size=4).policy()
    observations = qsb.batch_env(50, comms_size=4).reset(0)
    usual = policy(observations).tolist()
    with unusual_torch():
        assert policy(observations).tolist() == usual


@pytest.mark.parametrize("algo", [name for name in BUILT_IN if name != "seesaw"])
def test_divergence_is_reported_in_one_line(algo):
    game = {"field_size": 2, "shared": qsb.SharedQubits() if algo == "born" else None}
    learner = built(algo, 64, OPTIONS[algo], **game)
    for weights in learner.model.parameters():
        weights.register_hook(lambda gradient: gradient * math.inf)
    with pytest.raises(ValueError, match=r"training diverged.*lower learning_rate") as caught:
        learner.train_stage(0, 0)
    assert refusal(caught.value.with_traceback(caught.tb.tb_next))


def test_a_standard_deviation_that_overflows_is_divergence_too():
    learner = built("ippo", 64, OPTIONS["ippo"], field_size=2, shared=qsb.SharedQubits())
    learner.actors.log_stds["alice_0"].data.fill_(100)
    with pytest.raises(ValueError, match="training diverged"):
        learner.train_stage(0, 0)


@pytest.mark.parametrize("task", ["4x4-4bit", "4x4-1pair"])
def test_with_several_bits_or_qubits_ppos_defaults_are_its_benchmark_run(task):
    config = qsb.tasks()[task].config
    learner = built("ppo", config=config)
    assert find_learner("ppo").fit_budget(config, "full", {}) == (learner.steps, {"vec": "native"})
    assert (learner.options.vec, learner.options.n_epochs) == ("native", 1)


GAMES = [
    {"field_size": 2},
    {"comms_size": 3, "channel_noise": 0.1, "enemy_probability": 0.3},
    {"field_size": 3, "question_size": 2},
    {"field_size": 2, "boxes": (1,)},
    {"field_size": 2, "pairs": 1},
]


# These are the places in GAMES of those that each learner plays, if it does not play all.
PLAYED = dict.fromkeys(["gumbel", "dru"], (0, 1)) | {"dqn": (0, 1, 2, 3), "born": (4,)}
PLAYED |= {"marginal": (0, 1, 2), "codebook": (0, 1), "reinforce": (0, 1, 3), "seesaw": (0, 3, 4)}


@pytest.mark.parametrize(
    ("algo", "game"),
    [(algo, GAMES[at]) for algo in BUILT_IN for at in PLAYED.get(algo, range(len(GAMES)))],
    ids=str,
)
def test_a_resolved_job_resolves_to_itself_whatever_the_defaults_become(algo, game, monkeypatch):
    kind = find_learner(algo)
    settings = Settings(**game, steps=3 if algo == "seesaw" else 12_345)
    job = Recording(kind, settings).job
    field = kind.Options.model_fields["stages"]
    monkeypatch.setattr(field, "default", 1)
    kind.Options.model_rebuild(force=True)
    try:
        today = Recording(kind, settings).job
        resumed = Recording(kind, settings, job).job
    finally:
        monkeypatch.undo()
        kind.Options.model_rebuild(force=True)
    assert today.options["stages"] == 1
    assert resumed.identity() == job.identity()
