"""What the leaderboard's figures and tables say of an entry, and which files they leave."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

import qsb_pettingzoo as qsb
from qsb_baselines.results import leaderboard, leaderboard_figure, ranking
from qsb_baselines.results.charts import ORANGE


def runs_of(scores, before=None, games=2**22):
    """A user's runs with these scores by task and seed. They are 0 before training, or `before`."""
    rows = []
    for name, own in scores.items():
        task = qsb.tasks()[name]
        for seed, score in enumerate(own):
            first = before[name][seed] if before else 0
            start, end = (task.floor + at * (task.reference - task.floor) for at in (first, score))
            curve = [{"games": 0, "win_rate": start}, {"games": games, "win_rate": end}]
            rows.append(dict(task=name, seed=seed, untrained=start, win_rate=end, curve=curve))
    stored = ranking.stored_runs("full").query("division == 'general'").iloc[0].to_dict()
    mine = {"learner": "mine", "label": "Mine", "stored": False, "folder": "mine", "games": games}
    return pd.DataFrame(stored | mine | {"counted": True} | row for row in rows)


def track_of(runs, budget="full"):
    (track,) = ranking.rank(runs, set(runs["task"]), budget)
    return track


@pytest.fixture
def figures(monkeypatch):
    """A function that returns a track's leaderboard and curves, in place of their files."""

    def draw(track):
        drawn = []
        monkeypatch.setattr(leaderboard_figure, "save_for_print", lambda one, *_: drawn.append(one))
        leaderboard_figure.save_leaderboard(Path(), [track])
        leaderboard_figure.save_track_curves(Path(), track)
        return drawn

    return draw


def test_a_method_has_one_colour_everywhere_and_only_the_users_is_orange(figures):
    colours = set()
    for name, budget, score in [
        ("4x4-2bit", "full", 1),
        ("4x4-ask1", "small", 0),
        ("4x4-lines", "full", 0.2),
    ]:
        mine = runs_of({name: [score]}, games=ranking.BUDGETS[budget])
        runs = pd.concat([ranking.stored_runs(budget), mine]).query("task == @name")
        track = track_of(runs, budget)
        marks, curves = figures(track)
        for mark in marks.axes[0].lines:
            if mark.get_label() == "one task":
                colours.add((track.entries[mark.get_ydata()[0]].row["label"], mark.get_color()))
        lines = curves.axes[0].lines
        colours |= {(line.get_label(), line.get_color()) for line in lines}
        assert len({(line.get_color(), line.get_linestyle()) for line in lines}) == len(lines)
    assert len(colours) == len(dict(colours)) > 10
    assert [label for label, colour in colours if colour == ORANGE] == ["Mine"]


def test_a_curves_band_goes_from_the_worst_seed_to_the_best(figures):
    _, curves = figures(track_of(runs_of({"4x4-ask1": [0.1, 0.5], "4x4-ask2": [0.7, 0.5, 0.9]})))
    # Over both tasks, seeds 0 and 1 have the means 0.4 and 0.5.
    expected = [(0.4, 0.5, 0.5), (0.1, 0.3, 0.5), (0.5, 0.7, 0.9)]
    for axes, ends in zip(curves.axes, expected, strict=True):
        band = [y for x, y in axes.collections[0].get_paths()[0].vertices if x == 2**22]
        assert (min(band), axes.lines[0].get_ydata()[-1], max(band)) == pytest.approx(ends)


def test_a_mark_off_the_scale_says_which_score_it_is(figures):
    def legend(worst, before):
        scores = {"4x4-ask1": [1], "4x4-ask2": [worst]}
        marks, _ = figures(track_of(runs_of(scores, dict.fromkeys(scores, (before,)))))
        return [text.get_text() for text in marks.legends[0].texts if "scale" in text.get_text()]

    (untrained,), (trained,) = legend(0.5, -1), legend(-0.8, 0)
    assert "before training" in untrained
    assert "one task" in trained


@pytest.mark.parametrize(("games", "is_shown"), [(65_536, True), (4_122_624, False)])
def test_an_entry_well_under_the_budget_shows_its_own_games(figures, capsys, games, is_shown):
    track = track_of(runs_of({"4x4-ask1": [0.5]}, games=games))
    leaderboard.print_track(track)
    tables = leaderboard.track_as_markdown, leaderboard.compact_table, leaderboard.scores_table
    pages = [capsys.readouterr().out, figures(track)[0].subfigs[0].get_supxlabel()]
    for page in [*pages, *(table(track) for table in tables)]:
        assert (f"{games:,}" in page) == is_shown


def test_an_entry_that_learns_nothing_has_the_same_score_before_and_after():
    scores = {"4x4-ask1": [0, 0, 0, 0.4], "4x4-ask2": [-0.9]}
    (entry,) = track_of(runs_of(scores, before=scores)).entries
    assert (entry.row["untrained"], entry.row["mean"]) == pytest.approx((-0.4, -0.4))


@pytest.mark.slow
def test_a_leaderboard_deletes_its_own_earlier_files_and_no_others(tmp_path):
    def names():
        return {path.name for path in tmp_path.glob("[!.]*")}

    leaderboard.write_leaderboard(tmp_path, [track_of(runs_of({"4x4-lines": [0.5]}))])
    shutil.copy(tmp_path / "curves-interactive.png", tmp_path / "curves-classical.png")
    (tmp_path / "curves-interactive.svg").write_text("<svg>edited for a paper</svg>")
    users = {"curves-classical.png", "curves-interactive.svg"}

    leaderboard.write_leaderboard(tmp_path, [track_of(runs_of({"4x4-ask1": [0.5]}))])
    curves = {name for name in names() if name.startswith("curves")}
    assert curves == users | {f"curves-dialogue.{ending}" for ending in ("png", "pdf", "svg")}

    leaderboard.write_leaderboard(tmp_path, [])  # Every run has failed.
    assert names() == users
