"""A flag that is given always counts, and the flags of a task or a file give way to it."""

from pathlib import Path

import pytest

import qsb_pettingzoo as qsb
from qsb_baselines.sweeps.grid import read_grid
from qsb_pettingzoo.cli.limits import LimitsCommand
from qsb_pettingzoo.scenarios import FieldSet, Fleet
from qsb_pettingzoo.settings.command import parse

LINES = FieldSet.named("lines")


def from_flags(task, given):
    words = [f"--{key.replace('_', '-')}={value}" for key, value in given.items()]
    return parse("qsb", LimitsCommand, ["--task", task, *words]).game()


def from_a_file_and_flags(task, given):
    Path("game.toml").write_text(f"task = {task!r}")
    words = [word for key, value in given.items() for word in (f"--{key}", str(value))]
    return parse("qsb", LimitsCommand, ["--config", "game.toml", *words]).game()


def from_a_sweep(task, given):
    grid = {key: [value] for key, value in given.items()}
    (job,) = read_grid({"algo": "ippo", "task": task, "grid": grid}).jobs
    return job.settings.training_game


EACH_WAY = pytest.mark.parametrize("game_of", [from_flags, from_a_file_and_flags, from_a_sweep])


@EACH_WAY
@pytest.mark.usefixtures("command")
@pytest.mark.parametrize(
    ("task", "given", "game"),
    [
        ("4x4-lines", {"talk": "A2"}, {"fields": LINES, "comms_size": 2}),
        ("4x4-ask2", {"talk": "A1,B1,A1"}, {"talk": "A1 B1 A1"}),
        ("4x4-ask2", {"question_size": 0}, {}),
        ("4x4-lines", {"fleet": 2}, {"fields": Fleet((2,)), "talk": "A1 B2 A1"}),
        ("4x4-1bit-biased", {"fields": "lines"}, {"fields": LINES}),
        ("4x4-box", {"pairs": 1}, {"shared": qsb.SharedQubits()}),
        ("4x4-box", {"pairs": 0}, {"shared": qsb.SharedBoxes.entangled()}),
        ("4x4-8pairs", {"boxes": 1}, {"shared": qsb.SharedBoxes.entangled()}),
    ],
)
def test_a_tasks_own_values_give_way(game_of, task, given, game):
    assert game_of(task, given) == qsb.GameConfig(**game)


@EACH_WAY
@pytest.mark.usefixtures("command")
@pytest.mark.parametrize("given", [{"question_size": 0}, {"comms_size": 1}])
def test_a_size_at_its_default_cannot_contradict_a_talk(game_of, given):
    with pytest.raises(ValueError, match="talk"):
        game_of("4x4-lines", given)


def test_the_noise_of_a_files_question_goes_with_the_question(tmp_path):
    (tmp_path / "game.toml").write_text("question_size = 2\nquestion_noise = 0.1")
    for flags in (["--question-size", "0"], ["--talk", "A1"]):
        game = parse("qsb", LimitsCommand, ["--config", str(tmp_path / "game.toml"), *flags]).game()
        assert game == qsb.GameConfig()
