"""Folders and files that were stored by a release must always open. Never regenerate them."""

import re
import shutil
from pathlib import Path

import pytest

import qsb_pettingzoo as qsb
from qsb_baselines import load_policy, sweep
from qsb_baselines.runs.folder import RunFolder

pytestmark = pytest.mark.slow
STORED = Path(__file__).with_name("stored") / "format_1"
SECOND = Path(__file__).with_name("stored") / "format_2"
WITH_PLAYERS = [
    *(STORED / name for name in ("ppo", "dqn", "dial", "reinforce", "imitate", "seesaw")),
    *(SECOND / name for name in ("ppo", "codebook", "ppo-qubits", "born", "seesaw-qubits")),
    *(SECOND / name for name in ("users-boxes", "users-qubits", "ippo", "dru", "ppo-crossed")),
]


def score_is_rounded(run):
    """Measurements are single-precision numbers, which processors round differently."""
    return "pairs" in (run / "config.toml").read_text()


@pytest.mark.parametrize("run", WITH_PLAYERS, ids=lambda run: f"{run.parent.name}/{run.name}")
def test_stored_players_score_what_they_scored(run):
    score, result = qsb.evaluate(load_policy(run)), RunFolder(run).read_result()
    assert score.exact
    assert (score.win_rate, score.mean_reward) == pytest.approx(
        (result["win_rate"], result["mean_reward"]), abs=1e-7 if score_is_rounded(run) else 1e-12
    )


def test_a_stored_sweep_is_complete_and_everything_reports(command):
    shutil.copytree(STORED, "stored")
    again = command("qsb-baselines sweep stored/sweep.toml --out stored/sweep")
    assert ("0 trained, 2 done before" in again, "kept from version 1" in again) == (True, True)
    report = command("qsb-baselines report stored --json")
    assert sum(row["seeds"] for row in report["settings"]) == 8
    assert report["skipped"] == dict.fromkeys(
        ["unfinished", "unfinished-two-bits"], "it is unfinished"
    )
    assert {row["version"] for row in report["settings"]} == {1}
    given = {(row["algo"], row["learns_from"], row["given"]) for row in report["settings"]}
    assert given > {
        ("codebook", "model", ""),
        ("reinforce", "rewards", "prior: pad"),
        ("reinforce", "rewards", "teacher: pyramid"),
    }
    assert "vec" not in Path("stored/report/marl-eval.json").read_text()


def test_a_sweep_of_format_2_is_complete_and_everything_reports(command):
    shutil.copytree(SECOND, "stored")
    assert command("qsb-baselines sweep stored/sweep.toml --out stored/sweep --json")["kept"] == 2
    report = command("qsb-baselines report stored --json")
    assert (len(report["settings"]), list(report["skipped"])) == (13, ["unfinished"])
    assert "scores only" in command("qsb-baselines evaluate stored/users-scores", status=2)


@pytest.mark.parametrize(
    "stored",
    [STORED / "unfinished", STORED / "unfinished-two-bits", SECOND / "unfinished"],
    ids=lambda run: f"{run.parent.name}/{run.name}",
)
def test_a_stored_checkpoint_resumes(command, stored):
    shutil.copytree(stored, "run")
    before = RunFolder(Path("run")).read_metrics()
    command("qsb-baselines train --resume --out run")
    after = RunFolder(Path("run")).read_metrics()
    assert (after[: len(before)], len(after) > len(before)) == (before, True)
    assert qsb.evaluate(load_policy("run")).win_rate == pytest.approx(after[-1]["win_rate"])


@pytest.mark.parametrize(
    "edit", [("steps = 8192", "steps = 81920"), ("noise = 0.0", "noise = 0.25")]
)
def test_a_stored_checkpoint_refuses_an_edited_config(command, edit):
    config = shutil.copytree(STORED / "unfinished", Path("run")) / "config.toml"
    config.write_text(config.read_text().replace(*edit))
    assert "has been changed" in command("qsb-baselines train --resume --out run", status=2)


def test_damaged_weights_without_a_checksum_are_found_by_their_score(command):
    weights = shutil.copytree(STORED / "dial", Path("run")) / "weights.safetensors"
    weights.write_bytes(weights.read_bytes()[:-64] + bytes(64))
    assert "weights.safetensors is damaged" in command("qsb-baselines evaluate run", status=2)


def test_a_finished_run_needs_no_curve_to_be_scored_but_its_own_config(command):
    shutil.copytree(STORED / "dial", "run")
    assert "from version 1 of codebook" in command("qsb-baselines train --resume --out run")
    Path("run/metrics.csv").unlink()
    command("qsb-baselines evaluate run")
    config = Path("run/config.toml")
    config.write_text(config.read_text().replace("noise = 0.1", "noise = 0.2"))
    with pytest.raises(ValueError, match="has been changed"):
        load_policy("run")


@pytest.mark.parametrize("asked", [{}, {"vec": "supersuit"}])
def test_a_stored_run_on_supersuit_is_kept_whatever_the_default_is_now(tmp_path, asked):
    run = shutil.copytree(STORED / "ppo", tmp_path / "runs/ppo-2x2-m2-seed0-0123456789")
    for file in (run / "config.toml", run / "result.json"):
        text = file.read_text().replace("native", "supersuit")
        file.write_text(re.sub(r"(comms_size\W+)1", r"\g<1>2", text))
    table = {"field_size": 2, "comms_size": 2, "steps": 81920, "grid": {"seed": [0]}}
    with pytest.warns(UserWarning, match="kept from version 1"):
        assert sweep(table | asked, tmp_path)["status"].tolist() == ["kept"]
