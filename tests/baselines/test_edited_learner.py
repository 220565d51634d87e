import hashlib
import importlib
import linecache
import sys
from pathlib import Path

import numpy as np
import pytest

import qsb_baselines as qb
from learning import SCRIPTED_LEARNER, hold_fire
from qsb_baselines.learners import find_learner
from qsb_baselines.learners.users import imported
from qsb_baselines.sweeps import workers

pytestmark = pytest.mark.usefixtures("own_modules")


def rewrite(text):
    Path("mine.py").write_text(text)
    sys.modules.pop("mine", None)


@pytest.mark.slow
@pytest.mark.usefixtures("in_this_process")
def test_its_finished_runs_never_pass_for_those_of_other_code(command):
    def scores():
        return qb.report("sweep")[["label", "seeds", "iqm"]].values.tolist()

    rewrite(SCRIPTED_LEARNER.replace('"majority"', '"simple"'))
    Path("grid.toml").write_text('algo = "mine:scripted"\nfield_size = 2\n[grid]\nseed = [0, 1]')
    sweep = "qsb-baselines sweep grid.toml --out sweep"
    command(sweep)
    refusal = command(sweep, status=2)
    assert "--resume" in refusal
    assert "--fresh" in refusal
    rewrite(SCRIPTED_LEARNER.replace('"majority"', '"simple"') + 'scripted.label = "One cell"\n')
    assert command(f"{sweep} --resume --json")["kept"] == 2
    assert scores() == [["One cell", 2, pytest.approx(0.625)]]

    rewrite(SCRIPTED_LEARNER)
    assert "source of mine:scripted has changed" in command(f"{sweep} --resume", status=2)
    run = next(Path("sweep/runs").iterdir())
    again = f"qsb-baselines train --resume --algo mine:scripted --out {run}"
    assert "source of mine:scripted has changed" in command(again, status=2)
    assert command(f"{sweep} --fresh --json")["trained"] == 2
    assert scores() == [["mine:scripted", 2, pytest.approx(0.6875)]]
    assert qb.report("sweep/earlier/1")["iqm"].tolist() == [pytest.approx(0.625)]


@pytest.mark.slow
@pytest.mark.usefixtures("in_this_process", "command")
def test_a_kept_run_keeps_what_it_declared_and_a_new_version_is_trained_again():
    def learner(config, seed, steps, *, rate=np.inf):
        yield 0, hold_fire

    def sweep():
        grid = {"algo": learner, "field_size": 1, "grid": {"seed": [0]}}
        return qb.sweep(grid, "sweep", resume=True)[["status", "learns_from"]].values.tolist()

    assert sweep() == [["trained", "unstated"]]
    learner.learns_from = "model"
    assert sweep() == [["kept", "unstated"]]
    (first,) = Path("sweep/runs").iterdir()
    learner.version = 2
    assert sweep() == [["trained", "model"]]
    with pytest.raises(ValueError, match="has version = 1"):
        qb.train(learner, out=first, resume=True)
    learner.__kwdefaults__["rate"] = 2.0
    assert sweep() == [["trained", "model"]]
    rows = qb.report("sweep/runs")[["version", "rate"]].values.tolist()
    assert sorted(rows, key=str) == [[1, "Infinity"], [2, "Infinity"], [2, 2.0]]


@pytest.mark.slow
@pytest.mark.usefixtures("command")
@pytest.mark.parametrize("later_seed", [0, 1])
def test_a_report_does_not_pool_runs_from_before_and_after_an_edit(later_seed):
    rewrite(SCRIPTED_LEARNER)
    qb.train("mine:scripted", 0, field_size=2, out="runs/before")
    rewrite(SCRIPTED_LEARNER.replace("strategy(name,", 'strategy("simple",'))
    qb.train("mine:scripted", later_seed, field_size=2, out="runs/after")
    with pytest.raises(ValueError, match="source of mine:scripted differs"):
        qb.report("runs")
    assert qb.report("runs/after")["iqm"].tolist() == [pytest.approx(0.625)]


@pytest.mark.slow
@pytest.mark.usefixtures("no_pictures")
def test_each_benchmark_folder_keeps_its_label_in_a_report_over_both():
    Path("mine.py").write_text(SCRIPTED_LEARNER)
    for label, cost in ("First", 1), ("Second", 2):
        options = {"cost": cost}
        qb.benchmark("mine:scripted", f"runs/{label}", ["4x4-1bit"], 1, options, label=label)
    assert qb.report("runs")[["label", "cost"]].values.tolist() == [["First", 1], ["Second", 2]]


SCRIPT = """
import argparse
import helper
RATE = 1
SIZES = {"hidden": [8]}
flags = argparse.Namespace(scale=2, resume=False)
log = []
def first():
    return SIZES
def learner(config, seed, steps):
    log.append(seed)
    import late
    yield 0, (first(), RATE, flags.scale, helper.policy)[-1]
unused = 3
"""
FILES = {
    "helper.py": "from deeper import SHOT\ndef policy(rows):\n    return 0 * rows[:, 0] + SHOT\n",
    "deeper.py": "SHOT = 0\n",
    "late.py": "LATE = 4\n",
}


def loaded(as_script, edit=("", "")):
    """The learner as a new process would have it, after an edit to whichever file it fits."""
    for name, text in (FILES | {"mine.py": SCRIPT}).items():
        Path(name).write_text(text.replace(*edit))
        sys.modules.pop(name.removesuffix(".py"), None)
    linecache.clearcache()
    learner = imported("mine:learner", [Path()])
    if as_script:
        names = {"__name__": "__main__"}
        exec(compile(Path("mine.py").read_text(), Path("mine.py").resolve(), "exec"), names)
        return names["learner"]
    return learner


@pytest.fixture
def scratch(command, monkeypatch):
    monkeypatch.setattr(sys, "dont_write_bytecode", True)  # It would miss an edit within a second.


@pytest.mark.usefixtures("scratch")
@pytest.mark.parametrize("as_script", [False, True])
@pytest.mark.parametrize(
    "edit",
    [
        ("RATE = 1", "RATE = 2"),
        ("[8]", "[9]"),
        ("scale=2", "scale=3"),
        ("return SIZES", "return None"),
        ("0 * rows", "1 * rows"),
        ("SHOT = 0", "SHOT = 1"),
        ("LATE = 4", "LATE = 5"),
    ],
    ids=str,
)
def test_an_edit_to_anything_that_it_runs_stops_a_resume(as_script, edit):
    before = find_learner(loaded(as_script)).source.hash
    assert find_learner(loaded(as_script)).source.hash == before
    assert find_learner(loaded(as_script, edit)).source.hash != before


@pytest.mark.usefixtures("scratch")
@pytest.mark.parametrize("edit", [("resume=False", "resume=True"), ("unused = 3", "unused = 4")])
def test_the_rest_of_a_script_may_change(edit):
    assert find_learner(loaded(True)).source.hash == find_learner(loaded(True, edit)).source.hash


@pytest.mark.usefixtures("scratch")
@pytest.mark.parametrize("as_script", [False, True])
def test_what_a_run_changes_itself_is_no_edit(as_script):
    learner = loaded(as_script)
    for seed in range(3):
        qb.train(learner, seed, field_size=1, out=f"runs/{seed}")
    assert qb.report("runs")["seeds"].tolist() == [3]


@pytest.mark.usefixtures("scratch")
@pytest.mark.parametrize("edit", [("RATE = 1", "RATE = 2"), ("return SIZES", "return None")])
def test_the_source_is_what_ran_and_not_what_the_file_holds(edit):
    learner = loaded(False)
    Path("mine.py").write_text(SCRIPT.replace(*edit))
    qb.train(learner, 0, field_size=1, out="runs/before")
    qb.train(importlib.reload(sys.modules["mine"]).learner, 1, field_size=1, out="runs/after")
    with pytest.raises(ValueError, match="source of mine:learner differs"):
        qb.report("runs")


@pytest.mark.usefixtures("scratch", "in_this_process")
def test_a_worker_does_not_run_an_edit_that_its_sweep_has_not_loaded(monkeypatch):
    def after_an_edit(*task, run_job=workers.run_job):
        loaded(False, ("SHOT = 0", "SHOT = 1"))
        return run_job(*task)

    monkeypatch.setattr(workers, "run_job", after_an_edit)
    grid = {"algo": loaded(False), "field_size": 1, "grid": {"seed": [0]}}
    assert "deeper has changed" in qb.sweep(grid, "sweep")["error"][0]


@pytest.mark.usefixtures("scratch")
def test_a_learner_in_one_module_has_the_hash_that_earlier_releases_stored():
    rewrite(SCRIPTED_LEARNER)
    stored = hashlib.sha256(SCRIPTED_LEARNER.encode()).hexdigest()
    assert find_learner("mine:scripted").source.hash == stored
