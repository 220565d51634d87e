import csv
import itertools
import json
import os
import re
import shutil
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import qsb_baselines as qb
from learning import STORED
from qsb_baselines.results.aggregate import iqm_interval, mean_interval
from qsb_baselines.results.charts import ORANGE
from qsb_baselines.results.frame import find_runs
from qsb_baselines.results.groups import groups_of
from qsb_baselines.results.tables import number
from qsb_baselines.runs.folder import RunFolder, save_arrays
from qsb_baselines.runs.job import Job, Settings

pytestmark = pytest.mark.slow
SAMPLE = RunFolder(STORED / "format_1/ppo")


def add_run(path, win_rate, resolved=None, curve=None, result=None, **settings):
    """A run with the sample's weights, and other settings and another score."""
    folder = RunFolder(Path(path))
    sample = SAMPLE.read()
    settings = replace(Settings(field_size=2, steps=81920), **settings)
    notes = Job(settings, 1, settings.options | (resolved or {}), settings.steps).notes()
    folder.write_settings(settings)
    if curve:  # It has the win rates by games.
        points = [
            sample.metrics[0] | {"step": at, "games": at, "win_rate": curve[at]} for at in curve
        ]
        notes |= {"steps": max(curve), "games_consumed": max(curve)}
    folder.write_metrics(points if curve else sample.metrics)
    weights = save_arrays(folder.weights, SAMPLE.read_arrays(SAMPLE.weights)[0], notes)
    copied = {key: at for key, at in sample.result.items() if key not in ("format", "checksum")}
    notes |= {"win_rate": win_rate, "seed": settings.seed, "algo": settings.algo, "label": None}
    folder.write_result(copied | notes | (result or {}), weights)
    return folder


@pytest.fixture
def figures(monkeypatch):
    """The figures of a report, in place of their files."""
    drawn = []
    monkeypatch.setattr(
        "qsb_baselines.results.charts.save_for_print", lambda one, *_: drawn.append(one)
    )
    return drawn


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


@pytest.mark.draws
def test_a_report(command):
    for seed, rate in enumerate([0.1, 0.60, 0.62, 0.67, 0.68]):
        add_run(f"all/a{seed}", rate, seed=seed)
    add_run("all/deep/b", 0.7, boxes=(1,), algo="a2c")
    add_run("all/deep/c", 0.8, boxes=(1,), p_high=1.0)
    plain, entangled, perfect = command("qsb-baselines report all --json")["settings"]
    assert (plain["seeds"], plain["iqm"], plain["gap_ceiling"]) == pytest.approx(
        (5, 0.63, 0.63 - 0.6875)
    )
    # Winsorized, the rates are 0.60, 0.60, 0.62, 0.67 and 0.67. Three of them are kept.
    margin = stats.t.ppf(0.975, 2) * (5 * np.var([0.6, 0.6, 0.62, 0.67, 0.67]) / (3 * 2)) ** 0.5
    assert (plain["low"], plain["high"]) == pytest.approx((0.63 - margin, 0.63 + margin))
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


def test_marl_eval_gets_one_grid_of_games(command):
    add_run("all/a", 0.71, curve={0: 0.5, 100: 0.6, 200: 0.7, 300: 0.7, 400: 0.7})
    add_run("all/b", 0.6, curve={0: 0.5, 200: 0.6}, algo="a2c", result={"label": "Mine, new"})
    add_run("all/late", 0.7, curve={300: 0.7, 400: 0.7}, algo="dqn")
    qb.report("all")
    (methods,) = json.loads(Path("all/report/marl-eval.json").read_text())["qsb"].values()
    assert list(methods) == ["ppo", "Mine new"]
    *steps, final = methods["Mine new"]["seed_0"].values()
    counts = [step["step_count"] for step in steps if "step_count" in step]
    assert counts == [100, 200, 300, 400]
    # marl-eval draws point k at k times the mean rise in the counts, the first of which is from 0.
    axis = np.arange(len(steps)) * np.diff(counts, prepend=0).mean()
    assert axis.tolist() == [0, 100, 200, 300, 400]
    assert [step["win_rate"][0] for step in steps] == pytest.approx([0.5, 0.55, 0.6, 0.6, 0.6])
    assert final["win_rate"] == [0.6]
    assert list(methods["ppo"]["seed_0"]) == list(methods["Mine new"]["seed_0"])


def test_the_curves_and_the_papers_table_show_the_iqm_over_seeds(command, figures):
    for seed, rate in enumerate([0.52, 0.60, 0.62, 0.67, 0.68]):
        add_run(f"all/{seed}", rate, seed=seed, curve={0: 0.4 + seed / 100, 100: rate})
    qb.report("all")
    (axes,) = figures[0].axes
    np.testing.assert_allclose(axes.lines[0].get_xydata(), [[0, 0.42], [100, 0.63]])
    band = axes.collections[0].get_paths()[0].vertices
    assert {rate for games, rate in band if games == 100} == {0.52, 0.68}
    table = Path("all/report/methods.tex").read_text()
    (cell,) = re.findall(r"centering ([\d.]+)\D+([\d.]+) to ([\d.]+)\D+untrained ([\d.]+)", table)
    # The winsorized sum of squares is 0.00508, so the margin is 4.3027 √(0.00508 / 6).
    assert cell == ("0.6300", "0.5048", "0.7552", "0.420")


@pytest.mark.parametrize(
    ("means", "spreads"),
    [([0], [1]), ([0] * 7, [1] * 7), ([0, 3], [1, 1]), ([0, 1, 1], [0.2, 0.01, 0.01])],
)
def test_intervals_of_five_seeds_cover_what_they_estimate(means, spreads):
    rng = np.random.default_rng(0)
    trials = rng.normal(np.c_[means], np.c_[spreads], (5000, len(means), 5))
    ends = np.array([mean_interval(samples) for samples in trials])
    assert np.mean((ends[:, 0] <= np.mean(means)) & (np.mean(means) <= ends[:, 1])) >= 0.93
    iqm = stats.trim_mean(trials.ravel(), 0.25)
    ends = np.array([iqm_interval(samples.ravel()) for samples in trials])
    assert np.mean((ends[:, 0] <= iqm) & (iqm <= ends[:, 1])) >= 0.93


@pytest.mark.parametrize("seeds", [2, 4, 8])
def test_the_interval_of_the_iqm_covers_with_other_numbers_of_seeds(seeds):
    trials = np.random.default_rng(0).normal(size=(4000, seeds))
    assert np.mean([low <= 0 <= high for low, high in map(iqm_interval, trials)]) >= 0.925


@pytest.mark.draws
def test_a_control_character_in_a_users_text_is_spelled_out(command):
    add_run("all/run", 0.6, result={"label": "a\x1b[2Jb $x^$", "given": {"prior: c\x1b[31md": ""}})
    for line in ("report all", "train --resume --out all/run"):
        shown = command(f"qsb-baselines {line}")
        assert "\x1b" not in shown
        assert r"c\x1b[31md" in shown
    ElementTree.parse("all/report/curves.svg")


def test_damaged_runs_are_named_and_never_averaged(command):
    add_run("all/good", 0.6)
    damage = {
        "unfinished": lambda run: run.result.unlink(),
        "half a result": lambda run: run.result.write_text('{"format": 1, "win'),
        "another score": lambda run: edit(run.result, '"win_rate": 0.1', '"win_rate": 0.9'),
        "later format": lambda run: edit(run.result, '"format": 4', '"format": 5'),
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
    caption = r"\caption{{[}red{]}50\%\_{*}a{*}\textbar{}\$x\$\&."
    assert caption in Path("report/methods.tex").read_text()
    assert "\n'=1+1," in Path("report/runs.csv").read_text()


def test_a_carriage_return_splits_no_row(command):
    add_run("all/a\rb", 0.6)
    qb.report("all")
    with Path("all/report/runs.csv").open(newline="") as file:
        assert [row["run"] for row in csv.DictReader(file)] == [r"a\rb"]


def test_a_users_own_files_are_neither_runs_nor_deleted(command):
    add_run("all/run", 0.6)
    for name in ("config.toml", "curves-2025-final.png", "curves-2.png"):
        Path("all", name).write_text("seed = 1")
    assert command("qsb-baselines report all --out all --json")["skipped"] == {}
    kept = {path.name for path in Path("all").glob("curves-*")}
    assert kept == {"curves-2025-final.png", "curves-2.png"}


def test_no_figure_outlives_its_runs(command, monkeypatch):
    monkeypatch.setattr("qsb_baselines.results.charts._ON_A_PAGE", 1)
    for noise in (0.0, 0.25):
        add_run(f"all/{noise}", 0.6, channel_noise=noise)
    qb.report("all", "out", x="channel_noise")
    against = Path("out/by-channel_noise.png")
    before = against.read_bytes()
    assert Path("out/curves-2.pdf").exists()

    add_run("all/0.25", 0.55, channel_noise=0.25)
    qb.report("all", "out")
    assert against.read_bytes() != before

    shutil.rmtree("all/0.25")
    qb.report("all", "out")
    assert {path.stem for path in Path("out").glob("*.p??")} == {"curves"}


def test_no_heat_map_outlives_its_game(command):
    for noise, seed in itertools.product((0.0, 0.25), (0, 1)):
        qb.train("seesaw", seed, 1, out=f"all/{noise}/{seed}", field_size=1, channel_noise=noise)
    qb.report("all")
    command("qsb-baselines cross-play all")
    assert Path("all/report/cross-play-2.png").exists()
    shutil.rmtree("all/0.25")
    command("qsb-baselines cross-play all")
    assert {path.stem for path in Path("all/report").glob("*.png")} == {"curves", "cross-play"}


def test_a_learner_has_one_colour_in_a_report_and_the_users_is_orange(command, figures):
    for hidden in (4, 8):
        add_run(f"all/a{hidden}", 0.6, options={"hidden": hidden})
    add_run("all/b", 0.6, algo="a2c")
    add_run("all/c", 0.6, algo="mine:mine", result={"label": "mine", "source_hash": "0"})
    qb.report("all", x="hidden")
    curves, against = (
        {line.get_label(): line.get_color() for line in figure.axes[0].lines} for figure in figures
    )
    assert curves["mine"] == against["mine"] == ORANGE != curves["a2c"] == against["a2c"]


@pytest.mark.draws
def test_only_options_that_were_chosen_and_differ_name_a_learner(command):
    for place, (rate, hidden) in enumerate([(0.1, [8, 4]), (0.2, [8, 4]), (0.2, [2])]):
        options = {"learning_rate": rate, "hidden": hidden, "stages": 5}
        add_run(
            f"all/{place}",
            0.6,
            {"batch_size": place},
            {0: 0.5},
            algo="reinforce",
            options=options,
        )
    add_run("all/other", 0.6, {"learning_rate": 0.3}, {0: 0.5}, algo="codebook")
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


def test_the_win_rate_is_drawn_against_a_setting_between_its_limits(command, figures):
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


def test_a_game_is_named_by_its_unusual_settings(command):
    games = {
        "4 × 4, 1-bit message": {},
        "4 × 4, 2-bit message, noise 0.1": {"comms_size": 2, "channel_noise": 0.1},
    }
    games |= {"4 × 4, 1-bit message, p = 0.0": {"enemy_probability": 0.0}}
    games |= {"2 × 2, 1-bit message, qubit pairs 1": {"field_size": 2, "pairs": 1}}
    for place, game in enumerate(games.values()):
        add_run(f"all/{place}", 0.6, **{"field_size": 4} | game)
    assert {group.game() for group in groups_of(find_runs(Path("all")).runs)} == set(games)


def test_equal_scores_round_alike():
    assert {number(0.66875 + noise, 4) for noise in (-1e-15, 0, 1e-15)} == {"0.6688"}
