"""Folders and files that were stored in format 1 must always open. Never regenerate them."""

import shutil
from pathlib import Path

import pytest

import qsb_pettingzoo as qsb
from qsb_baselines import load_policy
from qsb_baselines.storage.run_folder import RunFolder

STORED = Path(__file__).with_name("format_1")


@pytest.mark.parametrize("name", ["ppo", "dqn", "dial", "reinforce", "imitate", "seesaw"])
def test_stored_players_score_what_they_scored(name):
    score, result = qsb.evaluate(load_policy(STORED / name)), RunFolder(STORED / name).read_result()
    assert score.exact
    assert (score.win_rate, score.mean_reward) == pytest.approx(
        (result["win_rate"], result["mean_reward"]), abs=1e-12
    )


def test_a_stored_sweep_is_complete_and_everything_reports(command):
    shutil.copytree(STORED, "stored")
    again = command("qsb-baselines sweep stored/sweep.toml --out stored/sweep --json")
    assert (again["kept"], again["trained"]) == (2, 0)
    report = command("qsb-baselines report stored --json")
    assert sum(row["seeds"] for row in report["settings"]) == 8
    assert report["skipped"] == {"unfinished": "it is unfinished"}


def test_a_stored_checkpoint_resumes(command):
    shutil.copytree(STORED / "unfinished", "run")
    before = RunFolder(Path("run")).read_metrics()
    command("qsb-baselines train --resume --out run")
    after = RunFolder(Path("run")).read_metrics()
    assert (after[: len(before)], len(after) > len(before)) == (before, True)
