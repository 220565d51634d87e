import json
import pickle
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import qsb_pettingzoo as qsb
from qsb_baselines import load_policy
from qsb_baselines.plots.code_picture import codewords
from qsb_baselines.storage.run_folder import RunFolder
from qsb_baselines.storage.settings import TrainSettings
from qsb_baselines.training.loop import build_learner, train
from support import near, outputs, play

TRAIN = "qsb-baselines train --field-size 2"
QUICK = f"{TRAIN} --vec native --steps 8192"


@pytest.mark.parametrize(
    "flags",
    [
        "--algo ppo --vec native --steps 160000",
        "--algo a2c --vec native --steps 160000",
        "--algo dqn --vec native --steps 80000",
    ],
)
def test_each_learner_reaches_the_optimum(command, flags):
    result = command(f"{TRAIN} {flags} --out run --json")
    assert (result["win_rate"], result["exact"], result["format"]) == (11 / 16, True, 1)


def test_a_run_folder_from_start_to_evaluation(command):
    table = command(f"{TRAIN} --steps 163840 --seed 3 --tensorboard")
    for line in (
        "learned (ppo) 0.687500",
        "no message 0.500000",
        "majority",
        "optimum",
    ):
        assert line in " ".join(table.split())
    folder = Path("runs/ppo-seed3")
    files = {"config.toml", "metrics.csv", "curve.png", "weights.safetensors", "result.json"}
    assert {path.name for path in folder.glob("[!.]*")} == files | {"tensorboard"}
    result = json.loads((folder / "result.json").read_text())
    assert (result["seed"], result["versions"]["numpy"]) == (3, np.__version__)
    logged = EventAccumulator(str(folder / "tensorboard")).Reload().Scalars("win_rate")
    assert (len(logged), logged[-1].step, logged[-1].value) == (21, 163840, 11 / 16)

    policy, env = load_policy(folder), qsb.env(field_size=2)
    env.reset(seed=0)
    assert near(np.mean([play(env, policy) for _ in range(1000)]), 11 / 16, 1000)
    assert "+0.187500" in command(f"qsb-baselines evaluate {folder}")
    noisy = command(f"qsb-baselines evaluate {folder} --channel-noise 0.5 --json")
    assert (noisy["win_rate"], noisy["communication"]["scrambled_win_rate"]) == (0.5, 0.5)
    assert {"code.png", "code-channel_noise-0.5.png"} < {path.name for path in folder.iterdir()}


def test_the_stored_config_repeats_the_run_and_nothing_is_overwritten(command):
    Path("game.toml").write_text('fleet = [2]\n[hazard]\nkind = "constant"\nzones = [[0, 0]]')
    first = Path(command(f"{QUICK} --config game.toml --boxes 1 --json")["folder"])
    again = Path(command(f"qsb-baselines train --config {first}/config.toml --json")["folder"])
    other = Path(
        command(f"qsb-baselines train --config {first}/config.toml --seed 1 --json")["folder"]
    )
    assert first != again
    assert outputs(first) == outputs(again)
    assert outputs(first)["weights.safetensors"] != outputs(other)["weights.safetensors"]
    assert "already holds a run" in command(f"{QUICK} --out {first}", status=2)
    assert "has seed = 0" in command(
        f"qsb-baselines train --out {first} --resume --seed 5", status=2
    )
    command(f"qsb-baselines train --out {first} --resume")
    assert outputs(first) == outputs(again)


@pytest.mark.parametrize(
    ("algo", "vec"), [("ppo", "supersuit"), ("a2c", "native"), ("dqn", "native")]
)
def test_a_resumed_run_ends_as_an_uninterrupted_one(algo, vec, tmp_path):
    def interrupt(metrics, stages):
        if len(metrics) == 3:
            raise KeyboardInterrupt

    settings = TrainSettings(field_size=2, algo=algo, vec=vec, steps=16_384)
    train(settings, tmp_path / "whole")
    with pytest.raises(KeyboardInterrupt):
        train(settings, tmp_path / "parts", on_stage=interrupt)
    assert qsb.evaluate(load_policy(tmp_path / "parts")).exact
    train(settings, tmp_path / "parts", resume=True)
    assert outputs(tmp_path / "parts") == outputs(tmp_path / "whole")


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_ctrl_c_or_a_kill_leaves_a_run_to_resume(command, stop):
    line = f"{TRAIN} --vec native --steps 160000"
    folder = Path("runs/ppo-seed0")
    with subprocess.Popen(
        [Path(sys.executable).with_name("qsb-baselines"), *line.split()[1:]],
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        while not (folder / "checkpoint.safetensors").exists() and process.poll() is None:
            time.sleep(0.005)
        process.send_signal(stop)
        complaint = process.stderr.read()
    assert not (folder / "result.json").exists()
    if stop == signal.SIGINT:
        assert (process.returncode, "--resume" in complaint, "Traceback" in complaint) == (
            130,
            True,
            False,
        )
    command("qsb-baselines train --resume")
    command(f"{line} --out whole")
    assert outputs(folder) == outputs(Path("whole"))


def test_wide_messages_use_bits(command):
    command("qsb-baselines train --comms-size 9 --vec native --steps 1 --out run")
    assert load_policy("run")(qsb.batch_env(5, comms_size=9).reset()).shape == (5, 9)


@pytest.mark.parametrize("flags", ["--algo ppo --actions bits", "--algo dqn"])
def test_sb3_learners_can_start_from_the_pyramid(command, flags):
    result = command(f"{TRAIN} --boxes 2,1 --imitate pyramid --vec native --steps 1 {flags} --json")
    assert result["win_rate"] == pytest.approx(0.75)


def test_codewords():
    policy = qsb.strategy("majority", field_size=2, comms_size=2)
    assert codewords(policy, policy.config, 4)[:, :, 0].tolist() == [[0, 0], [1, 0], [0, 1], [1, 1]]


class Trap:
    def __reduce__(self):
        return Path.touch, (Path("unpickled"),)


def test_damaged_folders_are_named_and_nothing_is_unpickled(command):
    command(f"{QUICK} --out run")
    weights = Path("run/weights.safetensors").read_bytes()
    damage = [
        ("weights.safetensors", pickle.dumps(Trap())),
        ("weights.safetensors", weights[:-10]),
        ("config.toml", b"field_size = 3"),
    ]
    for number, (name, content) in enumerate(damage):
        (shutil.copytree("run", Path(f"copy{number}")) / name).write_bytes(content)
        with pytest.raises(ValueError, match=r"weights\.safetensors is damaged"):
            load_policy(f"copy{number}")
    assert not Path("unpickled").exists()
    Path("run/weights.safetensors").write_bytes(weights.replace(b'format\\": 1', b'format\\": 2'))
    assert "format 2" in command("qsb-baselines evaluate run", status=2)


@pytest.mark.parametrize("steps", [1, 82_000, 100_000, 250_000])
def test_a_run_is_longer_than_asked_by_less_than_one_rollout(steps):
    assert 0 <= build_learner(TrainSettings(vec="native", steps=steps))[1].steps - steps < 4096


def test_the_curve_of_a_large_field_is_finer_than_the_gaps_that_matter(tmp_path):
    result = train(TrainSettings(algo="dial", field_size=16, steps=1), tmp_path)
    last = RunFolder(tmp_path).read_metrics()[-1]
    assert last["high"] - last["low"] < 0.002
    assert last["win_rate"] == pytest.approx(result["win_rate"], abs=0.002)
