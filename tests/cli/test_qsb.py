import csv
import io
import re
import sys
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from qsb_pettingzoo.cli.main import main
from qsb_pettingzoo.support.files import replacing, write_file
from support import near


def test_the_overview_and_the_version(command):
    assert {"limits", "tournament", "play", "render"} <= set(command("qsb --help").split())
    assert command("qsb --version") == f"{version('qsb-pettingzoo')}\n"


def test_limits(command):
    table = command("qsb limits --comms-size 4")
    assert re.search(r"0.733200 +not proven", table)
    assert re.search(r"quantum ceiling +0.765345 +proven", table)
    assert re.search(r"quantum ceiling +- ", command("qsb limits --enemy-probability 0.4"))
    values = command("qsb limits --field-size 2 --channel-noise 0.1 --p-high 0.9 --json")
    assert (values["classical_best"], values["pyramid"]) == pytest.approx((0.65, 0.756))
    assert values["proven"] is True
    assert re.search(r"tiebreak +0.599500 +exact", command("qsb limits --p-high 0.8"))


@pytest.mark.parametrize("against", ["noise", "field-size", "p-high"])
def test_limits_plots(command, against):
    command(f"qsb limits --plot {against} --out charts/chart.svg")
    chart = Path("charts/chart.svg").read_text()
    assert "quantum ceiling" in chart
    assert "tiebreak" in chart


def test_tiebreak_wins_the_tournament_with_a_weak_box(command):
    report = command("qsb tournament --field-size 2 --boxes 1 --p-high 0.8 --games 50000 --json")
    assert report["ranking"][0]["strategy"] == "tiebreak"


def test_tournament_ranks_all_that_fit(command):
    report = command("qsb tournament --field-size 2 --boxes 2,1 --games 50000 --json")
    expected = {
        "pyramid": 0.75,
        "majority": 0.6875,
        "best_classical": 0.6875,
        "simple": 0.625,
        "random": 0.5,
    }
    rates = [row["win_rate"] for row in report["ranking"]]
    assert (len(rates), rates) == (5, sorted(rates, reverse=True))
    for row in report["ranking"]:
        assert near(row["win_rate"], expected[row["strategy"]], 50_000)
        assert row["low"] < row["win_rate"] < row["high"]


def test_the_log_holds_every_game_and_adds_up(command):
    flags = "--field-size 3 --comms-size 2 --channel-noise 0.2 --games 20001 --csv games.csv"
    report = command(f"qsb tournament --strategies simple majority {flags} --json")
    rows = list(csv.DictReader(io.StringIO(Path("games.csv").read_text())))
    simple, majority = rows[:20001], rows[20001:]
    assert [int(row["game"]) for row in majority] == list(range(20001))
    assert [row["field"] for row in simple] == [row["field"] for row in majority]
    assert all(row["sent"] == row["field"][:3] for row in simple)
    assert all(
        float(row["reward"]) == (row["field"][1 + int(row["gun"])] == row["shot"]) for row in rows
    )
    assert near(np.mean([row["sent"] == row["received"] for row in simple]), 0.64, 20001)
    assert np.mean([float(row["reward"]) for row in majority]) == report["ranking"][0]["win_rate"]


@pytest.mark.parametrize(("role", "hidden"), [("alice", "Bob's gun"), ("bob", "Alice's field")])
def test_play_shows_only_ones_own_side_and_survives_typos(command, monkeypatch, role, hidden):
    monkeypatch.setattr("sys.stdin", io.StringIO("yes\n11\n1\n 1 \nq\n"))
    shown = command(f"qsb play --role {role} --enemy-probability 1")
    assert hidden not in shown.split("1 bit:")[0]
    assert (shown.count("Type 1 of 0 and 1"), shown.splitlines()[-1]) == (2, "You won 2 of 2.")


def test_play_with_boxes_until_the_input_ends(command, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO("0 1\n1\n0\n"))
    shown = command("qsb play --field-size 2 --boxes 2,1 --partner pyramid")
    assert "Bob's settings    0 1 1" in shown
    assert shown.endswith("of 1.\n")


def test_render(command):
    command("qsb render --out a.gif --games 2 --boxes 1 --strategy hybrid --spaces role")
    command("qsb render")
    with Image.open("a.gif") as gif, Image.open("game.png") as png:
        assert (gif.n_frames, png.size) == (10, (880, 416))


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("qsb limit", "'limits'"),
        ("qsb limits --feild-size 3", "--feild-size.*--field-size"),
        ("qsb limits --field-size four", "--field-size.*'four'"),
        ("qsb limits --channel-noise 2", "channel_noise"),
        ("qsb limits --boxes 2x1", "2,1"),
        ("qsb limits --config missing.toml", "missing.toml"),
        ("qsb limits --config", "--config"),
        ("qsb limits --plot noise --out a.txt", r"\.png"),
        ("qsb limits --out a.png", "--plot"),
        ("qsb tournament --p-high 0.9", "boxes"),
        ("qsb tournament --strategies pyramid", "--boxes 8,4,2,1"),
        ("qsb tournament --games 0", "games"),
        ("qsb tournament --csv .", "folder"),
        ("qsb tournament --fleet 9", "cannot fit"),
        ("qsb limits --fleet 2 --enemy-probability 0.1", "independent"),
        ("qsb tournament --enemy-probability 0.3 --fleet 2", "independent"),
        ("qsb play --role carol", "carol"),
        ("qsb render --out a.jpg", "gif"),
        ("qsb-baselines train --algo sac", "'sac'"),
        ("qsb-baselines train --options prior=search", "'prior'"),
        ("qsb-baselines train --options restarts=3", "restarts"),
        ("qsb-baselines train --options learning_rate=1e38", "learning_rate"),
        ("qsb-baselines train --seed -1", "seed"),
        ("qsb-baselines train --algo dqn --comms-size 9", "dqn"),
        ("qsb-baselines train --field-size 1024", "2 GB"),
        ("qsb-baselines train --resume", "unfinished"),
        ("qsb-baselines train --resume --out runs/typo", "runs/typo"),
        ("qsb-baselines train --options hidden", "NAME=VALUE"),
        ("qsb-baselines train --options hidden=1.000", "hidden.*integer"),
        ("qsb-baselines train --algo missing:learner", "'missing'"),
        ("qsb-baselines learners sac", "'sac'"),
        ("qsb-baselines evaluate nowhere", "nowhere"),
        ("qsb-baselines evaluate", "DIR"),
        ("qsb-baselines report .", "finished"),
    ],
)
def test_an_error_is_one_line_and_leaves_nothing_behind(command, line, words):
    assert re.search(words, command(line, status=2))
    assert list(Path().iterdir()) == []


@pytest.mark.parametrize(
    ("line", "module", "extra"),
    [
        ("qsb render", "PIL", "render"),
        ("qsb limits --plot noise", "matplotlib", "plot"),
        ("qsb-baselines train", "torch", "baselines"),
        ("qsb-baselines sanity", "torch", "baselines"),
        ("qsb-baselines train --tensorboard", "tensorboard", "tensorboard"),
        ("qsb-baselines sweep a.toml --out b --ray auto", "ray", "ray"),
        ("qsb-baselines benchmark --algo dru --out b --ray auto", "ray", "ray"),
    ],
)
def test_a_missing_extra_is_named(command, monkeypatch, line, module, extra):
    Path("a.toml").write_text("[grid]\nseed = [0]")
    if module == "torch":  # It is loaded here, so what needs it must fail in its place.
        for name in ("learners", "sanity"):
            monkeypatch.setitem(sys.modules, f"qsb_baselines.{name}", None)
    monkeypatch.setattr(
        "importlib.util.find_spec", lambda name: None if name == module else find_spec(name)
    )
    assert f'pip install ".[{extra}]"' in command(line, status=2)


def test_an_ascii_terminal_still_gets_the_table(monkeypatch):
    monkeypatch.setattr("sys.stdout", terminal := io.TextIOWrapper(io.BytesIO(), "ascii"))
    assert main(["limits"]) == 0
    terminal.seek(0)
    assert "0.598190" in terminal.read()


def test_no_line_crosses_sizes_where_a_strategy_does_not_exist(command, monkeypatch):
    figures = []
    monkeypatch.setattr(
        "qsb_pettingzoo.cli.limits.save_figure", lambda figure, _: figures.append(figure)
    )
    command("qsb limits --plot field-size")
    (line,) = [line for line in figures[0].axes[0].lines if line.get_label() == "pyramid"]
    drawn = dict(zip(*line.get_data(), strict=True))
    assert (np.isnan(drawn[3]), drawn[4], line.get_marker()) == (True, pytest.approx(0.625), ".")


def test_the_limits_are_the_same_with_boxes_and_say_so(command):
    assert "boxes" in command("qsb limits --boxes 1")
    assert command("qsb limits --boxes 1 --json") == command("qsb limits --json")


@pytest.mark.parametrize(
    "mistake", [lambda **game: len(5), lambda **game: np.zeros(2) + np.zeros(3)]
)
def test_a_programming_error_keeps_its_traceback(command, monkeypatch, mistake):
    for fault in (mistake, len):  # the second fails in our own frame
        monkeypatch.setattr("qsb_pettingzoo.cli.limits.limits", fault)
        with pytest.raises((TypeError, ValueError)):
            command("qsb limits")


def test_two_writers_of_one_file_leave_it_whole(tmp_path):
    with replacing(tmp_path / "games.csv") as first:
        first.write(b"first" * 10_000)
        write_file(tmp_path / "games.csv", "second")
        first.write(b"first")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["first" * 10_001]
