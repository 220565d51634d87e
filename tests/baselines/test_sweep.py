import _thread
import errno
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import threading
import time
from collections import UserList
from pathlib import Path
from types import SimpleNamespace

import pytest

import qsb_baselines as qb
from learning import sweep_outputs, with_other_defaults
from qsb_baselines.learners import find_learner
from qsb_baselines.runs.stamps import sole_use
from qsb_baselines.runs.sweep_folder import run_name
from qsb_baselines.sweeps import workers
from qsb_baselines.sweeps.grid import read_grid
from qsb_pettingzoo.support import terminal

FIXED = 'algo = "codebook"\nfield_size = 2\nsteps = 4096\n'
GRID = FIXED + "[grid]\nchannel_noise = [0, 0.1]\nseed = [0, 1]\n"
SWEEP = "qsb-baselines sweep grid.toml --out sweep"


def finished(folder):
    """When each run was stored, to the nanosecond."""
    return {path.parent.name: path.stat().st_mtime_ns for path in folder.glob("runs/*/result.json")}


@pytest.mark.slow
@pytest.mark.usefixtures("in_this_process")
def test_a_killed_sweep_ends_as_one_never_interrupted(command):
    Path("grid.toml").write_text(GRID)
    sweep = Path("sweep")
    line = [Path(sys.executable).with_name("qsb-baselines"), *SWEEP.split()[1:], "--workers", "1"]
    with subprocess.Popen(line, stderr=subprocess.PIPE) as process:
        while not (finished(sweep) and any(sweep.glob(".unfinished/*"))) and process.poll() is None:
            time.sleep(0.002)
        process.kill()
        process.stderr.read()  # ends only when no orphaned worker holds the pipe
    assert process.returncode == -9
    kept = finished(sweep)
    assert command(f"{SWEEP} --json") == {
        "jobs": 4,
        "kept": len(kept),
        "trained": 4 - len(kept),
        "failed": {},
    }
    assert kept.items() < finished(sweep).items()
    command("qsb-baselines sweep grid.toml --out whole")
    assert sweep_outputs(sweep) == sweep_outputs(Path("whole"))
    assert {path.name for path in sweep.iterdir()} - {".lock"} == {"runs", "sweep.json"}


@pytest.mark.slow
@pytest.mark.usefixtures("in_this_process")
def test_changed_grids_damaged_runs_and_failures(command, monkeypatch):
    def sweep(grid, status=0):
        Path("grid.toml").write_text(grid)
        report = command(f"{SWEEP} --json", status)
        return report["kept"], report["trained"], list(report["failed"].values())

    assert sweep(FIXED + "[grid]\nseed = [0, 1]") == (0, 2, [])
    assert sweep(FIXED + "[grid]\nseed = [1, 2]\nchannel_noise = [0]") == (1, 1, [])
    assert [row["seeds"] for row in command("qsb-baselines report sweep --json")["settings"]] == [2]
    next(Path("sweep").glob("runs/*seed1*/metrics.csv")).write_text("step")
    assert sweep(FIXED + "[grid]\nseed = [1, 2]") == (1, 1, [])
    assert [path.read_text() for path in Path("sweep/damaged").rglob("metrics.csv")] == ["step"]

    run_job, outcomes = workers.run_job, iter(["ValueError: no room"])
    monkeypatch.setattr(workers, "run_job", lambda *task: next(outcomes, None) or run_job(*task))
    kept, trained, (why,) = sweep(FIXED + "comms_size = 2\n[grid]\nseed = [1, 2]", status=1)
    assert (kept, trained, why) == (0, 1, "ValueError: no room")
    report = command("qsb-baselines report . --json")
    assert [row["seeds"] for row in report["settings"]] == [1]
    assert list(report["skipped"].values()) == ["it has not been run"]


@pytest.mark.slow
def test_a_worker_that_dies_fails_its_own_job_alone(tmp_path):
    def dies(config, seed, steps):
        import os

        assert os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] == "false"  # Workers share a GPU.
        if seed == 0:
            os._exit(7)
        if seed == 2:
            return
        yield 0, lambda rows: rows[:, 0]

    runs = qb.sweep(
        {"algo": dies, "field_size": 1, "grid": {"seed": [0, 1, 2]}}, tmp_path, workers=1
    )
    assert runs["status"].tolist() == ["failed", "trained", "failed"]
    assert re.match(r"its worker died.*EXIT\(7\)", runs["error"][0])
    assert (runs["error"][1], runs["exact"].tolist()) == (None, [None, True, None])
    assert runs["error"][2].startswith("ValueError: ")  # a refusal needs no traceback


@pytest.mark.slow
@pytest.mark.usefixtures("in_this_process")
def test_a_lost_manifest_costs_no_run(command):
    Path("grid.toml").write_text(FIXED + "[grid]\nseed = [0, 1]")
    command(SWEEP)
    manifest = Path("sweep/sweep.json")
    whole = manifest.read_text()
    for harm in (lambda: manifest.write_text(""), manifest.unlink):
        harm()
        assert (
            command("qsb-baselines report . --out sweep/report --json")["settings"][0]["seeds"] == 2
        )
        assert (command(f"{SWEEP} --json")["kept"], manifest.read_text()) == (2, whole)
    manifest.write_text(json.dumps(json.loads(whole) | {"format": 9}))
    assert "format 9" in command(SWEEP, status=2)


@pytest.mark.slow
@pytest.mark.usefixtures("in_this_process", "command")
def test_a_run_is_reused_only_for_the_same_version_and_resolved_options(monkeypatch):
    learner = find_learner("seesaw")

    def sweep(options=(), **how):
        table = {"algo": "seesaw", "field_size": 1, "steps": 1, "options": dict(options)}
        return qb.sweep(table | {"grid": {"seed": [0]}}, "sweep", **how)["status"].item()

    assert sweep() == "trained"
    assert sweep({"annealing": 16}) == "kept"  # That is the default.
    other = with_other_defaults(learner.Options, annealing=2)
    monkeypatch.setattr("qsb_baselines.learners.seesaw_trees.SeesawOptions", other)
    assert sweep() == "trained"
    monkeypatch.setattr(learner, "version", 99)
    assert sweep() == "trained"
    assert qb.report("sweep")[["version", "seeds"]].values.tolist() == [[99, 1]]
    assert sweep(fresh=True) == "trained"
    assert len(list(Path("sweep/earlier/1/runs").iterdir())) == 3
    Path("sweep/sweep.json").unlink()
    assert qb.report("sweep")["seeds"].tolist() == [1]


def test_a_runs_name_tells_its_question():
    (job,) = read_grid({"algo": "ippo", "task": "4x4-ask2", "grid": {"seed": [7]}}).jobs
    assert run_name(job).startswith("ippo-4x4-k2-m1-seed7-")


@pytest.mark.parametrize(
    ("table", "how", "words"),
    [
        ({"vec": "native"}, {}, "unknown key 'vec'"),
        ({"algo": "dial"}, {}, "DIAL is 'dru'"),
        ({"algo": "ippo", "options": {"vec": "native"}}, {}, "unknown option 'vec'"),
        ({}, {"resume": True, "fresh": True}, "not both"),
        ({}, {"workers": 2, "ray": "auto"}, "not both"),
    ],
)
def test_refusals_in_python(tmp_path, table, how, words):
    with pytest.raises(ValueError, match=words):
        qb.sweep(table | {"grid": {"seed": [0]}}, tmp_path / "sweep", **how)
    assert not (tmp_path / "sweep").exists()


def options_by_job(**table):
    return [(job.settings.algo, job.settings.options) for job in read_grid(table).jobs]


def test_each_learner_of_a_mixed_sweep_gets_the_options_that_it_has():
    jobs = options_by_job(
        options={"stages": 2, "ppo": {"hidden": 8}, "codebook": {"stages": 3}},
        grid={"algo": ["ppo", "codebook"], "options": {"vec": ["native"], "penalty": [1, 2]}},
    )
    assert jobs == [
        ("ppo", {"vec": "native", "stages": 2, "hidden": 8}),
        ("codebook", {"stages": 3, "penalty": 1.0}),
        ("codebook", {"stages": 3, "penalty": 2.0}),
    ]


@pytest.mark.parametrize(
    "table",
    [
        {"algo": "codebook", "grid": {"steps": [4000, 4096]}},
        {"algo": "codebook", "steps": 1, "grid": {"options": {"updates": [10, 1000]}}},
        {"algo": "reinforce", "grid": {"options": {"search_hold": [0, 1], "imitate_rate": [1, 2]}}},
        {"algo": "reinforce", "grid": {"options": {"prior": ["pad", "search"]}}},  # no boxes
        {"algo": "seesaw", "grid": {"spaces": ["uniform", "role"], "field_width": [2, None]}},
    ],
)
def test_a_setting_that_makes_no_difference_makes_no_second_job(table):
    assert len(options_by_job(field_size=2, **table)) == 1


@pytest.mark.parametrize(
    "lists", [{"fleet": [3, 2]}, {"boxes": [2, 1]}, {"options": {"hidden": [8, 4]}}]
)
def test_a_flat_list_where_lists_are_expected_warns(lists):
    with pytest.warns(UserWarning, match=r"is read as \[\[\d\], \[\d\]\]"):
        assert len(options_by_job(algo="reinforce", grid=lists)) == 2


def test_any_sequence_is_a_list():
    grid = {"seed": UserList([0, 1]), "options": {"hidden": UserList([UserList([8, 4])])}}
    assert options_by_job(algo="reinforce", grid=grid) == [("reinforce", {"hidden": (8, 4)})] * 2


def test_options_are_found_however_they_are_typed():
    table = {"options": {"Ent-Coef": 0.1, "ppo": {"ENT_COEF": 0.2}, "Vec": "native"}}
    assert options_by_job(**table, grid={"algo": ["ppo", "a2c"]}) == [
        ("ppo", {"ent_coef": 0.2, "vec": "native"}),
        ("a2c", {"ent_coef": 0.1, "vec": "native"}),
    ]


def test_folders_in_use_or_of_other_things_are_refused(command):
    Path("grid.toml").write_text(GRID)
    with sole_use(Path("sweep")):
        assert "in use" in command(SWEEP, status=2)
    assert "other files" in command("qsb-baselines sweep grid.toml --out .", status=2)


@pytest.mark.filterwarnings("ignore:flock not supported")
def test_without_flock_the_refusal_names_the_file_that_frees_the_folder(tmp_path, monkeypatch):
    def flock(*_):
        raise OSError(errno.ENOSYS, "this disk has no flock")

    monkeypatch.setattr("fcntl.flock", flock)
    (tmp_path / ".lock").write_text("4242\nanother-node\n")
    with pytest.raises(ValueError, match=r"\.lock|another disk") as refusal, sole_use(tmp_path):
        pass
    marker = Path(str(refusal.value).split()[-1])
    if marker.exists():  # An older filelock has no marker file, and the disk itself is refused.
        marker.unlink()
        with sole_use(tmp_path):
            pass


# These two scripts draw out the short moments in which Ctrl-C can do harm.
INTERRUPTED = """
import importlib, pathlib, sys, threading, time
from qsb_baselines.sweeps import workers

synchronize = importlib.import_module("loky.backend.synchronize")

def long_job(task, scratch):
    open("job", "w").close()
    time.sleep(60)

def unlink_slowly(name, unlink=synchronize.sem_unlink):
    unlink(name)
    if threading.current_thread().daemon:
        time.sleep(0.3)

def feed_and_linger(*parts, feed=workers.loky.backend.queues.Queue._feed):
    feed(*parts)
    time.sleep(0.02)

workers.run_job = long_job
synchronize.sem_unlink = unlink_slowly
workers.loky.backend.queues.Queue._feed = feed_and_linger
try:
    list(workers.run_locally({"job": b""}, 1, pathlib.Path()))
except KeyboardInterrupt:
    time.sleep(0.1)
    sys.exit("interrupted")
"""
SLOW_START = """
import sys, time
if "--process-name" in sys.orig_argv:
    open("start", "w").close()
    time.sleep(1)
"""


@pytest.mark.slow
@pytest.mark.parametrize("moment", ["start", "job"])
def test_after_ctrl_c_neither_a_worker_nor_loky_prints_anything(tmp_path, monkeypatch, moment):
    (tmp_path / "sitecustomize.py").write_text(SLOW_START)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    with subprocess.Popen(
        [sys.executable, "-c", INTERRUPTED],
        cwd=tmp_path,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        while not (tmp_path / moment).exists() and process.poll() is None:
            time.sleep(0.01)
        os.killpg(process.pid, signal.SIGINT)  # A terminal sends it to the workers too.
        assert process.communicate(timeout=30)[1] == "interrupted\n"


@pytest.mark.slow
def test_ctrl_c_is_noticed_where_it_cannot_break_a_wait(tmp_path, monkeypatch):
    monkeypatch.setattr(workers, "run_job", lambda task, scratch: time.sleep(20))
    # Like Ctrl-C on Windows, this only sets a flag, which Python reads when it next runs.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Timer(1, _thread.interrupt_main).start()
    start = time.monotonic()
    with pytest.raises(KeyboardInterrupt):
        list(workers.run_locally({"job": b""}, 1, tmp_path))
    signal.signal(signal.SIGINT, before)
    assert time.monotonic() - start < 15


@pytest.mark.slow
@pytest.mark.usefixtures("in_this_process")
@pytest.mark.parametrize(("system", "word"), [("linux", "'R&D runs'"), ("win32", '"R&D runs"')])
def test_a_hinted_command_is_quoted_for_the_systems_shell(command, monkeypatch, system, word):
    monkeypatch.setattr(
        terminal, "sys", SimpleNamespace(platform=system, stderr=sys.stderr, modules={})
    )
    Path("grid.toml").write_text('algo = "seesaw"\nfield_size = 1\nsteps = 1\ngrid.seed = [0]')
    assert f"report {word}\n" in command("qsb-baselines sweep grid.toml --out 'R&D runs'")

    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("qsb_baselines.runs.recording.save_curve", interrupt)
    shutil.rmtree("R&D runs")
    shown = command("qsb-baselines train --algo seesaw --field-size 1 --out 'R&D runs'", status=130)
    assert f"--out {word} " in shown


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (FIXED, r"needs a \[grid\]"),
        ("[grid]\nseed = 3", "grid.seed must be a non-empty list"),
        ("[grid]\nseed = []", "non-empty"),
        ('[grid]\nseed = [1, "1"]', "repeats"),
        ("[grid]\nseeds = [1]", "did you mean 'grid.seed'"),
        ("seed = 1\n[grid]\nSeed = [1, 2]", "both fixed and in"),
        (FIXED + "[grid]\ncomms_size = [1, 8]", "job with comms_size = 8.*1 to 4"),
        ('comms_size = 9\nvec = "native"\n[grid]\nalgo = ["a2c", "dqn"]', "job with algo = dqn"),
        ("[grid]\nseed = [0, -1]", "seed = -1"),
        ("[grid]\nsteps = [100.000]", "must be an integer, got 100.000"),
        ("[grid.options]\nentcoef = [1]", "did you mean 'ent_coef'"),
        ("[grid.options]\nhidden = 8", "grid.options.hidden must be a non-empty list"),
        ("[grid.options]\nhidden = [8, 0]", "options.hidden = 0.*greater than or equal to 1"),
        ("[options.dqn]\nhidden = 8\n[grid]\nseed = [0]", r"options.dqn.*unknown learner"),
        ("[options.ppo]\npenalty = 8\n[grid]\nseed = [0]", "unknown option 'penalty'"),
        ("[options]\nhidden = 8\n[grid.options]\nhidden = [4]", "both fixed and in"),
        ("learning_rate = 1\n[grid.options]\nlearning_rate = [2]", "both fixed and in"),
        ("learning_rate = 1\n[options]\nlearning_rate = 2\n[grid]\nseed = [0]", "given twice"),
        ('[grid]\nalgo = ["nowhere:learner"]', "no module 'nowhere'"),
    ],
)
def test_a_grid_is_checked_whole_before_anything_runs(command, text, words):
    Path("grid.toml").write_text(text)
    assert re.search(words, command(SWEEP, status=2))
    assert not Path("sweep").exists()


@pytest.mark.slow
def test_the_shipped_sweeps_are_valid():
    files = list((Path(__file__).parents[2] / "baselines/sweeps").glob("*.toml"))
    assert files
    for file in files:
        assert {job.settings.seed for job in read_grid(file).jobs} == set(range(5)), file
