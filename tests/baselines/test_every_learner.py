"""What holds for all built-in learners: runs are repeatable, and divergence is named."""

import contextlib
import math
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch

import qsb_pettingzoo as qsb
from learning import built
from qsb_baselines.learners import BUILT_IN, built_in
from qsb_baselines.runs.earlier_defaults import with_defaults_of
from qsb_baselines.runs.job import Job
from qsb_baselines.runs.training import Training
from qsb_pettingzoo.support.refusals import refusal

SB3 = {"vec": "native", "rows": 8}
OPTIONS = {algo: {"batch_size": 32} for algo in BUILT_IN} | dict.fromkeys(
    ["ppo", "a2c", "dqn"], SB3
)
OPTIONS |= {"reinforce": {"batch_size": 16, "restarts": 2}, "seesaw": {"scripted": False}}


def short_run(algo):
    """A run's curve, and all of its weights at the end."""
    config = qsb.GameConfig(field_size=2, shared=qsb.SharedQubits() if algo == "born" else None)
    steps = 2 if algo == "seesaw" else 64
    training = Training(built_in(algo), config, 0, steps, OPTIONS[algo] | {"stages": 2})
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
    for weights in (
        learner.model if hasattr(learner, "model") else learner._model.policy
    ).parameters():
        weights.register_hook(lambda gradient: gradient * math.inf)
    with pytest.raises(ValueError, match=r"training diverged.*lower learning_rate") as caught:
        learner.train_stage(0, 0)
    assert refusal(caught.value.with_traceback(caught.tb.tb_next))


def test_a_standard_deviation_that_overflows_is_divergence_too():
    learner = built("ippo", 64, OPTIONS["ippo"], field_size=2, shared=qsb.SharedQubits())
    learner.heads.log_stds["alice_0"].data.fill_(100)
    with pytest.raises(ValueError, match="training diverged"):
        learner.train_stage(0, 0)


@pytest.mark.parametrize(
    ("flags", "vec", "rate", "steps"),
    [  # the defaults of version 2
        ({"comms_size": 2}, "supersuit", 0.003, 573_440),
        ({"comms_size": 2, "options": {"vec": "native"}}, "native", 0.003, 573_440),
        ({"comms_size": 2, "options": {"imitate": "simple"}}, "supersuit", 0.003 / 30, 573_440),
        ({"pairs": 1}, "native", 0.003, 2**20),
        ({"pairs": 1, "options": {"vec": "supersuit"}}, "supersuit", 0.003, 2**21),
        ({"pairs": 1, "steps": 4096}, "native", 0.003, 4096),
    ],
)
def test_a_run_of_an_earlier_ppo_keeps_its_defaults(flags, vec, rate, steps):
    job = with_defaults_of(2, Job(algo="ppo", field_size=2, **flags))
    learner = built("ppo", job.steps, job.options, config=job.training_game())
    options = learner.options
    assert (options.vec, options.learning_rate, options.n_epochs) == (vec, rate, 2)
    assert learner.steps == steps


def test_a_run_of_an_earlier_mappo_keeps_its_critic():
    job = with_defaults_of(1, Job(algo="mappo", comms_size=4))
    state = built("mappo", None, job.options, comms_size=4).state()
    # For each of 16 guns, it read 16 cells and a one-hot of 16 messages.
    assert state["model/critics.bob_0.heads.0.weight"].shape == (16, 32)


@pytest.mark.parametrize("task", ["4x4-4bit", "4x4-1pair"])
def test_with_several_bits_or_qubits_ppos_defaults_are_its_benchmark_run(task):
    config = qsb.tasks()[task].config
    learner = built("ppo", config=config)
    assert built_in("ppo").within(config, 2**22) == {"steps": learner.steps}
    assert (learner.options.vec, learner.options.n_epochs) == ("native", 1)
