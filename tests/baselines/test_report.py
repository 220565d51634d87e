import csv
import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from qsb_baselines.experiments.summary import interquartile_mean
from qsb_baselines.storage.run_folder import RunFolder

SAMPLE = RunFolder(Path(__file__).with_name("format_1") / "ppo")


def add_run(path, win_rate, **settings):
    """A copy of the sample run, with other settings and another score."""
    folder = RunFolder(shutil.copytree(SAMPLE.path, Path(path)))
    changed = replace(SAMPLE.read_settings(), **settings)
    folder.write_settings(changed)
    scored = {"win_rate": win_rate, "seed": changed.seed, "settings": changed.table()}
    folder.write_result(SAMPLE.read_result() | scored)
    return folder


@pytest.mark.parametrize("count", range(1, 10))
def test_interquartile_mean(count):
    scores = np.random.default_rng(count).random((count, 3))
    np.testing.assert_allclose(interquartile_mean(scores), stats.trim_mean(scores, 0.25))


def test_a_report(command):
    for seed, rate in enumerate([0.1, 0.60, 0.62, 0.67, 0.68]):
        add_run(f"all/a{seed}", rate, seed=seed)
    add_run("all/deep/b", 0.7, boxes=(1,), algo="a2c")
    add_run("all/deep/c", 0.8, boxes=(1,), p_high=1.0)
    plain, entangled, perfect = command("qsb-baselines report all --json")["settings"]
    assert (plain["seeds"], plain["iqm"], plain["gap_ceiling"]) == pytest.approx(
        (5, 0.63, 0.63 - 0.6875)
    )
    # Over all 5**5 resamples, which 10,000 draws approach.
    every = np.array([0.1, 0.60, 0.62, 0.67, 0.68])[np.indices([5] * 5).reshape(5, -1)]
    ends = np.quantile(stats.trim_mean(every, 0.25), [0.025, 0.975])
    assert (plain["low"], plain["high"]) == pytest.approx(ends, abs=0.01)
    assert (entangled["low"], entangled["ceiling"], perfect["ceiling"]) == (None, 0.75, None)

    out = Path("all/report")
    assert len(list(csv.DictReader((out / "runs.csv").read_text().splitlines()))) == 7
    assert (out / "curves.png").read_bytes().startswith(b"\x89PNG")
    (tasks,) = json.loads((out / "marl-eval.json").read_text()).values()
    run, curve = tasks["boxes=1"]["a2c"]["seed_0"], SAMPLE.read_metrics()
    assert (len(tasks), list(run)) == (
        3,
        [f"step_{k + 1}" for k in range(len(curve))] + ["absolute_metrics"],
    )
    assert run["step_2"]["step_count"] == curve[1]["step"]
    assert run["absolute_metrics"]["win_rate"] == [0.7]


def test_damaged_runs_are_named_and_never_averaged(command):
    add_run("all/good", 0.6)
    damage = {
        "unfinished": lambda run: run.result.unlink(),
        "half a result": lambda run: run.result.write_text('{"format": 1, "win'),
        "not a number": lambda run: run.write_result(
            run.read_result() | {"win_rate": float("nan")}
        ),
        "later format": lambda run: run.write_result(run.read_result() | {"format": 2}),
        "another's result": lambda run: shutil.copy(SAMPLE.result, run.result),
        "short curve": lambda run: run.write_metrics(run.read_metrics()[:-1]),
        "cut curve": lambda run: run.metrics.write_text(run.metrics.read_text()[:-2]),
        "half the weights": lambda run: run.weights.write_bytes(run.weights.read_bytes()[:-9]),
        "no weights": lambda run: run.weights.unlink(),
        "no config": lambda run: run.config.unlink(),
        "cut config": lambda run: run.config.write_text(run.config.read_text().split("steps")[0]),
    }
    for seed, (name, harm) in enumerate(damage.items(), 1):
        harm(add_run(f"all/{name}", 0.1, seed=seed))
    add_run("all/twin", 0.1)
    report = command("qsb-baselines report all --json")
    assert set(report["skipped"]) == {*damage, "twin"}
    assert [(row["seeds"], row["iqm"]) for row in report["settings"]] == [(1, 0.6)]
    assert "half a result" in Path("all/report/summary.md").read_text()


def test_users_names_stay_plain_text(command):
    add_run("[red]50%_*a*|$x$&/=1+1", 0.6)
    assert "[red]50%_*a*|$x$&" in command("qsb-baselines report '[red]50%_*a*|$x$&' --out report")
    assert r"# \[red\]50%\_\*a\*\|\$x\$\&" in Path("report/summary.md").read_text()
    assert (
        r"\caption{{[}red{]}50\%\_*a*\textbar{}\$x\$\&}" in Path("report/summary.tex").read_text()
    )
    assert "\n'=1+1," in Path("report/runs.csv").read_text()


def test_a_users_own_files_are_neither_runs_nor_deleted(command):
    add_run("all/run", 0.6)
    for name in ("config.toml", "curves-2025-final.png", "curves-2.png"):
        Path("all", name).write_text("seed = 1")
    assert command("qsb-baselines report all --out all --json")["skipped"] == {}
    assert [path.name for path in Path("all").glob("curves-*")] == ["curves-2025-final.png"]
