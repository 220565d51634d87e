import multiprocessing
import re
import subprocess
import sys
import time
from pathlib import Path

import pytest

from qsb_baselines.experiments import workers
from qsb_baselines.experiments.grid import read_grid
from qsb_baselines.storage.run_folder import sole_use
from qsb_baselines.storage.settings import TrainSettings
from support import sweep_outputs

FIXED = 'algo = "a2c"\nvec = "native"\nfield_size = 2\nsteps = 8192\n'
GRID = FIXED + "[grid]\nchannel_noise = [0, 0.1]\nseed = [0, 1, 2]\n"
SWEEP = "qsb-baselines sweep grid.toml --out sweep"


def finished(folder):
    """When each run was stored, to the nanosecond."""
    return {path.parent.name: path.stat().st_mtime_ns for path in folder.glob("runs/*/result.json")}


@pytest.mark.usefixtures("in_this_process")
def test_a_sweep_killed_again_and_again_ends_as_one_never_interrupted(command):
    Path("grid.toml").write_text(GRID)
    sweep, kept = Path("sweep"), {}
    line = [Path(sys.executable).with_name("qsb-baselines"), *SWEEP.split()[1:], "--workers", "1"]
    moments = [
        (sweep / "sweep.json").exists,
        lambda: len(finished(sweep)) >= 1,
        lambda: (
            len(finished(sweep)) >= 3 and any(sweep.glob(".unfinished/*/checkpoint.safetensors"))
        ),
    ]
    for reached in moments:
        with subprocess.Popen(line, stderr=subprocess.PIPE) as process:
            while not reached() and process.poll() is None:
                time.sleep(0.002)
            process.kill()
            process.stderr.read()  # ends only when no orphaned worker holds the pipe
        assert process.returncode == -9
        assert kept.items() <= finished(sweep).items()
        kept = finished(sweep)
    assert command(f"{SWEEP} --json") == {
        "jobs": 6,
        "kept": len(kept),
        "trained": 6 - len(kept),
        "failed": {},
    }
    assert kept.items() < finished(sweep).items()
    command("qsb-baselines sweep grid.toml --out whole")
    assert sweep_outputs(sweep) == sweep_outputs(Path("whole"))
    assert {path.name for path in sweep.iterdir()} - {".lock"} == {"runs", "sweep.json"}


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

    run_job = workers.run_job
    broken = TrainSettings(field_size=0)
    monkeypatch.setattr(
        workers, "run_job", lambda job, to: run_job(job if job.seed == 2 else broken, to)
    )
    kept, trained, (why,) = sweep(FIXED + "comms_size = 2\n[grid]\nseed = [1, 2]", status=1)
    assert (kept, trained, why[:22]) == (0, 1, "ValueError: field_size")
    report = command("qsb-baselines report . --json")
    assert [row["seeds"] for row in report["settings"]] == [1]
    assert list(report["skipped"].values()) == ["it has not been run"]


def test_a_worker_that_dies_fails_its_own_job_alone(tmp_path):
    jobs = [TrainSettings(field_size=0, seed=seed) for seed in range(3)]
    outcomes = workers.run_locally(jobs, 1, tmp_path)
    assert next(outcomes)[1].startswith("ValueError")
    (worker,) = multiprocessing.active_children()
    worker.kill()
    worker.join()
    assert [why[:15] for _, why in outcomes] == ["its worker died", "ValueError: fie"]
    assert multiprocessing.active_children() == []


def test_folders_in_use_or_of_other_things_are_refused(command):
    Path("grid.toml").write_text(GRID)
    with sole_use(Path("sweep")):
        assert "in use" in command(SWEEP, status=2)
    assert "other files" in command("qsb-baselines sweep grid.toml --out .", status=2)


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
    ],
)
def test_a_grid_is_checked_whole_before_anything_runs(command, text, words):
    Path("grid.toml").write_text(text)
    assert re.search(words, command(SWEEP, status=2))
    assert not Path("sweep").exists()


def test_the_shipped_sweeps_are_valid():
    files = list((Path(__file__).parents[2] / "baselines/sweeps").glob("*.toml"))
    assert files
    for file in files:
        assert {job.seed for job in read_grid(file).jobs} == set(range(5)), file
