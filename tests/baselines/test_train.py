"""`qsb-baselines train`, and the folders that it writes."""

import errno
import json
import pickle
import resource
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import qsb_baselines as qb
import qsb_pettingzoo as qsb
from learning import interrupted, outputs, with_other_defaults
from qsb_baselines import load_policy
from qsb_baselines.cli.train import _new_folder
from qsb_baselines.learners import find_learner
from qsb_baselines.runs.folder import RunFolder
from qsb_pettingzoo.evaluation.examiner import Examiner
from qsb_pettingzoo.protocols.codewords import first_codewords
from support import near, play

pytestmark = pytest.mark.slow
TRAIN = "qsb-baselines train --field-size 2"
QUICK = f"{TRAIN} --options vec=native --steps 8192"
PROGRAM = Path(sys.executable).with_name("qsb-baselines")


@pytest.mark.draws
def test_a_run_folder_from_start_to_evaluation(command, training_seed):
    table = command(f"{TRAIN} --algo codebook --steps 102400 --seed {training_seed} --tensorboard")
    for line in (
        "learned (codebook, version 2) 0.687500",
        "no message 0.500000",
        "untrained",
        "8 restarts",
    ):
        assert line in " ".join(table.split())
    folder = Path(f"runs/codebook-seed{training_seed}")
    files = {"config.toml", "metrics.csv", "curve.png", "weights.safetensors", "result.json"}
    assert {path.name for path in folder.glob("[!.]*")} == files | {"tensorboard"}
    result = json.loads((folder / "result.json").read_text())
    assert (result["seed"], result["versions"]["numpy"]) == (training_seed, np.__version__)
    assert (result["format"], result["learns_from"], result["options"]["restarts"]) == (
        4,
        "model",
        8,
    )
    logged = EventAccumulator(str(folder / "tensorboard")).Reload().Scalars("win_rate")
    assert (len(logged), logged[-1].step, logged[-1].value) == (11, 102400, 11 / 16)

    policy, env = load_policy(folder), qsb.env(field_size=2)
    env.reset(seed=0)
    assert near(np.mean([play(env, policy) for _ in range(500)]), 11 / 16, 500)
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


def test_flags_override_a_files_options_one_by_one(command):
    Path("run.toml").write_text(
        "learning_rate = 0.5\n[options]\nhidden = 3\nvec = 'supersuit'\nent_coef = 0.1\n"
        "[options.ppo]\nEnt-Coef = '0.2'\n[options.dqn]\nexploration = 1"
    )
    flags = "--config run.toml --options vec=native learning_rate=0.25 gamma=0.5"
    options = command(f"{TRAIN} --steps 1 {flags} --json")["options"]
    expected = {"learning_rate": 0.25, "hidden": 3, "vec": "native", "ent_coef": 0.2, "gamma": 0.5}
    assert expected.items() < options.items()
    again = command("qsb-baselines train --config runs/ppo-seed0/config.toml --algo a2c --json")
    assert expected.items() < again["options"].items()
    assert {"vec", "pad", "learning_rate"}.isdisjoint(again["settings"])
    assert "code" not in again
    other = Path(command(f"{QUICK} --json")["folder"]) / "config.toml"
    assert command(f"qsb-baselines train --config {other} --algo dru --json")["algo"] == "dru"


@pytest.mark.filterwarnings("ignore:the copy of the teacher")
@pytest.mark.parametrize(
    "job",
    [
        {"algo": "ppo", "steps": 768, "options": {"rows": 8}},
        {"algo": "a2c", "steps": 8192, "options": {"vec": "native"}},
        {"algo": "dqn", "steps": 8192, "options": {"vec": "native", "stages": 3}},
        {"algo": "codebook", "comms_size": 2, "channel_noise": 0.1, "steps": 3000},
        {"algo": "reinforce", "boxes": (1,), "steps": 12_000},
        {
            "algo": "reinforce",
            "boxes": (1,),
            "steps": 1100,
            "options": {"prior": "search", "restarts": 3},
        },
        {
            "algo": "reinforce",
            "steps": 1500,
            "options": {"imitate": "simple", "imitate_updates": 5},
        },
        {"algo": "seesaw", "boxes": (2, 1), "options": {"restarts": 3}},
    ],
    ids=lambda job: job["algo"],
)
def test_a_resumed_run_ends_as_an_uninterrupted_one(command, job):
    interrupted(Path("parts"), field_size=2, **job)
    assert qsb.evaluate(load_policy("parts")).exact
    command("qsb-baselines train --config parts/config.toml --out whole")
    command("qsb-baselines train --resume --out parts")
    assert outputs(Path("parts")) == outputs(Path("whole"))


@pytest.mark.parametrize(
    ("old", "new"),
    [("steps = 20000", "steps = 200000"), ("l_noise = 0.0", "l_noise = 0.2"), ("= 0.2", "= 0.3")],
)
def test_a_run_whose_config_was_edited_is_refused(command, old, new):
    job = {"field_size": 2, "steps": 20_000, "options": {"temperature": 0.2}}
    interrupted(Path("run"), algo="codebook", **job)
    config = Path("run/config.toml")
    config.write_text(config.read_text().replace(old, new))
    for line in ("train --resume --out run", "evaluate run"):
        assert "config.toml has been changed" in command(f"qsb-baselines {line}", status=2)


def test_resuming_takes_an_option_at_its_default_but_no_later_version(command, monkeypatch):
    interrupted(Path("run"), algo="codebook", field_size=1, steps=4000)
    resume = "qsb-baselines train --resume --out run"
    assert "has restarts = 8" in command(f"{resume} --options restarts=2", status=2)
    with monkeypatch.context() as later:
        later.setattr("qsb_baselines.learners.codebook.CodebookSearch.version", 0)
        assert "upgrade it" in command(resume, status=2)
    assert command(f"{resume} --options restarts=8 --json")["steps"] == 4096


def test_a_run_ends_as_it_began_after_its_defaults_have_changed(command, monkeypatch, capsys):
    job = {"algo": "codebook", "field_size": 2, "options": {"batch_size": 64}}
    learner = find_learner("codebook")
    began = learner.version
    with monkeypatch.context() as then:
        earlier = with_other_defaults(learner.Options, penalty=0.5, updates=40)
        then.setattr(learner, "Options", earlier)
        whole = qb.train(**job)
        interrupted(Path("run"), 2, **job)
    monkeypatch.setattr(learner, "version", began + 1)
    interrupted(Path("run"), 4, resume=True, **job)
    resume = "qsb-baselines train --resume --out run"
    capsys.readouterr()  # This drops the progress of the runs above.
    assert "has penalty = 0.5" in command(f"{resume} --options penalty=1.3", status=2)
    result = command(f"{resume} --json")
    assert (result["version"], result["steps"], result["options"]) == (began, 2560, whole.options)
    assert RunFolder(Path("run")).read_metrics() == whole.curve.to_dict("records")


@pytest.mark.parametrize(
    "flag",
    ["--vec native", "--learning-rate 1", "--restarts 2", "--pad", "--no-pad", "--imitate simple"],
)
def test_options_have_no_flags_of_their_own(command, flag):
    assert "nrecognized" in command(f"{TRAIN} {flag}", status=2)


def test_a_disk_without_locks_is_named(command, monkeypatch):
    def refuse(*_, **__):
        raise OSError(errno.ENOLCK, "No locks available")

    monkeypatch.setattr("filelock.FileLock.acquire", refuse)
    assert "elsewhere cannot be locked" in command(f"{QUICK} --out elsewhere", status=2)


def test_a_dialogue_is_held_against_the_optimum_without_the_question(command):
    shown = command(f"{TRAIN} --question-size 1 --algo ippo --steps 1 --out run")
    for text in (shown, command("qsb-baselines evaluate run")):
        assert "optimum without the question 0.687500" in " ".join(text.split())


def test_a_folder_that_takes_no_picture_is_still_scored(command):
    command(f"{TRAIN} --algo seesaw --steps 1 --out run")
    Path("run/code.png").symlink_to("config.toml/code.png")  # not even root can write there
    report = command("qsb-baselines evaluate run --json")
    assert (report["win_rate"], report["picture"]) == (pytest.approx(11 / 16), None)
    assert "No picture" in command("qsb-baselines evaluate run")


def test_commands_that_start_together_get_a_folder_each(command):
    assert [_new_folder("run").name for _ in "ab"] == ["run", "run-2"]


def test_a_failed_write_names_its_file(command):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    command(f"{QUICK} --out warm")  # so that no library still has a cache to write
    resource.setrlimit(resource.RLIMIT_FSIZE, (2000, limits[1]))
    try:
        error = command(f"{QUICK} --out run", status=2)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert "run/weights.safetensors: File too large" in error


def test_a_kill_leaves_a_run_to_resume(command):
    line = f"{TRAIN} --algo codebook --steps 40000"
    folder = Path("runs/codebook-seed0")
    with subprocess.Popen([PROGRAM, *line.split()[1:]], stderr=subprocess.DEVNULL) as process:
        while not (folder / "checkpoint.safetensors").exists() and process.poll() is None:
            time.sleep(0.002)
        process.kill()
    assert not (folder / "result.json").exists()
    command("qsb-baselines train --resume --algo codebook")
    command(f"{line} --out whole")
    assert outputs(folder) == outputs(Path("whole"))


def test_ctrl_c_leaves_a_run_to_resume(command, monkeypatch):
    line, write = f"{TRAIN} --options vec=native --steps 24000", RunFolder.write_metrics

    def write_and_interrupt(folder, metrics):
        write(folder, metrics)
        if len(metrics) == 3:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(RunFolder, "write_metrics", write_and_interrupt)
        assert "--resume" in command(line, status=130)
    assert not Path("runs/ppo-seed0/result.json").exists()
    command("qsb-baselines train --resume")
    command(f"{line} --out whole")
    assert outputs(Path("runs/ppo-seed0")) == outputs(Path("whole"))


def test_wide_messages_use_bits(command):
    command("qsb-baselines train --comms-size 9 --options vec=native --steps 1 --out run")
    assert load_policy("run")(qsb.batch_env(5, comms_size=9).reset()).shape == (5, 9)


def test_codewords():
    policy = qsb.strategy("majority", field_size=2, comms_size=2)
    codebook = first_codewords(Examiner(policy, policy.config, 0), 256)
    assert codebook[:, :, 0].tolist() == [[0, 0], [1, 0], [0, 1], [1, 1]]


class Trap:
    def __reduce__(self):
        return Path.touch, (Path("unpickled"),)


def test_damaged_folders_are_named_and_nothing_is_unpickled(command):
    command(f"{QUICK} --out run")
    weights = Path("run/weights.safetensors").read_bytes()
    command(f"{QUICK} --seed 1 --out other")
    damage = [
        pickle.dumps(Trap()),
        weights[:-10],
        weights[:-64] + bytes(64),
        weights.replace(b'relu\\": false', b'relu\\": true '),
        Path("other/weights.safetensors").read_bytes(),
    ]
    for number, content in enumerate(damage):
        (shutil.copytree("run", Path(f"copy{number}")) / "weights.safetensors").write_bytes(content)
        with pytest.raises(ValueError, match=r"weights\.safetensors (is damaged|has 1)"):
            load_policy(f"copy{number}")
    assert not Path("unpickled").exists()
    Path("run/weights.safetensors").write_bytes(weights.replace(b'format\\": 4', b'format\\": 9'))
    assert "format 9" in command("qsb-baselines evaluate run", status=2)


def test_weights_from_earlier_in_the_same_run_are_refused(command):
    interrupted(Path("run"), algo="codebook", field_size=2, steps=4000)
    early = Path("run/weights.safetensors").read_bytes()
    command("qsb-baselines train --resume --out run")
    Path("run/weights.safetensors").write_bytes(early)
    for read in load_policy, qb.load_weights, lambda path: RunFolder(Path(path)).read():
        with pytest.raises(ValueError, match="players that were scored"):
            read("run")


def test_a_damaged_checkpoint_is_refused(command):
    interrupted(Path("run"), algo="codebook", field_size=2, steps=4000)
    checkpoint = Path("run/checkpoint.safetensors")
    checkpoint.write_bytes(checkpoint.read_bytes()[:-64] + bytes(64))
    assert "its checksum" in command("qsb-baselines train --resume --out run", status=2)


def test_the_curve_of_a_large_field_is_finer_than_the_gaps_that_matter(monkeypatch):
    monkeypatch.undo()  # This needs samples of the real size.
    run = qb.train("codebook", steps=1, field_size=16)
    last = run.curve.iloc[-1]
    assert last["high"] - last["low"] < 0.002
    assert last["win_rate"] == pytest.approx(run.score.win_rate, abs=0.002)
