"""Folders and files that were stored by a release must always open. Never regenerate them."""

import json
import shutil
from pathlib import Path

import pytest
from stable_baselines3 import PPO

import qsb_baselines as qb
import qsb_pettingzoo as qsb
from learning import STORED
from qsb_baselines.learners import BUILT_IN
from qsb_baselines.runs.earlier_defaults import earlier_defaults
from qsb_baselines.runs.folder import RunFolder
from qsb_baselines.runs.job import Settings
from qsb_baselines.sweeps.grid import read_grid

pytestmark = pytest.mark.slow
FIRST = STORED / "format_1"
RUNS = sorted(config.parent for config in STORED.rglob("config.toml"))
FINISHED = [run for run in RUNS if (run / "result.json").exists()]
UNFINISHED = [run for run in RUNS if run not in FINISHED]
WITH_PLAYERS = [run for run in FINISHED if (run / "weights.safetensors").exists()]


def name_of(run):
    return run.relative_to(STORED).as_posix()


@pytest.mark.parametrize("run", WITH_PLAYERS, ids=name_of)
def test_stored_players_score_what_they_scored(run):
    score = qsb.evaluate(qb.load_policy(run))
    result = json.loads((run / "result.json").read_text())
    # Measurements are single-precision numbers, which processors round differently.
    margin = 1e-7 if score.config.qubits else 1e-12
    assert score.exact
    assert score.win_rate == pytest.approx(result["win_rate"], abs=margin)
    assert score.mean_reward == pytest.approx(result["mean_reward"], abs=margin)


@pytest.mark.parametrize("name", ["format_1", "format_2", "format_2_later", "format_3"])
def test_every_finished_run_is_in_the_report(command, name):
    report = command(f"qsb-baselines report {STORED / name} --out report --json")
    assert set(report["skipped"].values()) == {"it is unfinished"}
    finished = [run for run in FINISHED if run.is_relative_to(STORED / name)]
    assert sum(row["seeds"] for row in report["settings"]) == len(finished)


@pytest.mark.filterwarnings("ignore:.*unfinished")
def test_format_1_says_what_its_learners_were_given(tmp_path):
    rows = qb.report(FIRST, tmp_path)
    assert set(rows["version"]) == {1}
    assert set(rows[["algo", "learns_from", "given"]].itertuples(index=False, name=None)) > {
        ("codebook", "model", ""),
        ("reinforce", "rewards", "prior: pad"),
        ("reinforce", "rewards", "teacher: pyramid"),
    }


@pytest.mark.usefixtures("in_this_process")
@pytest.mark.parametrize(("name", "kept"), [("format_1", 0), ("format_2", 2), ("format_3", 2)])
def test_a_stored_sweep_goes_on_and_keeps_the_runs_of_todays_version(command, name, kept):
    shutil.copytree(STORED / name, "stored")
    before = set(Path("stored/sweep/runs").iterdir())
    assert (
        command("qsb-baselines sweep stored/sweep.toml --out stored/sweep --json")["kept"] == kept
    )
    assert before <= set(Path("stored/sweep/runs").iterdir())


def test_a_users_stored_weights_are_read():
    shapes = {array.shape for array in qb.load_weights(STORED / "format_4/users-weights").values()}
    assert (64, 4) in shapes  # The hidden layer reads the four cells.


def test_a_run_without_players_says_so(command):
    run = STORED / "format_2/users-scores"
    assert "scores only" in command(f"qsb-baselines evaluate {run}", status=2)


@pytest.mark.parametrize(
    "run", [r for r in FINISHED if "users" not in r.name and "scripted" not in r.name], ids=name_of
)
def test_resuming_a_finished_run_returns_it(run):
    stored = json.loads((run / "result.json").read_text())
    assert qb.train(out=run, resume=True).score.win_rate == stored["win_rate"]


@pytest.mark.parametrize("stored", UNFINISHED, ids=name_of)
def test_a_stored_checkpoint_ends_with_the_options_and_steps_of_its_release(tmp_path, stored):
    folder = RunFolder(shutil.copytree(stored, tmp_path / "run"))
    before = folder.read_metrics()
    run = qb.train(out=folder.path, resume=True)
    after = folder.read_metrics()
    assert after[: len(before)] == before
    assert qsb.evaluate(qb.load_policy(folder.path)).win_rate == pytest.approx(
        after[-1]["win_rate"]
    )
    # The release that stored the checkpoint was run to the end for these.
    expected = json.loads((STORED / "endings.json").read_text())[name_of(stored)]
    assert expected["options"].items() <= run.options.items()
    assert (after[-1]["step"], run.games) == (expected["steps"], expected["games"])


@pytest.mark.parametrize("algo", [algo for algo in BUILT_IN if algo not in ("seesaw", "marginal")])
def test_an_older_checkpoint_owes_no_option_to_todays_defaults(algo):
    folder = RunFolder(STORED / "format_2_later/unfinished" / algo)
    notes = folder.read_arrays(folder.checkpoint)[1]
    ending = json.loads((STORED / "endings.json").read_text())[name_of(folder.path)]
    assert {name for name, at in ending["options"].items() if at is not None} <= {*notes["options"]}


@pytest.mark.parametrize(
    ("flags", "vec", "rate", "steps"),
    [
        ({"comms_size": 2}, "supersuit", 0.003, 573_440),
        ({"comms_size": 2, "options": {"vec": "native"}}, "native", 0.003, 573_440),
        ({"comms_size": 2, "options": {"imitate": "simple"}}, "supersuit", 0.003 / 30, 573_440),
        ({"pairs": 1}, "native", 0.003, 2**20),
        ({"pairs": 1, "options": {"vec": "supersuit"}}, "supersuit", 0.003, 2**21),
        ({"pairs": 1, "steps": 4096}, "native", 0.003, 4096),
    ],
)
def test_the_defaults_of_version_2_of_ppo(flags, vec, rate, steps):
    options, length = earlier_defaults(Settings(algo="ppo", field_size=2, **flags), 2)
    assert (options["vec"], options["learning_rate"], options["n_epochs"]) == (vec, rate, 2)
    assert length == steps


def test_version_1_of_mappo_had_a_plain_critic():
    assert earlier_defaults(Settings(algo="mappo"), 1)[0]["critic_inputs"] == "plain"


def test_stored_files_may_have_the_five_keys_and_dial(command):
    Path("grid.toml").write_text(
        "field_size = 1\nvec = 'native'\nlearning_rate = 0.5\n"
        "[grid]\nalgo = ['dial', 'a2c', 'reinforce']\npad = [false]\nrestarts = [2]"
    )
    with pytest.warns(UserWarning, match="read as 'codebook'"):
        jobs = read_grid("grid.toml").jobs
    assert {job.settings.algo: job.settings.options for job in jobs} == {
        "codebook": {"learning_rate": 0.5, "restarts": 2},
        "a2c": {"learning_rate": 0.5, "vec": "native"},
        "reinforce": {"learning_rate": 0.5, "restarts": 2, "prior": "search"},
    }
    again = command(f"qsb-baselines train --config {FIRST}/dial/config.toml --steps 1 --json")
    assert again["algo"] == "codebook"


def test_a_stored_config_with_a_fleet_and_a_probability_opens(command):
    config = shutil.copytree(STORED / "format_2_later/fleet-hazard", Path("run")) / "config.toml"
    config.write_text(config.read_text().replace("probability = 0.5", "probability = 0.3"))
    assert qb.load_policy("run").config.fields.ships == (2,)
    assert command(f"qsb-baselines train --config {config} --json")["settings"]["fleet"] == [2]


@pytest.mark.parametrize("name", json.loads((STORED / "sb3/win-rates.json").read_text()))
def test_a_saved_sb3_model_loads_and_scores_what_it_scored(name):
    model = PPO.load(STORED / "sb3" / name)
    config = model.policy_kwargs.get("features_extractor_kwargs", model.policy_kwargs)["config"]
    score = qsb.evaluate(lambda rows: model.predict(rows, deterministic=True)[0], config=config)
    stored = json.loads((STORED / "sb3/win-rates.json").read_text())
    assert score.win_rate == pytest.approx(stored[name], abs=1e-6)


@pytest.mark.parametrize(
    "edit", [("steps = 8192", "steps = 81920"), ("noise = 0.0", "noise = 0.25")]
)
def test_a_stored_checkpoint_refuses_an_edited_config(command, edit):
    config = shutil.copytree(FIRST / "unfinished", Path("run")) / "config.toml"
    config.write_text(config.read_text().replace(*edit))
    assert "has been changed" in command("qsb-baselines train --resume --out run", status=2)


def test_damaged_weights_without_a_checksum_are_found_by_their_score(command):
    weights = shutil.copytree(FIRST / "dial", Path("run")) / "weights.safetensors"
    weights.write_bytes(weights.read_bytes()[:-64] + bytes(64))
    assert "weights.safetensors is damaged" in command("qsb-baselines evaluate run", status=2)


def test_a_finished_run_needs_no_curve_to_be_scored_but_its_own_config(command):
    shutil.copytree(FIRST / "dial", "run")
    assert "codebook, version 1" in command("qsb-baselines train --resume --out run")
    Path("run/metrics.csv").unlink()
    command("qsb-baselines evaluate run")
    config = Path("run/config.toml")
    config.write_text(config.read_text().replace("noise = 0.1", "noise = 0.2"))
    with pytest.raises(ValueError, match="has been changed"):
        qb.load_policy("run")
