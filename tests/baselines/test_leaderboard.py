import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import qsb_baselines as qb
import qsb_pettingzoo as qsb
from qsb_baselines.learners import BUILT_IN, find_learner
from qsb_baselines.results import leaderboard, leaderboard_figure, ranking
from qsb_baselines.results.aggregate import given_to
from qsb_baselines.runs.earlier_defaults import declared
from qsb_baselines.runs.recording import Recording
from qsb_baselines.sweeps.benchmark import Entrant
from qsb_pettingzoo.theory.tasks import TRACKS

ROOT = Path(__file__).parents[2]
GAMES = {"full": 2**22, "small": 2**16}


def runs_of(learner, scores, games=2**22, learns_from="rewards", division="general"):
    """Runs with these scores, by task."""
    return pd.DataFrame(
        {"learner": learner, "label": learner.title(), "stored": False, "folder": "", "version": 1}
        | {"learns_from": learns_from, "coupling": "none", "counted": True}
        | {"division": division, "curve": []}
        | {"given": {}, "tries": 1}
        | {"task": name, "games": games, "seed": seed, "exact": True, "complete": True}
        | {"untrained": task.floor, "win_rate": task.floor + score * (task.reference - task.floor)}
        for name, own in scores.items()
        for task in [qsb.tasks()[name]]
        for seed, score in enumerate(own)
    )


def standings(runs, names, budget="full"):
    return ranking.standings(ranking.rank(runs, names, budget)).set_index("learner")


def test_ranks_and_the_reasons_for_none():
    both = ["4x4-2bit", "4x4-1bit-biased"]
    runs = pd.concat(
        [
            runs_of("second", {both[0]: [0.0, 0.5], both[1]: [0.7, 0.9]}),
            runs_of("first", {both[0]: [0.8, 0.8], both[1]: [1.0, 1.0]}, games=4_236_247),
            runs_of("greedy", dict.fromkeys(both, (1, 1)), games=4_236_248),  # 1.01 * 2**22
            runs_of("oracle", dict.fromkeys(both, (1, 1)), 10**9, "model"),
            runs_of("silent", dict.fromkeys(both, (1, 1)), learns_from="unstated"),
            runs_of("choosy", {both[1]: [1, 1]}),
            runs_of("crashed", {both[0]: [0.5], both[1]: [1, 1]}).assign(complete=False),
        ]
    )
    found = standings(runs, both)
    assert found["rank"].dropna().to_dict() == {"first": 1, "second": 2}
    assert found["note"][2:].to_dict() == {
        "greedy": "over the budget",
        "silent": "does not state what it learns from",
        "choosy": "1 of 2 tasks",
        "crashed": "runs are missing",
        "oracle": "knows the model",
    }
    assert standings(runs, both, "small")["rank"].isna().all()
    second = found.loc["second"]
    assert second[["iqm", "untrained"]].tolist() == pytest.approx([0.6, 0])
    assert second[["mean", "worst_task"]].tolist() == pytest.approx([0.525, 0.25])
    assert found.loc["crashed", "mean"] == pytest.approx(0.75)  # Each task has the same weight.
    # The tasks' variances are 1/8 and 1/50, so their means have 1/16 and 1/100.
    freedom = (1 / 16 + 1 / 100) ** 2 / (1 / 16**2 + 1 / 100**2)
    margin = stats.t.ppf(0.975, freedom) * (1 / 16 + 1 / 100) ** 0.5 / 2
    ends = second[["mean_low", "mean_high"]].tolist()
    assert ends == pytest.approx([0.525 - margin, 0.525 + margin])
    assert found.loc["first", ["mean_low", "mean_high"]].tolist() == pytest.approx([0.9, 0.9])


def test_each_division_is_ranked_by_itself_and_a_wired_entry_not_at_all():
    names = ["4x4-ask1"]
    scores = {"general": 0.3, "shaped": 1.0, "wired": 1.0, "unstated": 1.0}
    runs = [runs_of(name, {names[0]: [at] * 5}, division=name) for name, at in scores.items()]
    runs.append(runs_of("weak", {names[0]: [0.5] * 5}, division="shaped"))
    (track,) = ranking.rank(pd.concat(runs[::-1]), names, "full")
    assert [(e.row["learner"], e.row["rank"], e.row["note"]) for e in track.entries] == [
        ("general", 1, ""),
        ("shaped", 1, ""),
        ("weak", 2, ""),
        ("unstated", None, "states no division"),
        ("wired", None, "wired"),
    ]
    assert track.open_tasks == {"general": names, "shaped": [], "independent": names}
    bold = re.findall(r"\\textit{(\w+)}.*textbf{(.*?)}", leaderboard.scores_table(track))
    assert bold == [("General", "0.300"), ("Shaped", "1.000")]


def test_independent_methods_have_a_rank_and_open_tasks_of_their_own():
    names = ["4x4-ask1"]
    methods = {
        "critic": (1.0, {"coupling": "critic"}),
        "labels": (0.9, {"learns_from": "labels"}),
        "shaped": (1.0, {"division": "shaped"}),
        "greedy": (1.0, {"games": 2**23}),
        "unsaid": (0.8, {"coupling": "unstated"}),
        "weights": (0.7, {"coupling": "weights"}),
        "apart": (0.6, {}),
    }
    runs = [
        runs_of(name, {names[0]: [at] * 5}).assign(**how) for name, (at, how) in methods.items()
    ]
    found = standings(pd.concat(runs), names)
    assert set(found.query("independent").index) == {"weights", "apart", "greedy"}
    assert found["independent_rank"].dropna().to_dict() == {"weights": 1, "apart": 2}
    assert found.loc[["weights", "apart"], "rank"].tolist() == [4, 5]
    (track,) = ranking.rank(pd.concat(runs), names, "full")
    assert track.open_tasks == {"general": [], "shaped": [], "independent": names}


@pytest.mark.parametrize(
    ("algo", "options", "task", "division"),
    [
        ("ippo", {}, "4x4-1bit", "shaped"),
        ("ippo", {"bob": "plain"}, "4x4-ask1", "general"),
        ("ippo", {"bob": "plain"}, "2x2-boxes", "shaped"),
        ("mappo", {"bob": "plain"}, "4x4-1bit", "general"),
        ("mappo", {"bob": "plain", "critic_inputs": "crossed"}, "4x4-1bit", "shaped"),
        ("ppo", {}, "4x4-1bit", "shaped"),  # Its Bob is plain here, but not on the whole track.
        ("ppo", {"bob": "plain"}, "4x4-2bit", "general"),
        ("dqn", {}, "4x4-1bit", "general"),
        ("dqn", {"imitate": "majority"}, "4x4-1bit", "wired"),
        ("reinforce", {}, "4x4-1bit", "shaped"),
        ("reinforce", {}, "2x2-boxes", "wired"),  # It is given the pad.
        ("born", {}, "4x4-1pair", "shaped"),
        ("seesaw", {}, "4x4-1bit", "wired"),
    ],
)
def test_the_division_of_a_built_in_learner(algo, options, task, division):
    kind = find_learner(algo)
    job = Entrant(kind, options, "full").job(task)
    stated = Recording(kind, job.settings).learner.declared(job.settings.options)
    assert stated["division"] == division
    # A run from before learners stated these gets the same ones as it is read.
    upgraded = declared(job.notes() | {"algo": algo, "prior": kind.prior, "division": None})
    stated["given"].pop("signalling bias", None)  # No such run had a bias.
    stated["given"].pop("listening bias", None)
    assert upgraded.items() <= stated.items()


@pytest.mark.parametrize("budget", GAMES)
@pytest.mark.parametrize("algo", ["ippo", "mappo", "gumbel", "dru", "ppo", "dqn", "marginal"])
def test_a_general_learner_has_one_setting_for_a_whole_track(algo, budget):
    entrant = Entrant(find_learner(algo), {} if algo == "marginal" else {"bob": "plain"}, budget)
    for track in {*TRACKS} - {"boxes", "qubits"}:
        played = [name for name, task in qsb.tasks(track).items() if entrant.learner.can_play(task)]
        options = [entrant.job(task).options for task in played]
        # SB3's rollout is a number of whole games, and the talks of a track may differ in length.
        assert len({repr(each | {"rollout": 0}) for each in options}) <= 1, track


def test_the_curves_of_a_track_are_mean_scores_over_seeds_and_tasks(monkeypatch):
    drawn = []
    monkeypatch.setattr(leaderboard_figure, "save_for_print", lambda one, *_: drawn.append(one))
    (entry,) = (track := uneven_track()).entries
    entry.runs["curve"] = [
        [{"games": 0, "win_rate": run.untrained}, {"games": 2**22, "win_rate": run.win_rate}]
        for run in entry.runs.itertuples()
    ]
    leaderboard_figure.save_track_curves(Path(), track)
    for axes, last in zip(drawn[0].axes, [0.5, 0.2, 0.7, 0.6], strict=True):
        games, scores = axes.lines[0].get_data()
        assert scores == pytest.approx(last * games / 2**22)


def test_a_failed_task_that_the_iqm_hides_costs_the_first_rank():
    names = list(qsb.tasks("dialogue"))
    uneven = runs_of("uneven", dict.fromkeys(names, (1,) * 5) | {names[0]: [0] * 5})
    runs = pd.concat([uneven, runs_of("even", dict.fromkeys(names, (0.9,) * 5))])
    found = standings(runs, names)
    assert found[["rank", "trial"]].values.tolist() == [[1, ""], [2, ""]]
    scores = found.loc["uneven", ["iqm", "mean", "mean_low", "mean_high", "worst_task"]]
    assert scores.tolist() == pytest.approx([1, 0.8, 0.8, 0.8, 0])
    assert found["advantage"].isna().all()
    table = leaderboard.compact_table(*ranking.rank(runs, names, "full"))
    assert re.findall(r"\\textit{(\w+)}.*textbf{(.*?)}", table) == [("Even", "0.900")]
    assert "Trial" not in table


def uneven_track():
    """Scores whose mean, 0.5, differs from their IQM, 0.52, and from every untrained score."""
    scores = {"4x4-ask1": [0.1, 0.2, 0.3], "4x4-ask2": [0.6, 0.7, 0.8], "4x4-ask4": [0.3, 0.8, 0.7]}
    (track,) = ranking.rank(runs_of("mine", scores), list(scores), "full")
    return track


def numbers_in(table):
    (line,) = [line for line in table.splitlines() if "Mine" in line and "&" in line]
    return re.findall(r"\d\.\d+", line.partition("&")[2])


def welch_margin():
    variances = np.array([0.01, 0.01, 0.07]) / 3
    freedom = 2 * variances.sum() ** 2 / (variances**2).sum()
    return stats.t.ppf(0.975, freedom) * variances.sum() ** 0.5 / 3


def test_the_papers_tables_show_the_trained_means_and_the_interval_of_the_mean():
    assert numbers_in(leaderboard.scores_table(uneven_track())) == ["0.200", "0.700", "0.600"]
    ends = [f"{0.5 + sign * welch_margin():.3f}" for sign in (-1, 1)]
    assert numbers_in(leaderboard.compact_table(uneven_track())) == [
        "0.00",
        "0.500",
        *ends,
        "0.200",
    ]


def test_the_figure_shows_the_trained_means_and_the_interval_of_the_mean(monkeypatch):
    drawn = []
    monkeypatch.setattr(leaderboard_figure, "save_for_print", lambda one, *_: drawn.append(one))
    leaderboard_figure.save_leaderboard(Path(), [uneven_track()])
    (axes,) = drawn[0].axes

    def marks(meaning):
        return [line.get_xdata()[0] for line in axes.lines if line.get_label() == meaning]

    assert marks("mean, with its 95% interval") == pytest.approx([0.5])
    assert marks("one task") == pytest.approx([0.2, 0.7, 0.6])
    assert marks("before training") == pytest.approx([0])
    (bar,) = axes.collections[0].get_segments()
    assert bar[:, 0] == pytest.approx([0.5 - welch_margin(), 0.5 + welch_margin()])
    assert axes.texts[0].get_text().startswith("0.500 (")


def test_the_advantage_is_0_for_classical_play_and_1_at_the_reference():
    # Majority wins 11/16 on four cells, and the task's floor and reference are 1/2 and 3/4.
    runs = runs_of("mine", {"4x4-box": [1, 1], "2x2-boxes": [0.75, 0.75]})
    assert standings(runs, qsb.tasks("boxes"))["advantage"].item() == pytest.approx(0.5)


def test_every_table_marks_a_trial_with_its_numbers(capsys):
    names = ["4x4-1bit", "4x4-2bit"]
    mine = runs_of("a method with a name that goes on and on", dict.fromkeys(names, (1,)))
    tracks = ranking.rank(pd.concat([ranking.stored_runs("full"), mine]), names, "full")
    trials = ranking.standings(tracks).groupby("stored")["trial"].unique().map(list).to_dict()
    assert trials == {False: ["2 of 7 tasks, 1 of 5 seeds"], True: ["2 of 7 tasks"]}
    leaderboard.print_track(*tracks)
    printed = capsys.readouterr().out
    assert max(map(len, printed.splitlines())) <= 100
    tables = leaderboard.compact_table, leaderboard.scores_table
    shown = [(printed, 2), (leaderboard.track_as_markdown(*tracks), 2)]
    shown += [(table := write(*tracks), table.count("caption")) for write in tables]
    for page, count in shown:
        marks = re.findall(r"Trial.*?2 of 7 tasks;.*?1 of 5 seeds", " ".join(page.split()))
        assert len(marks) == count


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
        ([1] * 5, {"division": "wired"}, False),
        ([1] * 5, {"division": "unstated"}, False),
    ],
)
def test_only_a_fit_entry_closes_a_task(scores, changes, closed):
    names, runs = ["4x4-4bit"], runs_of("mine", {"4x4-4bit": scores}).assign(**changes)
    (track,) = ranking.rank(runs, names, "full")
    general = [] if closed else names
    assert track.open_tasks == {"general": general, "shaped": names, "independent": general}


def test_a_prior_is_never_read_as_anything_else():
    runs = runs_of("mine", {"4x4-1bit": [1, 1]}).assign(tries=[1, 2])
    runs["given"] = [{"prior: a; 9 restarts": "built in: a; 9 restarts"}] * 2
    assert list(given_to(runs)) == ["prior: a; 9 restarts", "up to 2 restarts"]


def test_whatever_is_stored_is_whole_and_of_todays_learners():
    runs = pd.read_csv(ranking.STORED, keep_default_na=False)
    tasks = qsb.tasks()
    assert len(runs) >= 400
    for (learner, budget, task), own in runs.groupby(["learner", "budget", "task"]):
        assert own["seed"].tolist() == [0, 1, 2, 3, 4]
        if (name := learner.split()[0]) in BUILT_IN:
            kind = find_learner(name)
            stated = own[["version", "learns_from", "coupling"]].drop_duplicates().values.tolist()
            assert stated == [[kind.version, kind.learns_from, kind.coupling]]
            assert own["label"].str.startswith(kind.label).all()
        else:  # An example may need a framework that is not installed, so it is only read.
            sources = (file.read_text() for file in ROOT.glob("examples/*.py"))
            (source,) = (text for text in sources if f"\ndef {name}(" in text)
            assert {*own["version"]} == {int(*re.findall(r"version ?= ?(\d+)", source) or [1])}
        assert {*own["learns_from"]} == {"model"} or own["games"].max() <= 1.01 * GAMES[budget]
        assert "unstated" not in {*own["learns_from"], *own["coupling"]}
        margin = 1e-7 if own["exact"].all() else 1e-3
        assert own["win_rate"].max() <= tasks[task].ceiling + margin


def test_the_three_ppos_stand_on_both_tracks_of_both_budgets():
    for budget in GAMES:
        ranked = qb.leaderboard(budget=budget).dropna(subset="rank")
        for track in ("classical", "dialogue"):
            assert {*ranked.query("track == @track")["learner"]} >= {"ippo", "mappo", "ppo"}, track


@pytest.mark.parametrize(("worst", "is_off"), [(-0.45, False), (-0.8, True)])
@pytest.mark.draws
def test_the_figure_explains_only_the_markers_that_it_draws(worst, is_off, tmp_path):
    scores = {"4x4-ask1": [1], "4x4-ask2": [worst]}
    leaderboard_figure.save_leaderboard(
        tmp_path, ranking.rank(runs_of("mine", scores), [*scores], "full")
    )
    drawn = (tmp_path / "leaderboard.svg").read_text()
    assert ("off the scale" in drawn) == is_off
    assert "before training" in drawn and "not ranked" not in drawn


def test_an_entry_stands_in_the_worst_division_of_its_runs():
    both = ["4x4-2bit", "4x4-4bit"]
    runs = runs_of("mixed", dict.fromkeys(both, (1, 1)))
    runs.loc[runs["task"] == both[1], "division"] = "shaped"
    assert standings(runs, both)["division"].tolist() == ["shaped"]


@pytest.mark.parametrize(("good_seeds", "is_open"), [(1, True), (3, True), (4, False)])
def test_lucky_seeds_close_no_task(good_seeds, is_open):
    runs = runs_of("lucky", {"4x4-lines": [1] * good_seeds + [0.2] * (5 - good_seeds)})
    (track,) = ranking.rank(runs, ["4x4-lines"], "full")
    assert ("4x4-lines" in track.open_tasks["general"]) == is_open
