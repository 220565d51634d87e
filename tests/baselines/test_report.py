import csv
import json
import os
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import qsb_baselines as qb
from qsb_baselines.results.frame import collect
from qsb_baselines.results.naming import game_name
from qsb_baselines.results.summary import groups_of
from qsb_baselines.results.tables import rounded
from qsb_baselines.runs.arrays import load_arrays, save_arrays
from qsb_baselines.runs.folder import RunFolder
from qsb_baselines.runs.job import Job

pytestmark = pytest.mark.slow
SAMPLE = RunFolder(Path(__file__).with_name("stored") / "format_1" / "ppo")


def add_run(path, win_rate, resolved=None, **settings):
    """A run with the sample's curve and weights, and other settings and another score."""
    folder, sample = RunFolder(Path(path)), SAMPLE.read()
    job = replace(Job(field_size=2, steps=81920), **settings)
    folder.write_job(job)
    folder.write_metrics(sample.metrics)
    scored = {"win_rate": win_rate, "seed": job.seed, "settings": job.table(), "algo": job.algo}
    scored |= {"format": 2, "options": job.options | (resolved or {})}
    weights = save_arrays(folder.weights, load_arrays(SAMPLE.weights)[0], settings=job.table())
    folder.write_result(sample.result | scored, weights)
    return folder


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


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

    assert (plain["ceiling_kind"], entangled["ceiling_kind"]) == (
        "classical_bound",
        "quantum_bound",
    )

    out = Path("all/report")
    assert "| 0.7500 | -0.0500 | quantum |" in (out / "summary.md").read_text()
    frame, stored = qb.report("all"), pd.read_csv(out / "summary.csv")
    assert list(frame) == list(stored)
    np.testing.assert_allclose(frame["iqm"], stored["iqm"])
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
        "another score": lambda run: edit(run.result, '"win_rate": 0.1', '"win_rate": 0.9'),
        "later format": lambda run: edit(run.result, '"format": 2', '"format": 3'),
        "another point": lambda run: edit(run.metrics, "81920,0.6875", "81920,0.6876"),
        "zeroed weights": lambda run: run.weights.write_bytes(
            run.weights.read_bytes()[:-64] + bytes(64)
        ),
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
    caption = r"\caption{{[}red{]}50\%\_{*}a{*}\textbar{}\$x\$\&}"
    assert caption in Path("report/summary.tex").read_text()
    assert "\n'=1+1," in Path("report/runs.csv").read_text()


def test_a_carriage_return_splits_no_row(command):
    add_run("all/a\rb", 0.6)
    qb.report("all")
    with Path("all/report/runs.csv").open(newline="") as file:
        assert [row["run"] for row in csv.DictReader(file)] == ["a\rb"]


def test_a_users_own_files_are_neither_runs_nor_deleted(command):
    add_run("all/run", 0.6)
    for name in ("config.toml", "curves-2025-final.png", "curves-2.png"):
        Path("all", name).write_text("seed = 1")
    assert command("qsb-baselines report all --out all --json")["skipped"] == {}
    assert [path.name for path in Path("all").glob("curves-*")] == ["curves-2025-final.png"]


def test_only_options_that_were_chosen_and_differ_name_a_learner(command):
    for number, (rate, hidden) in enumerate([(0.1, [8, 4]), (0.2, [8, 4]), (0.2, [2])]):
        options = {"learning_rate": rate, "hidden": hidden, "stages": 5}
        add_run(f"all/{number}", 0.6, {"batch_size": number}, algo="reinforce", options=options)
    add_run("all/other", 0.6, {"learning_rate": 0.3}, algo="codebook")
    frame = qb.report("all", x="learning-rate")
    assert list(frame)[:3] == ["algo", "learning_rate", "hidden"]
    assert Path("all/report/by-learning_rate.png").exists()
    (learners,) = json.loads(Path("all/report/marl-eval.json").read_text())["qsb"].values()
    assert list(learners) == [  # marl-eval refuses a comma in a name
        "reinforce learning_rate=0.1 hidden=8+4",
        "reinforce learning_rate=0.2 hidden=8+4",
        "reinforce learning_rate=0.2 hidden=2",
        "codebook",
    ]
    assert "x must vary" in command("qsb-baselines report all --x stages", status=2)


def test_the_win_rate_is_drawn_against_a_setting_between_its_limits(command, monkeypatch):
    figures = []
    monkeypatch.setattr(
        "qsb_baselines.results.charts.save_for_print", lambda drawn, *_: figures.append(drawn)
    )
    for noise, rate in [(0.25, 0.6), (0.0, 0.7)]:
        add_run(f"all/{noise}", rate, channel_noise=noise, boxes=(1,))
    command("qsb-baselines report all --x channel_noise")
    lines = {line.get_label(): line.get_xydata().tolist() for line in figures[1].axes[0].lines}
    assert lines == {
        "ppo": [[0, 0.7], [0.25, 0.6]],
        "proven ceiling": [[0, 0.75], [0.25, 0.625]],
        "best stored classical code": [[0, 0.6875], [0.25, 0.59375]],
        "no message": [[0, 0.5], [0.25, 0.5]],
    }


def test_names_that_are_not_utf_8(command):
    latin = os.fsdecode("café".encode("latin-1"))
    add_run(f"{latin}/{latin}", 0.6)
    add_run(f"{latin}/{latin}2", 0.6, seed=1).result.unlink()
    report = command(f"qsb-baselines report {latin} --json")
    assert report["skipped"] == {r"caf\xe92": "it is unfinished"}
    assert r"caf\xe9," in Path(latin, "report/runs.csv").read_text()


@pytest.mark.parametrize(
    ("key", "values", "game"),
    [("field_width", [1, 2, 3], {}), ("pairs", [0, 1], {}), ("visibility", [0.5, 1], {"pairs": 1})],
)
def test_a_swept_value_that_is_also_the_default_is_shown(command, key, values, game):
    for value in values:
        add_run(f"all/{value}", 0.6, **{key: value}, **game)
    assert qb.report("all")[key].tolist() == values


def test_among_many_settings_a_game_is_named_by_its_unusual_ones(command):
    games = {
        "4 × 4, 1 bit": {},
        "4 × 4, 2 bits, noise 0.1": {"comms_size": 2, "channel_noise": 0.1},
    }
    games |= {"4 × 4, 1 bit, p = 0.0": {"enemy_probability": 0.0}}
    games |= {"2 × 2, 1 bit, 1 qubit pair": {"field_size": 2, "pairs": 1}}
    for number, game in enumerate(games.values()):
        add_run(f"all/{number}", 0.6, **{"field_size": 4} | game)
    assert {game_name(group) for group in groups_of(collect(Path("all")).runs)} == set(games)


def test_equal_scores_round_alike():
    assert {rounded(0.66875 + noise) for noise in (-1e-15, 0, 1e-15)} == {"0.6688"}
