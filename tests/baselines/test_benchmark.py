import dataclasses
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import qsb_baselines as qb
import qsb_pettingzoo as qsb
from qsb_baselines.experiments import leaderboard as board
from qsb_baselines.learners import built_in
from qsb_baselines.storage.given import Given, describe_given

MINE = """
import qsb_pettingzoo as qsb

def scripted(config, seed, steps, *, extra: int = 0, broken: bool = False):
    yield 0, lambda seen: 0 * seen[:, 0].astype(int)
    if broken and seed:
        raise KeyError("broken")
    yield steps + extra, qsb.strategy("majority", config=config)

scripted.learns_from, scripted.prior, scripted.plays = "rewards", "majority", "classical"
"""


def runs_of(learner, scores, games=2**22, learns_from="rewards"):
    """Runs with these scores, by task."""
    return pd.DataFrame(
        {"learner": learner, "stored": True, "version": 1, "learns_from": learns_from}
        | dataclasses.asdict(Given())
        | {"task": name, "games": games, "seed": seed, "exact": True, "complete": True}
        | {"untrained": task.floor, "win_rate": task.floor + score * (task.reference - task.floor)}
        for name, own in scores.items()
        for task in [qsb.tasks()[name]]
        for seed, score in enumerate(own)
    )


def test_ranks_and_the_reasons_for_none():
    both = ["4x4-2bit", "4x4-1bit-biased"]
    runs = pd.concat(
        [
            runs_of("second", {both[0]: [0.0, 0.5], both[1]: [0.7, 0.9]}),
            runs_of("first", {both[0]: [0.8, 0.8], both[1]: [1.0, 1.0]}),
            runs_of("greedy", dict.fromkeys(both, (1, 1)), games=2**22 + 1),
            runs_of("oracle", dict.fromkeys(both, (1, 1)), 10**9, "model"),
            runs_of("choosy", {both[1]: [1, 1]}),
            runs_of("crashed", {both[0]: [0.5], both[1]: [1, 1]}).assign(complete=False),
        ]
    )
    rows = board.standings(runs, both).set_index("learner")
    assert rows["rank"].dropna().to_dict() == {"first": 1, "second": 2}
    assert rows["note"][2:].to_dict() == {
        "greedy": "over the budget",
        "choosy": "1 of 2 tasks",
        "crashed": "runs are missing",
        "oracle": "knows the model",
    }
    assert rows.loc["second", ["iqm", "untrained"]].tolist() == pytest.approx([0.6, 0])
    # Seeds are resampled within each task: the middle two lie between (0, 0.7) and (0.5, 0.9).
    assert rows.loc["second", ["low", "high"]].tolist() == pytest.approx([0.35, 0.7])
    assert rows.loc["first", ["low", "high"]].tolist() == pytest.approx([0.9, 0.9])


@pytest.mark.parametrize(
    ("scores", "changes", "closed"),
    [
        ([1] * 5, {}, True),
        ([0.98] * 5, {}, False),
        ([1] * 4, {}, False),
        ([1] * 5, {"complete": False}, False),
        ([1] * 5, {"games": 2**23}, False),
        ([1] * 5, {"learns_from": "model"}, False),
        ([1] * 5, {"learns_from": "unstated"}, False),
        ([1] * 5, {"untrained": 0.7332}, False),
    ],
)
def test_only_a_fit_entry_closes_a_task(scores, changes, closed):
    names, runs = ["4x4-4bit"], runs_of("mine", {"4x4-4bit": scores}).assign(**changes)
    assert board.open_tasks(runs, names) == ([] if closed else names)


def test_a_prior_is_never_read_as_anything_else():
    runs = [Given(prior="a; 9 restarts"), Given(prior="a; 9 restarts", restarts=2)]
    assert describe_given(runs) == "prior: a; 9 restarts; up to 2 restarts"


def test_the_stored_runs_are_of_todays_learners_within_the_budget():
    runs, tasks = board.stored_runs(), qsb.tasks()
    played = runs.groupby("learner")["task"].nunique().to_dict()
    assert played.pop("seesaw") >= 8
    assert played == dict.fromkeys(["ppo", "ippo", "mappo"], 12) | dict.fromkeys(
        ["gumbel", "dru", "codebook"], 7
    ) | {"reinforce": 9, "born": 3}
    for (learner, name), own in runs.groupby(["learner", "task"]):
        kind = built_in(learner)
        assert own["seed"].tolist() == [0, 1, 2, 3, 4]
        assert {*zip(own["version"], own["learns_from"], strict=True)} == {
            (kind.version, kind.learns_from)
        }
        assert kind.learns_from == "model" or own["games"].max() <= 2**22
        assert own["win_rate"].max() <= tasks[name].ceiling + 1e-7
    rows = qb.leaderboard()
    assert (rows["rank"].isna() == (rows["learns_from"] == "model")).all()


@pytest.mark.slow
@pytest.mark.parametrize("algo", ["ppo", "a2c", "ippo", "dru", "reinforce", "born"])
def test_no_plan_of_a_built_in_learner_is_over_the_budget(algo):
    from qsb_baselines.experiments.benchmarking import _plans
    from qsb_baselines.training.record import Recording

    plans = _plans(built_in(algo), None, {})
    assert len(plans) == {"dru": 7, "reinforce": 9, "born": 3}.get(algo, 12)
    for name, planned in plans.items():
        learner = Recording(planned.learner, planned.job).learner
        turns = len(learner.config.schedule.turns) if learner.unit == "steps" else 1
        assert (learner.config, learner.steps / turns <= 2**22) == (qsb.tasks()[name].config, True)


@pytest.mark.slow
@pytest.mark.usefixtures("in_this_process", "own_modules")
def test_a_users_learner_gets_a_row_a_figure_and_a_table(command):
    Path("mine.py").write_text(MINE)
    line = "qsb-baselines benchmark --algo mine:scripted --tasks 4x4-1bit,4x4-2bit --seeds 2"
    shown = command(f"{line} --out b --json")
    mine = next(row for row in shown["leaderboard"] if not row["stored"])
    second = (0.63671875 - 0.5) / 0.150284  # two majorities of eight
    assert (mine["iqm"], mine["untrained"]) == pytest.approx(((1 + second) / 2, 0), abs=1e-5)
    assert (mine["given"], mine["games"], mine["note"]) == ("prior: majority", 2**22, "")
    others = [row["iqm"] for row in shown["leaderboard"] if row["rank"]]
    assert mine["rank"] == 1 + sum(iqm > mine["iqm"] for iqm in others)
    endings = {path.suffix for path in Path("b/report").glob("leaderboard.*")}
    assert endings == {".csv", ".md", ".tex", ".png", ".pdf", ".svg"}
    assert "scripted (yours)" in Path("b/report/leaderboard.tex").read_text()

    written = {path: path.stat().st_mtime_ns for path in Path("b/runs").glob("*/result.json")}
    assert "scripted (yours)" in command(f"{line} --out b")
    assert {path: path.stat().st_mtime_ns for path in written} == written

    one = {"tasks": ["4x4-1bit"], "seeds": 1, "options": {"extra": 1}}
    over = qb.benchmark("mine:scripted", "over", **one).query("not stored").iloc[0]
    assert (over["learner"], over["note"]) == ("scripted extra=1", "over the budget")
    assert pd.isna(over["rank"])

    failed = command(f"{line} --out c --options broken=true --json", status=1)
    mine = next(row for row in failed["leaderboard"] if not row["stored"])
    assert (len(failed["failed"]), mine["rank"], mine["note"]) == (2, None, "runs are missing")


@pytest.mark.slow
@pytest.mark.usefixtures("own_modules")
@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--algo gumbel --tasks 4x4-box", "the task 4x4-box: gumbel has no gradient"),
        ("--algo ippo --tasks 4x4-3bit", "4x4-"),
        ("--algo ippo --seeds 0", "seeds"),
        ("--algo ippo --options entropy=1", "entropy"),
        ("--algo ippo --options symbol_bits=2", "symbol_bits must divide"),
        ("--algo mine:scripted --tasks 4x4-1pair", "plays only classical"),
    ],
)
def test_refusals_write_nothing(command, flags, words):
    Path("mine.py").write_text(MINE)
    assert words in command(f"qsb-baselines benchmark {flags} --out b", status=2)
    assert not Path("b").exists()


@pytest.mark.slow
@pytest.mark.usefixtures("in_this_process")
def test_tasks_in_train_and_in_a_sweep(command):
    result = command("qsb-baselines train --algo dru --task 4x4-4bit-noisy --steps 1 --json")
    assert qb.load_policy(result["folder"]).config == qsb.tasks()["4x4-4bit-noisy"].config
    grid = {"algo": "ippo", "steps": 1, "grid": {"task": ["4x4-2bit", "2x2-boxes"]}}
    assert qb.sweep(grid, "swept")[["comms_size", "boxes"]].values.tolist() == [[2, ""], [1, "2,1"]]


@pytest.mark.slow
@pytest.mark.usefixtures("in_this_process")
def test_cross_play_of_a_folder(command):
    grid = {"seed": [0, 1], "algo": ["dru", "ippo"], "comms_size": [1, 2]}
    qb.sweep({"field_size": 2, "steps": 4096, "grid": grid}, "swept")
    one, two = command("qsb-baselines cross-play swept --json")["games"]
    assert one["names"] == ["dru, seed 0", "dru, seed 1", "ippo, seed 0", "ippo, seed 1"]
    runs = sorted(Path("swept/runs").glob("*-m2-*"))
    pair = {qsb.ALICE: qb.load_policy(runs[1]), qsb.BOB: qb.load_policy(runs[2])}
    assert two["win_rates"][1][2] == pytest.approx(qsb.evaluate(pair).win_rate)
    own = [json.loads((run / "result.json").read_text())["win_rate"] for run in runs]
    assert two["means"][0]["together"] == pytest.approx(np.mean(own[:2]))
    assert two["means"][1]["crossed"] == pytest.approx(np.array(two["win_rates"])[:2, 2:].mean())
    assert len(pd.read_csv("swept/report/cross-play.csv")) == 32
    assert Path("swept/report/cross-play-2.pdf").exists()
    assert "no two finished runs" in command(f"qsb-baselines cross-play {runs[0]}", status=2)
