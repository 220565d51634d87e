import json
import runpy
import shutil
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import qsb_baselines as qb
import qsb_pettingzoo as qsb
from learning import STORED
from qsb_baselines.learners import find_learner
from qsb_baselines.results import ranking
from qsb_baselines.results.submissions import rank_folders
from qsb_baselines.runs import recording
from qsb_baselines.sweeps.benchmark import Entrant

ROOT = Path(__file__).parents[2]
MINE = """
import pathlib
import qsb_pettingzoo as qsb

pathlib.Path("imported").touch()

def scripted(config, seed, steps, *, extra: int = 0, broken: bool = False):
    yield 0, qsb.strategy("simple", config=config)
    if broken and seed:
        raise KeyError("broken")
    yield steps + extra, qsb.strategy("majority", config=config)

scripted.learns_from, scripted.prior, scripted.plays = "rewards", "majority", "classical"
scripted.label, scripted.coupling, scripted.division = "Vote", "none", "shaped"
"""
TALKS = "classical", "dialogue", "interactive"
TINY = "1x4-2bit-2pairs"  # the task with the fewest fields, whose runs are scored at once


def test_a_learner_plays_every_talk_unless_it_lists_its_tracks():
    def learner(config, seed, steps):
        yield

    def planned():
        return [name for name, task in qsb.tasks().items() if find_learner(learner).can_play(task)]

    assert planned() == [name for name, task in qsb.tasks().items() if task.track in TALKS]
    learner.plays = ["dialogue"]
    assert planned() == list(qsb.tasks("dialogue"))


@pytest.mark.slow
@pytest.mark.parametrize("algo", ["ppo", "a2c", "ippo", "dru", "reinforce", "born", "marginal"])
def test_no_plan_of_a_built_in_learner_is_over_the_budget(algo):
    entrant = Entrant(find_learner(algo), {}, "full")
    played = [name for name, task in qsb.tasks().items() if entrant.learner.can_play(task)]
    assert len(played) == {"dru": 7, "reinforce": 9, "born": 3, "marginal": 18}.get(algo, 20)
    for name in played:
        learner = recording.Recording(entrant.learner, entrant.job(name).settings).learner
        turns = len(learner.config.schedule.turns) if learner.unit == "steps" else 1
        assert learner.config == qsb.tasks()[name].config
        assert learner.steps / turns <= 1.01 * 2**22


def playing(played, claimed):
    """A learner that plays so many games on the batch engine, and reports another number."""

    def learner(config, seed, steps):
        policy = qsb.strategy("majority", config=config)
        yield 0, policy
        env = qsb.batch_env(played, field_size=1)
        env.reset(seed=seed)
        for _ in range(2):
            env.step(np.zeros(played, int))
        yield claimed, policy

    learner.learns_from, learner.division, learner.plays = "rewards", "general", "qubits"
    return learner


@pytest.mark.slow
@pytest.mark.usefixtures("no_pictures")
@pytest.mark.filterwarnings("ignore:.* games but played")
@pytest.mark.parametrize(
    ("played", "claimed", "games", "counted", "note"),
    [
        (2**16, 2**16, 2**16, True, ""),
        (2**17, 100, 2**17, True, "over the budget"),
        (2**15, 2**16, 2**16, False, ""),
        (10, 0, 10, False, ""),
    ],
)
def test_games_are_counted(played, claimed, games, counted, note):
    found = qb.benchmark(playing(played, claimed), "b", TINY, seeds=1, budget="small")
    row = found.query("not stored").iloc[0]
    assert row[["games", "counted", "note"]].tolist() == [games, counted, note]
    assert pd.isna(row["rank"]) == bool(note)


@pytest.mark.slow
@pytest.mark.usefixtures("no_pictures")
def test_a_learner_that_only_yields_the_best_code_closes_no_task():
    def copycat(config, seed, steps):
        yield 0, qsb.strategy("best_classical", config=config)

    copycat.learns_from, copycat.division = "rewards", "general"
    qb.benchmark(copycat, "b", "4x4-4bit")
    (entry,) = [
        entry for entry in rank_folders(["b"], "full")[0].entries if not entry.row["stored"]
    ]
    assert (entry.row["mean"], entry.row["seeds"], entry.is_ranked) == (pytest.approx(1), 5, True)
    assert not entry.closes("4x4-4bit")
    assert not entry.row["counted"]


@pytest.mark.slow
@pytest.mark.usefixtures("in_this_process", "own_modules")
@pytest.mark.draws
def test_a_users_learner_gets_a_row_a_figure_and_a_table(command):
    Path("mine.py").write_text(MINE)
    line = "qsb-baselines benchmark --algo mine:scripted --tasks 4x4-1bit,4x4-2bit --seeds 2"
    shown = command(f"{line} --out b --json")
    mine = next(row for row in shown["leaderboard"] if not row["stored"])
    second = (0.63671875 - 0.5) / 0.150284  # two majorities of eight
    assert mine["mean"] == pytest.approx((1 + second) / 2, abs=1e-5)
    # Each bit of simple gives away one cell of 16.
    assert mine["untrained"] == pytest.approx((1 / 0.09819 + 2 / 0.150284) / 64, abs=1e-5)
    assert mine["by_task"] == pytest.approx({"4x4-1bit": 1, "4x4-2bit": second}, abs=1e-5)
    assert (mine["given"], mine["games"], mine["note"]) == ("prior: majority", 2**22, "")
    assert (mine["learner"], mine["label"], mine["coupling"]) == ("scripted", "Vote", "none")
    assert shown["trial"] == {"classical": "2 of 7 tasks; Vote has 2 of 5 seeds"}
    others = [
        row["mean"] for row in shown["leaderboard"] if row["rank"] and row["division"] == "shaped"
    ]
    assert mine["rank"] == 1 + sum(mean > mine["mean"] for mean in others)
    endings = {path.suffix for path in Path("b/report").glob("leaderboard.*")}
    assert endings == {".csv", ".md", ".png", ".pdf", ".svg"}
    assert r"\textit{Vote}" in Path("b/report/leaderboard-scores.tex").read_text()
    assert "Trial, not a benchmark result" in Path("b/report/leaderboard.svg").read_text()
    assert "_" not in Path("b/report/leaderboard-compact.tex").read_text()


@pytest.mark.slow
@pytest.mark.usefixtures("no_pictures", "own_modules")
def test_several_folders_in_one_table_without_their_code(command):
    Path("mine.py").write_text(MINE.replace('"classical"', '["qubits", "dialogue"]'))
    line = f"qsb-baselines benchmark --algo mine:scripted --tasks {TINY} --seeds 2"
    command(f"{line} --out plain")
    written = {path: path.stat().st_mtime_ns for path in Path().glob("plain/runs/*/result.json")}
    assert ", yours" in command(f"{line} --out plain --resume")
    assert {path: path.stat().st_mtime_ns for path in written} == written
    command(f"{line} --out over --options extra=100000")
    assert "1 run(s) failed" in command(f"{line} --out broken --options broken=true", status=1)
    command(f"{line} --out small --budget small --tasks 4x4-ask1 --seeds 1")
    shutil.copytree("plain", "copy")
    del sys.modules["mine"]
    Path("imported").unlink()

    with pytest.warns(UserWarning, match="skipped scripted-1x4-m2-seed1"):
        found = qb.leaderboard("plain", "over", "broken", "copy", "./plain")
    assert found.query("not stored")[["learner", "label", "note"]].values.tolist() == [
        ["scripted", "Vote [plain]", ""],
        ["scripted", "Vote [copy]", ""],
        ["scripted extra=100000", "Vote, extra = 100000", "over the budget"],
        ["scripted broken=True", "Vote, broken = True", "runs are missing"],
    ]
    trials = found.query("stored").groupby("track")["trial"].first()
    assert (trials["classical"], trials["qubits"]) == ("", "1 of 3 tasks")
    shown = command("qsb-baselines leaderboard small --budget small --json")["leaderboard"]
    (mine,) = [row for row in shown if not row["stored"]]
    assert (mine["track"], mine["games"], mine["note"]) == ("dialogue", 2**16, "")
    printed = command("qsb-baselines leaderboard small --budget small")
    assert "Dialogue track" in printed and "Classical track" not in printed
    assert "Classical track" in command("qsb-baselines leaderboard --budget small")
    assert not Path("imported").exists()
    for folder, words in [("small", "pass --budget small"), ("plain/runs", "not a benchmark")]:
        assert words in command(f"qsb-baselines leaderboard {folder}", status=2)


@pytest.mark.slow
@pytest.mark.usefixtures("no_pictures", "own_modules")
def test_a_folder_holds_one_entry_and_loses_none_of_it(command):
    def mine(**how):
        found = qb.benchmark("mine:scripted", "b", **how).query("not stored")
        return found[["label", "seeds", "note", "trial"]].values.tolist()

    Path("mine.py").write_text(MINE.replace('"classical"', '"qubits"'))
    whole = mine(tasks=[TINY], seeds=3, label="Ours")
    assert whole == [["Ours", 3, "", "1 of 3 tasks, 3 of 5 seeds"]]
    assert mine(tasks=[TINY], seeds=1, resume=True) == whole
    manifest = Path("b/sweep.json").read_text()
    for other in ({"options": {"extra": 1}}, {"budget": "small"}):
        with pytest.raises(ValueError, match="holds runs of another"):
            mine(tasks=[TINY], resume=True, **other)
    with pytest.raises(ValueError, match="holds runs of another"):
        qb.benchmark("born", "b", [TINY])
    with pytest.raises(ValueError, match="holds a benchmark's runs"):
        qb.sweep({"algo": "seesaw", "field_size": 1, "grid": {"seed": [0]}}, "b")
    assert Path("b/sweep.json").read_text() == manifest
    assert mine(tasks=[TINY], seeds=1, options={"extra": 1}, fresh=True)[0][:2] == [
        "Vote, extra = 1",
        1,
    ]


@pytest.mark.slow
@pytest.mark.usefixtures("no_pictures")
@pytest.mark.filterwarnings("ignore:.*skipped")
def test_a_failed_run_costs_the_rank_on_its_own_track_and_cannot_be_dropped():
    def learner(config, seed, steps):
        if config.qubits and seed == 1:
            raise KeyError("broken")
        yield 0, qsb.strategy("majority", config=config)

    learner.learns_from, learner.division = "rewards", "general"
    learner.plays = "boxes", "qubits"
    for seeds in (2, 1):
        found = qb.benchmark(learner, "b", ["2x2-boxes", TINY], seeds, resume=True)
        notes = found.query("not stored").set_index("track")["note"].to_dict()
        assert notes == {"boxes": "", "qubits": "runs are missing"}


@pytest.mark.slow
@pytest.mark.usefixtures("no_pictures")
def test_a_sweep_does_not_pass_as_a_benchmark():
    grid = {"task": [TINY], "seed": [100, 101]}
    qb.sweep({"name": "x on the benchmark", "algo": playing(9, 9), "grid": grid}, "swept")
    with pytest.raises(ValueError, match="not a benchmark folder"):
        qb.leaderboard("swept")


@pytest.mark.parametrize(
    ("name", "budget", "row"),
    [
        (
            "benchmark",
            "small",
            ["Vote, last = best_quantum", 2, "states no division", pytest.approx(1)],
        ),
        (
            "benchmark-without-budget",
            "full",
            ["See-saw, restarts = 1, sweeps = 3", 1, "knows the model", pytest.approx(1)],
        ),
    ],
)
def test_stored_benchmark_folders_are_ranked(name, budget, row):
    found = qb.leaderboard(STORED / "format_2_later" / name, budget=budget).query("not stored")
    assert found[["label", "seeds", "note", "mean"]].values.tolist() == [row]


@pytest.mark.slow
@pytest.mark.usefixtures("no_pictures", "own_modules")
def test_storing_replaces_only_the_same_learner_budget_and_task():
    Path("mine.py").write_text(MINE)
    store = runpy.run_path(str(ROOT / "scripts/store_leaderboard.py"))["store"]
    file = Path("stored.csv")
    before = pd.read_csv(ranking.STORED, keep_default_na=False)
    before.to_csv(file, index=False)
    for folder, steps, seeds in [("a", 2**16, 5), ("a", 2**22, 5), ("b", 2**15, 5), ("c", 9, 1)]:
        for seed in range(seeds):
            out = f"{folder}/{steps}-{seed}"
            qb.train("mine:scripted", seed, steps, out=out, config=qsb.tasks()[TINY].config)
    for folder in "abc":
        store([Path(folder)], file)
    after = pd.read_csv(file, keep_default_na=False)
    pd.testing.assert_frame_equal(after[: len(before)], before)
    added = after[len(before) :].groupby(["learner", "label", "budget", "games"]).size()
    assert added.to_dict() == {
        ("scripted", "Vote", "full", 2**22): 5,
        ("scripted", "Vote", "small", 2**15): 5,
    }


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
        ("--algo mine:scripted --tasks 4x4-ask1", "plays only classical"),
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
    in_python = qb.train("dru", steps=1, task="4x4-4bit", channel_noise=0.1)
    assert in_python.score.win_rate == result["win_rate"]
    assert qb.load_policy(result["folder"]).config == qsb.tasks()["4x4-4bit-noisy"].config
    grid = {"algo": "ippo", "steps": 1, "grid": {"task": ["4x4-2bit", "2x2-boxes"]}}
    assert qb.sweep(grid, "swept")[["comms_size", "boxes"]].values.tolist() == [[2, ""], [1, "2,1"]]


@pytest.mark.slow
@pytest.mark.usefixtures("in_this_process")
@pytest.mark.draws
def test_cross_play_of_a_folder(command):
    grid = {"seed": [0, 1], "algo": ["dru", "ippo"], "comms_size": [1, 2]}
    qb.sweep({"field_size": 2, "steps": 4096, "grid": grid}, "swept")
    one, two = command("qsb-baselines cross-play swept --json")["games"]
    assert one["names"] == ["DIAL, seed 0", "DIAL, seed 1", "IPPO, seed 0", "IPPO, seed 1"]
    runs = sorted(Path("swept/runs").glob("*-m2-*"))
    pair = {qsb.ALICE: qb.load_policy(runs[1]), qsb.BOB: qb.load_policy(runs[2])}
    assert two["win_rates"][1][2] == pytest.approx(qsb.evaluate(pair).win_rate)
    own = [json.loads((run / "result.json").read_text())["win_rate"] for run in runs]
    assert two["means"][0]["together"] == pytest.approx(np.mean(own[:2]))
    assert two["means"][1]["crossed"] == pytest.approx(np.array(two["win_rates"])[:2, 2:].mean())
    assert len(pd.read_csv("swept/report/cross-play.csv")) == 32
    assert Path("swept/report/cross-play-2.pdf").exists()
    assert "no two finished runs" in command(f"qsb-baselines cross-play {runs[0]}", status=2)
